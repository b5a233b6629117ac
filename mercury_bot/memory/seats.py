"""Which model sits where for one visit: the conversation's own, the console's and the advisor's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, update

from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.access import Visit
from mercury_bot.memory.sessions import session_rows
from mercury_bot.models import Model
from mercury_bot.models.usage import Purpose
from mercury_bot.store.tables import conversations
from mercury_bot.util import clock

Side = Literal["console", "advisor"]
SIDES: tuple[Side, ...] = ("console", "advisor")


@dataclass(frozen=True)
class Seat:
    model: Model | None
    """Its calls are charged to the person."""
    effort: str | None
    is_locked: bool
    """The operator has pinned it."""


def side_seat(visit: Visit, side: Side) -> Seat:
    """The operator's pin, then the saved pick, then none. No default is derived."""
    shared = visit.memory.shared
    pin, pick = getattr(shared.settings.model, side), visit.choices.get(f"{side}_model")
    model = shared.models.get(pin) if pin else shared.models.picked(pick)
    effort = visit.choices.get(f"{side}_effort") if model and model.name == pick else None
    return Seat(model and model.charging(visit.tab(Purpose(side)), effort), effort, bool(pin))


async def switch_model(visit: Visit, name: str) -> None:
    def noted(connection: Connection) -> None:
        session_rows.note(connection, visit.session_id, "model", [name])

    await _change(visit, noted, model=name)


async def set_advised(visit: Visit, is_advised: bool) -> None:
    """The interval runs from now."""
    visit.advised_at = clock.now() if is_advised else None
    await _change(visit, advised_at=visit.advised_at)


async def _change(
    visit: Visit, also: Callable[[Connection], None] = lambda _: None, **values: object
) -> None:
    if not (transcript := visit.transcript):
        raise UserError(N_("That needs a conversation that is kept."))

    def work(connection: Connection) -> None:
        row = transcript.create(connection, clock.now())
        connection.execute(update(conversations).where(conversations.c.id == row.id).values(values))
        also(connection)

    await visit.memory.database.write(work)
