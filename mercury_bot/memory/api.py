"""`Memory`: what a person can do with their own memory, by command or over HTTP."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mercury_bot.memory import (
    confirmed_actions,
    graph,
    maintenance,
    overview,
    proposed_changes,
    recall,
    records,
    saving,
    space_settings,
)
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase import fact_erasure
from mercury_bot.memory.footnotes import Footnotes
from mercury_bot.memory.instruction_files import InstructionFile, instruction_files
from mercury_bot.memory.markdown_views import MarkdownViews
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, layout
from mercury_bot.memory.transfer import exporting, importing
from mercury_bot.memory.transfer.export_format import MessageRow, SessionRow


class Size(NamedTuple):
    topics: int
    facts: int
    pinned_chars: int


class Memory(MemoryAccess):
    """Exposes this package's functions as methods. Tools get `ToolMemory` instead, which first checks that
    the person asked for a change."""

    GRAPH_FILE, EXPORT_FILE = "mercury-memory.html", "mercury-export.jsonl"
    SETTINGS = {name: space_settings.label(name) for name in space_settings.NAMES}
    """The settings that a person can change, each with the name that they type."""

    search = recall.search
    record = records.open_record
    source_messages = records.source_messages
    earlier_wordings = records.earlier_wordings
    remaining_mentions = fact_erasure.remaining_mentions
    overview = overview.overview
    graph_page = graph.graph_page
    graph = graph.graph_of

    retract = saving.retract
    restore = saving.restore
    set_pinned = saving.set_pinned
    pinned_warning = saving.pinned_warning
    find_setting = staticmethod(space_settings.setting_named)
    change_settings = space_settings.change_settings

    # Each returns a `Proposal`, and nothing changes until the person confirms it.
    propose_replacement = proposed_changes.replacement
    propose_fact_erasure = fact_erasure.propose
    propose_conversation_erasure = confirmed_actions.conversation_erasure
    propose_space_erasure = confirmed_actions.space_erasure

    @property
    def markdown(self) -> MarkdownViews:
        return MarkdownViews(self)

    async def save(
        self, text: str, pin: bool = False, keep_both: bool = False, replaces: Sequence[str] = ()
    ) -> Fact:
        """Raises `Conflict` if a saved fact contradicts it, unless `keep_both` is set or the fact's id is in
        `replaces`."""
        given = saving.FactInput(text, keep_both=keep_both)
        if replaces:
            return await saving.correct(self, replaces, given, pin=pin)
        return await saving.retain_one(self, given, pin)

    async def correct(self, fact_id: str, text: str, keep_both: bool = False) -> Fact:
        return await self.save(text, keep_both=keep_both, replaces=[fact_id])

    async def number_new_facts(self) -> None:
        await maintenance.number_new_facts(self.store)

    async def search_messages(self, query: str, limit: int) -> tuple[list[StoredMessage], bool]:
        """Returns the best matches first, and whether search by meaning was available."""
        language, zone = self.caller.catalog.language, self.caller.time_zone
        return await self.store.messages.search(query, limit, language, zone, recall.EMBEDDER_TIMEOUT_SECONDS)

    async def live_facts(self) -> list[Fact]:
        """Returns the live facts. One that was saved without a topic gets the topic of its page."""
        return await self.store.read(
            lambda cache: [replace(f, topic=f.topic or layout.topic_of(f.page)) for f in cache.library.live()]
        )

    async def instruction_files(self) -> list[InstructionFile]:
        """The model reads these even while memory is off."""
        return await self.store.read(lambda _: instruction_files(self))

    async def import_lines(self, lines: Iterable[str]) -> importing.ImportReport:
        """Imports an export. The rows become searchable by meaning in the background."""
        report = importing.ImportReport()
        rows = await asyncio.to_thread(importing.parse, lines, report)
        if not self.store.parent.settings.records.are_kept:
            for number in [n for n, row in rows.items() if isinstance(row, MessageRow | SessionRow)]:
                del rows[number]
                report.errors[number] = self.caller.say("No transcripts are kept here.")
        await importing.Importer(self, rows, report, lambda *_: None).store_rows()
        if not self.store.embeddings.is_off:
            await self.store.embed_soon()
            await self.store.messages.embed_soon()
        return report

    async def ended_sessions(self) -> list[LedgerEntry]:
        return await self.store.read(lambda cache: list(cache.lineage.refresh().entries.values()))

    def footnotes(self, record: records.FactRecord | records.SessionRecord) -> list[str]:
        return Footnotes(self.caller.catalog, self.caller.time_zone).of(record)

    async def maintain(self) -> maintenance.Report:
        self.require_memory()
        return await maintenance.maintain(self.store)

    def export(self, left_out: list[str], with_files: bool = True) -> AsyncIterator[str]:
        """Yields JSON Lines. The paths of pages that cannot be read are added to `left_out`."""
        person = self.caller.person if self.audience.is_private else None
        return exporting.export(self.store, person, left_out, with_files)

    async def size(self) -> Size:
        def measure(cache: PageCache) -> Size:
            library = cache.library
            pinned_chars = sum(len(pin.text) for pin in library.pins())
            return Size(len(library.counts(layout.TOPICS)), sum(library.live_counts.values()), pinned_chars)

        return await self.store.read(measure)
