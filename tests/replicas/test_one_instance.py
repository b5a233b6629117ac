"""Two replicas with no disk in common, on one PostgreSQL and one Chroma server."""

import asyncio

import pytest
from sqlalchemy import func, select

from mercury_bot.plugins import Plugin, tool
from mercury_bot.settings import ConfigError
from mercury_bot.store.tables import waiting_turns
from tests.actions import another_try, belongings, confirm, link, promote, stage
from tests.fakes.steps import Gate
from tests.memory.actions import agree, end_session, facts, found, save, sessions_closed
from tests.replicas.conftest import lose_the_connections


async def join_queue(app, count):
    query = select(func.count()).select_from(waiting_turns)
    while await app.mercury.database.read(lambda connection: connection.scalar(query)) != count:
        await another_try()


async def test_a_token_staged_on_one_is_confirmed_on_the_other_once(replica, model):
    ran = []

    @tool(label="Deleting a ticket", consent=True)
    async def delete(context, ticket: str):
        """Delete."""
        ran.append(ticket)
        return "Deleted."

    one, two = [await replica(Plugin("test", [delete])) for _ in range(2)]
    assert (await confirm(two.alice, await stage(one.alice, model, "delete", ticket="T1")))["resolved"]
    token = await stage(one.alice, model, "delete", ticket="T2")
    replies = await asyncio.gather(*(confirm(app.alice, token) for app in (two, one) * 3))
    assert sum(reply["resolved"] for reply in replies) == 1
    assert ran == ["T1", "T2"]


async def test_a_conversation_alternates_in_order_and_stop_reaches_across(pair, model):
    model.script(["First", Gate()])
    model.otherwise = lambda body: ["re " + body["messages"][-1]["content"].split()[-1]]
    running, queued = await (await pair[0].alice.start("m0")).until("text"), []
    for number in range(1, 7):
        queued.append(await pair[number % 2].alice.start(f"m{number}"))
        await join_queue(pair[0], number + 1)
    assert (await pair[1].alice.say("elsewhere", "other")).final == "re elsewhere"
    assert len(model.requests) == 2

    assert (await pair[1].bob.say("/stop")).final == "There is nothing to stop."
    assert (await pair[1].alice.say("/stop")).final == "Stopped."
    assert (await running.rest()).events[-1] == ("final", {"text": "First", "interrupted": True})
    assert [(await stream.rest()).final for stream in queued] == [f"re m{n}" for n in range(1, 7)]
    said = [text for _, text, *_ in await pair[1].alice.transcript()]
    assert said == ["m0", "First", *(text for n in range(1, 7) for text in (f"m{n}", f"re m{n}"))]
    assert [message["content"] for message in model.last_chat[3::2]] == said[3:-1:2]
    await join_queue(pair[0], 0)


async def test_a_conversation_keeps_its_order_through_a_quick_restart(pair, model, postgres):
    model.script(["First", gate := Gate()], ["Second"])
    running = await (await pair[0].alice.start("one")).until("text")
    queued = await pair[1].alice.start("two")
    await join_queue(pair[0], 2)
    await lose_the_connections(postgres, *pair)
    await pair[1].alice.say("/name Barrier", "other")
    await join_queue(pair[0], 2)
    assert len(model.requests) == 1
    gate.opened.set()
    assert [(await stream.rest()).final for stream in (running, queued)] == ["First", "Second"]


async def test_a_reminder_fires_once(pair, at):
    await at("2027-03-26T10:00Z")
    await pair[0].alice.say("/remind in 5m stretch")
    await at("2027-03-26T10:05Z", *pair, *pair)
    assert await pair[1].alice.transcript() == [("assistant", "⏰ Reminder: stretch")]


async def test_memory_pages_and_links_are_the_same_on_both(pair, model, tmp_path):
    one, two = pair
    await asyncio.gather(*(save(pair[n % 2].alice, f"Locker {n} belongs to guest{n}") for n in range(20)))
    assert len(await facts(one.alice)) == 20
    pin = await save(one.alice, "My code name is Heron", pin=True)
    for person, content in ((two.alice, "Call me Captain."), (one.bob, "Call me Bobby.")):
        await confirm(
            person,
            await stage(person, model, "write_file", path="personal/notes/MERCURY.md", content=content),
        )
    await promote(two.alice, model, "MERCURY.md", "team/captain.md")
    await one.alice.say("hello")
    assert "Heron" in model.last_system
    assert "Captain" in model.last_system
    assert (await one.bob.get("/wiki/read", path="curated/team/captain.md"))["content"] == "Call me Captain."

    await agree(two.alice, f"/erase {pin}")
    await one.alice.say("hello")
    assert "Heron" not in model.last_text
    assert await found(one.alice, "Heron") == []

    await end_session(two, two.alice)
    await link(one.alice, two.bob)
    held = await belongings(one.bob)
    assert sorted(held["notes"].values()) == ["Call me Bobby.", "Call me Captain."]
    assert (len(held["semantic_facts"]), held["episodic_memory"]) == (20, ["EPISODE"])
    assert held == await belongings(two.bob)
    assert {folder.name for folder in tmp_path.glob("replica-*/*")} <= {"index"}
    assert not list(tmp_path.glob("replica-*/index/**/chroma-*"))


async def test_a_fact_saved_on_one_is_found_by_meaning_on_the_other(pair):
    await save(pair[0].alice, "I own a blue Volvo.")
    assert await found(pair[1].alice, "car") == ["I own a blue Volvo."]
    assert await found(pair[1].bob, "car") == []


async def test_a_session_ends_as_crashed_only_when_its_replica_is_gone(pair):
    one, two = pair

    async def sessions():
        await sessions_closed(two)
        return (await belongings(two.alice))["episodic_memory"]

    await one.alice.say("hello there")
    assert await sessions() == []
    await one.mercury.peers.close()
    while not await sessions():
        await another_try()
    assert await sessions() == ["hello there"]


async def test_replicas_need_the_same_secret_key(start):
    await start()
    with pytest.raises(ConfigError, match="different MERCURY_SECRET_KEY"):
        await start(MERCURY_SECRET_KEY="a key of its own, by mistake")
    with pytest.raises(ConfigError, match="same MERCURY_SECRET_KEY"):
        await start(MERCURY_SECRET_KEY="")
