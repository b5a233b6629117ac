"""Erases a fact, and every copy that Mercury made of it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Executable, Row, Table, delete, select, update

from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase.erasing import purge_deleted
from mercury_bot.memory.erase.mentions import Mentions
from mercury_bot.memory.intent import asks_to_change
from mercury_bot.memory.page_cache import PageCache, duplicate_key
from mercury_bot.memory.pages import Edit, EndReason, Fact, Library, Source, counters, layout, markdown
from mercury_bot.memory.saving import NoSuchRecord
from mercury_bot.memory.store import MemoryStore
from mercury_bot.reminders import Reminder
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.search.tokenizer import keywords
from mercury_bot.store import tables
from mercury_bot.store.space import outdate_histories
from mercury_bot.util.text import BLANK


@dataclass(frozen=True)
class ErasurePlan:
    facts: Sequence[Fact]
    """The fact to erase, followed by its earlier wordings."""
    blanked: dict[int, str] = field(default_factory=dict)
    """The text of each message that will be blanked, by row id."""
    mentions: list[int] = field(default_factory=list)
    """The row ids of messages that mention the fact. They stay stored, but leave the model's history."""
    reminders: list[Reminder] = field(default_factory=list)
    """The reminders that quote the fact, which will be cancelled."""


async def plan_for_fact(memory: MemoryAccess, fact_id: str) -> ErasurePlan:
    facts = await memory.store.read(lambda cache: _fact_and_history(memory, cache, fact_id))
    others = await memory.store.read(lambda cache: _sources_besides(cache.library, facts))
    return await memory.store.database.read(_plan, memory, facts, others)


async def erase_fact(memory: MemoryAccess, fact_id: str) -> None:
    store = memory.store

    def work(connection: Connection, cache: PageCache) -> None:
        cache.sweep()
        library = cache.library
        facts = _fact_and_history(memory, cache, fact_id)
        plan = _plan(connection, memory, facts, _sources_besides(library, facts))
        mentions_of, edit = Mentions(facts), Edit(library)
        for fact in facts:
            edit.erase(fact.key)
        for fact in _facts_on_revealing_pages(edit, facts):
            edit.file(fact, layout.TOPICS + layout.GENERAL)
        counters.drop_uses(connection, store.space, [fact.key for fact in facts])
        _scrub_conversations(connection, store, plan, mentions_of)
        _scrub_logs(connection, memory, mentions_of)
        for reminder in plan.reminders:
            reminder_rows.remove(connection, reminder)
        _scrub_sessions(connection, store, cache, mentions_of, {fact.session for fact in facts})
        store.vault.stage_edits(connection, library.folder, edit.validated_writes())
        store.embeddings.schedule_deletion(
            connection, store.space.key, [*(f.text for f in facts), *plan.blanked.values()]
        )

    await store.write_pages(work)
    await purge_deleted(store)


def _fact_and_history(memory: MemoryAccess, cache: PageCache, fact_id: str) -> list[Fact]:
    """Returns the fact, followed by every fact that says the same or that it replaced."""
    library = cache.library
    if not (first := library.find(fact_id.strip().lower())):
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


def _plan(
    connection: Connection, memory: MemoryAccess, facts: Sequence[Fact], others_sources: set[Source]
) -> ErasurePlan:
    """Plans to blank each message that asked for the fact, its answer, and Mercury's own quotations."""
    m, mentions_of, plan = tables.messages.c, Mentions(facts), ErasurePlan(facts)
    sources = {source for fact in facts for source in fact.sources}
    askers = {*memory.caller.person.accounts, *(fact.by for fact in facts), None}
    query = select(tables.messages).join(tables.conversations).order_by(m.conversation_id, m.position)
    asked_in, is_anothers = None, False
    for row in connection.execute(query.where(tables.conversations.c.space == memory.store.space.key)):
        is_quoted = mentions_of.quoted_in(row.content)
        if row.role == "user":
            is_anothers = (here := Source(row.conversation_id, row.position)) in others_sources
            asks = is_quoted and not is_anothers and row.account in askers and asks_to_change(row.content)
            asked_in = row.conversation_id if asks or here in sources else None
        is_a_receipt = is_quoted and row.role == "assistant" and row.model is None and not is_anothers
        is_advice = (
            row.role == "assistant" and row.speaker == "advisor" and mentions_of.paraphrased_in(row.content)
        )
        if row.conversation_id == asked_in or is_a_receipt or is_advice:
            plan.blanked[row.id] = row.content
        elif mentions_of.paraphrased_in(row.content, share=0.75):
            plan.mentions.append(row.id)
    set_here = reminder_rows.in_space(connection, memory.store.space)
    plan.reminders.extend(
        r for r in set_here if mentions_of.quoted_in(r.text) and memory.caller.may_change(r.set_by)
    )
    return plan


