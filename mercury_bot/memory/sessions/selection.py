"""Chooses the facts and notes that a session starts with, once, so that the prompt's prefix is stable."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Connection

from mercury_bot.memory import maintenance
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, counters
from mercury_bot.memory.pages.fact import RECORD_ID
from mercury_bot.memory.records import TITLE_CHARS, FactRecord, fact_records
from mercury_bot.memory.sessions import session_rows
from mercury_bot.util import clock

CHARS_PER_DOUBLING = 600
RANK_OFFSET = 60
MOST_CANDIDATES = 60
MOST_EARLIER_NOTES = 3
MOST_REQUIRED = 20
RECENT = 5
# Each record in the prompt has a label with its id and grade, which is about this long.
CHARS_PER_LABEL = 80
POINTER_CHARS = CHARS_PER_LABEL + TITLE_CHARS + 50
# The wait for the embedder is short, because the model can search again.
EMBEDDER_TIMEOUT_SECONDS = 1.0
PROMPT, CONTINUATION, FALLBACK = "the message", "the conversation so far", "recent work"


@dataclass
class Selection:
    """The records that a session starts with. Only keys are stored: the text is read again for each request,
    so that an erased fact disappears at once."""

    at: int = 0
    sessions_before: int = 0
    models_before: list[str] = field(default_factory=list)
    last_session: str | None = None
    another_is_live: bool = False
    facts: list[str] = field(default_factory=list)
    pointers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stale: dict[str, int] = field(default_factory=dict)
    matched: list[str] = field(default_factory=list)
    lacks_meaning: bool = False


SELECTION = TypeAdapter(Selection)


@dataclass(frozen=True)
class SelectionQueries:
    """The texts that a new session's facts are searched with."""

    prompt: str
    continuation: str
    title: str


@dataclass(frozen=True)
class Candidate:
    record: FactRecord | LedgerEntry
    tier: str
    score: float

    @property
    def chars(self) -> int:
        record = self.record
        return CHARS_PER_LABEL + len(record.text if isinstance(record, FactRecord) else record.note)

    @property
    def order(self) -> tuple[int, bool, float]:
        record = self.record
        is_dated = (
            not isinstance(record, FactRecord) or record.stale_since is not None or bool(record.lost_pages)
        )
        tier_rank = (PROMPT, CONTINUATION, FALLBACK).index(self.tier)
        return tier_rank, is_dated, -self.score / math.sqrt(self.chars)


def allowance(start_limit: int, candidates: int) -> int:
    return min(start_limit, CHARS_PER_DOUBLING * math.ceil(math.log2(1 + candidates)))


async def select_records(memory: MemoryAccess, queries: SelectionQueries | None) -> Selection:
    """Chooses a new session's records. Without `queries` no facts are chosen, because they will be looked up
    for each message."""
    store, selection, prompt = memory.store, Selection(clock.now()), queries.prompt if queries else ""

    def survey(cache: PageCache) -> tuple[list[LedgerEntry], list[Fact], list[Fact]]:
        ledger, library = list(cache.lineage.refresh().entries.values()), cache.library
        named = RECORD_ID.findall(f"{prompt.lower()} {ledger[-1].note if ledger else ''}")[:MOST_REQUIRED]
        required = (library.current(fact.key) for each in named if (fact := library.find(each)))
        unpinned = sorted((fact for fact in library.live() if not fact.is_pinned), key=lambda fact: -fact.at)
        return ledger, [fact for fact in dict.fromkeys(required) if fact and not fact.is_pinned], unpinned

    await maintenance.number_new_facts(store)
    ledger, required, newest_first = await store.read(survey)
    selection.sessions_before, selection.last_session = len(ledger), ledger[-1].key if ledger else None
    selection.models_before = list(dict.fromkeys(name for entry in ledger for name in entry.model_names))
    if queries and (newest_first or len(ledger) > 1):
        limit, to_choose_from = memory.settings.start_limit, newest_first
        if sum(len(fact.text) for fact in newest_first) <= limit:
            required, to_choose_from = newest_first[::-1], []
            selection.lacks_meaning = store.embeddings.problem is not None
            records = await fact_records(memory, required)
            selection.stale = {r.fact.key: r.stale_since for r in records if r.stale_since is not None}
        selection.facts = [fact.key for fact in required]
        if to_choose_from or len(ledger) > 1:
            finder = _CandidateFinder(memory, selection, to_choose_from, ledger)
            _pack(selection, await finder.candidates(queries), limit)

    under_way = await store.database.read(session_rows.of_space, store.space)
    selection.another_is_live = any(
        each.through is None and each.id != memory.session_id for each in under_way
    )
    return selection


