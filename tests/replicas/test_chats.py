"""Chats with two replicas, and with a database that goes away."""

import asyncio

import pytest

from tests.actions import ask
from tests.fakes.steps import Gate
from tests.memory.actions import facts, save
from tests.replicas.conftest import lose_the_connections


def echo(body):
    return ["re: " + body["messages"][-1]["content"].split()[-1]]


async def test_when_the_poller_is_killed_the_other_takes_over_and_nothing_is_lost(
    open_fake, command, own_home, replica, model, at
):
    chat = await open_fake("telegram")
    command.environ |= chat.environ | {"MERCURY_HOME": await asyncio.to_thread(own_home)}
    model.script([gate := Gate()])
    model.otherwise = echo
    async with command.serving() as (poller, _):
        await chat.until(lambda: chat.calls["poll"])
        await replica()
        assert chat.calls["poll"] == 1
        await chat.write("ann", "running")
        await chat.write("ann", "stored")
        await gate.reached.wait()
        await chat.until(lambda: not chat.updates)
        poller.kill()
        await poller.wait()
    await chat.write("ann", "meanwhile")
    await chat.hears("ann", "re: meanwhile")
    assert chat.texts("ann") == ["re: running", "re: stored", "re: meanwhile"]


@pytest.mark.parametrize("platform", ["slack", "discord"])
async def test_one_replica_holds_the_socket_and_either_can_send(platform, open_fake, replica, model, at):
    chat = await open_fake(platform)
    first = await replica()
    await ask(chat, model, "ann", "hello")
    socket, second = chat.socket, await replica()
    await chat.write("ann", "/remind in 5m tea")
    await chat.hears("ann", "#1")
    await first.mercury.scheduler.stop()
    await at("2099-01-01T00:00Z", second)
    await chat.hears("ann", "⏰ Reminder: tea")
    assert chat.socket is socket

    await first.stop()
    await chat.until(lambda: chat.socket not in (None, socket))
    await ask(chat, model, "ann", "still there?")
    assert sum("⏰" in text for text in chat.texts("ann")) == 1


async def test_people_are_told_of_an_outage_and_answered_after_it(
    open_fake, replica, model, postgres, monkeypatch
):
    monkeypatch.setattr("mercury_bot.store.postgres.RESTART_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("mercury_bot.channels.telegram.adapter.STORING_SECONDS", 0.05)
    chat, model.otherwise = await open_fake("telegram"), echo
    one, two = await replica(), await replica()
    await save(one.alice, "My locker is 4417")
    await chat.write("ann", "before")
    await chat.hears("ann", "re: before")

    await asyncio.to_thread(postgres.stop)
    try:
        refused = await one.alice.call("POST", "/turn", {"text": "hi", "conversationId": "c"})
        assert refused.refusal == (503, "the database is unavailable")
        for user, text in (("ben", "one"), ("user1", "one"), ("ben", "two")):
            await chat.write(user, text)
            await chat.hears(user, "I will answer as soon as I can.")
    finally:
        await asyncio.to_thread(postgres.start)
    await chat.hears("ben", "re: two")
    await chat.hears("user1", "re: one")
    assert chat.texts("ben")[1:] == ["re: one", "re: two"]
    for app in (one, two):
        assert await facts(app.alice) == ["My locker is 4417"]
        assert (await app.alice.say("back")).final == "re: back"


async def test_a_chats_answer_goes_on_through_a_quick_restart(open_fake, replica, model, postgres):
    chat, app = await open_fake("telegram"), await replica()
    model.script(["Half", gate := Gate(), " and whole"])
    await chat.write("ann", "hello")
    await gate.reached.wait()
    await lose_the_connections(postgres, app)
    gate.opened.set()
    await chat.hears("ann", "Half and whole")
    assert len(model.requests) == 1


async def test_slack_is_listened_to_however_long_the_outage(open_fake, replica, model, postgres, monkeypatch):
    """Slack drops what nobody takes within six minutes."""
    monkeypatch.setattr("mercury_bot.store.postgres.RESTART_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("mercury_bot.channels.chat.runtime.LISTENING_OUTAGE_SECONDS", 0)
    chat, model.otherwise = await open_fake("slack"), echo
    await replica()
    await chat.until(lambda: chat.socket)
    socket = chat.socket
    await asyncio.to_thread(postgres.stop)
    try:
        await chat.write("ann", "meanwhile")
        await chat.hears("ann", "I will answer as soon as I can.")
    finally:
        await asyncio.to_thread(postgres.start)
    await chat.hears("ann", "re: meanwhile")
    assert chat.socket is socket
