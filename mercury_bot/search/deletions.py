"""A queue of vector deletions for a Chroma server, kept in SQL so that every replica sees it.

Another replica may be embedding a text just as it is erased, and store its vector afterwards. So each
deletion is repeated for an hour, and during that time the texts that it names are not sent to the server.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.search.index_folder import digest
from mercury_bot.store.tables import vector_erasures
from mercury_bot.util import clock

REPEATED_FOR = clock.HOUR
BATCH_ROWS = 20
c = vector_erasures.c


def place(connection: Connection, space: str, texts: Iterable[str] | None) -> None:
    documents = None if texts is None else list({digest(space, text) for text in texts})
    if documents != []:
        now = clock.now()
        order = {"id": secrets.token_hex(16), "space_digest": digest(space), "documents": documents}
        connection.execute(insert(vector_erasures).values(**order, ordered_at=now, due_at=now))


def due(connection: Connection, now: int) -> Sequence[Row[Any]]:
    query = select(vector_erasures).where(c.due_at <= now).order_by(c.due_at).limit(BATCH_ROWS)
    return connection.execute(query).all()


def reschedule_or_finish(connection: Connection, order: Row[Any], begun_at: int) -> None:
    """Schedules the deletion again for when it is twice as old, or removes it once it is an hour old."""
    age = begun_at - order.ordered_at
    if age >= REPEATED_FOR:
        connection.execute(delete(vector_erasures).where(c.id == order.id))
    else:
        again = min(clock.now() + max(age, clock.SECOND), order.ordered_at + REPEATED_FOR)
        connection.execute(update(vector_erasures).where(c.id == order.id).values(due_at=again))


@dataclass
class DeletedDigests:
    """The digests named by one space's deletions, kept while a stale copy may still await indexing."""

    digests: set[str] = field(default_factory=set)
    _orders: set[str] = field(default_factory=set)

    def refresh(self, connection: Connection, space_digest: str) -> None:
        for order in set(connection.scalars(select(c.id).where(c.space_digest == space_digest))):
            if order not in self._orders:
                self.digests.update(
                    connection.scalar(select(c.documents).where(c.id == order)) or [space_digest]
                )
                self._orders.add(order)
