"""Rooms that the platform has given a new id, as Telegram does when a group becomes a supergroup.

The room's data stays under its first id. `chat_threads` has a row for each id, with both ids as its cursor.
"""

import logging

from sqlalchemy import Connection, insert, select

from mercury_bot.channel import Space, chat_threads

log = logging.getLogger(__name__)


def room_key(channel: str, chat: str) -> str:
    return f"{channel}-{chat}"


def ids_of(connection: Connection, channel: str, chat: str) -> list[str]:
    """The room's ids, oldest first, given either of them."""
    c = chat_threads.c
    stored = connection.scalar(select(c.cursor).where(c.channel == channel, c.conversation == _row(chat)))
    return str(stored or chat).split()


def record(connection: Connection, channel: str, old: str, new: str) -> None:
    if any(len(ids_of(connection, channel, chat)) > 1 for chat in (old, new)):
        return
    # Going back to the old id would hide what was saved under the new one.
    if Space.of_room(room_key(channel, new)).exists(connection):
        log.warning("%s: the room %s became %s, which has its own data. They stay apart.", channel, old, new)
        return
    rows = [{"channel": channel, "conversation": _row(chat), "cursor": f"{old} {new}"} for chat in (old, new)]
    connection.execute(insert(chat_threads), rows)
    log.info("%s: the room %s became %s, and keeps its data and its access.", channel, old, new)


def _row(chat: str) -> str:
    return f"moved/{chat}"
