"""Deletes the messages of erased conversations a few at a time, so that other people's writes go between.

The transaction that erases a conversation hands it to the space `ERASED`, which nobody can open. So it is
gone for every reader at once, and any process can delete its rows, also after a crash.
"""

import secrets
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, insert, select, update

from mercury_bot.people.rows import ensure_space
from mercury_bot.search import EmbeddingService
from mercury_bot.store import Space
from mercury_bot.store.space import ERASED
from mercury_bot.store.tables import (
    attachment_parts,
    attachments,
    conversations,
    erasures,
    messages,
    metadata,
)

STEP_CONVERSATIONS, STEP_MESSAGES, STEP_FILES = 20, 200, 4
c = conversations.c


def begin(connection: Connection, which: ColumnElement[bool], embedded_in: Space | None) -> str:
    """Takes conversations from their space. Returns the erasure's id, to pass to `delete_some`.

    `embedded_in` is the space whose index has their messages' vectors, unless that index goes whole.
    """
    erasure = secrets.token_hex(16)
    connection.execute(insert(erasures), {"id": erasure, "embedded_in": embedded_in and embedded_in.key})
    # A turn that stores its stream locks the conversation before its own row, so this must too.
    connection.execute(select(c.id).where(which).with_for_update())
    _cut_references(connection, which)
    ensure_space(connection, ERASED)
    place = {"space": ERASED.key, "channel": erasure, "key": cast(c.id, Text), "revision": c.revision + 1}
    texts = {"title": None, "summary": "", "advisor_summary": None, "advised_at": None}
    connection.execute(update(conversations).where(which).values(**place, **texts))
    return erasure


def unfinished(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(erasures.c.id)).all()


def delete_some(connection: Connection, embeddings: EmbeddingService, erasure: str) -> bool:
    """Takes one step. Returns False if nothing was left."""
    own = select(c.id).where(c.space == ERASED.key, c.channel == erasure).order_by(c.key)
    if not (conversation_ids := connection.scalars(own.limit(STEP_CONVERSATIONS)).all()):
        return False
    m = messages.c
    first = select(m.id).where(m.conversation_id.in_(conversation_ids))
    message_ids = connection.scalars(first.order_by(m.conversation_id, m.position).limit(STEP_MESSAGES)).all()
    if delete_some_files(connection, message_ids):
        return True
    texts = connection.scalars(delete(messages).where(m.id.in_(message_ids)).returning(m.content)).all()
    if space := connection.scalar(select(erasures.c.embedded_in).filter_by(id=erasure)):
        embeddings.schedule_deletion(connection, space, texts)
    if len(message_ids) < STEP_MESSAGES:
        connection.execute(delete(conversations).where(c.id.in_(conversation_ids)))
    return True


def end(connection: Connection, erasure: str) -> None:
    connection.execute(delete(erasures).filter_by(id=erasure))


def _cut_references(connection: Connection, which: ColumnElement[bool]) -> None:
    """Does to every table but `messages` what deleting the conversations would do."""
    for table in metadata.sorted_tables:
        for key in table.foreign_keys:
            if key.column is c.id and table is not messages:
                cut = (
                    update(table).values({key.parent: None}) if key.ondelete == "SET NULL" else delete(table)
                )
                connection.execute(cut.where(key.parent.in_(select(c.id).where(which))))


def delete_some_files(connection: Connection, message_ids: Sequence[int]) -> bool:
    """Files go before their messages, because one file can be larger than thousands of those."""
    own = select(attachments.c.id).where(attachments.c.message_id.in_(message_ids))
    if not (files := connection.scalars(own.limit(STEP_FILES)).all()):
        return False
    parts = select(attachment_parts.c.id).where(attachment_parts.c.attachment_id.in_(files))
    some_parts = delete(attachment_parts).where(attachment_parts.c.id.in_(parts.limit(STEP_FILES)))
    if not connection.execute(some_parts).rowcount:
        connection.execute(delete(attachments).where(attachments.c.id.in_(files)))
    return True
