"""Orders to erase vectors from a Chroma server. They are in SQL, where every replica sees them.

Another replica may be embedding the text just then, and store its vector after the erasure. So an order
stands for an hour: nothing that it names is sent to the server, and it is carried out again and again.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.search.folder import digest
from mercury_bot.store.tables import vector_erasures
from mercury_bot.util import clock

STANDS_FOR = clock.HOUR
ORDERS_AT_ONCE = 20
c = vector_erasures.c


def place(connection: Connection, space: str, texts: Iterable[str] | None) -> None:
    documents = None if texts is None else list({digest(space, text) for text in texts})
    if documents != []:
        now = clock.now()
        order = {"id": secrets.token_hex(16), "space_digest": digest(space), "documents": documents}
        connection.execute(insert(vector_erasures).values(**order, ordered_at=now, due_at=now))


def due(connection: Connection, now: int) -> Sequence[Row[Any]]:
    query = select(vector_erasures).where(c.due_at <= now).order_by(c.due_at).limit(ORDERS_AT_ONCE)
    return connection.execute(query).all()


def note_done(connection: Connection, order: Row[Any], begun_at: int) -> None:
    """It is due again when it is twice as old."""
    age = begun_at - order.ordered_at
    if age >= STANDS_FOR:
        connection.execute(delete(vector_erasures).where(c.id == order.id))
    else:
        again = min(clock.now() + max(age, clock.SECOND), order.ordered_at + STANDS_FOR)
        connection.execute(update(vector_erasures).where(c.id == order.id).values(due_at=again))


@dataclass
class Erased:
    """What the orders for one space have named, kept for as long as a stale copy may wait to be indexed."""

    digests: set[str] = field(default_factory=set)
    _orders: set[str] = field(default_factory=set)

    def catch_up(self, connection: Connection, space_digest: str) -> None:
        for order in set(connection.scalars(select(c.id).where(c.space_digest == space_digest))):
            if order not in self._orders:
                self.digests.update(
                    connection.scalar(select(c.documents).where(c.id == order)) or [space_digest]
                )
                self._orders.add(order)
