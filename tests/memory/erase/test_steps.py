"""Erasing goes in steps, is whole across a failure, and reads only what it must."""

from datetime import UTC, datetime
from functools import partial

import pytest
from sqlalchemy import func, select, update

from mercury_bot.memory import Memory
from mercury_bot.memory.erase.erased_messages import STEP_MESSAGES
from mercury_bot.memory.erase.fact_plan import ErasurePlanner
from mercury_bot.memory.erase.retention import expire
from mercury_bot.people import Audience, Client
from mercury_bot.store import tables
from tests.actions import another_try
from tests.memory.actions import agree, files_holding, lines, save
from tests.servers.postgres import on_both_stores
from tests.statements import watched

READS_MESSAGES = "messages.position, messages.content, messages.created_at"


async def fill(app, conversation, count, word):
    row = {"type": "message", "channel": "http", "conversationId": conversation, "role": "user"}
    rows = (row | {"content": f"{word} {n}", "timestamp": "2026-03-01T09:00:00Z"} for n in range(count))
    report = await (await memory_of(app)).import_lines(lines(*rows).splitlines())
    assert report.added["messages"] == count


async def memory_of(app):
    audience = Audience(await app.mercury.people.admit("static:alice", Client()))
    return await audience.database.read(Memory, app.mercury.memories, audience, None)


async def count(app, table, *conditions):
    query = select(func.count()).select_from(table).where(*conditions)
    return await app.mercury.database.read(lambda connection: connection.scalar(query))


async def hits(person, word):
    return (await person.get("/conversations/search", q=word))["hits"]


@pytest.mark.parametrize(
    ("what", "store"), [("me", "sqlite"), ("conversation", "sqlite"), ("me", "postgres")]
)
async def test_an_interrupted_erasure_shows_nothing_and_is_finished_at_the_next_start(start, home, what):
    app, is_old = await start(), tables.messages.c.content.startswith("quokka")
    await fill(app, "c", 2 * STEP_MESSAGES + 1, "quokka")
    assert await hits(app.alice, "quokka")
    with watched("DELETE FROM messages", fails_from=2):
        await app.alice.say(f"/erase {what}")
        [waiting] = (await app.alice.get("/confirmations"))["pending"]
        assert "still stored" in (await app.alice.call("POST", "/confirm", {"id": waiting["id"]}))["text"]
        assert await count(app, tables.messages, is_old) == STEP_MESSAGES + 1
        assert (await app.alice.transcript(), await hits(app.alice, "quokka")) == ([], [])
        await app.alice.say("a new start")
        await app.stop()

    app = await start()
    while await count(app, tables.erasures):
        await another_try()
    assert (await count(app, tables.messages, is_old), files_holding(home, "quokka")) == (0, [])
    assert (await app.alice.transcript())[0] == ("user", "a new start")


async def test_only_the_conversations_that_changed_are_indexed_again(app, alice):
    for word in ("quokka", "wombat", "numbat"):
        await fill(app, word, 3, f"The {word} is number")
    fact = await save(alice, "The wombat is number 1")
    await hits(alice, "number")
    await alice.call("DELETE", "/conversation?id=quokka")
    await agree(alice, f"/erase {fact}", "wombat")
    with watched(READS_MESSAGES) as reads:
        assert (len(await hits(alice, "wombat")), await hits(alice, "quokka")) == (2, [])
    assert len(reads) == 1


async def test_a_second_plan_reads_only_what_the_first_found_and_what_is_new(app, alice, model):
    await fill(app, "other", 3, "quokka")
    await save(alice, "My locker is 7731")
    model.script("It is 7731.")
    await alice.say("Which is my locker?")
    memory, read = await memory_of(app), app.mercury.database.read
    planner = await memory.store.read(lambda cache: ErasurePlanner(memory, [*cache.library.live()], cache))

    def plan(earlier, connection):
        return planner.plan(lambda work: work(connection), earlier)

    first = await read(partial(plan, None))
    await alice.say("Yes, my locker is 7731")
    await alice.say("My locker is 7731", "new")
    with watched("messages.position BETWEEN") as reads:
        second = await read(partial(plan, first))
    assert (len(first.texts), len(second.texts), len(reads)) == (1, 3, 2)
    assert second.texts == (await read(partial(plan, None))).texts


@on_both_stores
async def test_retention_goes_in_steps_and_an_interrupted_run_is_finished_by_the_next(
    start, home, time_machine
):
    time_machine.move_to(datetime(2026, 3, 2, tzinfo=UTC))
    app = await start(MERCURY_RETENTION_DAYS=30)
    await fill(app, "c", 2 * STEP_MESSAGES + 1, "quokka")
    time_machine.move_to(datetime(2026, 5, 1, tzinfo=UTC))
    await app.alice.say("a recent word")

    with watched("DELETE FROM messages", fails_from=2):
        assert not await expire(app.mercury.memories)
    assert (
        await count(app, tables.messages, tables.messages.c.content.startswith("quokka")) == STEP_MESSAGES + 1
    )
    assert await expire(app.mercury.memories)
    assert await app.alice.transcript() == [("user", "a recent word"), ("assistant", "ok")]
    assert (await hits(app.alice, "quokka"), files_holding(home, "quokka")) == ([], [])


async def test_retention_deletes_no_message_that_it_did_not_list(start):
    """An import during a run leaves such messages, whose vectors would otherwise stay."""
    app = await start(MERCURY_RETENTION_DAYS=30)
    await app.alice.say("a recent word")
    await app.mercury.database.change(update(tables.conversations).values(last_at=1))
    assert await expire(app.mercury.memories)
    assert await count(app, tables.messages) == 2
