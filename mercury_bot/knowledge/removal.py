"""Deletes a removed source's rows a few at a time, so that other people's writes go between.

The transaction that removes a source gives it the kind `REMOVED`, which no reader lists. So it is gone for
everyone at once, and any process can delete its rows, also after a crash.
"""

from sqlalchemy import Connection, delete, select

from mercury_bot.knowledge import sources
from mercury_bot.knowledge.sources import REMOVED, Source
from mercury_bot.store import Transactions, tables
from mercury_bot.store.tables import knowledge_grants, knowledge_sources
from mercury_bot.util import long_work

# Each column follows `source_id` in an index. Passages go first, or their documents would take all along.
ROWS_IN_A_STEP = {
    tables.knowledge_pending_words.c.term_range: 64,
    tables.knowledge_passages.c.number: 200,
    tables.knowledge_postings.c.term: 500,
    tables.knowledge_documents.c.path: 100,
    tables.knowledge_deletions.c.revision: 500,
}


def begin(connection: Connection, source: Source) -> None:
    """Frees the source's name, and drops its address and its grants."""
    connection.execute(delete(knowledge_grants).filter_by(source_id=source.id))
    name = f"{REMOVED} {source.index_key}"
    sources.change(connection, source.id, kind=REMOVED, name=name, address="", sealed_address=None)


def unfinished(connection: Connection) -> int | None:
    """Returns the id of a removed source that is still stored."""
    found: int | None = connection.scalar(select(knowledge_sources.c.id).filter_by(kind=REMOVED).limit(1))
    return found


async def finish(database: Transactions) -> None:
    while await database.write(_delete_some):
        await long_work.rest()
    await database.purge()


def _delete_some(connection: Connection) -> bool:
    """Takes one step. Returns False if nothing was left."""
    if (source_id := unfinished(connection)) is None:
        return False
    for key, count in ROWS_IN_A_STEP.items():
        own = key.table.c.source_id == source_id
        if first := connection.scalars(select(key).where(own).order_by(key).limit(count)).all():
            connection.execute(delete(key.table).where(own, key <= first[-1]))
            return True
    connection.execute(delete(knowledge_sources).filter_by(id=source_id))
    return True
