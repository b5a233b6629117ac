"""SQL for the sessions that are under way, and for the events of each."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, func, insert, or_, select, update

from mercury_bot.store import Space
from mercury_bot.store.tables import conversations, session_events, sessions
from mercury_bot.util import clock

EventKind = Literal["model", "pinned", "retained", "corrected", "page", "opened", "journal"]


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


_LAST_AT = func.coalesce(conversations.c.last_at, sessions.c.started_at)
_ALL = select(
    sessions,
    _LAST_AT.label("last_at"),
    func.coalesce(conversations.c.length, 0).label("length"),
).select_from(sessions.outerjoin(conversations))
_OPEN_HERE = _ALL.where(
    sessions.c.through.is_(None),
    conversations.c.space == bindparam("in_space"),
    conversations.c.channel == bindparam("in_channel"),
    conversations.c.key == bindparam("named"),
)
# These statements are built once, because the first turn of every session runs them.
_BY_ID = sessions.c.id == bindparam("session")
_FIND = _ALL.where(_BY_ID)
_OF_SPACE = _ALL.where(sessions.c.space == bindparam("in_space"))
_CHANGE = update(sessions).where(_BY_ID)
_EXISTS = select(sessions.c.id).where(_BY_ID)
_ADD, _ADD_EVENTS = insert(sessions), insert(session_events)


def open_at(connection: Connection, address: tuple[str, str, str]) -> Session | None:
    name = dict(zip(("in_space", "in_channel", "named"), address, strict=True))
    return next(iter(_sessions(connection, _OPEN_HERE, name)), None)


def find(connection: Connection, session_id: str) -> Session | None:
    return next(iter(_sessions(connection, _FIND, {"session": session_id})), None)


def of_space(connection: Connection, space: Space) -> list[Session]:
    return _sessions(connection, _OF_SPACE, {"in_space": space.key})


def processes(connection: Connection) -> set[str]:
    return set(filter(None, connection.scalars(select(sessions.c.process).distinct())))


def due_to_end(connection: Connection, own: str, crashed: Collection[str], idle_since: int) -> list[Session]:
    """Returns the sessions that have ended, fallen idle or crashed, unless another live process has them."""
    c = sessions.c
    has_ended = or_(c.through.is_not(None), idle_since >= _LAST_AT)
    return _sessions(
        connection, _ALL.where(or_(c.process.in_(crashed), _is_unowned_or_owned_by(own) & has_ended))
    )


def next_to_idle(connection: Connection, own: str, idle_since: int) -> int | None:
    """Returns the time of last use of the session that will fall idle next."""
    query = _ALL.with_only_columns(func.min(_LAST_AT)).where(
        _is_unowned_or_owned_by(own), idle_since < _LAST_AT
    )
    last_at: int | None = connection.scalar(query.where(sessions.c.through.is_(None)))
    return last_at


def add(connection: Connection, row: Mapping[str, object]) -> None:
    connection.execute(_ADD, row)


def change(connection: Connection, session_id: str, **values: object) -> None:
    connection.execute(_CHANGE, {"session": session_id, **values})


def add_to_selections(connection: Connection, space: Space, fact_key: str) -> None:
    """Adds a fact to those that each open session reads."""
    for session in of_space(connection, space):
        if opening := session.opening:
            change(connection, session.id, opening=opening | {"facts": [*opening["facts"], fact_key]})


def add_events(
    connection: Connection, session_id: str | None, kind: EventKind, values: Iterable[str]
) -> None:
    """Records an event for each value. It does nothing if the session's row is gone."""
    rows = [{"session_id": session_id, "kind": kind, "value": v, "created_at": clock.now()} for v in values]
    if session_id and rows and connection.scalar(_EXISTS, {"session": session_id}):
        connection.execute(_ADD_EVENTS, rows)


def events_of(connection: Connection, session_id: str, kind: EventKind) -> list[tuple[str, int]]:
    """Returns the value and time of each of the session's events of this kind, oldest first."""
    c = session_events.c
    query = select(c.value, c.created_at).where(c.session_id == session_id, c.kind == kind).order_by(c.id)
    return [(value, at) for value, at in connection.execute(query)]


def _is_unowned_or_owned_by(process: str) -> ColumnElement[bool]:
    return or_(sessions.c.process.is_(None), sessions.c.process == process)


def _sessions(
    connection: Connection, query: Executable, values: dict[str, str] | None = None
) -> list[Session]:
    return [Session(*row) for row in connection.execute(query, values)]
