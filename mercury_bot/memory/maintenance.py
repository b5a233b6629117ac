"""Keeps a library small: files drafts by topic, merges duplicates, splits long pages and archives."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, EndReason, Fact, Library, counters, layout, markdown
from mercury_bot.memory.pages.edit import is_too_long
from mercury_bot.memory.store import MemoryStore
from mercury_bot.search.tokenizer import keywords
from mercury_bot.store import Space, StoreError
from mercury_bot.util import clock

MOST_TOPICS = 60
FACTS_FOR_A_TOPIC = 3
_GENERAL = layout.TOPICS + layout.GENERAL


@dataclass
class Report:
    filed: int = 0
    merged: int = 0
    split: int = 0
    stale: int = 0
    archived: int = 0


async def maintain(store: MemoryStore) -> Report:
    def work(connection: Connection, cache: PageCache, edit: Edit) -> Report:
        library = cache.library
        cache.sweep()
        report = file_drafts(cache, edit)
        _number_facts(edit)
        report.merged += sum(_merge(cache, edit, fact) for fact in library.live() if fact.key in restating)
        uses = counters.uses_of(connection, store.space)
        for fact in (_as_edited(edit, each) for each in library.live()):
            if not fact.is_live:
                continue
            use = uses.get(fact.key, counters.UNUSED)
            report.stale += use.is_unused_for(fact, counters.STALE_AFTER)
            if fact.category == layout.TOPICS and use.is_unused_for(fact, counters.ARCHIVED_AFTER):
                edit.file(fact, layout.ARCHIVE + layout.topic_of(fact.page))
                report.archived += 1
        report.split = sum(_split(edit, path) for path in library.pages)
        if library.facts:
            edit.update_index()
        counters.set_state(connection, store.space, maintained_at=clock.now())
        return report

    # The slow search for duplicates runs before the write lock is taken, so that it blocks no other write.
    restating = await store.read(lambda s: {fact.key for fact in s.library.live() if _duplicate_of(s, fact)})
    return await store.change(work)


async def maintain_if_due(store: MemoryStore) -> None:
    """Runs full maintenance once a day. In between, it only files the drafts."""
    has_facts = await store.read(lambda cache: bool(cache.library.facts))
    state = await store.database.read(counters.state_of, store.space)
    if has_facts and state.maintained_at < clock.now() - clock.DAY:
        await maintain(store)
    else:
        await file_pending_drafts(store)


async def file_pending_drafts(store: MemoryStore) -> None:
    if await store.read(lambda cache: cache.library.in_category(layout.PENDING)):
        await store.change(lambda _, cache, edit: file_drafts(cache, edit))


async def number_new_facts(store: MemoryStore) -> None:
    """Gives a short id to each fact that has none, before ids are shown."""
    if await store.read(lambda cache: any(fact.number is None for fact in cache.library.facts.values())):
        with suppress(StoreError):  # The long ids work too.
            await store.change(lambda _connection, _cache, edit: _number_facts(edit))


def _number_facts(edit: Edit) -> None:
    for fact in edit.library.facts.values():
        if (current := _as_edited(edit, fact)).number is None:
            edit.put(edit.numbered(current))


def file_drafts(cache: PageCache, edit: Edit) -> Report:
    """Moves drafts to topic pages. The cost grows with the number of drafts, not the size of the library."""
    library = cache.library
    drafts = sorted(library.in_category(layout.PENDING), key=lambda fact: fact.at)
    topics = Topics(library, drafts)
    for fact in topics.regrouped():
        edit.file(fact, topics.stem_for(fact))
    for fact in drafts:
        # A draft that has been replaced is filed on the same page as its replacement.
        current = library.current(fact.key) or fact
        edit.file(fact, topics.stem_for(current))
    return Report(filed=len(drafts), merged=sum(_merge(cache, edit, fact) for fact in drafts))


def home_page_of(fact: Fact) -> str:
    """Returns the base name of the fact's page or, if it is archived, of the topic page that it came from."""
    if fact.category == layout.ARCHIVE:
        return layout.TOPICS + layout.topic_of(fact.page)
    return layout.base_name_of(fact.page)


