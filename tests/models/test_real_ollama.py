"""Opt in with MERCURY_TEST_OLLAMA_MODEL, naming a model that calls tools. See docs/development.md."""

import os

import pytest

MODEL = os.environ.get("MERCURY_TEST_OLLAMA_MODEL")

pytestmark = [
    pytest.mark.skipif(not MODEL, reason="MERCURY_TEST_OLLAMA_MODEL is not set"),
    pytest.mark.timeout(600),
]


@pytest.fixture
def environ(environ):
    return environ | {
        "MERCURY_MODEL": f"ollama:{MODEL}",
        "OLLAMA_HOST": os.environ.get("OLLAMA_HOST", "127.0.0.1"),
    }


async def test_a_tool_call_and_a_conversation_that_continues_after_kill_9(command):
    async with command.serving() as (process, alice):
        named = await alice.say("Please save my preferred name: Ada.", "settings")
        assert named.of("tool")[0]["name"] == "set_preferred_name"
        assert named.of("tool_finish")[0]["outcome"] == "success"
        assert (await alice.say("My dog is called Biscuit. Suggest one game for him.")).of("text")
        process.kill()
        await process.wait()
    async with command.serving() as (_, alice):
        assert "Biscuit" in (await alice.say("What is my dog called?")).final
        assert (await alice.get("/me"))["name"]


async def test_a_prompt_past_the_window_is_refused_not_truncated(start):
    alice = (await start(MERCURY_CONTEXT_TOKENS=1024)).alice
    assert "too long for the model" in (await alice.say("hello there " * 2000)).error
