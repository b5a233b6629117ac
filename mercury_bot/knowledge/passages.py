"""Reads passages from SQL. Every function is given the sources that it may read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, false, or_, select

from mercury_bot.conversations import Citation
from mercury_bot.knowledge.sources import Source
from mercury_bot.knowledge.splitting import without_markup
from mercury_bot.store.tables import knowledge_documents, knowledge_passages
from mercury_bot.util.text import excerpt

p, d = knowledge_passages.c, knowledge_documents.c
_PASSAGES = select(
    *(p.source_id, p.number, p.public_id, p.document_id, p.start, p.location, p.headings, p.text),
    *(d.path, d.title, d.language, d.url),
).join_from(knowledge_passages, knowledge_documents)


@dataclass(frozen=True)
class Passage:
    source: str
    source_id: int
    number: int
    id: str
    document_id: int
    start: int
    """How many characters of the document come before it."""
    location: str
    headings: str
    text: str
    path: str
    title: str
    language: str
    original_url: str

    def excerpt(self, limit: int) -> str:
        return excerpt(without_markup(self.text), limit)

    def citation(self, number: int, web_app: str | None) -> Citation:
        return Citation(number, self.id, self.source, self.path, self.title, self.location, self.url(web_app))

    def url(self, web_app: str | None) -> str:
        """Returns the address of the original if it has one, and else that of the passage in the web app."""
        if not self.original_url:
            return f"{web_app.rstrip('/')}/#/knowledge/passage/{self.id}" if web_app else ""
        page = self.location.removeprefix("Page ")
        is_pdf_page = self.original_url.lower().endswith(".pdf") and page.isdecimal()
        return f"{self.original_url}#page={page}" if is_pdf_page else self.original_url


def numbered(
    connection: Connection, among: Sequence[Source], wanted: Collection[tuple[int, int]]
) -> list[Passage]:
    """Takes pairs of a source's id and a passage's number."""
    of_each = (
        and_(p.source_id == source_id, p.number.in_([number for each, number in wanted if each == source_id]))
        for source_id in {source_id for source_id, _ in wanted}
    )
    return _select(connection, among, or_(false(), *of_each))


def with_ids(connection: Connection, among: Sequence[Source], ids: Collection[str]) -> list[Passage]:
    return _select(connection, among, p.public_id.in_(ids))


def first_of(connection: Connection, among: Sequence[Source], path: str) -> list[Passage]:
    """Returns the first passage of each document that has this path."""
    own = d.source_id.in_([each.id for each in among])
    return _select(connection, among, and_(own, d.path == path, p.number == d.first_number))


def part_of(
    connection: Connection, among: Sequence[Source], document_id: int, start: int, end: int
) -> list[Passage]:
    """Returns the passages of a document that start within these characters."""
    return _select(connection, among, and_(p.document_id == document_id, p.start >= start, p.start < end))


def _select(connection: Connection, among: Sequence[Source], condition: ColumnElement[Any]) -> list[Passage]:
    names = {each.id: each.name for each in among}
    rows: list[Any] = sorted(connection.execute(_PASSAGES.where(condition)), key=lambda row: row[:2])
    return [Passage(names[source_id], source_id, *rest) for source_id, *rest in rows if source_id in names]
