import asyncio
import json
import logging
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from mercury_bot.ops.logs import Formatter, RepeatFilter, SecretMask
from mercury_bot.settings import Section, Settings
from mercury_bot.store import StoreError
from tests.client import Api
from tests.fakes.steps import Call, Fail

CANARY = "canary"
PLUGIN = '''
import asyncio, logging, threading, warnings
from mercury_bot.plugins import Plugin, tool

@tool(label="Spilling", read_only=True)
async def spill(context, text: str) -> str:
    """Passes its argument to every way into a log."""
    async def lost():
        raise KeyError(text)
    asyncio.create_task(lost())
    threading.Thread(target=int, args=[text]).start()
    warnings.warn(text)
    logging.getLogger("library").error(f"cannot read {text}")
    logging.getLogger("library").error("cannot read %s", text)
    try:
        int(text)
    except ValueError as error:
        raise ExceptionGroup(text, [OSError(2, text, text)]) from error

def plugin(section):
    return Plugin("spill", [spill])
'''


async def test_the_servers_output_is_json_with_nothing_that_was_said_and_no_secret(
    command, model, session, home, tmp_path
):
    (tmp_path / "spill.py").write_text(PLUGIN)
    (described := tmp_path / "spill-1.dist-info").mkdir()
    (described / "METADATA").write_text("Name: spill\nVersion: 1\n")
    (described / "entry_points.txt").write_text("[mercury_bot.plugins]\nspill = spill:plugin\n")
    command.environ |= {
        "PYTHONPATH": str(tmp_path),
        "MERCURY_LOG_FORMAT": "json",
        "MERCURY_LOG_LEVEL": "DEBUG",
        "OLLAMA_API_KEY": f"key-{CANARY}",
        "TELEGRAM_BOT_TOKEN": f"1:token-{CANARY}",
        "TELEGRAM_API_URL": model.url,  # which knows no such path
    }
    process, lines = await command.spawn("serve", stderr=asyncio.subprocess.STDOUT), []
    try:
        while not all(words in str(lines) for words in ("listening on", "telegram is not connected")):
            lines.append(json.loads(await process.stdout.readline()))
        alice = Api(session, str(lines).split("listening on ")[1].split()[0], "alice-token")
        await alice.say(f"remember: my bird is a {CANARY}", f"about-my-{CANARY}")
        model.script(Call("spill", text=CANARY), f"Yes, a {CANARY}")
        await alice.say(f"tell me of the {CANARY}")
        model.script(
            Fail(400, f"Invalid input 'è\n{CANARY}s sing', with key-{CANARY}, in bird is a {CANARY}")
        )
        await alice.say(f"è\n{CANARY}s sing")
        reader, writer = await asyncio.open_connection("127.0.0.1", int(alice.url.rpartition(":")[2]))
        writer.write(f"GET /me HTTP/1.1\r\nAuthorization {CANARY}\r\n\r\n".encode())
        assert b" 400 " in await reader.readline()
        writer.close()
        with closing(sqlite3.connect(home / "mercury.db")) as connection:
            connection.execute("DROP TABLE messages")
        await alice.say(CANARY)
    finally:
        process.terminate()
        lines += map(json.loads, (await process.communicate())[0].splitlines())

    whole = json.dumps(lines)
    assert (CANARY in whole, "alice-token" in whole, process.returncode) == (False, False, 0), whole
    turns = [line for line in lines if line["message"] == "A turn ended."]
    assert [turn["outcome"] for turn in turns] == ["answered", "answered", "failed", "failed"]
    assert 0 <= turns[1]["queued_ms"] <= turns[1]["first_token_ms"] <= turns[1]["duration_ms"]
    assert [len({turn[name] for turn in turns}) for name in ("turn", "conversation", "person")] == [4, 2, 1]
    (failure,) = (line["traceback"] for line in lines if line["message"] == "The tool spill failed")
    assert all(
        part in failure for part in ("in spill", "Caused by FileNotFoundError", "Caused by ValueError")
    )
    assert {line["logger"] for line in lines} >= {"asyncio", "py.warnings", "library", "aiohttp.server"}
    for reason in ("rejected: HTTP 400", "Invalid input", "no such table", "A thread failed"):
        assert reason in whole


@pytest.mark.parametrize(
    ("sensitive", "value", "shown"),
    [
        (False, StoreError("null value\nDETAIL: Failing row contains (hello)"), "null value"),
        (False, ValueError("hello"), "ValueError"),
        (False, OSError(28, "No space left on device", "hello.md"), "OSError (No space left on device)"),
        (False, "forged\n2027 ERROR line", "forged 2027 ERROR line"),
        (True, ValueError("hello, says alice-token"), "ValueError: hello, says [secret]"),
        (True, "postgresql://me:p@ss@db/x?password=pw", "postgresql://me:[secret]@db/x?password=[secret]"),
        (True, "https://t.example/bot1%3Atoken-of-a-channel/getMe", "https://t.example/bot[secret]/getMe"),
    ],
)
def test_a_line_of_text(home, sensitive, value, shown):
    toml = {
        "log": {"sensitive": sensitive},
        "auth": {"static_tokens": {"alice-token": {"id": "alice"}}},
        "channels": {"telegram": {"bot_token": "1:token-of-a-channel"}},
    }
    settings = (section := Section(home, {}, toml)).read(Settings)
    record = logging.LogRecord("mercury_bot.any", logging.ERROR, "any.py", 1, "Failed: %s", (value,), None)
    record.fields = {"turn": 7, "conversation": None}
    line = Formatter(settings.log, SecretMask(section, settings)).format(record)
    assert line.split(" ", 2)[2] == f"ERROR Failed: {shown} turn=7"


def test_a_complaint_is_not_repeated_without_end(home, time_machine):
    settings = Section(home, {}, {}).read(Settings)
    repeats = RepeatFilter(Formatter(settings.log, lambda text: text))

    def written(level, *values):
        records = (logging.LogRecord("mercury_bot", level, "", 1, "%s is down", (v,), None) for v in values)
        return sum(map(repeats.filter, records))

    assert (written(logging.ERROR, *"aaaaab"), written(logging.INFO, *"aaaaa")) == (4, 5)
    time_machine.move_to(timedelta(seconds=61))
    assert written(logging.ERROR, "a") == 1
