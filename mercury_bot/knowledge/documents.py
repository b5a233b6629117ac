"""Writes a document, its passages and its changes to the word index together, so a crash splits none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select, update

from mercury_bot.i18n import UserError
from mercury_bot.knowledge import pending_words, sources
from mercury_bot.knowledge.contract import SourceDocument
from mercury_bot.knowledge.parsing import Parsed
from mercury_bot.knowledge.sources import NoSuchSource, Source
from mercury_bot.search import postings
from mercury_bot.search.index_folder import digest
from mercury_bot.store import Transactions
from mercury_bot.store.tables import knowledge_deletions, knowledge_documents, knowledge_passages
from mercury_bot.util import long_work

STEP_DOCUMENTS, STEP_PASSAGES = 8, 40
ID_PREFIX, ID_DIGITS = "kb:", 10
c = knowledge_documents.c
_EMPTY: dict[str, object] = {"title": "", "language": "", "url": "", "digest": ""}
_EMPTY |= {"first_number": 0, "passages": 0, "words": 0, "terms": b""}


class Stored(NamedTuple):
    version: str
    digest: str


class ListedDocument(NamedTuple):
    path: str
    title: str
    problem: UserError | None


@dataclass(frozen=True)
class NewContent:
    """Replaces a document. With a problem in place of passages, it is only listed as a failure."""

    document: SourceDocument
    digest: str
    content: Parsed | UserError


@dataclass(frozen=True)
class NewState:
    """Leaves a document's passages as they are."""

    path: str
    version: str
    problem: UserError | None = None


def stored(connection: Connection, source_id: int) -> dict[str, Stored]:
    rows = connection.execute(select(c.path, c.version, c.digest).where(c.source_id == source_id))
    return {row.path: Stored(row.version, row.digest) for row in rows}


def set_states(connection: Connection, source: Source, states: Sequence[NewState]) -> None:
    _current(connection, source)
    for state in states:
        fields = {"version": state.version, "problem": state.problem and state.problem.as_json()}
        own = c.source_id == source.id, c.path == state.path
        if not connection.execute(update(knowledge_documents).where(*own).values(fields)).rowcount:
            row = _EMPTY | fields | {"source_id": source.id, "path": state.path}
            connection.execute(insert(knowledge_documents), row)


async def replace(
    database: Transactions, source: Source, new: Sequence[NewContent], deleted: Sequence[str] = ()
) -> None:
    """Writes a few documents at a time. Returns when the word index has all of the changes."""
    for some in _in_small_groups(new):
        await database.write(_replace, source, some, ())
        await long_work.rest()
    for start in range(0, len(deleted), STEP_DOCUMENTS):
        await database.write(_replace, source, (), deleted[start : start + STEP_DOCUMENTS])
        await long_work.rest()
    await pending_words.apply(database, source.id)


def _in_small_groups(new: Sequence[NewContent]) -> Iterator[list[NewContent]]:
    group, passages = list[NewContent](), 0
    for each in new:
        group.append(each)
        passages += len(each.content.passages) if isinstance(each.content, Parsed) else 0
        if len(group) == STEP_DOCUMENTS or passages >= STEP_PASSAGES:
            yield group
            group, passages = [], 0
    if group:
        yield group


def _replace(
    connection: Connection, source: Source, new: Sequence[NewContent], deleted: Sequence[str]
) -> None:
    source, paths = _current(connection, source), [*deleted, *(each.document.path for each in new)]
    taking = delete(knowledge_documents).where(c.source_id == source.id, c.path.in_(paths))
    taken = connection.execute(taking.returning(c.first_number, c.passages, c.words, c.terms))
    old, number, added = [row for row in taken if row.passages], source.next_number, []
    for each in new:
        added.append(_insert(connection, source, each, number))
        number += len(each.content.passages) if isinstance(each.content, Parsed) else 0
    removed = [
        (range(row.first_number, row.first_number + row.passages), np.frombuffer(row.terms, "<i8"))
        for row in old
    ]
    pending_words.add(connection, source.id, np.concatenate([postings.NONE, *added]), removed)
    if old:
        ranges = [(row.first_number, row.passages) for row in old]
        deletion = {"source_id": source.id, "revision": source.revision + 1, "ranges": ranges}
        connection.execute(insert(knowledge_deletions), deletion)
    parsed = [each.content for each in new if isinstance(each.content, Parsed)]
    sources.change(
        connection,
        source.id,
        documents=source.documents - len(old) + len(parsed),
        passages=source.passages - sum(row.passages for row in old) + number - source.next_number,
        words=source.words - sum(row.words for row in old) + sum(each.words for each in parsed),
        languages=sorted({*source.languages, *(each.language for each in parsed)}),
        next_number=number,
        revision=source.revision + bool(old or parsed),
    )


def _current(connection: Connection, source: Source) -> Source:
    if not (current := sources.by_id(connection, source.id)):
        raise NoSuchSource(source.name)
    return current


def _insert(connection: Connection, source: Source, new: NewContent, first: int) -> postings.Occurrences:
    """Returns the document's occurrences of terms, with its passages numbered from `first`."""
    document, content = new.document, new.content
    row = _EMPTY | {"source_id": source.id, "path": document.path, "version": document.version}
    if isinstance(content, UserError):
        connection.execute(insert(knowledge_documents), row | {"problem": content.as_json()})
        return postings.NONE
    row |= {"title": content.title, "url": document.url, "digest": new.digest, "first_number": first}
    terms = np.unique(content.occurrences["term"]).tobytes()
    row |= {
        "passages": len(content.passages),
        "words": content.words,
        "terms": terms,
        "language": content.language,
    }
    document_id = connection.execute(insert(knowledge_documents).returning(c.id), row).scalar_one()
    common = {"source_id": source.id, "document_id": document_id}
    passages = _passage_rows(source, document.path, content, first)
    connection.execute(insert(knowledge_passages), [common | each for each in passages])
    occurrences = content.occurrences.copy()
    occurrences["number"] += first
    return occurrences


def _passage_rows(source: Source, path: str, parsed: Parsed, first: int) -> Iterator[dict[str, Any]]:
    """A passage's id comes from its words, so that a citation outlives edits elsewhere in the document."""
    start, copies = 0, Counter[str]()
    for number, passage in enumerate(parsed.passages, first):
        copies[passage.text] += 1
        hashed = digest(source.name, path, passage.text, str(copies[passage.text]))
        yield vars(passage) | {"number": number, "public_id": ID_PREFIX + hashed[:ID_DIGITS], "start": start}
        start += len(passage.text)


def listing(
    connection: Connection, source: Source, failed: bool, after: str, limit: int
) -> list[ListedDocument]:
    """Lists the documents that could be read, or those that failed, by path."""
    wanted = c.problem.is_not(None) if failed else c.passages > 0
    query = select(c.path, c.title, c.problem).where(c.source_id == source.id, wanted, c.path > after)
    rows = connection.execute(query.order_by(c.path).limit(limit))
    return [
        ListedDocument(path, title, problem and UserError.from_json(problem)) for path, title, problem in rows
    ]


def count_failures(connection: Connection, among: Sequence[Source]) -> Counter[int]:
    query = select(c.source_id, func.count()).where(c.source_id.in_([each.id for each in among]))
    rows = connection.execute(query.where(c.problem.is_not(None)).group_by(c.source_id))
    return Counter({row[0]: row[1] for row in rows})
