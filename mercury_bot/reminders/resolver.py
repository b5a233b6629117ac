"""Turns a parsed `TimeSpec` into a `Schedule`, or raises if it is ambiguous. This is blocking code."""

from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from typing import Literal
from zoneinfo import ZoneInfo

from mercury_bot.reminders import errors
from mercury_bot.reminders.schedule import Schedule, moment_of, wall_clock
from mercury_bot.reminders.time_spec import Clock, Date, Duration, TimeSpec
from mercury_bot.util import clock

_ONE_DAY = timedelta(days=1)
_HALF_DAY = timedelta(hours=12)

Hint = Literal["morning", "maybe early", "maybe evening", "24-hour"]
"""A hint from the context, for deciding whether an hour from 1 to 12 is a.m. or p.m."""


def resolve(when: TimeSpec, said: str, own_zone: str, hint: Hint | None = None) -> Schedule:
    """Returns the schedule for `when`. `said` is the original wording, which errors quote."""
    try:
        return _Resolver(when, said, own_zone, hint).schedule()
    except (ValueError, OverflowError):
        raise errors.no_such_time(said) from None


class _Resolver:
    def __init__(self, when: TimeSpec, said: str, own_zone: str, hint: Hint | None) -> None:
        self.when, self.said, self.own_zone, self.hint = when, said, own_zone, hint
        self.now = clock.now()
        self.today = wall_clock(self.now, own_zone).date()

    def schedule(self) -> Schedule:
        when = self.when
        if when.repeats:
            return Schedule.repeating(self._cron(), self._zone())
        if when.unsupported:
            raise errors.not_a_time(self.said)
        if when.duration and when == TimeSpec(duration=when.duration):
            return Schedule(self._after(when.duration), self.own_zone)
        if when.duration and when.duration.seconds:
            raise errors.not_a_time(self.said)
        return Schedule(self._once(), self.own_zone)

    def _after(self, duration: Duration) -> int:
        """Adds a duration to now. "In 2d" counts calendar days, so it keeps the time when clocks change."""
        start = self.now
        if duration.months or duration.days:
            wall = datetime.combine(_later(self.today, duration), wall_clock(start, self.own_zone).time())
            start = moment_of(wall, self.own_zone)
        return start + duration.seconds * clock.SECOND

    def _once(self) -> int:
        """Returns the time on the first candidate day on which it is still ahead, or else on the last."""
        days, time_of_day = self._days(), self._time_of_day()
        moments = [self._moment(day, time_of_day) for day in days]
        moment = next((each for each in moments if each > self.now), moments[-1])
        if (zone := self.when.zone) and zone.is_summer is not None:
            # "EST" in July is an hour off from New York, and people write it for either.
            there = datetime.fromtimestamp(moment // clock.SECOND, ZoneInfo(zone.name))
            if bool(there.dst()) != zone.is_summer:
                raise errors.unclear_zone(zone.said)
        return moment

    def _moment(self, day: date, time_of_day: timedelta) -> int:
        wall = datetime.combine(day, time()) + time_of_day
        if self.when.zone and self.when.zone.offset is not None:
            return clock.of(wall.replace(tzinfo=timezone(self.when.zone.offset)))
        return moment_of(wall, self._zone())

    def _zone(self) -> str:
        zone = self.when.zone
        if not zone or zone.is_own:
            return self.own_zone
        if not zone.name:
            raise errors.unclear_zone(zone.said)
        return zone.name

    # The day

    def _days(self) -> list[date]:
        """Returns the candidate days, the nearest first."""
        when, today = self.when, self.today
        if not when.has_day:
            return [today + n * _ONE_DAY for n in (-1, 0, 1, 2)]  # another zone may be on another date
        if when.duration and not when.duration.months and when.duration.days % 7 == 0 and not when.date:
            return [self._weeks_later(when.duration.days * _ONE_DAY)]
        named = []
        if when.duration:
            named.append([_later(today, when.duration)])
        if when.days_ahead is not None:
            day = today + when.days_ahead * _ONE_DAY
            # Just after midnight, "tonight at 2" is the night that has begun.
            is_tonight = day == today and when.part_of_day == "night" and self._time_of_day() > _ONE_DAY
            named.append([day - _ONE_DAY, day] if is_tonight else [day])
        if when.date:
            named.append(self._dates(when.date))
        if not named:
            return self._weekdays()
        days = [day for day in named[0] if all(day in others for others in named)]
        if when.weekdays:
            days = [day for day in days[:1] if when.weekdays == {day.weekday()}]
        if not days:
            raise errors.no_such_time(self.said)
        return days

    def _weeks_later(self, weeks: timedelta) -> date:
        """Resolves "in two weeks", "tomorrow in two weeks" and "Friday in two weeks"."""
        when = self.when
        if when.weeks_ahead is not None or (when.weekdays and when.days_ahead is not None):
            raise errors.not_a_time(self.said)
        if not when.weekdays:
            return self.today + (when.days_ahead or 0) * _ONE_DAY + weeks
        day = self._weekdays()[0] + weeks
        if day.weekday() < self.today.weekday():
            raise errors.ambiguous(self.said, str(day - 7 * _ONE_DAY), str(day))
        return day

    def _dates(self, said: Date) -> list[date]:
        if said.may_be_swapped and said.month:
            readings = (Date(said.day, said.month, said.year), Date(said.month, said.day, said.year))
            raise errors.ambiguous(self.said, *sorted(str(self._dates(each)[0]) for each in readings))
        if said.year and said.month:
            return [date(said.year, said.month, said.day)]
        dates = []
        for year in range(self.today.year, self.today.year + 5):
            for month in range(1, 13) if said.month is None else [said.month]:
                with suppress(ValueError):  # not every month has a 31st, nor every February a 29th
                    dates.append(date(year, month, said.day))
        if not (ahead := [each for each in dates if each >= self.today]):
            raise errors.no_such_time(self.said)
        # Today's date with an hour that has passed is a mistake, and does not mean next year.
        return ahead[:1] if said.month else ahead[:2]

    def _weekdays(self) -> list[date]:
        when, today = self.when, self.today
        if not when.weekdays or len(when.weekdays) > 1 or when.which_weekday == "habitual":
            raise errors.not_a_time(self.said)
        (weekday,), week = when.weekdays, 7 * _ONE_DAY
        in_this_week = today + (weekday - today.weekday()) * _ONE_DAY
        if when.weeks_ahead is not None:
            return [in_this_week + when.weeks_ahead * week]
        if when.which_weekday == "next":
            if in_this_week > today:
                raise errors.ambiguous(self.said, str(in_this_week), str(in_this_week + week))
            return [in_this_week + week]
        coming = in_this_week if in_this_week >= today else in_this_week + week
        return [coming] if when.which_weekday == "this" else [coming, coming + week]

    # The hour

    def _time_of_day(self) -> timedelta:
        """Returns the time since the named day began. After midnight of its night, that exceeds 24 hours."""
        when = self.when
        if not when.has_hour:
            raise errors.no_hour(self.said)
        said = when.clock or Clock(12)
        if said.hour > 24 or not -60 < said.minute < 60 or said.second > 59:
            raise errors.no_such_time(self.said)
        hour = said.hour_in(when.part_of_day) if when.part_of_day else said.hour
        if hour is None:
            raise errors.no_such_time(self.said)
        written = timedelta(hours=hour, minutes=said.minute, seconds=said.second)
        if when.part_of_day == "night" and hour > 24:
            return self._after_midnight(written)
        follows_iso_date = said.style == "digits" and when.date and when.date.is_iso
        if when.part_of_day or said.style in ("exact", "padded") or follows_iso_date:
            return written
        return self._am_or_pm(said, written)

    def _after_midnight(self, written: timedelta) -> timedelta:
        """Rejects "Friday at 2 at night", which is on Friday to some people and on Saturday to others."""
        when = self.when
        if when.has_day and when.days_ahead != 0 and not when.repeats:
            day, hour = self._days()[0], _hours_and_minutes(written)
            raise errors.ambiguous(self.said, f"{day} {hour}", f"{day + _ONE_DAY} {hour}")
        return written

    def _am_or_pm(self, said: Clock, written: timedelta) -> timedelta:
        """Chooses between morning and afternoon for an hour from 1 to 12."""
        when = self.when
        if written < timedelta(hours=1):  # "quarter to one"
            written += _HALF_DAY
        later, hour = written + _HALF_DAY, written // timedelta(hours=1)
        unsure = errors.ambiguous(self.said, _hours_and_minutes(written), _hours_and_minutes(later))
        is_spoken = said.style == "spoken"
        if self.hint == "morning" or (self.hint in ("maybe early", "24-hour") and not is_spoken):
            return written
        is_between = self._moment(self.today, written) <= self.now < self._moment(self.today, later)
        if is_between and not when.repeats:
            if when.days_ahead == 0 and (is_spoken or hour < 7):
                return later
            if not when.has_day and is_spoken and hour < 7 and self.hint != "maybe early":
                return later
            if not when.has_day and said.has_at and wall_clock(self.now, self.own_zone).hour >= 12:
                raise unsure
        if hour >= 7 or (hour == 6 and not is_spoken):
            if self.hint == "maybe evening" and hour < 12 and (is_spoken or said.has_at):
                raise unsure
            return written
        if when.repeats and not (is_spoken or said.has_at or said.is_bare):
            return written  # "daily 2:30" is written like a timetable
        if is_spoken and hour < 6 and when.has_day and self.hint != "maybe early":
            return later
        raise unsure

    # Repeats

    def _cron(self) -> str:
        when = self.when
        if when.unsupported or when.duration or when.days_ahead is not None or when.weeks_ahead is not None:
            raise errors.cannot_repeat()
        if when.cron or when.every in ("minute", "hour"):
            if when.has_day or when.clock or when.part_of_day or (when.cron and when.every):
                raise errors.cannot_repeat()
            return when.cron or self._within_a_day()
        days = self._cron_days()
        time_of_day = self._time_of_day()
        if time_of_day >= _ONE_DAY and when.every != "day":
            raise errors.cannot_repeat()
        hour, minute = divmod(time_of_day.seconds // 60, 60)
        return f"{minute} {hour} {days}"

    def _within_a_day(self) -> str:
        """Returns cron for "every N minutes or hours". N must divide the hour or day, where cron restarts."""
        minutes = (self.when.interval or 1) * (60 if self.when.every == "hour" else 1)
        if self.when.interval != 0:
            if minutes == 60:
                return "0 * * * *"
            if 60 % minutes == 0:
                return f"*/{minutes} * * * *"
            if minutes in (120, 180, 240, 360, 480, 720):
                return f"0 */{minutes // 60} * * *"
        raise errors.cannot_repeat()

    def _cron_days(self) -> str:
        match self.when:
            case TimeSpec(interval=interval) if interval not in (None, 1):
                pass
            case TimeSpec(every="day", date=None, weekdays=None):
                return "* * *"
            case TimeSpec(every="week", date=None, weekdays=frozenset(days)):
                listed = ",".join(str(day + 1) for day in sorted(days))
                return "* * " + ("1-5" if listed == "1,2,3,4,5" else listed)
            case TimeSpec(every="month", date=Date(day, None), weekdays=None):
                return f"{'L' if day == -1 else day} * *"
            case TimeSpec(
                every="year", date=Date(day, int(month), None, may_be_swapped=False), weekdays=None
            ):
                return f"{day} {month} *"
        raise errors.cannot_repeat()


def _later(day: date, duration: Duration) -> date:
    """Adds months and days to a date. If the target month is too short, its last day is used."""
    years, month = divmod(day.month - 1 + duration.months, 12)
    first = date(day.year + years, month + 1, 1)
    return first.replace(day=min(day.day, monthrange(first.year, first.month)[1])) + duration.days * _ONE_DAY


def _hours_and_minutes(time_of_day: timedelta) -> str:
    return f"{time_of_day.seconds // 3600:02}:{time_of_day.seconds // 60 % 60:02}"
