"""Erases a fact, and every statement of it that Mercury keeps."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, delete, or_, select, update

from mercury_bot.confirmations import Proposal
from mercury_bot.memory import declined_offers
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase.erasing import TOOLS_THAT_QUOTE, purge_deleted
from mercury_bot.memory.erase.fact_plan import (
    ErasurePlan,
    ErasurePlanner,
    pending_actions_near,
    with_copies_and_history,
)
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, Fact, LedgerEntry, Library, counters, layout, markdown
from mercury_bot.people import Caller, audit
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.search.tokenizer import keywords
from mercury_bot.store import Space, Transactions, tables
from mercury_bot.store.space import outdate_histories
from mercury_bot.util import long_work
from mercury_bot.util.text import excerpt, shorten

ACTION = "erase.fact"
LONGEST_FACT, LONGEST_PIECE = 1000, 160
MOST_PIECES = 100


async def propose(memory: MemoryAccess, fact_id: str) -> Proposal:
    plan = await _plan(memory, fact_id)
    return Proposal(
        memory.action_prefix + ACTION, "\n".join(_preview(memory.caller, plan)), plan.facts[0].key
    )


async def _plan(memory: MemoryAccess, fact_id: str) -> ErasurePlan:
    """A fact of the team is also erased from the space in which that is asked for, but from no other."""
    return await _survey(memory.home or memory, await _facts(memory, fact_id))


async def _survey(memory: MemoryAccess, facts: Sequence[Fact]) -> ErasurePlan:
    """Plans in many short reads, and holds no lock."""
    store = memory.store
    planner = await store.read(partial(ErasurePlanner, memory, facts))
    plan = await long_work.on_thread(f"erase/{store.space.key}", planner.plan, store.parent.database.read_now)
    await memory.caller.verify()
    return plan


async def _facts(memory: MemoryAccess, fact_id: str) -> list[Fact]:
    return await memory.store.read(lambda cache: with_copies_and_history(memory, cache.library, fact_id))


class RemainingMentions(NamedTuple):
    messages: list[StoredMessage]
    sessions: list[LedgerEntry]
    wiki_paths: list[str]


async def remaining_mentions(memory: MemoryAccess, fact_id: str) -> RemainingMentions:
    """Returns the newest texts that have the fact's words and that erasing it would leave."""
    plan = await _plan(memory, fact_id)
    pages = await memory.wiki.find(" ".join(keywords(plan.facts[0].text) or [plan.facts[0].text]))
    return RemainingMentions(
        await (memory.home or memory).store.messages.at(plan.similar_messages[-MOST_PIECES:]),
        plan.similar_sessions[-MOST_PIECES:],
        [each.path for each in pages.matches[:MOST_PIECES]],
    )


def _preview(caller: Caller, plan: ErasurePlan) -> Iterator[str]:
    say, (fact, *earlier) = caller.say, plan.facts
    yield from (say("Erase {id} for good?", id=fact.id), shorten(fact.text, LONGEST_FACT), "")
    found = [(say("Other wording, {id}", id=each.id), each.text) for each in earlier]
    found += [(say(piece.kind), piece.words) for piece in plan.pieces]
    pieces = Counter(f"{kind}: “{excerpt(words, LONGEST_PIECE)}”" for kind, words in found)
    yield say("These words go with it:") if pieces else say("Nothing else states it.")
    for line, count in list(pieces.items())[:MOST_PIECES]:
        yield f"• {line}" + (f" × {count}" if count > 1 else "")
    if len(pieces) > MOST_PIECES:
        yield say("More like these: {count}.", count=len(pieces) - MOST_PIECES)
    yield ""
    if plan.hidden:
        yield say(
            "Other people's messages that state it stay, but I no longer read them: {count}.",
            count=len(plan.hidden),
        )
    if similar := len(plan.similar_messages) + len(plan.similar_sessions):
        yield say("Messages and notes that only share its words stay: {count}.", count=similar)
    if fact.is_the_teams:
        yield say("Other people's and other rooms' conversations stay as they are.")
    yield say(
        "What remains: anything that puts it in quite other words, wiki pages, "
        "the chat app's own copy, and backups."
    )


