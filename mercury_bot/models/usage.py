"""Records the tokens that each call of a model uses, and refuses a call once a budget is spent."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from mercury_bot.i18n import N_
from mercury_bot.models import Usage, budgets, usage_rows
from mercury_bot.models.budgets import Budget
from mercury_bot.models.usage_rows import Counts, Key
from mercury_bot.settings import Settings
from mercury_bot.store import Database, Space, StoreError, Transactions
from mercury_bot.util import clock

log = logging.getLogger(__name__)

# Counts that no budget depends on are buffered for this long, so that many share one database write.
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


@dataclass
class Payer:
    """Whose usage the calls of one turn count as. In a room they count for the speaker and for the room."""

    space: Space
    room: Space | None = None
    database: Transactions | None = None
    """The caller's, which checks their identity. It is None for background work, which is never refused."""
    has_budget: bool = False
    has_spent: bool = False


class UsageMeter:
    def __init__(self, database: Database, settings: Settings) -> None:
        """This blocks, because it loads the time zone."""
        self.totals: Counter[tuple[str, ...]] = Counter()
        """Token totals for everyone since this process started, by model, purpose and direction."""
        self.listeners: list[Callable[[Budget], Awaitable[None]]] = []
        """Each is called, once in a period, with a budget that is nearly spent."""
        self._database = database
        self._default_budget = settings.usage.daily_tokens
        # Days follow the instance's time zone, so that nobody can reset a budget by changing their own.
        self._zone = ZoneInfo(settings.time_zone)
        self._buffered: defaultdict[Key, Counts] = defaultdict(Counts)
        self._writing = asyncio.Lock()
        self._pending_write: asyncio.Task[None] | None = None

    def today(self) -> date:
        return datetime.fromtimestamp(clock.now() / clock.SECOND, self._zone).date()

    async def check(self, payer: Payer) -> None:
        """Raises if the payer's identity has changed, or if one of their budgets is spent."""

        def work(connection: Connection) -> None:
            applicable = self._budgets_of(connection, payer)
            payer.has_budget = bool(applicable)
            for budget in applicable:
                if budget.spent(connection, self.today()) >= budget.tokens:
                    raise budget.refusal(self._zone.key)

        if payer.database:
            await payer.database.read(work)

    async def count(self, payer: Payer, model: str, purpose: Purpose, used: Usage) -> None:
        """Under a budget the count is stored at once, so that every replica's next check includes it."""
        room = payer.room.key if payer.room else ""
        counts = self._buffered[Key(payer.space.key, self.today().isoformat(), model, purpose, room)]
        counts.calls += 1
        counts.turns += bool(payer.database) and not payer.has_spent
        counts.input_tokens += used.input_tokens
        counts.output_tokens += used.output_tokens
        payer.has_spent = True
        self.totals[model, purpose, "input"] += used.input_tokens
        self.totals[model, purpose, "output"] += used.output_tokens
        if payer.has_budget:
            await asyncio.shield(self.flush())
        elif not self._pending_write:
            self._pending_write = asyncio.create_task(self._flush_later())

    async def report(self, space: Space) -> Report:
        def lines(connection: Connection, days: int) -> list[UsageLine]:
            first_day = (self.today() - timedelta(days - 1)).isoformat()
            rows = usage_rows.by_model_and_purpose(connection, space, first_day)
            return [UsageLine(row.model, Purpose(row.purpose), *map(int, row[2:])) for row in rows]

        def work(connection: Connection) -> Report:
            own = (each.tokens for each in self._budgets_of(connection, Payer(space)) if each.space)
            return Report(lines(connection, 1), lines(connection, REPORTED_DAYS), next(own, None))

        await self.flush()
        return await self._database.read(work)

    async def flush(self) -> None:
        async with self._writing:
            buffered, self._buffered = self._buffered, defaultdict(Counts)
            try:
                nearly_spent = await self._database.write(self._store, buffered) if buffered else []
            except StoreError as error:
                log.error("Token counts could not be stored: %s", error)
                return
        for budget in nearly_spent:
            for listener in self.listeners:
                await listener(budget)

    async def close(self) -> None:
        if self._pending_write:
            self._pending_write.cancel()
        await self.flush()

    def _budgets_of(self, connection: Connection, payer: Payer) -> list[Budget]:
        found = budgets.of(connection, payer.space, payer.room)
        if self._default_budget is None or any(each.space == payer.space for each in found):
            return found
        return [*found, Budget(payer.space, self._default_budget)]

    def _store(self, connection: Connection, buffered: dict[Key, Counts]) -> list[Budget]:
        """Returns the budgets that are now nearly spent."""
        usage_rows.add(connection, buffered)
        payers = {each for key in buffered for each in (key.space, key.room)}
        affected = [each for each in budgets.every(connection) if not each.space or each.space.key in payers]
        return [each for each in affected if budgets.claim_warning(connection, each, self.today())]

    async def _flush_later(self) -> None:
        await asyncio.sleep(BUFFER_SECONDS)
        self._pending_write = None
        await self.flush()


@dataclass(frozen=True)
class UsageAccount:
    """Records a model's token usage for one payer and one purpose."""

    meter: UsageMeter
    payer: Payer
    purpose: Purpose

    async def check(self) -> None:
        await self.meter.check(self.payer)

    async def charge(self, model: str, used: Usage) -> None:
        await self.meter.count(self.payer, model, self.purpose, used)
