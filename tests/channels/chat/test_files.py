"""A final's file reaches the person who asked, and nobody else."""

import json

import pytest
from mercury_bot.channels.chat.inbox import Job
from pydantic import TypeAdapter

from mercury_bot.turn.events import File, Final
from tests.fakes.chat.base import Refused

TEXT = '{"text": "Zoë 😀"}\n'


def only(*platforms):
    return pytest.mark.parametrize("platform", platforms)


@pytest.fixture(autouse=True)
def final(monkeypatch):
    """What every command ends with."""
    final = Final("Here it is.", private=True, file=File("export.jsonl", TEXT))

    async def run(*_, **__):
        return final

    monkeypatch.setattr("mercury_bot.turn.pipeline.run_command", run)
    return final


async def test_a_file_goes_to_the_asker_alone_wherever_they_ask(app, chat):
    await chat.command("ann", "/link", "room")
    file = await chat.gets_file("ann")
    assert (file.name, file.text) == ("export.jsonl", TEXT)
    assert any("Here it is." in post.text for post in chat.posts)
    await chat.write("ben", "/link", "room/5")
    assert (await chat.gets_file("ben")).where == "ben"
    await chat.command("user0", "/link")
    assert (await chat.gets_file("user0")).where == "user0"
    assert (len(chat.files), chat.seen("room"), chat.seen("room/5")) == (3, [], [])


async def test_the_largest_file_and_an_empty_one_arrive(app, chat, final):
    final.file = File("export.jsonl", "é" * 4 * 2**20)
    await chat.write("ann", "/link")
    assert len((await chat.gets_file("ann")).content) == 8 * 2**20
    final.file = File("export.jsonl", "")
    await chat.write("ben", "/link")
    assert (await chat.gets_file("ben")).text == "\n"


async def test_a_file_outlasts_a_429_a_restart_and_an_outage(app, chat, connect, loop_clock):
    chat.faults["upload"] = [Refused("slow_down", 31), Refused("down")]
    await chat.write("ann", "/link")
    await chat.until(lambda: chat.calls["upload"])
    await app.stop()
    loop_clock.skip(31)
    await connect()
    assert (await chat.gets_file("ann")).text == TEXT
    assert (chat.texts("ann"), len(chat.files)) == (["Here it is."], 1)


async def test_a_refused_file_is_owned_up_to(app, chat):
    chat.faults["upload"] = [Refused("blocked")] * 2
    await chat.write("ann", "/link")
    await chat.hears("ann", "could not send you the file")
    await chat.write("ben", "/link", "room")
    await chat.whispered("ben", "could not send you the file")
    assert (chat.files, chat.seen("room")) == ([], [])


@only("telegram", "discord")
async def test_the_room_hears_once_of_a_closed_direct_chat(app, chat):
    chat.blocked.add("ann")
    await chat.write("ann", "/link", "room")
    await chat.write("ann", "hi", "room")
    await chat.hears("room", "ok")
    assert [text[:15] for text in chat.texts("room")] == ["That is private", "ok"]
    assert chat.files == []


@only("slack")
async def test_a_slack_app_without_the_scope_says_so_and_goes_on(app, chat, caplog):
    chat.missing_scopes["files.getUploadURLExternal"] = "files:write"
    await chat.command("ann", "/link", "room")
    await chat.whispered("ann", "could not send you the file")
    assert "lacks the scope files:write" in caplog.text
    await chat.write("ann", "hi")
    await chat.hears("ann", "ok")


@only("discord")
async def test_discord_keeps_a_file_private_after_expiry_and_in_others_chats(app, chat):
    chat.faults["upload"] = [Refused("expired")]
    await chat.command("ann", "/link", "room")
    assert (await chat.gets_file("ann")).where == "ann"
    await chat.command("ben", "/link", "user0", context=2)
    assert (await chat.until(lambda: chat.files[1:]))[0].only_for == "ben"


def test_a_stored_reply_without_the_file_field_loads():
    incoming = {"key": "1", "account": "telegram:11", "place": {"chat": "11"}, "conversation": "11"}
    item = {"message": {"part": {"markup": "hi", "plain": "hi"}}, "is_private": False, "settles": None}
    job = TypeAdapter(Job).validate_json(json.dumps({"incoming": incoming, "reply": [item]}))
    assert job.reply[0].file is None
