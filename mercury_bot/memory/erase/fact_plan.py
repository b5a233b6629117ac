"""Works out what erasing a fact takes. The person is shown this plan, and then it is carried out."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar

from sqlalchemy import Column, Row, Select, select

from mercury_bot.i18n import N_
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase.mentions import Mentions, Redacted
from mercury_bot.memory.erase.wording import TextKind
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import EndReason, Fact, LedgerEntry, Library, Source
from mercury_bot.memory.pages.fact import duplicate_key
from mercury_bot.memory.saving import NoSuchRecord
from mercury_bot.memory.sessions.handoff import first_summary
from mercury_bot.reminders import Reminder
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.store import tables
from mercury_bot.store.database import Work
from mercury_bot.util.long_work import in_steps
from mercury_bot.util.text import BLANK

T = TypeVar("T")

MESSAGES_IN_A_READ = 200
_BLANK_SENTENCE = re.compile(rf"(?:^|(?<=[.!?。\n]))[ ]?(?:[-*] )?{re.escape(BLANK)}[.!。]?(?=\s|$)")


class Reader(Protocol):
    def __call__(self, work: Work[T], /) -> T: ...


class Progress(NamedTuple):
    """How far a conversation has been read."""

    text_revision: int
    length: int
    last_question: int


@dataclass(frozen=True)
class Piece:
    """Words that will be erased, and the untranslated name of the kind of text that they are in."""

    kind: str
    words: str


@dataclass
class ErasurePlan:
    facts: Sequence[Fact]
    """The fact to erase, followed by its copies and earlier wordings."""
    pieces: list[Piece] = field(default_factory=list)
    texts: dict[tuple[Column[Any], int], str | None] = field(default_factory=dict)
    """The new text of each column and row that changes."""
    old_messages: list[str] = field(default_factory=list)
    blanked: list[int] = field(default_factory=list)
    """The row ids of the messages that go whole, with their files."""
    hidden: list[int] = field(default_factory=list)
    """The row ids of other people's messages that state the fact. They stay, but no model reads them."""
    sessions: list[LedgerEntry] = field(default_factory=list)
    journal: dict[Fact, str] = field(default_factory=dict)
    reminders: list[Reminder] = field(default_factory=list)
    confirmations: list[str] = field(default_factory=list)
    similar_messages: list[Source] = field(default_factory=list)
    """These stay although they have all of the fact's words, and so do the notes of `similar_sessions`."""
    similar_sessions: list[LedgerEntry] = field(default_factory=list)
    # The rest lets a later plan pass over what this one found nothing in.
    basis: Hashable = None
    others: set[Hashable] = field(default_factory=set)
    """These two hold the names and facts that decided whether a text states the fact."""
    progress: dict[int, Progress] = field(default_factory=dict)
    exchanges: dict[int, dict[int, int]] = field(default_factory=dict)
    """For each conversation that states the fact, the positions from a question to its last such message."""
    clean: set[Hashable] = field(default_factory=set)
    """Identifies the other texts that do not state it."""


