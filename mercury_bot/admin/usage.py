"""Reports usage and cost, sets budgets, and warns admins of one that is nearly spent."""

import logging
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from sqlalchemy import Connection, func, select

from mercury_bot.admin import people, rooms
from mercury_bot.admin.context import Admin
from mercury_bot.admin.names import Named, Names
from mercury_bot.app import Mercury
from mercury_bot.i18n import N_, UserError
from mercury_bot.models import budgets
from mercury_bot.models.budgets import WARN_AT_PERCENT, Budget
from mercury_bot.models.usage_rows import EVERYONES
from mercury_bot.people.audit import Action
from mercury_bot.settings.schema import Price
from mercury_bot.store import Space, StoreError
from mercury_bot.util.spreadsheet import as_csv

log = logging.getLogger(__name__)

Grouping = Literal["person", "room", "model", "day"]
DEFAULT_DAYS, MOST_DAYS = 30, 3660
MOST_TOKENS = 10**15
PRICED_PER = 1_000_000


@dataclass
class Line:
    of: Named
    """Its id is empty for erased people, or for all that was used outside rooms."""
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    unpriced_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def add(self, turns: int, read: int, written: int, price: Price | None) -> None:
        self.turns += turns
        self.input_tokens += read
        self.output_tokens += written
        if price:
            self.cost = round(
                (self.cost or 0) + (read * price.input + written * price.output) / PRICED_PER, 9
            )
        else:
            self.unpriced_tokens += read + written


@dataclass(frozen=True)
class Report:
    by: Grouping
    first_day: date
    last_day: date
    currency: str
    lines: list[Line]

    def as_csv(self) -> str:
        header = (self.by, "name", "turns", "input_tokens", "output_tokens", "tokens", "cost", "currency")
        return as_csv([header, *map(self._cells, self.lines)])

    def _cells(self, line: Line) -> tuple[object, ...]:
        cost = ("", "") if line.cost is None else (f"{line.cost:.6f}", self.currency)
        return line.of.id, line.of.name, line.turns, line.input_tokens, line.output_tokens, line.tokens, *cost


@dataclass(frozen=True)
class BudgetState:
    kind: Literal["instance", "person", "room"]
    of: Named
    tokens: int
    spent: int


async def report(
    admin: Admin, by: Grouping, days: int = DEFAULT_DAYS, last_day: date | None = None
) -> Report:
    """Days come in order, and any other lines with the largest first."""
    meter, settings, c = admin.mercury.meter, admin.mercury.settings.usage, EVERYONES.c
    last_day = last_day or meter.today()
    first_day = last_day - timedelta(min(days, MOST_DAYS, last_day.toordinal()) - 1)
    key = c.space if by == "person" else c[by]
    query = select(key, c.model, func.sum(c.turns), func.sum(c.input_tokens), func.sum(c.output_tokens))
    query = query.where(c.day.between(first_day.isoformat(), last_day.isoformat())).group_by(key, c.model)

    def work(connection: Connection) -> list[Line]:
        names, lines = Names(connection), dict[str, Line]()
        for value, model, turns, read, written in connection.execute(query.order_by(key)):
            line = lines.setdefault(value, Line(names.of(value)))
            line.add(int(turns), int(read), int(written), settings.prices.get(model))
        return sorted(lines.values(), key=lambda line: 0 if by == "day" else -line.tokens)

    await meter.flush()
    return Report(by, first_day, last_day, settings.currency, await admin.database.read(work))


async def all_budgets(admin: Admin) -> list[BudgetState]:
    def work(connection: Connection) -> list[BudgetState]:
        names, today = Names(connection), admin.mercury.meter.today()
        return [
            BudgetState(
                "instance" if not each.space else "room" if each.space.is_a_room else "person",
                names.of(each.space.key if each.space else ""),
                each.tokens,
                each.spent(connection, today),
            )
            for each in budgets.every(connection)
        ]

    await admin.mercury.meter.flush()
    return await admin.database.read(work)


async def set_budget(admin: Admin, tokens: int | None, account: str = "", room: str = "") -> None:
    """Sets a person's or a room's budget or, with neither, the instance's. None removes it."""
    if tokens is not None and not 0 <= tokens <= MOST_TOKENS:
        raise UserError(N_("A budget is a whole number of tokens, 0 or more."))

    def work(connection: Connection) -> None:
        space: Space | None = None
        if account or room:
            space = people.find(connection, account).space if account else rooms.find(connection, room)
        budgets.save(connection, space, tokens)
        subject = account or (space.key if space else "")
        admin.record(connection, Action.SET_BUDGET, subject, "none" if tokens is None else str(tokens))

    await admin.mercury.meter.flush()
    await admin.database.write(work)


async def warn_admins(mercury: Mercury, budget: Budget) -> None:
    values: dict[str, object] = {"share": f"{WARN_AT_PERCENT}%", "budget": budget.tokens}
    try:
        if budget.space:
            message = N_("{name} has used {share} or more of today's budget of {budget} tokens.")
            values["name"] = str((await mercury.database.read(Names)).of(budget.space.key))
        else:
            message = N_("The team has used {share} or more of this month's budget of {budget} tokens.")
        await mercury.notifier.tell_admins(message, **values)
    except StoreError as error:  # This must not fail the turn that spent the tokens.
        log.error("The admins could not be told that a budget is nearly spent: %s", error)
