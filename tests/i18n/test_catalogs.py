from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po

from mercury_bot.i18n import Catalogs
from mercury_bot.i18n.languages import BUILT_IN

ROOT = Path(__file__).parents[2]


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


@pytest.fixture(scope="module")
def in_source():
    keywords = DEFAULT_KEYWORDS | {"say": None, "_say": None, "say_count": (1, 2)}
    found = (
        each
        for folder in ("mercury_bot", "channels", "web")
        for each in extract_from_dir(
            ROOT / folder, [("**.py", "python"), ("**.js", "javascript")], keywords=keywords
        )
    )
    return {forms(message)[: 1 if isinstance(message, str) else 2] for _, _, message, _, _ in found}


@pytest.mark.parametrize("language", BUILT_IN)
def test_every_string_is_translated_with_the_same_placeholders(language, in_source):
    with (ROOT / "locales" / language / "LC_MESSAGES/messages.po").open("rb") as file:
        catalog = read_po(file)
    entries = [entry for entry in catalog if entry.id]
    assert {forms(entry.id) for entry in entries} == in_source, "run `make messages`"
    for entry in entries if language != "en" else ():
        assert not entry.fuzzy
        assert len(forms(entry.string)) == (catalog.num_plurals if entry.pluralizable else 1)
        for number, translation in enumerate(forms(entry.string)):
            assert translation, f"untranslated: {entry.id}"
            assert placeholders(translation) == placeholders(forms(entry.id)[min(number, 1)]), entry.id


def test_plurals_numbers_and_dates_follow_the_language():
    german = Catalogs().best(["de-AT"])
    wait = "You are sending messages too quickly. Try again in {count} second"
    assert "in 1 Sekunde noch" in german.say_count(f"{wait}.", f"{wait}s.", 1)
    assert "in 1.200 Sekunden noch" in german.say_count(f"{wait}.", f"{wait}s.", 1200)
    assert german.local_time(1_792_585_920_000, "Europe/Rome") == "21.10.26, 14:32"


def test_a_value_is_never_read_as_a_template():
    assert Catalogs().best([]).say("I will call you {name}.", name="{0.x}%s") == "I will call you {0.x}%s."