class ErasurePlanner:
    """Reads what it needs of the pages when it is made, and the rest in `plan`."""

    def __init__(self, memory: MemoryAccess, facts: Sequence[Fact], cache: PageCache) -> None:
        self._memory, self._space, self._facts = memory, memory.store.space, facts
        erased = {fact.key for fact in self._facts}
        self._others = [fact for fact in cache.library.facts.values() if fact.key not in erased]
        self._sessions = list(cache.lineage.refresh().entries.values())
        self._journal = list(cache.journal.refresh().facts.values())
        self._sources = {source for fact in self._facts for source in fact.sources}
        self._siblings: defaultdict[Source, list[Fact]] = defaultdict(list)
        for fact in self._others:
            for source in fact.sources:
                self._siblings[source].append(fact)

    def plan(self, read: Reader, earlier: ErasurePlan | None = None) -> ErasurePlan:
        """With an `earlier` plan, the list of similar texts is incomplete. This blocks."""
        caller = self._memory.caller
        names = [fact.speaker or "" for fact in self._facts] if caller.room else [caller.person.name or ""]
        basis, others = (*names, *map(_as_matched, self._facts)), set(map(_as_matched, self._others))
        # A fact that was saved meanwhile can only spare a passage. One that has gone may have spared some.
        is_valid = earlier and earlier.basis == basis and earlier.others <= others
        self._earlier = earlier if earlier and is_valid else ErasurePlan(self._facts)
        self._mentions = Mentions(self._facts, self._others, names)
        self._plan = plan = ErasurePlan(self._facts, basis=basis, others=others)
        self._read = read
        self._new_excerpts: dict[str, str] = {}
        c = tables.conversations.c
        own = select(c.id, c.text_revision, c.length, c.summary, c.title).where(c.space == self._space.key)
        conversations = self._rows(own.order_by(c.id))
        for row in in_steps(conversations):
            self._plan_messages(row)
        self._plan_conversations(conversations)
        self._plan_files()
        self._plan_logs()
        self._plan_pages()
        for reminder in read(lambda connection: reminder_rows.in_space(connection, self._space)):
            if self._mentions.redacted(reminder.text).erased and caller.may_change(reminder.set_by):
                plan.reminders.append(reminder)
                plan.pieces.append(Piece(N_("Reminder, which is cancelled"), reminder.text))
        return plan

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Row[Any]]:
        return self._read(lambda connection: connection.execute(query).all())

    def _unless_clean(self, items: Iterable[T], identity: Callable[[T], Hashable]) -> Iterator[T]:
        """Skips the items that the earlier plan found clean, and notes those that add nothing to this one."""
        for item in in_steps(items):
            pieces = len(self._plan.pieces), len(self._plan.texts)
            if (key := identity(item)) not in self._earlier.clean:
                yield item
            if pieces == (len(self._plan.pieces), len(self._plan.texts)):
                self._plan.clean.add(key)

    def _plan_messages(self, conversation: Row[Any]) -> None:
        known = self._earlier.progress.get(conversation.id)
        spans = {0: conversation.length}
        if known and known.text_revision == conversation.text_revision:
            spans = dict(self._earlier.exchanges.get(conversation.id, {}))
            if known.length < conversation.length:
                spans[known.last_question] = conversation.length
        for first, last in spans.items():
            self._plan_span(conversation, first, last)

    def _messages(self, conversation_id: int, first: int, last: int) -> Iterator[Row[Any]]:
        m = tables.messages.c
        query = select(m.id, m.conversation_id, m.position, m.role, m.content, m.account, m.speaker)
        query = query.filter_by(conversation_id=conversation_id).order_by(m.position)
        for start in range(first, last + 1, MESSAGES_IN_A_READ):
            end = min(last, start + MESSAGES_IN_A_READ - 1)
            yield from self._rows(query.where(m.position.between(start, end)))

    def _plan_span(self, conversation: Row[Any], first: int, last: int) -> None:
        """An answer is read with its question, so `first` is a question or the conversation's start."""
        plan, mentions, siblings, asked_at = self._plan, self._mentions, self._siblings, first
        question, asked, is_for_another_fact, answers_a_blank = "", Redacted(""), False, False
        for row in in_steps(self._messages(conversation.id, first, last)):
            here = Source(row.conversation_id, row.position)
            if row.role == "user":
                question, is_for_another_fact = row.content, here in siblings and here not in self._sources
                if here in self._sources:
                    asked = mentions.redacted_request(question, siblings.get(here, ()))
                else:
                    asked = mentions.redacted(question, favours_others=is_for_another_fact)
                redacted, asked_at = asked, row.position
                is_blanked = answers_a_blank = here in self._sources and asked.kept == BLANK
            elif is_blanked := answers_a_blank and row.position > 1:
                redacted, answers_a_blank = Redacted.whole(row.content), False
            else:
                redacted = mentions.redacted_answer(
                    row.content, question, bool(asked.erased), is_for_another_fact
                )
            if not redacted.erased:
                if not is_for_another_fact and mentions.shares_words_with(row.content):
                    plan.similar_messages.append(here)
                continue
            plan.exchanges.setdefault(conversation.id, {})[asked_at] = row.position
            if row.role == "user" and not (
                here in self._sources or self._memory.caller.may_change(row.account)
            ):
                plan.hidden.append(row.id)
            else:
                self._change_message(row, redacted, is_blanked)
        plan.progress[conversation.id] = Progress(conversation.text_revision, last, asked_at)

    def _change_message(self, row: Row[Any], redacted: Redacted, is_blanked: bool) -> None:
        self._change(
            N_("Message") if row.role == "user" else N_("My answer"), tables.messages.c.content, row, redacted
        )
        self._plan.old_messages.append(row.content)
        self._plan.blanked += [row.id] if is_blanked else []
        # Until a model writes a session's summary, the start of its first message stands in for it.
        said = f"({row.speaker}) " if row.speaker else ""
        self._new_excerpts[first_summary(said + row.content)] = first_summary(said + redacted.kept)

    def _plan_conversations(self, rows: Sequence[Row[Any]]) -> None:
        c, mentions = tables.conversations.c, self._mentions
        asked_in = {source.conversation_id for source in self._sources}
        for row in self._unless_clean(rows, lambda row: ("conversation", row.id, row.summary, row.title)):
            self._change(
                N_("Summary"),
                c.summary,
                row,
                _tidied(mentions.redacted(row.summary, _kind(row.id in asked_in))),
            )
            title = _tidied(mentions.redacted(row.title or ""))
            self._change(N_("Title"), c.title, row, title)
            if title.erased and not title.kept:
                self._plan.texts[c.title, row.id] = None

    def _plan_files(self) -> None:
        files = tables.attachments.c
        query = select(files.id, files.message_id, files.name, files.kind, tables.messages.c.account)
        query = query.join_from(tables.attachments, tables.messages).join(tables.conversations)
        listed = self._rows(query.where(tables.conversations.c.space == self._space.key))
        blanked = set(self._plan.blanked)
        for file in self._unless_clean(listed, lambda row: ("file", *row, row.message_id in blanked)):
            if file.message_id in blanked:
                self._plan.pieces.append(Piece(N_("File"), file.name))
            elif file.kind == "made" or self._memory.caller.may_change(file.account):
                query = select(files.id, files.kind, files.text, files.tables).filter_by(id=file.id)
                for row in self._rows(query):
                    self._plan_file(row)

    def _plan_file(self, row: Row[Any]) -> None:
        files, parts = tables.attachments.c, tables.attachment_parts.c
        has_cells = row.kind == "made" or row.tables not in (None, "[]")
        redact = self._mentions.redacted_cells if has_cells else self._mentions.redacted
        self._change(N_("Text of a file"), files.text, row, redact(row.text))
        if row.tables and (columns := self._without_names(row.tables)) != row.tables:
            self._plan.texts[files.tables, row.id] = columns
        for (part_id,) in in_steps(self._rows(select(parts.id).filter_by(attachment_id=row.id))):
            for part in self._rows(select(parts.id, parts.text).filter_by(id=part_id)):
                self._change(N_("Text of a file"), parts.text, part, redacted := redact(part.text))
                if redacted.erased and row.kind == "made":  # A chart or a workbook cannot be edited.
                    self._plan.texts |= {
                        (column, row.id): None for column in (files.content, files.public_id)
                    }

    def _without_names(self, stored_tables: str) -> str:
        """Redacts the names of tables, sheets and columns. A changed one is numbered, to stay unique."""
        numbers = count(1)

        def redacted(entry: dict[str, Any]) -> dict[str, Any]:
            names = {key: self._mentions.redacted(entry[key]) for key in ("name", "sheet") if key in entry}
            return entry | {key: f"{each.kept} {next(numbers)}" for key, each in names.items() if each.erased}

        described = json.loads(stored_tables, object_hook=redacted)
        return stored_tables if next(numbers) == 1 else json.dumps(described)

    def _plan_logs(self) -> None:
        calls, events = tables.tool_log, tables.session_events
        mentions, space = self._mentions, self._space.key
        # A search or a refusal may have quoted a message that asked for the fact in other words.
        requests = [each for each in self._plan.old_messages if len(each.split()) > 2]
        logged, quoted = self._rows(select(calls).where(calls.c.space == space)), frozenset(requests)
        for row in self._unless_clean(logged, lambda row: ("call", row.id, quoted)):
            for column in (calls.c.input, calls.c.output):
                redacted = mentions.redacted(row._mapping[column], TextKind.NOTE)
                self._change(N_("Log of tools"), column, row, _without_any(redacted, requests))
        entries = select(events).join(tables.sessions).where(tables.sessions.c.space == space)
        for row in self._rows(entries.where(events.c.kind == "journal")):
            self._change(N_("Journal"), events.c.value, row, mentions.redacted(row.value, TextKind.NOTE))
        for row in self._rows(pending_actions_near(self._memory)):
            if mentions.redacted(f"{row.summary}\n{row.result}").erased:
                self._plan.confirmations.append(row.id)
                self._plan.pieces.append(
                    Piece(N_("Confirmation, which is withdrawn"), row.summary.partition("\n")[0])
                )

    def _plan_pages(self) -> None:
        plan, mentions = self._plan, self._mentions
        asked_in = {fact.session for fact in self._facts}

        def texts_of(entry: LedgerEntry) -> Hashable:
            return "session", entry.key, entry.note, entry.summary, self._new_excerpts.get(entry.summary)

        for entry in self._unless_clean(self._sessions, texts_of):
            note, summary = (
                _tidied(mentions.redacted(text, _kind(entry.key in asked_in)))
                for text in (entry.note, entry.summary)
            )
            if (excerpt := self._new_excerpts.get(entry.summary, entry.summary)) != entry.summary:
                summary = _tidied(Redacted(excerpt, summary.erased or [entry.summary]))
            plan.pieces += (Piece(N_("Session note"), words) for words in note.erased)
            plan.pieces += (Piece(N_("Summary"), words) for words in summary.erased)
            if not note.erased and mentions.shares_words_with(entry.note):
                plan.similar_sessions.append(entry)
            if note.erased or summary.erased:
                plan.sessions.append(entry.model_copy(update={"note": note.kept, "summary": summary.kept}))
        for line in self._unless_clean(self._journal, lambda line: ("journal", line.key, line.text)):
            if (redacted := _tidied(mentions.redacted(line.text, _kind(line.session in asked_in)))).erased:
                plan.journal[line] = redacted.kept
                plan.pieces += (Piece(N_("Journal"), words) for words in redacted.erased)

    def _change(self, kind: str, column: Column[Any], row: Row[*tuple[Any, ...]], redacted: Redacted) -> None:
        if redacted.erased:
            self._plan.texts[column, row.id] = redacted.kept
            self._plan.pieces += (Piece(kind, words) for words in redacted.erased)