async def erase_fact(memory: MemoryAccess, fact_id: str) -> None:
    facts = await _facts(memory, fact_id)
    if memory.home:
        await _erase(memory.home, facts, lambda _: facts)
        await _delete_quotes_everywhere(memory.store.database, facts)
    await _erase(memory, facts, lambda library: with_copies_and_history(memory, library, fact_id))


async def _delete_quotes_everywhere(database: Transactions, facts: Sequence[Fact]) -> None:
    """Anyone's search of memory may have returned a fact of the team."""
    log = tables.tool_log.c
    is_a_quote = log.tool.in_(TOOLS_THAT_QUOTE) & or_(*(log.output.contains(fact.id) for fact in facts))

    def delete_in(connection: Connection, space: Space) -> None:
        connection.execute(delete(tables.tool_log).where(is_a_quote, log.space == space.key))
        outdate_histories(connection, space)

    quoting = select(log.space).where(is_a_quote).distinct()
    for key in await database.read(lambda connection: connection.scalars(quoting).all()):
        await database.locking(key).write(delete_in, Space(key))


async def _erase(
    memory: MemoryAccess, facts: Sequence[Fact], find_facts: Callable[[Library], Sequence[Fact]]
) -> None:
    """The transaction reads only the texts in which the survey found something, and those that are new."""
    store, survey = memory.store, await _survey(memory, facts)

    def work(connection: Connection, cache: PageCache) -> None:
        cache.sweep()
        planner = ErasurePlanner(memory, find_facts(cache.library), cache)
        plan = planner.plan(lambda read: read(connection), survey)
        own = [fact for fact in plan.facts if fact.key in cache.library.facts]
        _change_rows(connection, memory, plan)
        if own:
            memory.record_in_audit_log(connection, audit.Action.ERASED, "fact")
        library, journal = Edit(cache.library), Edit(cache.journal)
        for fact in own:
            library.erase(fact.key)
        for fact in _facts_on_revealing_pages(library, own):
            library.file(fact, layout.TOPICS + layout.GENERAL)
        for line, kept in plan.journal.items():
            if kept:
                journal.put(replace(line, text=kept))
            else:
                journal.erase(line.key)
        for folder, edits in (
            (cache.lineage.folder, cache.lineage.edits(plan.sessions)),
            (cache.journal.folder, journal.validated_writes()),
            (cache.library.folder, library.validated_writes()),
        ):
            store.vault.stage_edits(connection, folder, edits)
        embedded = [*(fact.text for fact in plan.facts), *plan.old_messages]
        store.embeddings.schedule_deletion(connection, store.space.key, embedded)

    await store.write_pages(work)
    await purge_deleted(store.parent)


def _change_rows(connection: Connection, memory: MemoryAccess, plan: ErasurePlan) -> None:
    space, messages, waiting = memory.store.space, tables.messages, tables.confirmations
    for (column, row_id), text in plan.texts.items():
        connection.execute(update(column.table).filter_by(id=row_id).values({column: text}))
    c = tables.conversations.c
    revised = update(tables.conversations).values(text_revision=c.text_revision + 1)
    for conversation_id in plan.exchanges:
        connection.execute(revised.where(c.id == conversation_id))
    for row_id in (*plan.blanked, *plan.hidden):
        connection.execute(update(messages).filter_by(id=row_id).values(refused=True))
    connection.execute(delete(tables.attachments).where(tables.attachments.c.message_id.in_(plan.blanked)))
    connection.execute(delete(waiting).where(waiting.c.id.in_(plan.confirmations)))
    # The model's reasoning is stored with a pending action and may be encrypted. It cannot be searched for
    # the fact, so it is always removed.
    for row in connection.execute(pending_actions_near(memory)).all():
        connection.execute(update(waiting).filter_by(id=row.id).values(action={**row.action, "replay": {}}))
    for reminder in plan.reminders:
        reminder_rows.remove(connection, reminder)
    counters.drop_uses(connection, space, [fact.key for fact in plan.facts])
    declined_offers.remove(
        connection, space, [declined_offers.digest_of(f.text, f.speaker) for f in plan.facts]
    )
    outdate_histories(connection, space)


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
