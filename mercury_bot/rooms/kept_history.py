"""Keeps the messages of a room whose app serves no history, once an admin has turned that on.

They are conversations of the room's space, so that export, backup, retention and erasure cover them.
"""

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.rooms.contract import RoomMessage, Span
from mercury_bot.store import Space
from mercury_bot.store.tables import conversations, kept_rooms, messages

KEY = "history/"
"""The start of each such conversation's key. The room's topic follows, if it has topics."""
# A message that the app delivers again is looked for this far back.
REPEATS_WITHIN = 500
_c, _m = conversations.c, messages.c


def is_on(connection: Connection, space: Space) -> bool:
    return bool(connection.scalar(select(kept_rooms.c.space).filter_by(space=space.key)))


def spaces_with_history(connection: Connection) -> list[Space]:
    return [Space(key) for key in connection.scalars(select(kept_rooms.c.space))]


def switch(connection: Connection, space: Space, to_on: bool) -> None:
    connection.execute(delete(kept_rooms).filter_by(space=space.key))
    if to_on:
        connection.execute(insert(kept_rooms), {"space": space.key})


def conversation_keys(connection: Connection, space: Space) -> list[str]:
    return list(connection.scalars(select(_c.key).where(_c.space == space.key, _c.key.startswith(KEY))))


def add(connection: Connection, space: Space, channel: str, topic: str, message: RoomMessage) -> None:
    if not is_on(connection, space):
        return
    name = {"space": space.key, "channel": channel, "key": KEY + topic}
    empty = {"length": 0, "last_at": message.at, "fresh_after": 0, "summary": "", "summary_through": 0}
    row = connection.execute(select(_c.id, _c.length).filter_by(**name)).first()
    row = row or connection.execute(insert(conversations).returning(_c.id, _c.length), name | empty).one()
    recent = _m.conversation_id == row.id, _m.position > row.length - REPEATS_WITHIN
    if connection.scalar(select(_m.id).where(*recent, _m.delivery == message.key)):
        return
    connection.execute(
        update(conversations).filter_by(id=row.id).values(length=row.length + 1, last_at=message.at)
    )
    connection.execute(
        insert(messages).values(
            conversation_id=row.id,
            position=row.length + 1,
            role="user",
            content=message.text,
            created_at=message.at,
            speaker=message.speaker,
            delivery=message.key,
            **dict.fromkeys(("interrupted", "refused", "opening"), False),
        )
    )


def newest(connection: Connection, space: Space, topic: str | None, span: Span, limit: int) -> list[Row[Any]]:
    """Returns messages of one topic, or with None of all, newest first. A message's id is its key."""
    is_wanted = _c.key.startswith(KEY) if topic is None else _c.key == KEY + topic
    own = select(_m.id).join(conversations).where(_c.space == space.key, is_wanted)
    query = own.add_columns(_m.delivery, _m.created_at, _m.speaker, _m.content)
    query = query.where(~_m.refused, _m.delivery.is_not(None)).order_by(_m.id.desc()).limit(limit)

    def row_id(key: str) -> int | None:
        return (
            connection.scalar(own.where(_m.delivery == key).order_by(_m.id.desc()).limit(1)) if key else None
        )

    if after := row_id(span.after):
        query = query.where(_m.id > after)
    if before := row_id(span.before):
        query = query.where(_m.id < before)
    if span.since:
        query = query.where(_m.created_at >= span.since)
    if span.until:
        query = query.where(_m.created_at < span.until)
    return list(connection.execute(query))
