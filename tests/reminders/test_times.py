from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from babel import Locale
from hypothesis import given, strategies

from mercury_bot.i18n import UserError
from mercury_bot.reminders.parser import parse_reminder

BERLIN = "Europe/Berlin"
FRIDAY = "2027-03-26T10:00+01:00"


def local(moment):
    return datetime.fromtimestamp(moment / 1000, ZoneInfo(BERLIN)).isoformat(timespec="minutes")[5:]


@pytest.mark.parametrize(
    ("now", "said", "times"),
    [
        (FRIDAY, "weekdays 9:00", "03-29T09:00+02:00 03-30T09:00+02:00"),
        (FRIDAY, "2027-03-28 02:30", "03-28T03:00+02:00"),
        (FRIDAY, "daily 2:30", "03-27T02:30+01:00 03-28T03:00+02:00 03-29T02:30+02:00"),
        (FRIDAY, "2027-10-31T02:30", "10-31T02:30+02:00"),
        ("2027-10-30T12:00+02:00", "daily 2:30", "10-31T02:30+02:00 11-01T02:30+01:00"),
        ("2027-10-31T02:10+01:00", "daily 2:30", "11-01T02:30+01:00"),
        (
            "2027-10-31T01:10+02:00",
            "cron */30 2 * * *",
            "10-31T02:00+02:00 10-31T02:30+02:00 11-01T02:00+01:00",
        ),
        ("2027-03-28T01:10+01:00", "hourly", "03-28T03:00+02:00 03-28T04:00+02:00"),
        (FRIDAY, "in 2 days", "03-28T10:00+02:00"),
        (FRIDAY, "in 48h", "03-28T11:00+02:00"),
        (FRIDAY, "In 1h30m", "03-26T11:30+01:00"),
        (FRIDAY, "at 9", "03-27T09:00+01:00"),
        (FRIDAY, "12am", "03-27T00:00+01:00"),
        (FRIDAY, "tomorrow at 5:15 PM", "03-27T17:15+01:00"),
        (FRIDAY, "on friday 9:00", "04-02T09:00+02:00"),
        (FRIDAY, "every mon, Sunday 8:00", "03-28T08:00+02:00 03-29T08:00+02:00 04-04T08:00+02:00"),
        (FRIDAY, "monthly 31 8:00", "03-31T08:00+02:00 05-31T08:00+02:00"),
        (FRIDAY, "jeden Montag um 9 Uhr", "03-29T09:00+02:00"),
        (FRIDAY, "domani alle 9", "03-27T09:00+01:00"),
        (FRIDAY, "dans 20 minutes", "03-26T10:20+01:00"),
    ],
)
async def test_times_are_read_and_kept_across_daylight_saving(at, now, said, times):
    await at(now)
    schedule, rest = parse_reminder(f"{said} am Tor 2", BERLIN, Locale("de"))
    assert rest == "am Tor 2"
    due = schedule.due_at
    for expected in times.split():
        assert local(due) == expected
        due = schedule.next_after(due)


WORDS = (
    "in at every monday tomorrow daily monthly cron 0 9 31 99 999999w 9:00 25:61 pm * */0 L 9999-12-31 ٣ İN"
)


@given(strategies.lists(strategies.sampled_from(WORDS.split()), max_size=7).map(" ".join))
def test_any_text_is_a_time_or_a_problem(said):
    try:
        schedule, _ = parse_reminder(said, BERLIN, Locale("en"))
    except UserError:
        return
    assert schedule.due_at > 0
