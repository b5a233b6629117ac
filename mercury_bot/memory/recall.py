"""Searches facts and sessions, and counts each use of a fact so that useful facts rank higher."""

import heapq
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mercury_bot.memory import maintenance
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, counters, layout
from mercury_bot.memory.pages.fact import RECORD_ID
from mercury_bot.memory.records import (
    FactRecord,
    PageRecord,
    Record,
    SessionRecord,
    fact_records,
    open_record,
    session_record,
)
from mercury_bot.search.reranking import RERANKED

T = TypeVar("T")

MOST_POINTERS = 20
USUAL_POINTERS = 10
EMBEDDER_TIMEOUT_SECONDS = 20
NEAREST_EACH, MOST_NEAREST = 5, 12
NEAREST_TIMEOUT_SECONDS = 3
_ABOUT_SESSIONS = re.compile(
    r"\b(?:sessions?|session[ei]|sitzung(?:en)?|sesi[oó]n(?:es)?|sess(?:[aã]o|[oõ]es)|hand-?o(?:ff|ver)s?|ledger|lineage"
    r"|übergabe\w*|passation|traspaso)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Pointer:
    record: FactRecord | SessionRecord
    reasons: Sequence[str]


@dataclass(frozen=True)
class Found:
    pointers: Sequence[Pointer]
    is_cut: bool
    by_meaning: bool


async def search(
    memory: MemoryAccess,
    query: str,
    limit: int = USUAL_POINTERS,
    only: str | None = None,
    most: int = MOST_POINTERS,
) -> Found:
    """Searches facts and sessions. `only` selects one ranking, to compare the fused ranking against."""
    memory.require_memory()
    store, limit, language = memory.store, min(limit, most), memory.caller.catalog.language
    zone = memory.caller.time_zone
    facts, sessions = await store.read(lambda cache: (cache.fact_index, cache.session_index()))
    usage = await store.database.read(counters.citation_counts, store.space)
    ranked = await facts.search(
        query,
        max(limit + 1, RERANKED * memory.settings.rerank),
        language=language,
        zone=zone,
        patience=EMBEDDER_TIMEOUT_SECONDS,
        usage=usage,
        only=only,
    )
    earlier = (
        (await sessions.search(query, limit + 1, language=language, zone=zone, patience=0)).hits
        if len(sessions)
        else []
    )

    def resolve(cache: PageCache) -> tuple[list[Fact], list[Pointer]]:
        library, ledger = cache.library, cache.lineage.entries
        ids = RECORD_ID.findall(query.lower())
        named = [fact for each in ids if (fact := library.find(each))]
        found = {f.key: f for f in (*named, *(library.facts.get(hit.key) for hit in ranked.hits)) if f}
        matched: dict[str, Sequence[str]] = dict.fromkeys(
            _sessions_matching_ids(ledger.values(), ids, named), ("exact",)
        )
        for hit in earlier:
            matched.setdefault(hit.key, hit.reasons)
        return [*found.values()], [
            Pointer(session_record(cache, ledger[key]), why) for key, why in matched.items() if key in ledger
        ]

    found, of_sessions = await store.read(resolve)
    found = (
        found
        if only or RECORD_ID.search(query.lower())
        else await reranked(memory, query, found, lambda fact: fact.text)
    )
    reasons = {hit.key: hit.reasons for hit in ranked.hits}
    records = sorted(await fact_records(memory, found), key=lambda record: bool(record.lost_pages))
    of_facts = [Pointer(record, reasons.get(record.fact.key, ("exact",))) for record in records]
    pointers = of_sessions + of_facts if _ABOUT_SESSIONS.search(query) else of_facts + of_sessions
    return Found(pointers[:limit], len(pointers) > limit, ranked.by_meaning or not len(facts))


async def reranked(memory: MemoryAccess, query: str, found: list[T], text_of: Callable[[T], str]) -> list[T]:
    patience = EMBEDDER_TIMEOUT_SECONDS if memory.settings.rerank else 0
    return await memory.store.parent.reranker.reordered(query, found, text_of, patience)


async def look_up(memory: MemoryAccess, queries: Sequence[str], most_facts: int) -> list[str]:
    """Chooses the facts to send with one message, and returns their keys. Facts named by id come first, then
    each query's matches, then the newest that fit."""
    store, limit = memory.store, memory.settings.start_limit
    ids = RECORD_ID.findall(" ".join(queries).lower())[:most_facts]

    def survey(cache: PageCache) -> tuple[dict[str, Fact], list[str], bool]:
        library = cache.library
        newest = sorted((fact for fact in library.live() if not fact.is_pinned), key=lambda fact: -fact.at)
        named = [
            fact.key for each in ids if (old := library.find(each)) and (fact := library.current(old.key))
        ]
        all_fit = len(newest) <= most_facts and sum(len(fact.text) for fact in newest) <= limit
        return {fact.key: fact for fact in newest}, named, all_fit

    facts, ranked, all_fit = await store.read(survey)
    if not facts:
        return []
    index = await store.read(lambda cache: cache.fact_index)
    patience = 0 if all_fit else EMBEDDER_TIMEOUT_SECONDS
    for query in filter(str.strip, queries):
        ranking = await index.search(
            query,
            most_facts,
            language=memory.caller.catalog.language,
            zone=memory.caller.time_zone,
            patience=patience,
        )
        ranked += (hit.key for hit in ranking.hits)
        patience = 0

    chosen: list[str] = []
    for key in dict.fromkeys((*ranked, *facts)):
        if len(chosen) == most_facts:
            break
        if key in facts and len(facts[key].text) <= limit:
            chosen.append(key)
            limit -= len(facts[key].text)
    return chosen


async def search_for_model(memory: MemoryAccess, query: str, limit: int = USUAL_POINTERS) -> Found:
    """Runs `search`, and counts each fact that it finds as offered to the model."""
    found = await search(memory, query, limit)
    records = (each.record for each in found.pointers)
    await count_offered(memory, [each.fact.key for each in records if isinstance(each, FactRecord)])
    return found


async def count_offered(memory: MemoryAccess, keys: Sequence[str]) -> None:
    if keys:
        await memory.store.database.write(counters.count, memory.store.space, keys, "offered")


async def open_for_model(memory: MemoryAccess, record_id: str) -> Record:
    """Runs `open_record`, and records that the model has read the record."""
    record = await open_record(memory, record_id)
    if isinstance(record, FactRecord):
        await count_opened(memory, [record.fact])
    # The model reads these facts in full, but did not ask for them, so they do not count as opened.
    elif isinstance(record, PageRecord):
        await _remember_as_read(memory, [each.fact for each in record.facts])
    return record


async def count_opened(memory: MemoryAccess, facts: Sequence[Fact]) -> None:
    await _count_use(memory, facts, "opened")
    await _remember_as_read(memory, facts)


async def count_citations(memory: MemoryAccess, answer: str) -> list[Fact]:
    """Counts the facts that the answer cites, and returns them."""
    if not (memory.settings.enabled and (ids := RECORD_ID.findall(answer))):
        return []
    facts = await memory.store.read(
        lambda cache: [*dict.fromkeys(filter(None, map(cache.library.find, ids)))]
    )
    await _count_use(memory, [fact for fact in facts if fact.key not in memory.cited], "cited")
    memory.cited.update(fact.key for fact in facts)
    return facts + (await count_citations(memory.team, answer) if memory.team else [])


async def nearest(memory: MemoryAccess, texts: Sequence[str], besides: Collection[str]) -> list[Fact]:
    """Returns the live facts that are closest to the texts. Words alone miss most related facts, so without
    the embedder the newest facts fill the list."""
    store, language = memory.store, memory.caller.catalog.language
    index, keys, patience = await store.read(lambda cache: cache.fact_index), [], NEAREST_TIMEOUT_SECONDS
    for text in texts[:MOST_NEAREST] if len(index) > len(besides) else ():
        ranking = await index.search(text, NEAREST_EACH + len(besides), language=language, patience=patience)
        keys += [hit.key for hit in ranking.hits if hit.key not in besides][:NEAREST_EACH]
        patience = patience if ranking.by_meaning else 0

    def resolve(cache: PageCache) -> list[Fact]:
        found = [fact for key in keys if (fact := cache.library.facts.get(key)) and fact.is_live]
        others = (fact for fact in cache.library.live() if fact.key not in besides)
        newest = [] if patience else heapq.nlargest(NEAREST_EACH - len(found), others, lambda fact: fact.at)
        return list(dict.fromkeys(found + newest))[:MOST_NEAREST]

    return await store.read(resolve)


async def _remember_as_read(memory: MemoryAccess, facts: Iterable[Fact]) -> None:
    keys = {fact.key for fact in facts} - memory.opened
    memory.opened |= keys
    await memory.log_event("opened", keys)


async def _count_use(memory: MemoryAccess, facts: Sequence[Fact], event: counters.UseEvent) -> None:
    store = memory.store
    if any(fact.category == layout.ARCHIVE for fact in facts):
        await store.change(lambda c, _, edit: maintenance.record_use(c, store.space, edit, facts, event))
    elif facts:
        await store.database.write(counters.count, store.space, [fact.key for fact in facts], event)


def _sessions_matching_ids(
    ledger: Iterable[LedgerEntry], ids: Sequence[str], facts: Sequence[Fact]
) -> list[str]:
    """Returns the keys of the sessions with one of the ids, then of those that saved or changed a fact."""
    keys, wanted, entries = {fact.key for fact in facts}, set(ids), list(ledger)[::-1] if ids else []
    return [
        *(entry.key for entry in entries if entry.id in wanted),
        *(entry.key for entry in entries if keys & {*entry.pinned, *entry.retained, *entry.corrected}),
    ]
