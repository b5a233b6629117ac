"""`Memory`: what a person can do with their own memory, by command or over HTTP."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from typing import IO, NamedTuple, Self

from sqlalchemy import Connection

from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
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
from mercury_bot.memory.access import MemoryAccess, NotYours
from mercury_bot.memory.erase import fact_erasure
from mercury_bot.memory.footnotes import Footnotes
from mercury_bot.memory.instruction_files import InstructionFile, instruction_files
from mercury_bot.memory.markdown_views import MarkdownViews
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, LedgerEntry, layout
from mercury_bot.memory.pages.fact import is_a_team_id
from mercury_bot.memory.store import MemoryStores
from mercury_bot.memory.transfer import chats, exporting, importing
from mercury_bot.memory.transfer.export_format import MessageRow, SessionRow
from mercury_bot.people import Audience, Caller, audit
from mercury_bot.people.caller import ADMIN
from mercury_bot.people.rows import ensure_space
from mercury_bot.settings.schema import ALL_MEMBERS
from mercury_bot.store import Space
from mercury_bot.store.space import TEAM
from mercury_bot.util import long_work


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

    _has_exported = False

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
    is_chat_export = staticmethod(chats.is_chat_export)

    # Each returns a `Proposal`, and nothing changes until the person confirms it.
    propose_replacement = proposed_changes.replacement
    propose_fact_erasure = fact_erasure.propose
    propose_conversation_erasure = confirmed_actions.conversation_erasure
    propose_space_erasure = confirmed_actions.space_erasure

    @classmethod
    def with_team(
        cls, connection: Connection, stores: MemoryStores, audience: Audience, transcript: Transcript | None
    ) -> Self:
        """Opens a space's memory and, for reading beside it, the team's."""
        memory = cls(connection, stores, audience, transcript)
        if audience.may_read_team and TEAM.exists(connection):
            memory.team = TeamMemory(connection, memory)
        return memory

    async def open_team(self) -> "TeamMemory":
        """Opens the team's memory to show or change it. Its receipts join this memory's."""
        if not self.audience.may_read_team:
            raise UserError(N_("The team's memory is not available here, since a guest may be reading."))
        if not self.team:
            await self.audience.database.write(ensure_space, TEAM)
        team = await self.audience.database.read(TeamMemory, self)
        team.typed, team.sources, team.receipts = self.typed, self.sources, self.receipts
        team.home, self.team = self, self.team or await self.audience.database.read(TeamMemory, self)
        return team

    async def holding(self, record_id: str) -> "Memory":
        """Returns the team's memory for one of its ids, and otherwise this one."""
        return await self.open_team() if is_a_team_id(record_id) else self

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
        found, by_meaning = await self.store.messages.search(
            query, limit, language, zone, recall.EMBEDDER_TIMEOUT_SECONDS
        )
        return await recall.reranked(self, query, found, lambda message: message.content), by_meaning

    async def live_facts(self) -> list[Fact]:
        """Returns the live facts. One that was saved without a topic gets the topic of its page."""
        return await self.store.read(
            lambda cache: [replace(f, topic=f.topic or layout.topic_of(f.page)) for f in cache.library.live()]
        )

    async def instruction_files(self) -> list[InstructionFile]:
        """The model reads these even while memory is off."""
        return await self.store.read(lambda _: instruction_files(self))

    async def import_lines(
        self, lines: Iterable[str], progress: importing.Progress = lambda *_: None
    ) -> importing.ImportReport:
        """Imports an export. The rows become searchable by meaning in the background."""
        report = importing.ImportReport()
        rows = await long_work.on_thread(f"import/{self.store.space.key}", importing.parse, lines, report)
        if not self.store.parent.settings.records.are_kept:
            for number in [n for n, row in rows.items() if isinstance(row, MessageRow | SessionRow)]:
                del rows[number]
                report.errors[number] = self.caller.say("No transcripts are kept here.")
        await importing.Importer(self, rows, report, progress).store_rows()
        await self._embed_soon()
        return report

    async def import_chats(self, file: IO[bytes], progress: importing.Progress) -> chats.ChatReport:
        """Like `import_lines`, for an export from ChatGPT or Claude."""
        report = await chats.import_chats(self, file, self.caller.catalog, progress)
        await self._embed_soon()
        return report

    async def _embed_soon(self) -> None:
        if not self.store.embeddings.is_off:
            await self.store.embed_soon()
            await self.store.messages.embed_soon()

    async def ended_sessions(self) -> list[LedgerEntry]:
        return await self.store.read(lambda cache: list(cache.lineage.refresh().entries.values()))

    def footnotes(self, record: records.FactRecord | records.SessionRecord) -> list[str]:
        return Footnotes(self.caller.catalog, self.caller.time_zone).of(record)

    async def maintain(self) -> maintenance.Report:
        self.require_memory()
        return await maintenance.maintain(self.store)

    async def export(self, left_out: list[str], with_files: bool = True) -> AsyncIterator[str]:
        """Yields JSON Lines. The paths of pages that cannot be read are added to `left_out`."""
        person = self.caller.person if self.audience.is_private else None
        if not self._has_exported:  # An export that is too large is made again without its files.
            await audit.record_export(
                self.audience.database, self.caller.account, audit.subject_for(self.store.space)
            )
            self._has_exported = True
        async for lines in exporting.export(self.store, person, left_out, with_files):
            yield lines

    async def size(self) -> Size:
        def measure(cache: PageCache) -> Size:
            library = cache.library
            pinned_chars = sum(len(pin.text) for pin in library.pins())
            return Size(len(library.counts(layout.TOPICS)), sum(library.live_counts.values()), pinned_chars)

        return await self.store.read(measure)


class _TeamAudience(Audience):
    """Reaches the team's space, and nobody's private pages."""

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        self.is_private = False

    @property
    def space(self) -> Space:
        return TEAM


class TeamMemory(Memory):
    """The memory that every member reads. Each fact carries the name of its author."""

    action_prefix = confirmed_actions.FOR_THE_TEAM

    def __init__(self, connection: Connection, beside: MemoryAccess) -> None:
        super().__init__(connection, beside.store.parent, _TeamAudience(beside.caller), None)

    @property
    def speaker(self) -> str:
        caller = self.caller
        name = caller.room.speaker if caller.room else caller.client.name
        return caller.person.name or name or caller.account.partition(":")[2]

    @property
    def may_write(self) -> bool:
        role = self.store.parent.settings.team.memory_writers
        return role == ALL_MEMBERS or not self.caller.roles.isdisjoint((role, ADMIN))

    def require_writer(self, pin: bool = False) -> None:
        self.require_memory()
        if pin:
            raise UserError(N_("A rule cannot be pinned for the whole team. The operator can set a persona."))
        if not self.may_write:
            role = self.store.parent.settings.team.memory_writers
            raise NotYours(N_("Only people with the role {role} may change the team's memory."), role=role)

    def require_author(self, fact: Fact, *others: str | None) -> None:
        if ADMIN not in self.caller.roles and fact.by not in self.caller.person.accounts:
            raise NotYours(N_("Only the person who saved {id}, or an admin, may do that."), id=fact.id)
