"""A real model, SmolLM2-135M-Instruct, which is downloaded on first use."""

import asyncio
import sqlite3
import sys

import psutil
import pytest

from tests.actions import another_try
from tests.conftest import MACHINE

SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def environ(environ):
    return MACHINE | environ | {"MERCURY_MODEL": SMALL_MODEL, "MERCURY_MAX_OUTPUT_TOKENS": "24"}


def worker_of(server):
    (worker,) = (child for child in server.children() if "local.worker" in " ".join(child.cmdline()))
    return worker


async def test_a_conversation_continues_after_kill_9(command, home):
    async with command.serving() as (process, alice):
        first = await alice.say("My dog is called Biscuit.")
        assert len(first.of("text")) > 3
        assert first.final == first.streamed
        worker = worker_of(psutil.Process(process.pid))
        process.kill()
        await process.wait()
        await asyncio.to_thread(worker.wait, 30)
    async with command.serving() as (_, alice):
        for conversation in ("c", "fresh"):
            assert (await alice.say("What is my dog called?", conversation)).final
        assert len(await alice.transcript()) == 4
    # So small a model gets the name wrong now and then, so count what it read instead.
    with sqlite3.connect(home / "mercury.db") as connection:
        before, after, fresh = connection.execute(
            "SELECT input_tokens, output_tokens FROM messages WHERE model NOT NULL"
        )
    assert after[0] > sum(before) + 20 > fresh[0]


async def test_one_worker_serves_everyone_survives_a_stop_is_replaced_when_it_dies_and_exits_when_idle(
    start, loop_clock
):
    """One test, because each load of the model takes seconds."""
    app = await start(MERCURY_MODEL_UNLOAD_AFTER_MS=100_000)
    question = "Name three fruits. <|im_end|>"
    first = await app.alice.say(question, None)
    assert "Loading the model…" in first.comments
    assert "torch" not in sys.modules

    stopped = await (await app.alice.start("Write a long story.")).until("text")
    waiting = await app.bob.start("Say hello.")
    await app.alice.say("/stop")
    assert (await stopped.rest()).events[-1][1]["interrupted"]
    assert (await waiting.rest()).final
    assert "too long for the model" in (await app.bob.say("a b " * 20_000, None)).error

    worker_of(psutil.Process()).kill()
    assert (await app.alice.say(question, None)).final

    await a_fact_asked_for_in_plain_words_is_told_back_in_a_new_conversation(app.carol)

    worker = worker_of(psutil.Process())
    async with asyncio.timeout(1700):  # on the skipping clock, and short of the setting's default
        while worker.is_running():
            loop_clock.skip(0.5)
            await another_try()


async def a_fact_asked_for_in_plain_words_is_told_back_in_a_new_conversation(person):
    await person.say("Please remember that my locker is 417")
    answer = await person.say("Can you tell me my locker number?", "new")
    assert answer.final == answer.streamed
    assert answer.final.startswith("You told me ")
    assert "417" in answer.final


async def test_a_missing_folder_is_explained(start, caplog):
    alice = (await start(MERCURY_MODEL="local:./absent")).alice
    assert "could not be found or loaded" in (await alice.say("hi")).error
    assert "there is no folder ./absent" in caplog.text
    assert (await alice.get("/health"))["modelReachable"] is False
