"""Stores attachments in SQL. Each belongs to a message, and is deleted with that message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, case, insert, select

from mercury_bot.attachments.types import Attachment
from mercury_bot.models.types import Image
from mercury_bot.store.tables import attachments, messages


def add(connection: Connection, message_id: int, files: Iterable[Attachment]) -> None:
    for each in files:
        row = {"message_id": message_id, "name": each.name, "kind": each.kind, "text": each.text}
        image = {"jpeg": each.image.jpeg, "image_tokens": each.image.tokens} if each.image else {}
        connection.execute(insert(attachments), row | image)


def listed(
    connection: Connection, conversation_id: int, first: int, last: int
) -> dict[int, list[Attachment]]:
    """Returns attachments by message position, with only their names, kinds and audio transcripts."""
    a, m = attachments.c, messages.c
    transcript = case((a.kind == "voice", a.text), else_="").label("transcript")
    query = select(m.position, a.name, a.kind, transcript).join_from(messages, attachments).order_by(a.id)
    found = defaultdict(list)
    for row in connection.execute(
        query.where(m.conversation_id == conversation_id, m.position.between(first, last))
    ):
        found[row.position].append(Attachment(row.name, row.kind, row.transcript))
    return found


def whole(connection: Connection, conversation_id: int, position: int) -> Sequence[Attachment]:
    m = messages.c
    query = select(attachments).join(messages).where(m.conversation_id == conversation_id)
    return [
        Attachment(row.name, row.kind, row.text, Image(row.jpeg, row.image_tokens) if row.jpeg else None)
        for row in connection.execute(query.where(m.position == position).order_by(attachments.c.id))
    ]
