"""Which messages are given up, in the chats and among detached turns alike."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import pytest
from mercury_bot.channels.chat import attempts, event_queues
from sqlalchemy import select, update

from mercury_bot.plugins import Command, Plugin, tool
from mercury_bot.store import StoreError
from mercury_bot.store.tables import chat_events
from tests.actions import another_try
from tests.channels.http.test_stored_turns import finished, state
from tests.client import Api
from tests.fakes.steps import Call, Gate

APOLOGY = "Something went wrong on my side. Try again."


@pytest.fixture
def platform():
    return "slack"


def last_word(body):
    return body["messages"][-1]["content"].split()[-1]


async def detach(person, text):
    (await person.start(text, messageId=text, detach=True)).leave()


async def stored_jobs(mercury):
    query = select(chat_events.c.id, chat_events.c.job).where(chat_events.c.job.is_not(None))
    rows = await mercury.database.read(lambda connection: connection.execute(query).all())
    return {row.id: json.loads(mercury.sealer.unseal(row.job)) for row in rows}


@pytest.fixture
def poisoned(command, chat, tmp_path):
    """Runs a server that has the plugin of `poisoned_server.py`, and kills it at the end."""
    (info := tmp_path / "site/poison-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: poison\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mercury_bot.plugins]\npoison = __main__:plugin\n")
    argv = [Path(__file__).with_name("poisoned_server.py"), info.parent, "serve"]

    @asynccontextmanager
    async def poisoned():
        forks = command.fork_server_for("serve")
        process = await forks.spawn(argv, command.environ | chat.environ, tmp_path, None)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    return poisoned


def client_from(line, session):
    return Api(session, line.decode().split("listening on ")[1].split()[0], "alice-token")


async def test_messages_outlast_kills_that_come_whenever_they_are_under_way(poisoned, chat, model, session):
    begun = asyncio.Queue()
    model.otherwise = lambda _: [begun.put_nowait(None) or Gate()]
    for text in ("one", "two"):
        await chat.write("ann", text)
    for life in range(4):
        async with poisoned() as process:
            if not life:
                alice = client_from(await process.stdout.readline(), session)
                await detach(alice, "one")
                await detach(alice, "two")
            await begun.get(), await begun.get()

    model.otherwise = lambda body: [f"re: {last_word(body)}"]
    async with poisoned() as process:
        await finished(alice := client_from(await process.stdout.readline(), session), "two")
        assert [text for _, text in await alice.transcript()] == ["one", "re: one", "two", "re: two"]
        await chat.hears("ann", "re: two")
    assert chat.texts("ann") == ["re: one", "re: two"]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_only_the_messages_that_crash_or_hang_the_server_are_given_up(poisoned, chat, model, session):
    all_are_stored, both_are_given_up, asked, clients = Gate(), Gate(), set(), []

    def reply(body):
        asked.add(word := last_word(body))
        if {"after", "next"} <= asked:
            both_are_given_up.opened.set()
        if word in ("crash", "hang"):
            return [all_are_stored, Call(word)]
        return [both_are_given_up, "re: slow"] if word == "slow" else [f"re: {word}"]

    async def supervise():
        while True:
            async with poisoned() as process:
                async for line in process.stdout:
                    if b"listening on" in line:
                        clients.append(client_from(line, session))
                    elif line == b"hanging\n":
                        break
                clients.clear()

    async def alice():
        while not clients:
            await another_try()
        return clients[0]

    model.otherwise = reply
    for user, text in (("ann", "crash"), ("ann", "after"), ("ben", "slow")):
        await chat.write(user, text)
    async with asyncio.TaskGroup() as tasks:
        supervisor = tasks.create_task(supervise())
        for text in ("hang", "next"):
            await detach(await alice(), text)
        all_are_stored.opened.set()
        await chat.hears("ben", "re: slow")
        await chat.hears("ann", "re: after")
        assert (await finished(await alice(), "next")).final == "re: next"
        assert (await finished(await alice(), "hang")).error == APOLOGY
        supervisor.cancel()
    # The other message's last kill can repeat a reply, or leave a preview behind.
    heard = [text for text in dict.fromkeys(chat.texts("ann")) if "Crashing" not in text]
    assert heard == [APOLOGY, "re: after"]
    assert chat.texts("ben") == ["re: slow"]


async def test_a_stop_while_a_message_is_held_back_shows_that_it_was_not_the_cause(start, model, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_STRIKES", 2)
    monkeypatch.setattr(attempts, "HOLD_PER_SECOND_OF_WORK", 10**6)
    begun, may_end = asyncio.Queue(), asyncio.Event()

    @tool(label="Digging", read_only=True)
    async def dig(context):
        """Dig."""
        begun.put_nowait(None)
        await may_end.wait()

    model.otherwise = lambda body: ["Found."] if body["messages"][-1]["role"] == "tool" else [Call("dig")]
    restart = partial(start, [Plugin("spade", [dig])], MERCURY_STOP_GRACE_MS=0)
    await detach((app := await restart()).alice, "go")
    for stage in (None, "working", "held", "working", "held"):
        if stage != "held":
            await begun.get()
        else:  # Only what is stored shows that nothing runs.
            while [job["record"]["stage"] for job in (await stored_jobs(app.mercury)).values()] != [stage]:
                await another_try()
        await app.stop()
        app = await restart()
    may_end.set()
    assert (await finished(app.alice, "go")).final == "Found."


async def test_a_message_whose_wait_always_ends_the_server_is_given_up_in_the_end(start, model, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_DEATHS_WHILE_WAITING", 2)
    monkeypatch.setattr(attempts, "MAX_STRIKES", 1)
    model.script(*(gates := [Gate() for _ in range(4)]))
    await detach((app := await start(MERCURY_STOP_GRACE_MS=0)).alice, "go")
    for gate in gates:
        await gate.reached.wait()
        await app.stop()
        app = await start(MERCURY_STOP_GRACE_MS=0)
    assert (await finished(app.alice, "go")).error == APOLOGY


async def test_a_message_that_always_raises_gets_an_apology(chat, connect, monkeypatch):
    monkeypatch.setattr(event_queues, "FIRST_PAUSE_SECONDS", 0)
    tries = []

    async def fail(context, channel):
        tries.append(channel)
        raise StoreError("the disk is full")

    app = await connect(Plugin("broken", commands=[Command("fail", "Fail", fail)]))
    for text in ("/fail chat", "hello"):
        await chat.write("ann", text)
    (await app.alice.start("/fail web", detach=True)).leave()
    await chat.hears("ann", "ok")
    await app.alice.say("hello", detach=True)
    assert chat.texts("ann")[-2:] == [APOLOGY, "ok"]
    assert APOLOGY in str((await state(app.alice))["turns"][0])
    assert (tries.count("chat"), tries.count("web")) == (attempts.MAX_FAILURES,) * 2


async def test_jobs_that_the_release_stored_are_answered_whatever_their_tries(chat, connect, model):
    app = await connect(MERCURY_STOP_GRACE_MS=0)
    model.script(*(gates := [Gate(), Gate()]))
    await chat.write("ann", "hello")
    await detach(app.alice, "hello")
    for gate in gates:
        await gate.reached.wait()
    for row_id, job in (await stored_jobs(app.mercury)).items():
        old = {name: value for name, value in job.items() if name not in ("record", "has_apology")}
        sealed = app.mercury.sealer.seal(json.dumps(old | {"attempts": 10} if "attempts" in old else old))
        await app.mercury.database.change(update(chat_events).filter_by(id=row_id).values(job=sealed))
    await app.stop()

    assert (await finished((await connect()).alice, "hello")).final == "ok"
    await chat.hears("ann", "ok")
