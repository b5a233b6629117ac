"""Opens a fact, a session or a page by its id, together with the details of where it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import Connection

from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, counters, layout, markdown
from mercury_bot.memory.saving import NoSuchRecord
from mercury_bot.memory.sessions import session_rows
from mercury_bot.store.vault_folder import LONGEST_PATH_BYTES
from mercury_bot.util.text import excerpt

TITLE_CHARS = 100
_WIKI_PATH = re.compile(
    rf"(?<![\w/.-])(?:personal|curated)/[^\s\"'`<>]{{1,{LONGEST_PATH_BYTES}}}?\.md(?![\w/-]|\.\w)"
)
MOST_EARLIER_WORDINGS = 50


def title_of(text: str) -> str:
    return excerpt(text, TITLE_CHARS)


@dataclass(frozen=True)
class FactRecord:
    fact: Fact
    use: counters.Use
    session: str | None
    is_session_open: bool
    """An open session has no record to read yet."""
    ruling: str | None
    replaces: Sequence[str]
    replaced_by: str | None
    lost_pages: Sequence[str]
    """The wiki pages that the fact cites and that no longer exist."""

    @property
    def id(self) -> str:
        return self.fact.id

    @property
    def kind(self) -> Literal["fact", "ruling"]:
        return "ruling" if self.fact.is_pinned else "fact"

    @property
    def text(self) -> str:
        return self.fact.text

    @property
    def state(self) -> str:
        """The reason why the fact ended or, if it has not, "pending", "archived" or "live"."""
        return self.fact.end or {layout.PENDING: "pending", layout.ARCHIVE: "archived"}.get(
            self.fact.category, "live"
        )

    @property
    def page_id(self) -> str:
        return layout.page_id(self.fact.page)

    @property
    def stale_since(self) -> int | None:
        is_stale = self.fact.is_live and self.use.is_unused_for(self.fact, counters.STALE_AFTER)
        return self.use.confirmed_at(self.fact) if is_stale else None


@dataclass(frozen=True)
class SessionRecord:
    entry: LedgerEntry
    pinned: Sequence[str]
    retained: Sequence[str]
    corrected: Sequence[str]

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def kind(self) -> Literal["handoff", "session"]:
        return "handoff" if self.entry.note else "session"

    @property
    def text(self) -> str:
        return self.entry.note or self.entry.summary


@dataclass(frozen=True)
class PageRecord:
    id: str
    text: str
    facts: Sequence[FactRecord]
    other_parts: Sequence[str] = field(default_factory=list)
    kind = "page"


Record = FactRecord | SessionRecord | PageRecord


async def open_record(memory: MemoryAccess, record_id: str) -> Record:
    memory.require_memory()
    wanted = record_id.strip().strip("[]`").lower()

    def find(cache: PageCache) -> Fact | SessionRecord | list[str] | None:
        if wanted.startswith("ledger:"):
            entry = cache.lineage.refresh().find(wanted)
            return session_record(cache, entry) if entry else None
        pages = sorted(cache.library.pages, key=lambda path: (len(path), path))
        names = ((path, (path, layout.part(layout.base_name_of(path), 1))) for path in pages)
        if first := next(
            (path for path, own in names if wanted in (layout.page_id(n).lower() for n in own)), None
        ):
            base_name = layout.base_name_of(first)
            return [first, *(p for p in pages if p != first and layout.base_name_of(p) == base_name)]
        return cache.library.find(wanted)

    match await memory.store.read(find):
        case Fact() as fact:
            return (await fact_records(memory, [fact]))[0]
        case SessionRecord() as session:
            return session
        case [path, *other_parts]:
            facts = await memory.store.read(
                lambda cache: markdown.facts_in(cache.library.pages.get(path, ()))
            )
            text = "\n".join(fact.text for fact in facts if fact.is_live)
            parts = [layout.page_id(part) for part in other_parts]
            return PageRecord(layout.page_id(path), text, await fact_records(memory, facts), parts)
    raise NoSuchRecord(record_id)


async def source_messages(memory: MemoryAccess, fact: Fact) -> list[StoredMessage]:
    return await memory.store.messages.at(sorted(fact.sources))


async def earlier_wordings(memory: MemoryAccess, fact: Fact) -> list[Fact]:
    """Returns the facts that this one replaced, directly or not, starting with the most recent."""

    def trace(cache: PageCache) -> list[Fact]:
        found = [fact]
        for each in found:
            found += [earlier for earlier in cache.library.predecessors(each) if earlier not in found]
            if len(found) > MOST_EARLIER_WORDINGS:
                break
        return found[1:]

    return await memory.store.read(trace)


async def fact_records(memory: MemoryAccess, facts: Sequence[Fact]) -> list[FactRecord]:
    space, wiki = memory.store.space, memory.wiki

    def read_counts(connection: Connection) -> tuple[dict[str, counters.Use], dict[str, int]]:
        under_way = session_rows.of_space(connection, space) if any(fact.session for fact in facts) else []
        numbers = {each.id: each.number for each in under_way}
        return counters.uses_of(connection, space, {fact.key for fact in facts}), numbers

    def build_records(cache: PageCache) -> list[FactRecord]:
        library, ledger = cache.library, cache.lineage.refresh().entries

        def id_of(key: str | None) -> str | None:
            return library.facts[key].id if key in library.facts else None

        def session_of(fact: Fact) -> str | None:
            number = (
                ledger[fact.session].number if fact.session in ledger else numbers.get(fact.session or "")
            )
            return None if number is None else f"ledger:{number}"

        return [
            FactRecord(
                fact,
                uses.get(fact.key, counters.UNUSED),
                session_of(fact),
                fact.session not in ledger,
                id_of(fact.ruling),
                [earlier.id for earlier in library.predecessors(fact)],
                id_of(fact.successor),
                [path for path in _WIKI_PATH.findall(fact.text) if not wiki.has(path)],
            )
            for fact in facts
        ]

    if not facts:
        return []
    uses, numbers = await memory.store.database.read(read_counts)
    return await memory.store.read(build_records)


def session_record(cache: PageCache, entry: LedgerEntry) -> SessionRecord:
    facts = cache.library.facts
    lists = (entry.pinned, entry.retained, entry.corrected)
    return SessionRecord(entry, *([facts[key].id for key in keys if key in facts] for keys in lists))
