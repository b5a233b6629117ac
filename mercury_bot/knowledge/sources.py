"""The rows of knowledge sources, and which of them an audience may read."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, insert, select, update

from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Audience
from mercury_bot.store.tables import knowledge_grants, knowledge_sources
from mercury_bot.util.text import shorten

WIKI, UPLOADS, REMOVED = "wiki", "uploads", "(removed)"
c = knowledge_sources.c
_ALL = select(knowledge_sources).where(c.kind != REMOVED).order_by(c.name)


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    kind: str
    address: str
    """It has no credentials. If the address came with some, `sealed_address` has all of it, encrypted."""
    sealed_address: str | None
    role: str | None
    """Only holders of this role may read the source. Without one, it is for the whole team."""
    index_key: str
    """Names the source's store of vectors."""
    languages: list[str]
    documents: int
    passages: int
    words: int
    next_number: int
    revision: int
    """It grows with each change to the passages."""
    embedded_number: int
    embedded_revision: int
    """How far any process has brought the vectors. Each store of vectors also knows its own position."""
    syncing_in: str | None
    """The process that is reading the source, or that died while it did."""
    tried_at: int | None
    synced_at: int | None
    problem: dict[str, Any] | None


class NoSuchSource(UserError):
    """Raised alike for a source that does not exist and one that the reader may not read."""

    def __init__(self, name: str) -> None:
        super().__init__(N_("There is no source called “{name}”."), name=shorten(name, 60))


def every(connection: Connection, query: Select[Any] = _ALL) -> list[Source]:
    return [Source(**row) for row in connection.execute(query).mappings()]


def by_id(connection: Connection, source_id: int) -> Source | None:
    return next(iter(every(connection, _ALL.where(c.id == source_id))), None)


def called(connection: Connection, name: str) -> Source | None:
    return next((each for each in every(connection) if each.name.casefold() == name.casefold()), None)


def readable(connection: Connection, audience: Audience) -> list[Source]:
    """Returns the sources that every reader of an answer may read."""
    granted: set[int] = set()
    if not audience.is_private:
        grants = knowledge_grants.c
        granted.update(connection.scalars(select(grants.source_id).where(grants.space == audience.space.key)))
    roles = audience.caller.roles if audience.is_private else frozenset()
    return [
        each
        for each in every(connection)
        if each.id in granted or (audience.may_read_team and (each.role is None or each.role in roles))
    ]


def named(among: list[Source], name: str) -> Source:
    wanted = name.strip().casefold()
    if source := next((each for each in among if each.name.casefold() == wanted), None):
        return source
    raise NoSuchSource(name)


def add(connection: Connection, name: str, kind: str, **fields: object) -> Source:
    counts = (
        "documents",
        "passages",
        "words",
        "next_number",
        "revision",
        "embedded_number",
        "embedded_revision",
    )
    row = {"name": name, "kind": kind, "address": "", "index_key": new_index_key(), "languages": []}
    adding = insert(knowledge_sources).values(row | dict.fromkeys(counts, 0) | fields)
    return Source(**connection.execute(adding.returning(knowledge_sources)).mappings().one())


def built_in(connection: Connection, kind: str) -> Source:
    """Returns the source that is named after its kind, and creates it on first use."""
    return called(connection, kind) or add(connection, kind, kind)


def change(connection: Connection, source_id: int, /, **fields: object) -> None:
    connection.execute(update(knowledge_sources).where(c.id == source_id).values(fields))


def new_index_key() -> str:
    return secrets.token_hex(12)
