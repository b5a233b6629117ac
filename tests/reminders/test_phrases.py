"""The reader against the table of what people mean."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from babel import Locale

from mercury_bot.i18n import Catalogs, UserError
from mercury_bot.reminders.parser import parse_reminder, parse_time

ROME = "Europe/Rome"
WEDNESDAY = "2027-03-10T10:00+01:00"


def rows(path):
    for line in path.read_text().splitlines():
        if line.startswith("["):
            language = line.strip("[]")
        elif line and not line.startswith("#"):
            said, meant, text, *_ = [cell.strip() for cell in f"{line}|".split("|")]
            yield language, said, meant, text


def shown(schedule):
    if schedule.cron:
        return f"{schedule.cron} {schedule.time_zone}".removesuffix(f" {ROME}")
    return f"{datetime.fromtimestamp(schedule.due_at / 1000, ZoneInfo(ROME)):%Y-%m-%d %H:%M}".removeprefix(
        "2027-"
    )


def outcome(said, language):
    try:
        schedule, text = parse_reminder(said, ROME, Locale(language))
    except UserError as problem:
        return f"refused {problem}", ""
    return shown(schedule), text


def is_as_meant(got, meant, text):
    if meant.startswith("refused"):
        return got[0].startswith("refused") and meant.removeprefix("refused").strip() in got[0]
    return got == (meant, text)


PHRASES = list(rows(Path(__file__).with_name("phrases.txt")))
SETTLED_BY_THE_CHOSEN_LANGUAGE = ("4/5 9:00 dentist", "tomorrow 3:30 call A")


@pytest.fixture(autouse=True)
def wednesday(time_machine):
    time_machine.move_to(datetime.fromisoformat(WEDNESDAY).timestamp(), tick=False)


def test_each_phrase_is_read_as_it_is_meant():
    misread = [
        (said, got)
        for language, said, meant, text in PHRASES
        if not is_as_meant(got := outcome(said, language), meant, text)
    ]
    assert misread == []


def test_a_phrase_gets_no_other_time_when_the_person_has_chosen_another_language():
    misread = [
        (said, got)
        for language, said, meant, _ in PHRASES
        if said not in SETTLED_BY_THE_CHOSEN_LANGUAGE
        and (got := outcome(said, "de" if language == "en" else "en")[0]) != meant
        and not got.startswith("refused")
    ]
    assert misread == []


@pytest.mark.parametrize(
    ("when", "meant"),
    [
        ("2027-03-11T09:00", "03-11 09:00"),
        ("2027-03-11 03:00:00", "03-11 03:00"),
        ("2027-03-11T09:00:00Z", "03-11 10:00"),
        ("2027-03-11T09:00:00.000Z", "03-11 10:00"),
        ("2027-03-11T09:00:00+05:30", "03-11 04:30"),
        ("2027-03-11T09:00-0500", "03-11 15:00"),
        ("2027-03-11 09:00:00 -05:00", "03-11 15:00"),
        ("20270311T090000Z", "03-11 10:00"),
        ("2027-03-11 3:00 PM", "03-11 15:00"),
        ("[Thursday 2027-03-11 09:00 Europe/Rome]", "03-11 09:00"),
        ("'Tomorrow at 9 a.m.'", "03-11 09:00"),
        ("March 11th, 2027 at 5 PM.", "03-11 17:00"),
        ("0 9 * * 1", "0 9 * * 1"),
        ("tomorrow at 9", "03-11 09:00"),
        ("20 minutes", "03-10 10:20"),
        ("every Monday at 9:00 AM", "0 9 * * 1"),
    ],
)
def test_a_time_alone_is_read_as_models_write_it(when, meant):
    assert shown(parse_time(when, ROME, Locale("en"))) == meant


@pytest.mark.parametrize("when", ["", "2027-03-11", "tomorrow 9:00 or so", "2027-03-11 09:00-10:00", "soon"])
def test_a_time_alone_leaves_nothing_over(when):
    with pytest.raises(UserError):
        parse_time(when, ROME, Locale("en"))


def test_the_longest_text_is_kept_whole_and_a_longer_message_is_refused():
    text = "check 9 things " * 66 + "and go out"
    assert outcome(f"in 20m {text}", "en") == ("03-10 10:20", text)
    assert "1 to 1000 characters" in outcome(f"in 20m {text * 2}", "en")[0]


@pytest.mark.parametrize("language", ["en", "de", "es", "fr", "it", "pt"])
def test_the_repeats_that_a_refusal_suggests_can_be_read(language):
    with pytest.raises(UserError) as refusal:
        parse_reminder("every monday 9:00 until june stand-up", ROME, Locale(language))

    suggested = refusal.value.said_in(Catalogs().best([language])).partition(": ")[2].partition(". ")[0]

    crons = [outcome(f"{each} stand-up", language)[0] for each in suggested.split(", ")]
    assert crons == ["0 9 * * *", "0 9 * * 1-5", "0 9 * * 1", "0 9 15 * *"]
