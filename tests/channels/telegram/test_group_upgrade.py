"""A group becomes a supergroup, and gets a new id."""

import pytest

from tests.actions import ask
from tests.fakes.chat.telegram import CHATS
from tests.fakes.steps import Gate
from tests.reminders.conftest import at  # noqa: F401 - a fixture
from tests.servers.postgres import on_both_stores

MORNING, LATER = "2027-03-26T09:00Z", "2027-03-26T09:10Z"


@pytest.fixture
async def chat(open_fake, environ):
    chat = await open_fake("telegram")
    environ["TELEGRAM_ALLOWED_CHATS"] = str(CHATS["group"])
    return chat


@on_both_stores
async def test_the_room_keeps_its_memory_conversation_reminders_and_access(chat, connect, model, at):  # noqa: F811
    await at(MORNING)
    app = await connect()
    await chat.write("stranger", "remember: the wifi is called Heron", "group")
    await chat.hears("group", "Saved as")
    await chat.write("stranger", "/remind in 5m stand-up", "group")
    await chat.hears("group", "#1")
    await ask(chat, model, "stranger", "the ferry leaves at nine", where="group")
    await app.stop()

    await chat.upgrade()
    await chat.write("stranger", "straight after", "supergroup")
    app = await connect()
    await chat.hears("supergroup", "ok")
    assert "ferry leaves at nine" in model.last_text
    await app.stop()

    app = await connect(TELEGRAM_ALLOWED_CHATS=CHATS["supergroup"])
    await ask(chat, model, "stranger", "what is the wifi called?", where="supergroup/7")
    assert ("Heron" in model.last_text, "ferry" in model.last_text) == (True, False)
    await at(LATER, app)
    await chat.hears("supergroup", "Reminder: stand-up")


@pytest.mark.parametrize("announced_in", [["group"], ["supergroup"], []], ids=str)
async def test_an_answer_under_way_follows_the_group(app, chat, model, announced_in):
    model.script(["One", gate := Gate(), " two three"])
    await chat.write("stranger", "count", "group")
    await chat.hears("group", "One")
    await chat.upgrade(announced_in)
    gate.opened.set()
    await chat.hears("supergroup", "One two three")
    await ask(chat, model, "stranger", "again", where="supergroup")
    assert "One two three" in model.last_text


async def test_a_scheduled_prompt_streams_into_the_supergroup(app, chat, model, at):  # noqa: F811
    await at(MORNING)
    await chat.write("ann", "/schedule in 5m count", "group")
    await chat.hears("group", "#1")
    await chat.upgrade()
    model.script(["One", gate := Gate(), " two three"])
    await at(LATER, app)
    preview = await chat.hears("supergroup", "One")
    gate.opened.set()
    assert await chat.hears("supergroup", "One two three") is preview


async def test_a_supergroup_that_already_has_data_keeps_it(app, chat, model, caplog):
    await ask(chat, model, "ann", "said before", where="group")
    await chat.upgrade(announced_in=[])
    await ask(chat, model, "ann", "said after", where="supergroup")
    await chat.upgrade()
    await ask(chat, model, "ann", "and now?", where="supergroup")
    assert ("said before" in model.last_text, "said after" in model.last_text) == (False, True)
    assert "They stay apart" in caplog.text
