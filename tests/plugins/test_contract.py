"""The example in docs/plugins.md, installed as a third party would install it."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from mercury_bot.plugins import Plugin, ToolContext, tool
from mercury_bot.settings import ConfigError
from mercury_bot.tools.profile import set_preferred_name
from tests.actions import use
from tests.fakes.steps import Call

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
SOURCE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
PYPROJECT, SETTINGS = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[:2]


@pytest.fixture
def example(tmp_path, home, monkeypatch):
    (info := tmp_path / "site/rota-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: rota\nVersion: 1\n")
    ((group, points),) = tomllib.loads(PYPROJECT)["project"]["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\nrota = {points['rota']}\n")
    (info.parent / "rota.py").write_text(SOURCE)
    (home / "mercury.toml").write_text(SETTINGS)
    monkeypatch.syspath_prepend(info.parent)


async def test_the_example_works(example, start, model):
    model.script([Call("on_call", team="storage"), Call("on_call", team="sales")])
    stream = await (await start(ROTA_PAGER="extension 12")).alice.say("Who is on call?")
    assert (stream.of("tool")[0]["label"], stream.of("tool")[0]["detail"]) == ("Checking the rota", "storage")
    assert [message["content"] for message in model.last_chat[-2:]] == [
        "the Berlin office, through extension 12",
        "Error: No such team. The teams are: storage.",
    ]


async def test_the_examples_consent_works(example, start, model):
    alice = (await start()).alice
    (pending,) = (await use(alice, model, "page", team="storage")).of("pending")
    assert pending["command"] == "Wake up the Berlin office"
    assert (await alice.say(pending["token"])).final == "Paged the Berlin office."


async def test_a_plugin_can_be_turned_off(example, start, model, home):
    (home / "mercury.toml").write_text(SETTINGS + "enabled = false")
    await (await start()).alice.say("hi")
    assert "on_call" not in model.last_text
    assert "set_time_zone" in model.last_text


async def test_a_plugin_brings_its_own_translations(start, tmp_path):
    (folder := tmp_path / "locales/it/LC_MESSAGES").mkdir(parents=True)
    (folder / "messages.po").write_text('msgid "Checking"\nmsgstr "Controllo"\n')
    italian = (await start([Plugin("own", locales=tmp_path / "locales")])).mercury.catalogs.best(["it"])
    assert (italian.say("Checking"), italian.say("Done.")) == ("Controllo", "Fatto.")


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Plugin("twin", [set_preferred_name]), "Two plugins have a tool"),
        (Plugin("new", api_version=2), "newer Mercury"),
    ],
)
async def test_a_plugin_that_cannot_work_stops_start_up(start, plugin, message):
    with pytest.raises(ConfigError, match=message):
        await start([plugin])


async def test_an_entry_point_that_names_no_function_is_explained(example, start, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "rota", raising=False)
    (tmp_path / "site/rota-1.dist-info/entry_points.txt").write_text(
        "[mercury_bot.plugins]\nrota = rota:__name__"
    )
    with pytest.raises(
        ConfigError, match=r"plugins\.rota: its entry point rota:__name__ must name a function"
    ):
        await start()


def test_a_context_can_be_built_from_the_released_fields_alone():
    context = ToolContext("caller", "wiki", "sites", {}, "token")
    assert (context.access_token, context.confirmed) == ("token", None)


async def test_a_confirmed_tools_receipt_is_shown(start, model):
    @tool(label="Deploying", consent=True)
    async def deploy(context: ToolContext) -> str:
        """Deploys."""
        context.receipts.append("Ticket 7 is open.")
        return "Deployed."

    alice = (await start([Plugin("deploy", [deploy])])).alice
    (pending,) = (await use(alice, model, "deploy")).of("pending")
    assert (await alice.say(pending["token"])).final == "Deployed.\n\nTicket 7 is open."


async def test_helpers_refuse_an_advisor_that_is_off_and_a_crewmates_crewmate(start, model):
    @tool(label="Handing over", read_only=True)
    async def hand_over(context: ToolContext, to: str) -> str:
        """Hands over."""
        return await getattr(context.helpers, to)("look")

    alice = (await start([Plugin("relay", [hand_over])])).alice
    assert (await use(alice, model, "hand_over", to="ask_advisor")).result == "Error: The advisor is off."
    model.script(Call("hand_over", to="delegate"), Call("hand_over", to="delegate"))
    await alice.say("go")
    assert "A crewmate cannot start another." in str(model.requests)
