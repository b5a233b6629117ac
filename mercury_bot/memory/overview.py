"""Collects the facts, sessions, files and counts that `/memory` and the web app summarise."""

from collections.abc import Sequence
from dataclasses import dataclass

from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.instruction_files import InstructionFile, instruction_files
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import EndReason, Fact, counters, layout
from mercury_bot.memory.records import SessionRecord, session_record


@dataclass(frozen=True)
class Overview:
    """A snapshot of one space's memory. Facts, sessions and journal lines are sorted newest first."""

    facts: Sequence[Fact]
    pins: Sequence[Fact]
    topics: dict[str, list[Fact]]
    """The live facts of each topic, keyed by the id of its page."""
    retired: Sequence[Fact]
    history: int
    stale: set[str]
    """The keys of the live facts that have gone unused for too long."""
    sessions: Sequence[SessionRecord]
    journal: Sequence[Fact]
    files: Sequence[InstructionFile]
    maintained_at: int
    unreadable: Sequence[str]

    @property
    def pending(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.category == layout.PENDING]

    @property
    def archived(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.category == layout.ARCHIVE]

    @property
    def pinned_chars(self) -> int:
        return sum(len(pin.text) for pin in self.pins)


async def overview(memory: MemoryAccess) -> Overview:
    memory.require_memory()
    store = memory.store
    state = await store.database.read(counters.state_of, store.space)
    uses = await store.database.read(counters.uses_of, store.space)

    def survey(cache: PageCache) -> Overview:
        library, lineage, journal = cache.library, cache.lineage.refresh(), cache.journal.refresh()
        live = sorted(library.live(), key=lambda fact: (fact.at, fact.number or 0), reverse=True)
        topics: dict[str, list[Fact]] = {}
        for fact in live:
            if fact.category in (layout.TOPICS, layout.ARCHIVE):
                first_page = layout.part(layout.base_name_of(fact.page), 1)
                topics.setdefault(layout.page_id(first_page), []).append(fact)
        return Overview(
            [fact for fact in live if not fact.is_pinned],
            [fact for fact in live if fact.is_pinned],
            dict(sorted(topics.items())),
            sorted((f for f in library.facts.values() if f.end is EndReason.RETRACTED), key=lambda f: -f.at),
            len(library.facts) - len(live),
            {f.key for f in live if uses.get(f.key, counters.UNUSED).is_unused_for(f, counters.STALE_AFTER)},
            [session_record(cache, entry) for entry in reversed(lineage.entries.values())],
            sorted(journal.live(), key=lambda line: -line.at),
            instruction_files(memory),
            state.maintained_at,
            sorted((*library.unreadable, *lineage.unreadable, *journal.unreadable)),
        )

    return await store.read(survey)
