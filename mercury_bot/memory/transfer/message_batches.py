"""Writes imported messages in short transactions, so that a live server's turns can write between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import TypeVar

from sqlalchemy import Connection, func, insert, select, update

from mercury_bot.attachments import rows as attachment_rows
from mercury_bot.conversations import Transcript
from mercury_bot.i18n import find_zone
from mercury_bot.memory.transfer.export_format import MessageRow
from mercury_bot.people import Audience
from mercury_bot.store.tables import conversations, messages

M = TypeVar("M", bound=MessageRow)

BATCH_MESSAGES = 100
BATCH_CONVERSATIONS = 4
BATCH_CHARS = 50_000


def in_batches(rows: Iterable[M]) -> Iterator[list[M]]:
    batch: list[M] = []
    keys, chars = set(), 0
    for row in rows:
        batch.append(row)
        keys.add(row.conversation_id)
        chars += _size(row)
        if len(batch) == BATCH_MESSAGES or len(keys) == BATCH_CONVERSATIONS or chars >= BATCH_CHARS:
            yield batch
            batch, keys, chars = [], set(), 0
    if batch:
        yield batch


def _size(row: MessageRow) -> int:
    size = len(row.content)
    for file in row.attachments:
        parts = file.text, file.whole_text, file.jpeg, file.content, *(table.rows for table in file.tables)
        size += sum(len(part) for part in parts if part)
    return size


def add_messages(connection: Connection, audience: Audience, rows: Sequence[MessageRow]) -> None:
    """Appends each row to its conversation. It gets no account, so it never counts as typed by the person."""
    grouped: defaultdict[tuple[str, str], list[MessageRow]] = defaultdict(list)
    for row in rows:
        grouped[row.channel, row.conversation_id].append(row)
    zone = audience.caller.time_zone
    for name, message_rows in grouped.items():
        existing = Transcript(audience, *name).create(connection, message_rows[0].timestamp)
        stored = [
            {name: getattr(row, name) for name in ("role", "content", "speaker", "interrupted")}
            | {"conversation_id": existing.id, "position": position, "created_at": row.timestamp}
            | {
                "model": row.model if row.role == "assistant" else None,
                "refused": False,
                "opening": False,
                "citations": [each.model_dump() for each in row.sources] or None,
            }
            | {"time_zone": find_zone(row.time_zone or "") or (zone if row.role == "user" else None)}
            for position, row in zip(count(existing.length + 1), message_rows)
        ]
        connection.execute(insert(messages), stored)
        for position, row in enumerate(message_rows, existing.length + 1):
            if row.attachments:
                added = select(messages.c.id).filter_by(conversation_id=existing.id, position=position)
                files = (each.attachment for each in row.attachments)
                attachment_rows.add(connection, connection.execute(added).scalar_one(), files)
        grown = {
            "length": existing.length + len(message_rows),
            "last_at": max(existing.last_at, *(row.timestamp for row in message_rows)),
        }
        title = func.coalesce(conversations.c.title, message_rows[0].title)
        connection.execute(
            update(conversations).where(conversations.c.id == existing.id).values(**grown, title=title)
        )
