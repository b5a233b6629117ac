"""Erases a fact, and every statement of it that Mercury keeps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, delete, update

from mercury_bot.confirmations import Proposal
from mercury_bot.memory import declined_offers
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.erase.erasing import purge_deleted
from mercury_bot.memory.erase.fact_plan import ErasurePlan, ErasurePlanner, pending_actions_near
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, Fact, LedgerEntry, counters, layout, markdown
from mercury_bot.people import Caller
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.search.tokenizer import keywords
from mercury_bot.store import tables
from mercury_bot.store.space import outdate_histories
from mercury_bot.util.text import excerpt, shorten

ACTION = "erase.fact"
LONGEST_FACT, LONGEST_PIECE = 1000, 160
MOST_PIECES = 100


async def propose(memory: MemoryAccess, fact_id: str) -> Proposal:
    planner = await memory.store.read(partial(ErasurePlanner, memory, fact_id))
    plan = await memory.store.database.read(planner.plan)
    return Proposal(ACTION, "\n".join(_preview(memory.caller, plan)), plan.facts[0].key)


class RemainingMentions(NamedTuple):
    messages: list[StoredMessage]
    sessions: list[LedgerEntry]
    wiki_paths: list[str]


async def remaining_mentions(memory: MemoryAccess, fact_id: str) -> RemainingMentions:
    """Returns the newest texts that have the fact's words and that erasing it would leave."""
    planner = await memory.store.read(partial(ErasurePlanner, memory, fact_id))
    plan = await memory.store.database.read(planner.plan)
    pages = await memory.wiki.find(" ".join(keywords(plan.facts[0].text) or [plan.facts[0].text]))
    return RemainingMentions(
        await memory.store.messages.at(plan.similar_messages[-MOST_PIECES:]),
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
    yield say(
        "What remains: anything that puts it in quite other words, wiki pages, "
        "the chat app's own copy, and backups."
    )


async def erase_fact(memory: MemoryAccess, fact_id: str) -> None:
    store = memory.store

    def work(connection: Connection, cache: PageCache) -> None:
        cache.sweep()
        plan = ErasurePlanner(memory, fact_id, cache).plan(connection)
        _change_rows(connection, memory, plan)
        library, journal = Edit(cache.library), Edit(cache.journal)
        for fact in plan.facts:
            library.erase(fact.key)
        for fact in _facts_on_revealing_pages(library, plan.facts):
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
    await purge_deleted(store)


def _change_rows(connection: Connection, memory: MemoryAccess, plan: ErasurePlan) -> None:
    space, messages, waiting = memory.store.space, tables.messages, tables.confirmations
    for (column, row_id), text in plan.texts.items():
        connection.execute(update(column.table).filter_by(id=row_id).values({column: text}))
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
