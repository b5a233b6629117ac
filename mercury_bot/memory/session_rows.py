"""Sessions that are under way, in SQL, with what has happened in each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Executable, bindparam, func, insert, select, update

from mercury_bot import clock
from mercury_bot.store import Space
from mercury_bot.store.tables import conversations, session_events, sessions

Happening = Literal["model", "pinned", "retained", "corrected", "page", "opened", "journal"]


@dataclass(frozen=True)
class Session:
    id: str
    space: str
    conversation_id: int | None
    number: int
    session_key: str
    started_at: int
    after: int
    through: int | None
    model: str
    process: str | None
    opening: dict[str, Any] | None
    last_at: int
    length: int


_ALL = select(
    sessions,
    func.coalesce(conversations.c.last_at, sessions.c.started_at).label("last_at"),
    func.coalesce(conversations.c.length, 0).label("length"),
).select_from(sessions.outerjoin(conversations))
_OPEN_HERE = _ALL.where(
    sessions.c.through.is_(None),
    conversations.c.space == bindparam("in_space"),
    conversations.c.channel == bindparam("in_channel"),
    conversations.c.key == bindparam("named"),
)
# Built once: a session's first turn runs these.
_THAT_ONE = sessions.c.id == bindparam("session")
_FIND = _ALL.where(_THAT_ONE)
_OF_SPACE = _ALL.where(sessions.c.space == bindparam("in_space"))
_CHANGE = update(sessions).where(_THAT_ONE)
_EXISTS = select(sessions.c.id).where(_THAT_ONE)
_ADD, _ADD_EVENTS = insert(sessions), insert(session_events)


def open_at(connection: Connection, address: tuple[str, str, str]) -> Session | None:
    name = dict(zip(("in_space", "in_channel", "named"), address, strict=True))
    return next(iter(_sessions(connection, _OPEN_HERE, name)), None)


def find(connection: Connection, session_id: str) -> Session | None:
    return next(iter(_sessions(connection, _FIND, {"session": session_id})), None)


def of_space(connection: Connection, space: Space) -> list[Session]:
    return _sessions(connection, _OF_SPACE, {"in_space": space.key})


def everywhere(connection: Connection) -> list[Session]:
    return _sessions(connection, _ALL)


def add(connection: Connection, row: dict[str, object]) -> None:
    connection.execute(_ADD, row)


def change(connection: Connection, session_id: str, **values: object) -> None:
    connection.execute(_CHANGE, {"session": session_id, **values})


def note(connection: Connection, session_id: str | None, kind: Happening, values: Iterable[str]) -> None:
    """Does nothing if the session is over."""
    rows = [{"session_id": session_id, "kind": kind, "value": v, "created_at": clock.now()} for v in values]
    if session_id and rows and connection.scalar(_EXISTS, {"session": session_id}):
        connection.execute(_ADD_EVENTS, rows)


def noted(connection: Connection, session_id: str, kind: Happening) -> list[tuple[str, int]]:
    """Each with its time, oldest first."""
    c = session_events.c
    query = select(c.value, c.created_at).where(c.session_id == session_id, c.kind == kind).order_by(c.id)
    return [(value, at) for value, at in connection.execute(query)]


def _sessions(
    connection: Connection, query: Executable, values: dict[str, str] | None = None
) -> list[Session]:
    return [Session(*row) for row in connection.execute(query, values)]
