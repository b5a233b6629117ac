"""Imports an export. Rows that are already stored are skipped, so an import can be repeated or resumed."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import Connection, select

from mercury_bot.conversations import Transcript
from mercury_bot.conversations.archive import CONVERSATION_KEY
from mercury_bot.i18n import UserError, find_zone
from mercury_bot.memory import declined_offers
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.maintenance import Topics
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, Fact, Grade, counters, layout, new_key
from mercury_bot.memory.space_settings import change_settings, setting_named
from mercury_bot.memory.transfer.export_format import (
    ROW,
    DeclinedOfferRow,
    FactRow,
    JournalRow,
    MessageRow,
    NoteRow,
    ProfileRow,
    ReminderRow,
    Row,
    SessionRow,
)
from mercury_bot.memory.transfer.message_batches import add_messages, in_batches
from mercury_bot.reminders import Destination, Reminders, Schedule
from mercury_bot.reminders.rows import WITH_NO_OUTBOX
from mercury_bot.store import Area
from mercury_bot.store.tables import messages
from mercury_bot.store.vault_folder import MAX_PAGE_BYTES
from mercury_bot.util import clock, long_work
from mercury_bot.util.text import find_unstorable

R = TypeVar("R", bound=Row)
Progress = Callable[[str, int, int], None]

# Transactions are kept short, so that a live server's turns can write between them.
BATCH = 1000
SESSIONS_IN_A_BATCH = 5  # Each is a file of its own.


@dataclass
class ImportReport:
    added: Counter[str] = field(default_factory=Counter)
    known: int = 0
    errors: dict[int, str] = field(default_factory=dict)
    """Why each bad row was skipped, by line number."""

    def count(self, kind: str, added: int, of: int) -> None:
        self.added[kind] += added
        self.known += of - added


def parse(lines: Iterable[str], report: ImportReport) -> dict[int, Row]:
    rows: dict[int, Row] = {}
    for number, line in long_work.in_steps(enumerate(lines, 1)):
        # Files that were joined with `cat` each keep their byte order mark.
        if line := line.lstrip("\ufeff").strip():
            try:
                rows[number] = _checked(ROW.validate_json(_as_text(line)))
            except ValidationError as invalid:
                first = invalid.errors()[0]
                where = ".".join(map(str, first["loc"][1:]))
                reason = first["msg"].removeprefix("Value error, ").replace("at line 1 column", "at column")
                report.errors[number] = f"{where}: {reason}" if where else reason
            except ValueError as error:
                report.errors[number] = str(error)
    return rows


def _as_text(line: str) -> str:
    if find_unstorable(line):
        raise ValueError("it is not UTF-8 text. Save the file again with that encoding.")
    return line


def _checked(row: Row) -> Row:
    if (
        isinstance(row, MessageRow | ReminderRow)
        and row.channel == "http"
        and row.conversation_id
        and not CONVERSATION_KEY.fullmatch(row.conversation_id)
    ):
        raise ValueError("conversationId: use up to 128 letters, digits, - and _")
    if isinstance(row, ReminderRow) and find_zone(row.time_zone) != row.time_zone:
        raise ValueError("timeZone: use an IANA name, such as Europe/Rome")
    if isinstance(row, SessionRow) and len(row.entry.render().encode()) > MAX_PAGE_BYTES:
        raise ValueError(f"entry: it is over {MAX_PAGE_BYTES} bytes")
    return row


class Importer:
    def __init__(
        self, memory: MemoryAccess, rows: dict[int, Row], report: ImportReport, progress: Progress
    ) -> None:
        self._memory, self._store = memory, memory.store
        self._rows, self._report, self._progress = rows, report, progress
        self._by_kind: defaultdict[type, dict[int, Any]] = defaultdict(dict)

    async def run(self) -> None:
        """Imports every row, and returns once all of them are searchable."""
        await self.store_rows()
        facts = await self._store.read(lambda cache: cache.fact_index)
        await facts.embed_all(partial(self._progress, "indexing facts"))
        await self._store.messages.embed_all(partial(self._progress, "indexing messages"))

    async def store_rows(self) -> None:
        store, queue = self._store, f"import/{self._store.space.key}"
        await long_work.on_thread(queue, self._sort_by_kind)
        for batch in self._batches("facts", list(self._of(FactRow).values()), BATCH):
            self._report.count("facts", await store.change(partial(self._add_facts, batch)), len(batch))
        await self._add_messages(await long_work.on_thread(queue, self._new_messages))
        for sessions in self._batches("sessions", list(self._of(SessionRow).values()), SESSIONS_IN_A_BATCH):
            await store.write_pages(partial(self._add_sessions, sessions))
            await long_work.rest()
        journal = {(row.text, row.timestamp): row for row in self._of(JournalRow).values()}
        for entries in self._batches("journal entries", list(journal.values()), BATCH):
            await store.write_pages(partial(self._add_journal, entries))
        others = (self._by_kind[kind] for kind in (NoteRow, ProfileRow, ReminderRow, DeclinedOfferRow))
        for number, row in sorted(pair for rows in others for pair in rows.items()):
            try:
                if isinstance(row, NoteRow):
                    await self._add_note(row)
                elif isinstance(row, ProfileRow):
                    await self._fill_profile(row)
                elif isinstance(row, ReminderRow) and not row.recipient:
                    await self._add_reminder(row)
                elif isinstance(row, DeclinedOfferRow):
                    declined = store.space, [row.digest], row.timestamp
                    self._report.count(
                        "declined offers", await store.database.write(declined_offers.add, *declined), 1
                    )
            except UserError as error:
                self._report.errors[number] = str(error)

    def _sort_by_kind(self) -> None:
        for number, row in long_work.in_steps(self._rows.items()):
            self._by_kind[type(row)][number] = row

    def _of(self, kind: type[R]) -> dict[int, R]:
        return self._by_kind[kind]

    def _batches(self, stage: str, rows: Sequence[R], size: int) -> Iterator[Sequence[R]]:
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
            self._progress(stage, min(start + size, len(rows)), len(rows))

    def _add_facts(
        self, rows: Sequence[FactRow], connection: Connection, cache: PageCache, edit: Edit
    ) -> int:
        known = {(fact.text, fact.at) for fact in cache.library.facts.values()}
        new: dict[str, tuple[Fact, FactRow]] = {}
        for row in rows:
            if (row.text, row.timestamp) not in known and row.key not in cache.library.facts:
                known.add((row.text, row.timestamp))
                same = ("topic", "grade", "speaker", "session", "ruling", "end", "successor", "sovereign")
                key = row.key if row.key and row.key not in new else new_key()
                fact = Fact(key, row.text, row.timestamp, **{name: getattr(row, name) for name in same})
                new[key] = fact, row
        topics = Topics(cache.library, [fact for fact, _ in new.values()])
        for fact, row in new.values():
            edit.file(fact, layout.PINNED if row.pinned else topics.stem_for(fact))
        uses = {
            key: counters.Use(row.offered, row.opened, row.cited, row.used) for key, (_, row) in new.items()
        }
        counters.set_uses(
            connection, self._store.space, {k: use for k, use in uses.items() if use != counters.UNUSED}
        )
        return len(new)

    def _new_messages(self) -> list[MessageRow]:
        """Returns the messages that are not stored yet. One that was sent twice in a second is kept twice."""
        rows, stored = self._of(MessageRow).values(), Counter[tuple[object, ...]]()
        for name in long_work.in_steps(
            {(row.channel, row.conversation_id) for row in long_work.in_steps(rows)}
        ):
            after = 0
            while found := self._store.parent.database.read_now(partial(self._stored_after, name, after)):
                stored.update((*name, *message) for _, *message in long_work.in_steps(found))
                after = found[-1][0]
        new = []
        for row in long_work.in_steps(rows):
            stored[identity := (row.channel, row.conversation_id, row.role, row.content, row.timestamp)] -= 1
            if stored[identity] < 0:
                new.append(row)
        self._report.count("messages", len(new), len(rows))
        return sorted(new, key=lambda row: row.timestamp)

    def _stored_after(self, name: tuple[str, str], after: int, connection: Connection) -> Sequence[Any]:
        m, conversation_id = messages.c, self._store.space.conversation_id(*name)
        query = select(m.position, m.role, m.content, m.created_at).order_by(m.position).limit(BATCH)
        return connection.execute(query.where(m.conversation_id == conversation_id, m.position > after)).all()

    async def _add_messages(self, rows: Sequence[MessageRow]) -> None:
        done = 0
        for batch in in_batches(rows):
            await self._store.database.write(add_messages, self._memory.audience, batch)
            self._progress("messages", done := done + len(batch), len(rows))
            await long_work.rest()

    def _add_sessions(self, rows: Sequence[SessionRow], connection: Connection, cache: PageCache) -> None:
        lineage, entries = cache.lineage.refresh(), {}
        for row in rows:
            if row.entry.key not in lineage.entries:
                existing = self._transcript(row.channel or "", row.conversation_id or "").find(connection)
                entries[row.entry.key] = row.entry.model_copy(
                    update={"conversation_id": existing and existing.id}
                )
        self._store.vault.stage_edits(connection, lineage.folder, lineage.edits(list(entries.values())))
        self._report.count("sessions", len(entries), len(rows))

    def _add_journal(self, rows: Sequence[JournalRow], connection: Connection, cache: PageCache) -> None:
        edit = Edit(cache.journal.refresh())
        known = {(each.text, each.at) for each in cache.journal.live()}
        for row in (new := [row for row in rows if (row.text, row.timestamp) not in known]):
            line = Fact(new_key(), row.text, row.timestamp, grade=Grade.NOTED, session=row.session)
            edit.place(line, layout.JOURNAL)
        self._store.vault.stage_edits(connection, cache.journal.folder, edit.validated_writes())
        self._report.count("journal entries", len(new), len(rows))

    async def _add_note(self, row: NoteRow) -> None:
        """Adds a note, but never replaces a page. If another text has its path, the path gets a number."""
        store, path = self._store, row.path.removeprefix("personal/")
        notes, versions = (store.vault.folder(store.space, area) for area in (Area.WIKI, Area.VERSIONS))

        def work(connection: Connection) -> bool:
            notes.check_writable(path)
            stem, content = path[: -len(".md")], row.content.split()
            similar = (
                each.content(name)
                for each in (notes, versions)
                for name in each.files()
                if name.startswith(stem)
            )
            if notes.has(path) and any(
                file.decode("utf-8-sig", "replace").split() == content for file in similar
            ):
                return False
            store.vault.revise(connection, notes, notes.free_path(path, set()), row.content, versions)
            return True

        self._report.count("notes", await store.write_files(work), 1)

    async def _add_reminder(self, row: ReminderRow) -> None:
        """Adds a reminder, unless its time has passed. If its account is not the caller's, it goes to the web
        app."""
        store, caller = self._store, self._memory.caller
        reminders = Reminders(store.parent.settings, self._memory.audience)
        if row.channel in WITH_NO_OUTBOX:
            transcript = self._transcript(row.channel, row.conversation_id) if row.conversation_id else None
            to = Destination(row.channel, caller.account, transcript)
        else:
            to = reminders.elsewhere.get(row.account or "") or reminders.destination()
        schedule = Schedule(row.due_at, row.time_zone)
        if row.cron:
            schedule = await asyncio.to_thread(Schedule.repeating, row.cron, row.time_zone)
        existing = {(each.text, each.is_prompt, each.schedule) for each in await reminders.all()}
        if is_new := schedule.due_at > clock.now() and (row.text, row.prompt, schedule) not in existing:
            await reminders.add(schedule, row.text, row.prompt, to)
        self._report.count("scheduled prompts" if row.prompt else "reminders", is_new, 1)

    async def _fill_profile(self, row: ProfileRow) -> None:
        """Imports only the settings that the person has not already chosen here."""
        caller, store = self._memory.caller, self._store
        await caller.save(
            **{name: getattr(row, name) for name, value in caller.person.settings.items() if not value}
        )
        chosen = (await store.database.read(counters.state_of, store.space)).settings
        await change_settings(
            self._memory, {setting_named(name): v for name, v in row.memory.items() if name not in chosen}
        )

    def _transcript(self, channel: str, key: str) -> Transcript:
        return Transcript(self._memory.audience, channel, key)
