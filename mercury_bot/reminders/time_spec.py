"""`TimeSpec` and its parts: a parsed time expression, before it is resolved to a date on the calendar."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from mercury_bot.reminders.zone_names import NamedZone

PARTS_OF_DAY = {
    "early": range(7),
    "morning": range(1, 12),
    "noon": range(11, 16),
    "afternoon": range(12, 22),
    "evening": range(16, 25),
    "night": range(18, 31),
    "midnight": range(24, 25),
}
"""The hours that each part of the day can have. Hours from 24 on are after midnight."""


@dataclass(frozen=True)
class Clock:
    hour: int
    minute: int = 0
    """The minute is negative in "ten to five"."""
    second: int = 0
    style: Literal["exact", "padded", "digits", "spoken"] = "spoken"
    """Exact is "5pm" or "17:00"; padded, "05:00" or "morgen 5:00"; digits, "5:00" or "5h"; spoken, "at 5"."""
    has_at: bool = False
    is_bare: bool = False
    """True for a number with no other words, which counts as an hour only next to a day."""

    def hour_in(self, part: str) -> int | None:
        first, step = (self.hour, 24) if self.style == "exact" else (self.hour % 12, 12)
        return next((hour for hour in range(first, 31, step) if hour in PARTS_OF_DAY[part]), None)


@dataclass(frozen=True)
class Duration:
    months: int = 0
    days: int = 0
    seconds: int = 0


@dataclass(frozen=True)
class Date:
    day: int
    """The last day of the month is -1."""
    month: int | None = None
    year: int | None = None
    is_iso: bool = False
    may_be_swapped: bool = False
    """True for a date such as "4/5", where either number could be the month."""


@dataclass(frozen=True)
class TimeSpec:
    clock: Clock | None = None
    part_of_day: str | None = None
    zone: NamedZone | None = None
    duration: Duration | None = None
    days_ahead: int | None = None
    date: Date | None = None
    weekdays: frozenset[int] | None = None
    """Monday is 0."""
    which_weekday: Literal["this", "next", "habitual"] | None = None
    weeks_ahead: int | None = None
    every: str | None = None
    """The reminder repeats every `interval` of this unit, such as "day"."""
    interval: int | None = None
    cron: str | None = None
    unsupported: Literal["day", "shift", "repeat"] | None = None
    """Marks words that are recognized but rejected: "next month", "an hour before", "every other week"."""

    def merged(self, other: "TimeSpec") -> "TimeSpec | None":
        """Combines two specs. Returns None if they contradict each other."""
        said = {
            each.name: value for each in fields(other) if (value := getattr(other, each.name)) is not None
        }
        if {self.part_of_day, other.part_of_day} == {"night", "midnight"}:
            return replace(self, part_of_day="midnight").merged(replace(other, part_of_day="midnight"))
        if any(getattr(self, name) not in (None, value) for name, value in said.items()):
            return None
        return replace(self, **said)

    @property
    def repeats(self) -> bool:
        return bool(self.every or self.cron or self.unsupported == "repeat")

    @property
    def has_hour(self) -> bool:
        return bool(self.clock or self.part_of_day in ("noon", "midnight"))

    @property
    def has_day(self) -> bool:
        days = (self.days_ahead, self.date, self.weekdays, self.weeks_ahead)
        in_whole_days = self.duration is not None and not self.duration.seconds
        return in_whole_days or self.unsupported == "day" or any(each is not None for each in days)

    @property
    def is_complete(self) -> bool:
        return self.has_hour or bool(self.duration or self.cron) or self.every in ("minute", "hour")
