"""Defines `Space`, the unit of data ownership that keeps people's and rooms' data apart."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, unquote

from sqlalchemy import Connection, ScalarSelect, bindparam, delete, select, update

from mercury_bot.store.tables import conversations, http_turn_parts, http_turns, spaces

_EXISTS = select(spaces.c.key).where(spaces.c.key == bindparam("key"))


@dataclass(frozen=True, slots=True)
class Space:
    """A person's or a room's data. A store is opened on one space, and cannot reach any other."""

    key: str

    @classmethod
    def of_person(cls, person_id: str) -> Self:
        return cls(f"person-{person_id}")

    @classmethod
    def of_room(cls, room_key: str) -> Self:
        return cls(f"room-{quote(room_key, safe='')}")

    @property
    def is_a_person(self) -> bool:
        return self.key.startswith("person-")

    @property
    def is_a_room(self) -> bool:
        return self.key.startswith("room-")

    @property
    def room_key(self) -> str:
        return unquote(self.key.removeprefix("room-"))

    def exists(self, connection: Connection) -> bool:
        return bool(connection.scalar(_EXISTS, {"key": self.key}))

    def conversation_id(self, channel: str, key: str | None) -> ScalarSelect[Any]:
        """Returns a subquery for the conversation's id, which is NULL for an ephemeral turn."""
        c = conversations.c
        return select(c.id).where(c.space == self.key, c.channel == channel, c.key == key).scalar_subquery()


TEAM = Space("team")
"""Holds the memory that every member reads."""
ERASED = Space("erased")
"""Holds erased conversations while their messages are deleted. Nobody can open it."""


def outdate_histories(connection: Connection, space: Space) -> None:
    """Invalidates the space's cached histories, advisor summaries and finished turns' streams, which may
    quote any of its data."""
    c, turns = conversations.c, http_turns.c
    is_finished = turns.is_done & turns.conversation_id.in_(select(c.id).where(c.space == space.key))
    # This waits for a stream that is being stored, so it comes before the statement that must see that.
    connection.execute(
        update(conversations)
        .where(c.space == space.key)
        .values(revision=c.revision + 1, advisor_summary=None)
    )
    connection.execute(
        delete(http_turn_parts).where(http_turn_parts.c.turn_id.in_(select(turns.id).where(is_finished)))
    )
    connection.execute(update(http_turns).where(is_finished).values(content=None))
