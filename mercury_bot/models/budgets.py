"""Limits on tokens: a day's for a person or a room, and a month's for the whole instance."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from mercury_bot.i18n import N_, UserError
from mercury_bot.models import usage_rows
from mercury_bot.store import Space
from mercury_bot.store.tables import budgets

WARN_AT_PERCENT = 80
_OF_SPACES = select(budgets).where(
    budgets.c.space.in_([bindparam("one"), bindparam("other")]) | budgets.c.space.is_(None)
)


class BudgetSpent(UserError):
    pass


@dataclass(frozen=True)
class Budget:
    space: Space | None
    """It is None for the instance's budget."""
    tokens: int
    warned_for: str | None = None

    def first_day(self, today: date) -> str:
        return (today if self.space else today.replace(day=1)).isoformat()

    def spent(self, connection: Connection, today: date) -> int:
        c = usage_rows.EVERYONES.c
        if not self.space:
            return usage_rows.tokens(connection, c.day >= self.first_day(today))
        owner = c.room if self.space.is_a_room else c.space
        return usage_rows.tokens(connection, c.day == self.first_day(today), owner == self.space.key)

    def refusal(self, zone: str) -> BudgetSpent:
        if not self.space:
            message = N_(
                "The team has used this month's {budget} tokens. An admin can raise the budget; "
                "otherwise the count starts again on the first of next month ({zone})."
            )
        elif self.space.is_a_room:
            message = N_(
                "This room has used today's {budget} tokens. The count starts again at midnight ({zone})."
            )
        else:
            message = N_(
                "You have used today's {budget} tokens. The count starts again at midnight ({zone})."
            )
        return BudgetSpent(message, budget=self.tokens, zone=zone)


def of(connection: Connection, one: Space, other: Space | None = None) -> list[Budget]:
    """Returns the budgets that an admin has set for these spaces and for the instance."""
    keys = {"one": one.key, "other": (other or one).key}
    return [_budget(row) for row in connection.execute(_OF_SPACES, keys)]


def every(connection: Connection) -> list[Budget]:
    return [_budget(row) for row in connection.execute(select(budgets))]


def save(connection: Connection, space: Space | None, tokens: int | None) -> None:
    key = space and space.key
    connection.execute(delete(budgets).filter_by(space=key))
    if tokens is not None:
        connection.execute(insert(budgets), {"space": key, "tokens": tokens})


def claim_warning(connection: Connection, budget: Budget, today: date) -> bool:
    """Returns True once in each period, when the budget is nearly spent."""
    period = budget.first_day(today)
    if budget.warned_for == period or 100 * budget.spent(connection, today) < WARN_AT_PERCENT * budget.tokens:
        return False
    own = update(budgets).filter_by(space=budget.space and budget.space.key)
    unclaimed = own.where(budgets.c.warned_for.is_distinct_from(period))
    return bool(connection.execute(unclaimed.values(warned_for=period)).rowcount)


def _budget(row: Row[Any]) -> Budget:
    return Budget(Space(row.space) if row.space else None, row.tokens, row.warned_for)
