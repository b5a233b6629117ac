"""Changes to the word index that are stored with their documents, and then made in short transactions.

A batch of documents touches thousands of the index's rows. So its changes are cut into ranges of terms.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from mercury_bot.search import postings
from mercury_bot.search.postings import OCCURRENCE, Occurrences
from mercury_bot.search.types import Integers
from mercury_bot.store import Transactions
from mercury_bot.store.tables import knowledge_pending_words as pending
from mercury_bot.util import long_work

# A term is a hash of 64 bits, so this leaves 64 ranges.
RANGE_BITS = 58
STEP_ROWS, STEP_TERMS = 64, 400
c = pending.c


def add(
    connection: Connection, source_id: int, added: Occurrences, removed: Sequence[tuple[range, Integers]]
) -> None:
    """Takes what `postings.update` takes."""
    gone: defaultdict[int, list[tuple[int, int, list[int]]]] = defaultdict(list)
    for numbers, terms in removed:
        for each in np.unique(ranges := terms >> RANGE_BITS).tolist():
            gone[each].append((numbers.start, numbers.stop, terms[ranges == each].tolist()))
    rows, ranges = [], added["term"] >> RANGE_BITS
    for each in {*np.unique(ranges).tolist(), *gone}:
        own = added[ranges == each]
        size = len(np.unique(own["term"])) + sum(len(terms) for *_, terms in gone[each])
        change = {"added": own.tobytes(), "removed": gone[each], "terms": size}
        rows.append({"source_id": source_id, "term_range": each, **change})
    if rows:
        connection.execute(insert(pending), rows)


def sources_with_any(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(c.source_id).distinct()).all()


async def apply(database: Transactions, source_id: int) -> None:
    while await database.write(_apply_some, source_id):
        await long_work.rest()


def _apply_some(connection: Connection, source_id: int) -> bool:
    """Returns whether any may be left. The changes to one range are made in the order in which they came."""
    first = select(c.id, c.terms).filter_by(source_id=source_id).order_by(c.term_range, c.id)
    waiting = connection.execute(first.limit(STEP_ROWS)).all()
    terms_before = accumulate((row.terms for row in waiting), initial=0)
    chosen = [row.id for row, terms in zip(waiting, terms_before, strict=False) if terms < STEP_TERMS]
    rows = connection.execute(delete(pending).where(c.id.in_(chosen)).returning(c.added, c.removed)).all()
    added = np.frombuffer(b"".join(row.added for row in rows), OCCURRENCE)
    removed = [(range(start, stop), np.array(terms)) for row in rows for start, stop, terms in row.removed]
    postings.update(connection, source_id, added, removed)
    return len(chosen) < len(waiting) or len(waiting) == STEP_ROWS
