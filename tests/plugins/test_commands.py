"""A plugin's own commands, and what its tools may do with memory."""

import re
from pathlib import Path

import pytest

from mercury_bot import plugins
from mercury_bot.plugins import Command, ConfigError, Plugin, tool
from tests.fakes.steps import Call

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text()


async def pong(_context, argument):
    return f"pong {argument}".strip()


async def test_the_documented_command_works_and_is_listed(start):
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], example := {})
    alice = (await start([example["plugin"](None)])).alice
    assert (await alice.say("/shout go *now*")).final == r"GO \*NOW\*"
    assert (await alice.say("/shout")).final == "Write something after /shout."
    assert "**shout**\n\n- `/shout`: Repeat it loudly" in (await alice.say("/help")).final
    assert "shout" in [each["name"] for each in (await alice.get("/commands"))["commands"]]


def test_every_public_name_is_documented():
    assert [name for name in plugins.__all__ if not re.search(rf"`@?{name}\b", PAGE)] == []


async def test_a_role_s_commands_exist_only_for_its_holders(start, model):
    plugin = Plugin(
        "ops", commands=[Command("ping", "Ping", pong), Command("name", "Name", pong)], role="admin"
    )
    app = await start([plugin], MERCURY_ADMINS="static:alice")
    assert (await app.alice.say("/ping twice")).final == "pong twice"
    assert (await app.alice.say("/name")).final == "pong"
    assert "no command /ping" in (await app.bob.say("/ping")).final
    assert "/ping" not in (await app.bob.say("/help")).final
    assert "ping" not in [each["name"] for each in (await app.bob.get("/commands"))["commands"]]
    assert (await app.bob.say("/name Bob")).final == "I will call you Bob."
    model.script("An ordinary answer.")
    assert (await app.bob.say("/ping twice")).final == "An ordinary answer."


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ([Command("Ping!", "Ping", pong)], "unusable command"),
        ([Command("ping", "x" * 101, pong)], "unusable command"),
        ([Command("ping", "Ping", pong)] * 2, "Two plugins have a command /ping"),
    ],
)
async def test_a_command_that_cannot_work_stops_start_up(start, commands, message):
    with pytest.raises(ConfigError, match=message):
        await start([Plugin("own", commands=commands)])


async def test_a_plugin_s_tool_saves_a_fact_only_when_the_person_asks(start, model):
    @tool(label="Keeping")
    async def keep(context, fact: str):
        """Keep."""
        return await context.memory.save([fact])

    alice = (await start([Plugin("own", [keep])])).alice
    model.script(Call("keep", fact="I like tea"), "Fine.")
    await alice.say("I like tea")
    assert "shown an offer" in model.last_chat[-1]["content"]
    assert (await alice.get("/memory/list?section=facts"))["rows"] == []
    model.script(Call("keep", fact="I like tea"), "Fine.")
    await alice.say("Please remember that I like tea")
    assert [row["text"] for row in (await alice.get("/memory/list?section=facts"))["rows"]] == ["I like tea"]