def _sources_besides(library: Library, facts: Sequence[Fact]) -> set[Source]:
    erased = {fact.key for fact in facts}
    return {source for fact in library.facts.values() if fact.key not in erased for source in fact.sources}


def _facts_on_revealing_pages(edit: Edit, erased: Sequence[Fact]) -> list[Fact]:
    """Returns the facts that remain on pages whose name would reveal a word of the erased facts alone."""
    words = {layout.slug(word) for fact in erased for word in keywords(fact.text)}
    left: list[Fact] = []
    for stem in {layout.base_name_of(fact.page) for fact in erased if fact.category == layout.TOPICS}:
        name, pages = layout.topic_of(stem), edit.library.pages
        page_facts = [
            f
            for path in pages
            if layout.base_name_of(path) == stem
            for f in markdown.facts_in(pages[path])
            if edit.get(f.key)
        ]
        is_revealing = name != layout.GENERAL and name in words
        if is_revealing and not any(name in keywords(fact.text) for fact in page_facts):
            left += page_facts
    return left


def _scrub_conversations(
    connection: Connection, store: MemoryStore, plan: ErasurePlan, mentions_of: Mentions
) -> None:
    messages, conversations = tables.messages, tables.conversations
    for row_id in (*plan.blanked, *plan.mentions):
        blank = {"content": BLANK} if row_id in plan.blanked else {}
        connection.execute(update(messages).where(messages.c.id == row_id).values(refused=True, **blank))
        if blank:
            connection.execute(delete(tables.attachments).where(tables.attachments.c.message_id == row_id))
    asked_in = {source.conversation_id for fact in plan.facts for source in fact.sources}
    in_space = select(conversations).where(conversations.c.space == store.space.key)
    for row in connection.execute(in_space).all():
        this = update(conversations).where(conversations.c.id == row.id)
        if row.summary and (row.id in asked_in or mentions_of.paraphrased_in(row.summary)):
            connection.execute(this.values(summary="", summary_through=0))
        if row.title and mentions_of.paraphrased_in(row.title):
            connection.execute(this.values(title=None))
    outdate_histories(connection, store.space)


def _scrub_logs(connection: Connection, memory: MemoryAccess, mentions_of: Mentions) -> None:
    def drop(table: Table, query: Executable, holds_it: Callable[[Row[Any]], bool]) -> None:
        for row in filter(holds_it, connection.execute(query).all()):
            connection.execute(delete(table).where(table.c.id == row.id))

    space = memory.store.space.key
    calls, waiting, events = tables.tool_log, tables.confirmations, tables.session_events
    drop(
        calls,
        select(calls).where(calls.c.space == space),
        lambda call: mentions_of.paraphrased_in(f"{call.input} {call.output}".replace("\\n", " ")),
    )
    here = (tables.conversations.c.space == space) | (waiting.c.person_id == memory.caller.person.id)
    pending = select(waiting).outerjoin(tables.conversations).where(here)
    drop(waiting, pending, lambda action: mentions_of.quoted_in(f"{action.summary} {action.result}"))
    # The model's reasoning is stored with a pending action and may be encrypted. It cannot be searched for
    # the fact, so it is always removed.
    for row in connection.execute(pending).all():
        bare = {**row.action, "replay": {}}
        connection.execute(update(waiting).where(waiting.c.id == row.id).values(action=bare))
    drop(
        events,
        select(events)
        .join(tables.sessions)
        .where(tables.sessions.c.space == space, events.c.kind == "journal"),
        lambda entry: mentions_of.paraphrased_in(entry.value),
    )


def _scrub_sessions(
    connection: Connection,
    store: MemoryStore,
    cache: PageCache,
    mentions_of: Mentions,
    asked_in: set[str | None],
) -> None:
    """Deletes the note and summary of the session that saved the fact. Other sessions and the journal lose
    only the sentences that paraphrase it."""
    lineage, journal, scrubbed = cache.lineage.refresh(), Edit(cache.journal.refresh()), []
    for entry in lineage.entries.values():
        texts = {"note": entry.note, "summary": entry.summary}
        kept = {
            name: "" if entry.key in asked_in else mentions_of.removed_from(text)
            for name, text in texts.items()
        }
        if kept != texts:
            scrubbed.append(entry.model_copy(update=kept))
    for line in cache.journal.facts.values():
        if mentions_of.paraphrased_in(line.text):
            journal.erase(line.key)
    store.vault.stage_edits(connection, lineage.folder, lineage.edits(scrubbed))
    store.vault.stage_edits(connection, cache.journal.folder, journal.validated_writes())
