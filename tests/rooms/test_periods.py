from datetime import datetime

import pytest
import time_machine

from mercury_bot.i18n import UserError
from mercury_bot.rooms.periods import moment_of
from mercury_bot.util import clock


@pytest.fixture(autouse=True)
def a_thursday_noon_in_rome():
    with time_machine.travel(datetime.fromisoformat("2030-05-16T12:00+02:00"), tick=False):
        yield


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("Monday", "05-13T00:00", "05-14T00:00"),
        ("seit Montag", "05-13T00:00", "05-14T00:00"),
        ("yesterday 5pm", "05-15T17:00", "05-15T17:00"),
        ("last week", "05-06T00:00", "05-13T00:00"),
        ("in the last week", "05-09T12:00", "05-09T12:00"),
        ("seit 2 Tagen", "05-14T12:00", "05-14T12:00"),
        ("since Apr 28", "04-28T00:00", "04-29T00:00"),
        ("3. Mai", "05-03T00:00", "05-04T00:00"),
        ("3 hours", "05-16T09:00", "05-16T09:00"),
        ("the last hour", "05-16T11:00", "05-16T11:00"),
        ("2030-05-01", "05-01T00:00", "05-02T00:00"),
        ("2030-05-01T09:30", "05-01T09:30", "05-01T09:30"),
        ("2030-05-01T07:30:00Z", "05-01T09:30", "05-01T09:30"),
    ],
)
def test_times_are_read_in_the_persons_zone(text, start, end):
    expected = [clock.of(datetime.fromisoformat(f"2030-{each}+02:00")) for each in (start, end)]
    assert [moment_of(text, "Europe/Rome", "en", is_end) for is_end in (False, True)] == expected


def test_anything_else_is_refused_with_examples():
    with pytest.raises(UserError, match="is not a time"):
        moment_of("the offsite", "UTC", "en", False)