def pending_actions_near(memory: MemoryAccess) -> Select[Any]:
    """Selects the confirmations that wait in this space, or for this person outside any conversation."""
    waiting, conversations = tables.confirmations, tables.conversations
    is_own = conversations.c.id.is_(None) & (waiting.c.person_id == memory.caller.person.id)
    return (
        select(waiting)
        .outerjoin(conversations)
        .where(is_own | (conversations.c.space == memory.store.space.key))
    )


def with_copies_and_history(memory: MemoryAccess, library: Library, fact_id: str) -> list[Fact]:
    """Returns the fact, followed by every fact that says the same or that it replaced."""
    if not (first := library.find(fact_id)):
        raise NoSuchRecord(fact_id)
    duplicates = defaultdict(list)
    for fact in library.facts.values():
        duplicates[duplicate_key(fact.text, fact.speaker)].append(fact)
    found, keys = [first], {first.key}
    for fact in found:
        memory.require_author(fact)
        restatement = library.facts.get(fact.successor or "") if fact.end is EndReason.MERGED else None
        for other in (
            *library.predecessors(fact),
            *duplicates[duplicate_key(fact.text, fact.speaker)],
            restatement,
        ):
            if other and other.key not in keys:
                keys.add(other.key)
                found.append(other)
    return found


def _as_matched(fact: Fact) -> Hashable:
    return fact.key, fact.text, fact.session, *fact.sources


def _kind(is_where_it_was_saved: bool) -> TextKind:
    return TextKind.OWN_NOTE if is_where_it_was_saved else TextKind.NOTE


def _tidied(redacted: Redacted) -> Redacted:
    """Leaves no mark where a whole sentence of a note was."""
    if not redacted.erased:
        return redacted
    return Redacted(_BLANK_SENTENCE.sub("", redacted.kept).strip(), redacted.erased)


def _without_any(redacted: Redacted, texts: Iterable[str]) -> Redacted:
    for text in texts:
        if text in redacted.kept:
            redacted = Redacted(redacted.kept.replace(text, BLANK), [*redacted.erased, text])
    return redacted
