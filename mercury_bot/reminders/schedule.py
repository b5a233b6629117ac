"""Computes when a reminder is next due, across daylight saving changes. A zone's first use blocks."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from mercury_bot.i18n import N_, UserError
from mercury_bot.util import clock
from mercury_bot.util.text import one_line

LONGEST_CRON = 100


@dataclass(frozen=True)
class Schedule:
    due_at: int
    time_zone: str
    cron: str | None = None

    @classmethod
    def repeating(cls, cron: str, time_zone: str) -> "Schedule":
        is_usual = len(cron) <= LONGEST_CRON and cron.isascii() and len(cron.split()) == 5
        try:
            if is_usual and (due_at := cls(0, time_zone, cron).next_after(clock.now())):
                return cls(due_at, time_zone, one_line(cron))
        except (CronSimError, ValueError):
            pass
        raise UserError(N_("“{when}” is not a schedule that ever comes round."), when=cron[:LONGEST_CRON])

    def next_after(self, moment: int) -> int | None:
        if not self.cron:
            return None
        # cronsim is given no zone: with one, it repeats some schedules in the hour that occurs twice.
        walls = CronSim(self.cron, wall_clock(moment, self.time_zone))
        return next((due for wall in walls if (due := moment_of(wall, self.time_zone)) > moment), None)

    def starting_on(self, day: date) -> "Schedule":
        """Skips a repeating schedule's firings before this day."""
        midnight = moment_of(datetime.combine(day, time()), self.time_zone)
        due_at = self.next_after(midnight - 1) if midnight > self.due_at else None
        return replace(self, due_at=due_at or self.due_at)

    def repeats_within(self, minutes: int) -> bool:
        if not self.cron:
            return False
        every_day = " ".join((*self.cron.split()[:2], "* * *"))
        times = islice(CronSim(every_day, wall_clock(0, "UTC")), clock.DAY // clock.MINUTE // minutes + 2)
        return any(later - earlier < timedelta(minutes=minutes) for earlier, later in pairwise(times))


def wall_clock(moment: int, zone: str) -> datetime:
    return datetime.fromtimestamp(moment // clock.SECOND, ZoneInfo(zone)).replace(tzinfo=None, fold=0)


def moment_of(wall: datetime, zone: str) -> int:
    """Converts local time to a timestamp. A repeated time gives its first; a skipped one, the DST jump."""
    while wall_clock(moment := clock.of(wall.replace(tzinfo=ZoneInfo(zone))), zone) != wall:
        wall += timedelta(minutes=1)
    return moment
