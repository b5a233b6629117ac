"""Records each person's token usage by day, model and purpose, and enforces the daily budget."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, bindparam, func, insert, select, update

from mercury_bot.i18n import N_, UserError
from mercury_bot.models import Usage
from mercury_bot.settings import Settings
from mercury_bot.store import Database, Space, StoreError
from mercury_bot.store.tables import usage
from mercury_bot.util import clock

log = logging.getLogger(__name__)

# Counts are buffered for this long, so that many share one database write.
BUFFER_SECONDS = 1
REPORTED_DAYS = 30


class Purpose(StrEnum):
    CHAT = "chat"
    SUMMARIES = "summaries"
    MEMORY = "memory"
    CONSOLE = "console"
    ADVISOR = "advisor"
    CREWMATES = "crewmates"


_LABELS = {
    Purpose.CHAT: N_("answers"),
    Purpose.SUMMARIES: N_("summaries"),
    Purpose.MEMORY: N_("notes and reflection"),
    Purpose.CONSOLE: N_("console"),
    Purpose.ADVISOR: N_("advisor"),
    Purpose.CREWMATES: N_("crewmates"),
}


class BudgetSpent(UserError):
    pass


@dataclass(frozen=True)
class UsageLine:
    model: str
    purpose: Purpose
    calls: int
    input_tokens: int
    output_tokens: int

    @property
    def label(self) -> str:
        """The purpose in words, as a catalog's source string."""
        return _LABELS[self.purpose]


@dataclass(frozen=True)
class Report:
    today: list[UsageLine]
    month: list[UsageLine]
    budget: int | None
    days: int = REPORTED_DAYS

    @property
    def spent_today(self) -> int:
        return sum(line.input_tokens + line.output_tokens for line in self.today)


_RowKey = tuple[Space, str, str, Purpose]
_KEYS, _COUNTS = ("space", "day", "model", "purpose"), ("calls", "input_tokens", "output_tokens")
_NEWEST = select(func.max(usage.c.id)).where(*(usage.c[key] == bindparam(f"of_{key}") for key in _KEYS))
_ADD = (
    update(usage)
    .where(usage.c.id == _NEWEST.scalar_subquery())
    .values({name: usage.c[name] + bindparam(f"of_{name}") for name in _COUNTS})
)


class UsageMeter:
    def __init__(self, database: Database, settings: Settings) -> None:
        """This blocks, because it loads the time zone."""
        self.totals: Counter[tuple[str, ...]] = Counter()
        """Token totals for everyone since this process started, by model, purpose and direction."""
        self._database = database
        self._budget = settings.usage.daily_tokens
        # Days follow the instance's time zone, so that nobody can reset a budget by changing their own.
        self._zone = ZoneInfo(settings.time_zone)
        self._buffered: defaultdict[_RowKey, list[Usage]] = defaultdict(list)
        self._writing = asyncio.Lock()
        self._pending_write: asyncio.Task[None] | None = None

    def count(self, payer: Space, model: str, purpose: Purpose, used: Usage) -> None:
        self._buffered[payer, self._today().isoformat(), model, purpose].append(used)
        self.totals[model, purpose, "input"] += used.input_tokens
        self.totals[model, purpose, "output"] += used.output_tokens
        if not self._pending_write:
            self._pending_write = asyncio.create_task(self._write_later())

    async def check_budget(self, payer: Space) -> None:
        budget = self._budget
        if budget is not None and Report(await self._since(payer, 0), [], None).spent_today >= budget:
            raise BudgetSpent(
                N_("You have used today's {budget} tokens. The count starts again at midnight ({zone})."),
                budget=self._budget,
                zone=self._zone.key,
            )

    async def report(self, payer: Space) -> Report:
        return Report(await self._since(payer, 0), await self._since(payer, REPORTED_DAYS - 1), self._budget)

    async def close(self) -> None:
        if self._pending_write:
            self._pending_write.cancel()
        await self._write()

    async def _since(self, payer: Space, days_ago: int) -> list[UsageLine]:
        await self._write()
        c, first = usage.c, (self._today() - timedelta(days_ago)).isoformat()
        query = select(c.model, c.purpose, *(func.sum(c[name]) for name in _COUNTS))
        query = (
            query.where(c.space == payer.key, c.day >= first)
            .group_by(c.model, c.purpose)
            .order_by(c.model, c.purpose)
        )
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        return [UsageLine(model, Purpose(purpose), *map(int, counts)) for model, purpose, *counts in rows]

    async def _write_later(self) -> None:
        await asyncio.sleep(BUFFER_SECONDS)
        self._pending_write = None
        await self._write()

    async def _write(self) -> None:
        async with self._writing:
            buffered, self._buffered = self._buffered, defaultdict(list)
            try:
                if buffered:
                    await self._database.write(_add, buffered)
            except StoreError as error:
                log.error("Token counts could not be stored: %s", error)

    def _today(self) -> date:
        return datetime.fromtimestamp(clock.now() / clock.SECOND, self._zone).date()


def _add(connection: Connection, buffered: dict[_RowKey, list[Usage]]) -> None:
    for (payer, *row_key), calls in buffered.items():
        total = sum(calls, Usage())
        values = (payer.key, *row_key, len(calls), total.input_tokens, total.output_tokens)
        row = dict(zip(_KEYS + _COUNTS, values, strict=True))
        added = connection.execute(_ADD, {f"of_{name}": value for name, value in row.items()}).rowcount
        if not added and payer.exists(connection):
            connection.execute(insert(usage), row)


@dataclass(frozen=True)
class UsageAccount:
    """Records a model's token usage for one payer and one purpose."""

    meter: UsageMeter
    payer: Space
    purpose: Purpose
    verify: Callable[[], Awaitable[None]] | None = None
    """Checks the caller's identity. It is None for background work, which has no budget."""

    async def check(self) -> None:
        """Checks identity and budget just before a request is sent, so none goes out for a stale identity."""
        if self.verify:
            await self.verify()
            await self.meter.check_budget(self.payer)

    def charge(self, model: str, used: Usage) -> None:
        self.meter.count(self.payer, model, self.purpose, used)
