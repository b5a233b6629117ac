"""Files and voice notes in Slack, Telegram and Discord."""

import asyncio
import logging
import os
import shutil
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from mercury_bot.channels.chat import gathering

from tests.attachments.samples import encoded, pdf, picture
from tests.conftest import MACHINE
from tests.fakes.chat.base import Refused
from tests.fakes.steps import Call

PHOTO, REPORT = picture(), pdf("Revenue rose by 12 percent")


@pytest.fixture(autouse=True)
def _brief_albums(monkeypatch):
    monkeypatch.setattr(gathering, "PART_SECONDS", 0.01)


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord"])
async def test_files_reach_the_model_and_downloads_are_guarded(platform, open_fake, connect, model, caplog):
    caplog.set_level(logging.INFO)
    chat = await open_fake(platform)
    await connect(MERCURY_ATTACHMENT_MAX_MEGABYTES=1)
    await chat.share("stranger", {"a.txt": b"x"})
    await chat.share("ben", {"a.txt": b"x", "b.txt": b"x"}, where="room", mention=False)
    await chat.share("ann", {"report.pdf": REPORT}, "sum it up", "room")
    await chat.hears("room", "ok")
    assert "sum it up\n\n[Attached file" in model.last_chat[-1]["content"]
    assert "Revenue rose by 12 percent" in model.last_text
    await chat.share("ann", {"big.txt": b"x" * (2**20 + 1)})
    await chat.hears("ann", "“big.txt” is too large")
    assert chat.calls["download"] == 1

    elsewhere = []
    (other := web.Application()).on_response_prepare.append(lambda *call: elsewhere.append(call))
    async with TestServer(other) as server:
        moved = web.Response(status=302, headers={"Location": str(server.make_url("/"))})
        await chat.share("ann", {"moved.txt": moved})
        await chat.hears("ann", "could not download “moved.txt”")
    await chat.share("ann", {"understated.txt": web.Response(body=b"x" * (2**20 + 1))})
    await chat.hears("ann", "“understated.txt” is too large")
    if platform == "slack":
        await chat.share("ann", {"refused.txt": web.Response(text="Sign in", content_type="text/html")})
        await chat.hears("ann", "could not download “refused.txt”")
    assert (elsewhere, len(model.requests)) == ([], 1)
    own = [record.getMessage() for record in caplog.records if record.name != "aiohttp.access"]
    assert not any(f"{platform}-secret" in line for line in own)


async def test_an_album_is_one_turn_and_a_reply_points_at_a_file(open_fake, connect, model, loop_clock):
    chat = await open_fake("telegram")
    await connect()
    model.script("three", "one")
    with loop_clock.paused():
        last = await chat.share("ann", {f"{n}.jpg": PHOTO for n in range(3)}, "which is best?", "room")
        await chat.until(lambda: not chat.updates)
    await chat.hears("room", "three")
    assert (len(model.last_chat[-1]["images"]), "which is best?" in model.last_text) == (3, True)
    await chat.redeliver(last)
    await chat.write("ben", "and this?", "room", reply_to_message=last["message"])
    await chat.hears("room", "one")
    assert (len(model.requests), len(model.last_chat[-1]["images"])) == (2, 1)


@pytest.mark.timeout(300)
async def test_a_voice_note_is_transcribed_by_whisper_and_answered(open_fake, connect, model):
    if not (shutil.which("espeak-ng") or os.environ.get("MERCURY_TEST_BROWSER")):
        pytest.skip("This needs espeak-ng on the PATH.")
    speak = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", "What is the capital of France?"]
    note = await asyncio.to_thread(lambda: encoded(subprocess.check_output(speak)))
    chat = await open_fake("telegram")
    await connect(MERCURY_TRANSCRIBER="local:openai/whisper-tiny", **MACHINE)
    model.script("Paris.")
    await chat.share("ann", {"note.ogg": note})
    assert await chat.until(lambda: chat.texts("ann")) == ["Paris."]
    assert "capital of france" in model.last_chat[-1]["content"].lower()


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord"])
@pytest.mark.parametrize("where", [None, "room/5"])
async def test_a_file_goes_where_the_answer_does(open_fake, connect, model, platform, where):
    chat = await open_fake(platform)
    await connect(MERCURY_CONTEXT_TOKENS=32_000)
    calls = [Call("send_file", name="a.csv", sql="FROM sales")]
    calls += [Call("make_chart", sql="FROM sales", title="Sales")] if where and platform == "telegram" else []
    model.script(calls, "Here.")
    await chat.share("ann", {"sales.csv": b"region;amount\nNorth;1,5"}, "send it back", where)
    await chat.until(lambda: len(chat.files) == len(calls))
    assert {(file.where, file.only_for) for file in chat.files} == {(where or "ann", None)}
    assert chat.files[0].content.endswith(b"North,1.5\r\n")

    chat.faults["upload"] = [Refused("blocked")]
    model.script(Call("send_file", name="b.md", content="x"), "Here.")
    await chat.write("ann", "another", where)
    await chat.hears(where or "ann", "I could not send “b.md”")