async def save_selection(memory: MemoryAccess, selection: Selection) -> None:
    def work(connection: Connection) -> None:
        counters.count(connection, memory.store.space, (*selection.facts, *selection.pointers), "offered")
        if memory.session:
            session_rows.change(connection, memory.session.id, opening=SELECTION.dump_python(selection))

    if memory.session or selection.facts or selection.pointers:
        await memory.store.database.write(work)


class _CandidateFinder:
    def __init__(
        self, memory: MemoryAccess, selection: Selection, newest_first: list[Fact], ledger: list[LedgerEntry]
    ) -> None:
        self._memory, self._selection = memory, selection
        self._facts = {fact.key: fact for fact in newest_first}
        self._ledger = ledger
        self._taken = {*selection.facts, selection.last_session}
        self._embedder_timeout = EMBEDDER_TIMEOUT_SECONDS
        self._embedder_timed_out = False

    async def candidates(self, queries: SelectionQueries) -> list[Candidate]:
        found = [
            *await self._matching(queries.prompt, PROMPT),
            *await self._matching(queries.continuation, CONTINUATION),
        ]
        if not found:
            pages = await self._memory.store.read(lambda _: self._memory.wiki.recently_changed(RECENT))
            pages += [page for entry in self._ledger[-RECENT:] for page in entry.pages]
            last_note = self._ledger[-1].note if self._ledger else ""
            found = await self._matching(" ".join((queries.title, *pages, last_note)), FALLBACK)
        elif not self._embedder_timed_out:
            return found
        # A fact that matched no word may still matter, so the newest facts fill the remaining room.
        rest = [key for key in self._facts if key not in self._taken][:MOST_CANDIDATES]
        scores = ((key, 1 / (RANK_OFFSET + MOST_CANDIDATES + rank + 1)) for rank, key in enumerate(rest))
        return found + await self._scored(scores, FALLBACK)

    async def _matching(self, query: str, tier: str) -> list[Candidate]:
        if not query.strip():
            return []
        store, language = self._memory.store, self._memory.caller.catalog.language
        facts, sessions = await store.read(lambda cache: (cache.fact_index, cache.session_index()))
        patience = self._embedder_timeout if self._facts else 0
        zone = self._memory.caller.time_zone
        ranking = await facts.search(query, MOST_CANDIDATES, language=language, zone=zone, patience=patience)
        if patience and not ranking.by_meaning:
            embeddings, self._embedder_timeout = store.embeddings, 0
            self._selection.lacks_meaning = embeddings.is_off or embeddings.problem is not None
            self._embedder_timed_out = not embeddings.is_off
        notes = {entry.key: entry for entry in self._ledger if entry.note and entry.key not in self._taken}
        hits = (
            (await sessions.search(query, MOST_EARLIER_NOTES, language=language, patience=0)).hits
            if notes
            else []
        )
        earlier = [Candidate(notes[hit.key], tier, hit.score) for hit in hits if hit.key in notes]
        self._taken.update(hit.key for hit in hits)
        return await self._scored(((hit.key, hit.score) for hit in ranking.hits), tier) + earlier

    async def _scored(self, scores: Iterable[tuple[str, float]], tier: str) -> list[Candidate]:
        fresh = {key: score for key, score in scores if key in self._facts and key not in self._taken}
        self._taken.update(fresh)
        records = await fact_records(self._memory, [self._facts[key] for key in fresh])
        return [Candidate(record, tier, fresh[record.fact.key]) for record in records]


def _pack(selection: Selection, candidates: Sequence[Candidate], start_limit: int) -> None:
    room = allowance(start_limit, len(candidates))
    for candidate in sorted(candidates, key=lambda each: each.order):
        record, chars = candidate.record, candidate.chars
        if isinstance(record, LedgerEntry):
            chosen, key = selection.notes, record.key
        else:
            chosen, key = selection.facts, record.fact.key
            if chars > room and candidate.tier != FALLBACK:
                chosen, chars = selection.pointers, POINTER_CHARS
        if chars > room:
            continue
        chosen.append(key)
        room -= chars
        if isinstance(record, FactRecord) and record.stale_since is not None:
            selection.stale[key] = record.stale_since
        if candidate.tier not in selection.matched:
            selection.matched.append(candidate.tier)
