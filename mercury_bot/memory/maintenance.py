"""Keeping a library small: filing drafts, merging restatements, splitting long pages and archiving."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from mercury_bot import clock
from mercury_bot.library import Edit, End, Fact, counters, layout, page
from mercury_bot.library.edit import is_too_long
from mercury_bot.memory.memories import Memory
from mercury_bot.memory.shelves import Shelves
from mercury_bot.memory.topics import Topics
from mercury_bot.store import Space


@dataclass
class Report:
    filed: int = 0
    merged: int = 0
    split: int = 0
    stale: int = 0
    archived: int = 0


async def maintain(memory: Memory) -> Report:
    def work(connection: Connection, shelves: Shelves, edit: Edit) -> Report:
        library = shelves.library
        shelves.sweep()
        report = file_drafts(shelves, edit)
        for fact in library.facts.values():
            if (current := _now(edit, fact)).number is None:  # typed onto a page by hand
                edit.put(edit.numbered(current))
        report.merged += sum(_merge(shelves, edit, fact) for fact in library.live() if fact.key in restating)
        uses = counters.uses_of(connection, memory.space)
        for fact in (_now(edit, each) for each in library.live()):
            use = uses.get(fact.key, counters.UNUSED)
            report.stale += fact.is_live and use.has_left(fact, counters.STALE_AFTER)
            if fact.is_live and fact.shelf == layout.TOPICS and use.has_left(fact, counters.ARCHIVED_AFTER):
                edit.file(fact, layout.ARCHIVE + layout.topic_of(fact.page))
                report.archived += 1
        report.split = sum(_split(edit, path) for path in library.pages)
        if library.facts:
            edit.update_index()
        counters.set_state(connection, memory.space, maintained_at=clock.now())
        return report

    # The slow part comes first, so that it holds up nobody else's writes.
    restating = await memory.look(lambda s: {fact.key for fact in s.library.live() if _restated(s, fact)})
    return await memory.change(work)


async def maintain_if_due(memory: Memory) -> None:
    """All of it once a day; in between, only the filing."""
    has_facts = await memory.look(lambda shelves: bool(shelves.library.facts))
    state = await memory.database.read(counters.state_of, memory.space)
    if has_facts and state.maintained_at < clock.now() - clock.DAY:
        await maintain(memory)
    else:
        await file_what_waits(memory)


async def file_what_waits(memory: Memory) -> None:
    if await memory.look(lambda shelves: shelves.library.on(layout.PENDING)):
        await memory.change(lambda _, shelves, edit: file_drafts(shelves, edit))


def file_drafts(shelves: Shelves, edit: Edit) -> Report:
    """Its cost follows the number of drafts, not the size of the library."""
    library = shelves.library
    drafts = sorted(library.on(layout.PENDING), key=lambda fact: fact.at)
    topics = Topics(library, drafts)
    for fact in topics.regrouped():
        edit.file(fact, topics.stem_for(fact))
    for fact in drafts:
        current = library.current(fact.key) or fact  # earlier words are filed beside the ones that stand
        edit.file(fact, topics.stem_for(current))
    return Report(filed=len(drafts), merged=sum(_merge(shelves, edit, fact) for fact in drafts))


def home_of(fact: Fact) -> str:
    """Its page, or the one that it was archived from."""
    return (
        layout.TOPICS + layout.topic_of(fact.page)
        if fact.shelf == layout.ARCHIVE
        else layout.stem_of(fact.page)
    )


def put_to_use(
    connection: Connection, space: Space, edit: Edit, facts: Iterable[Fact], occasion: counters.Occasion
) -> None:
    """Using a fact brings it back from the archive."""
    counters.count(connection, space, (fact.key for fact in facts), occasion)
    for fact in facts:
        if (current := edit.get(fact.key)) and current.is_live and current.shelf == layout.ARCHIVE:
            edit.file(current, home_of(current))


def _restated(shelves: Shelves, fact: Fact) -> str | None:
    with shelves.claims_without(fact) as claims:
        return claims.restated(fact.text, fact.speaker)


def _merge(shelves: Shelves, edit: Edit, fact: Fact) -> bool:
    """The newer wording stands. A pinned rule stays as it was said."""
    fact = _now(edit, fact)
    if fact.is_pinned or not fact.is_live:
        return False
    other = edit.get(_restated(shelves, fact) or "")
    seen = {fact.key}
    while other and other.end is End.MERGED and other.key not in seen:
        seen.add(other.key)
        other = edit.get(other.successor or "")
    if not other or other.key == fact.key or other.is_pinned or not other.is_live:
        return False
    older, newer = sorted((fact, other), key=lambda each: (each.at, each.number or 0))
    edit.put(replace(older, end=End.MERGED, successor=newer.key))
    return True


def _split(edit: Edit, path: str) -> bool:
    on_it = [
        fact for each in page.facts_in(edit.library.pages[path]) if (fact := _now(edit, each)).page == path
    ]
    if layout.shelf_of(path) == layout.PINNED or len(on_it) < 2 or not is_too_long(on_it):
        return False
    kept = 1
    while not is_too_long(on_it[: kept + 1]):
        kept += 1
    for fact in on_it[kept:]:
        edit.erase(fact.key)
    for fact in on_it[kept:]:
        edit.file(fact, layout.stem_of(path))
    return True


def _now(edit: Edit, fact: Fact) -> Fact:
    return edit.get(fact.key) or fact