def record_use(
    connection: Connection, space: Space, edit: Edit, facts: Iterable[Fact], event: counters.UseEvent
) -> None:
    """Counts a use of each fact, and moves any that is archived back to its topic page."""
    counters.count(connection, space, (fact.key for fact in facts), event)
    for fact in facts:
        if (current := edit.get(fact.key)) and current.is_live and current.category == layout.ARCHIVE:
            edit.file(current, home_page_of(current))


class Topics:
    """Chooses the topic page for a fact. A subject gets its own page once it has enough facts."""

    def __init__(self, library: Library, arriving: Sequence[Fact] = ()) -> None:
        pages = sorted(path for path in library.pages if layout.category_of(path) == layout.TOPICS)
        self._stems = {layout.topic_of(path).lower(): layout.base_name_of(path) for path in pages}
        general = [path for path in pages if layout.base_name_of(path) == _GENERAL]
        newest = max(general, key=lambda path: (len(path), path), default="")
        self._unsorted = [fact for fact in markdown.facts_in(library.pages.get(newest, ())) if fact.is_live]
        self._subjects = Counter(_subject(fact) for fact in (*self._unsorted, *arriving) if fact.is_live)

    def regrouped(self) -> list[Fact]:
        """Returns the facts on the general page whose subject now has enough facts for a page of its own."""
        return [
            fact
            for fact in self._unsorted
            if self._subjects[_subject(fact)] >= FACTS_FOR_A_TOPIC and self.stem_for(fact) != _GENERAL
        ]

    def stem_for(self, fact: Fact) -> str:
        subject = _subject(fact)
        wanted = layout.slug(fact.topic or "") or (
            subject if self._subjects[subject] >= FACTS_FOR_A_TOPIC else ""
        )
        if wanted and len(self._stems) < MOST_TOPICS:
            self._stems.setdefault(wanted, layout.TOPICS + wanted)
        names = (wanted, *map(layout.slug, keywords(fact.text)))
        return next((self._stems[name] for name in names if name in self._stems), _GENERAL)


def _duplicate_of(cache: PageCache, fact: Fact) -> str | None:
    with cache.conflict_index_without(fact) as conflict_index:
        return conflict_index.restated(fact.text, fact.speaker)


def _merge(cache: PageCache, edit: Edit, fact: Fact) -> bool:
    """Merges the fact with a duplicate, if it has one. The newer wording wins, and pins are never merged."""
    fact = _as_edited(edit, fact)
    if fact.is_pinned or not fact.is_live:
        return False
    other = edit.get(_duplicate_of(cache, fact) or "")
    visited = {fact.key}
    while other and other.end is EndReason.MERGED and other.key not in visited:
        visited.add(other.key)
        other = edit.get(other.successor or "")
    if not other or other.key == fact.key or other.is_pinned or not other.is_live:
        return False
    older, newer = sorted((fact, other), key=lambda each: (each.at, each.number or 0))
    edit.put(replace(older, end=EndReason.MERGED, successor=newer.key))
    return True


def _split(edit: Edit, path: str) -> bool:
    edited = (_as_edited(edit, each) for each in markdown.facts_in(edit.library.pages[path]))
    page_facts = [fact for fact in edited if fact.page == path]
    if layout.category_of(path) == layout.PINNED or len(page_facts) < 2 or not is_too_long(page_facts):
        return False
    kept = 1
    while not is_too_long(page_facts[: kept + 1]):
        kept += 1
    for fact in page_facts[kept:]:
        edit.erase(fact.key)
    for fact in page_facts[kept:]:
        edit.file(fact, layout.base_name_of(path))
    return True


def _as_edited(edit: Edit, fact: Fact) -> Fact:
    return edit.get(fact.key) or fact


def _subject(fact: Fact) -> str:
    return next((layout.slug(word) for word in keywords(fact.text) if len(word) > 2 and word.isalpha()), "")
