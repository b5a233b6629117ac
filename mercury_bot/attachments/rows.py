"""Stores attachments in SQL. Each belongs to a message, and is deleted with that message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, case, func, insert, select

from mercury_bot.attachments.parts import Part, Table
from mercury_bot.attachments.types import Attachment, MadeFile
from mercury_bot.models.types import Image
from mercury_bot.store import Space
from mercury_bot.store.tables import attachment_parts, attachments, conversations, messages

MOST_LISTED = 100
_TABLES: TypeAdapter[Sequence[Table]] = TypeAdapter(Sequence[Table])
_a, _p, _m = attachments.c, attachment_parts.c, messages.c
_MADE = _a.public_id, _a.media_type
_DESCRIBED = _a.id, _a.name, _a.kind, _a.text, _a.length, _a.tables, *_MADE


def add(connection: Connection, message_id: int, files: Iterable[Attachment]) -> None:
    for each in files:
        row: dict[str, object] = {"message_id": message_id, "name": each.name, "kind": each.kind}
        row |= {
            "text": each.text,
            "length": each.length,
            "tables": _TABLES.dump_json(list(each.tables)).decode(),
        }
        if each.image:
            row |= {"jpeg": each.image.jpeg, "image_tokens": each.image.tokens}
        if made := each.made:
            row |= {"public_id": made.id, "media_type": made.media_type, "content": made.content}
        row_id = connection.execute(insert(attachments).returning(_a.id), row).scalar_one()
        for part in each.parts:
            connection.execute(insert(attachment_parts), {"attachment_id": row_id, **part._asdict()})


def listed(
    connection: Connection, conversation_id: int, first: int, last: int
) -> dict[int, list[Attachment]]:
    """Returns attachments by message position, with only their names, kinds, ids and audio transcripts."""
    transcript = case((_a.kind == "voice", _a.text), else_="").label("transcript")
    query = select(_m.position, _a.name, _a.kind, transcript, *_MADE).join_from(messages, attachments)
    query = query.where(_m.conversation_id == conversation_id, _m.position.between(first, last))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(_a.id)):
        found[row.position].append(Attachment(row.name, row.kind, row.transcript, made=_made(row)))
    return found


def for_the_model(connection: Connection, conversation_id: int, position: int) -> list[Attachment]:
    return [_with_image(row) for row in _at(connection, conversation_id, position, _a.jpeg, _a.image_tokens)]


def whole(connection: Connection, conversation_id: int, position: int) -> list[Attachment]:
    """Returns all that is stored of a message's files, in memory."""
    found = []
    for row in _at(connection, conversation_id, position, _a.jpeg, _a.image_tokens, _a.content):
        query = select(_p.section, _p.text).filter_by(attachment_id=row.id).order_by(_p.id)
        parts = [Part(*each) for each in connection.execute(query)]
        found.append(replace(_with_image(row), parts=parts, made=_made(row, row.content)))
    return found


def newest(connection: Connection, conversation_id: int, after: int) -> dict[int, Attachment]:
    """Returns the files with text that came after a position, by row id and newest first."""
    query = (
        select(*_DESCRIBED).join(messages).where(_m.conversation_id == conversation_id, _m.position > after)
    )
    query = (
        query.where(~_m.refused, (_a.text != "") | (_a.length > 0)).order_by(_a.id.desc()).limit(MOST_LISTED)
    )
    return {row.id: _attachment(row) for row in connection.execute(query)}


def part_after(connection: Connection, row_id: int, section: int, after: int) -> tuple[int, str] | None:
    own = _p.attachment_id == row_id, _p.section == section, _p.id > after
    first = select(func.min(_p.id)).where(*own).scalar_subquery()
    row = connection.execute(select(_p.id, _p.text).where(_p.id == first)).first()
    return (row.id, row.text) if row else None


def made_file(connection: Connection, space: Space, public_id: str) -> MadeFile | None:
    query = select(_a.name, _a.content, *_MADE).join_from(attachments, messages).join(conversations)
    row = connection.execute(
        query.where(conversations.c.space == space.key, _a.public_id == public_id)
    ).first()
    return _made(row, row.content) if row else None


def _at(
    connection: Connection, conversation_id: int, position: int, *columns: Any
) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(*_DESCRIBED, *columns).join(messages).order_by(_a.id)
    return connection.execute(
        query.where(_m.conversation_id == conversation_id, _m.position == position)
    ).all()


def _attachment(row: Row[*tuple[Any, ...]]) -> Attachment:
    tables = _TABLES.validate_json(row.tables or "[]")
    return Attachment(row.name, row.kind, row.text, None, row.length or 0, tables, made=_made(row))


def _with_image(row: Row[*tuple[Any, ...]]) -> Attachment:
    return replace(_attachment(row), image=Image(row.jpeg, row.image_tokens) if row.jpeg else None)


def _made(row: Row[*tuple[Any, ...]], content: bytes = b"") -> MadeFile | None:
    return MadeFile(row.public_id, row.name, row.media_type, content) if row.public_id else None
