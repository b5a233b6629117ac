import json
from datetime import timedelta

import pytest

from mercury_bot.models import Message, ToolCall
from mercury_bot.turn.advisor import digest
from tests.fakes.steps import Call, Fail, Gate
from tests.memory.actions import call, end_session, facts, record, save

OTHERS = "openai:other, anthropic:claude, ollama:absent"


@pytest.fixture
async def app(start):
    return await start(MERCURY_MODELS=OTHERS)


def asked_of(model, name):
    return [request for request in model.requests if request["model"] == name]


def tools_of(request):
    return {tool["function"]["name"] for tool in request["tools"]}


async def test_a_switch_holds_for_one_conversation_and_is_shown_but_not_sent(app, start, model):
    await app.alice.say("one")
    assert "could not be found" in (await app.alice.say("/model 4")).final
    assert "is not one of the models" in (await app.alice.say("/model openai:gpt")).final
    await app.alice.say("/model OTHER")
    assert (await app.alice.transcript())[-1] == (
        "assistant",
        "`/model` This conversation now runs on openai:other.",
    )

    seat = json.loads((await call(app.alice, model, "who are you?", "seat")).result)
    assert (seat["model"], [(each["from"], each["to"]) for each in seat["switches"]]) == (
        "openai:other",
        [("openai:fake", "openai:other")],
    )
    assert (model.last["model"], "now runs on" in model.last_text) == ("other", False)
    await app.alice.say("hi", "d")
    assert model.last["model"] == "fake"
    await end_session(app, app.alice)
    assert (await record(app.alice, "ledger:1"))["models"] == ["openai:fake", "openai:other"]

    without = await start(MERCURY_MODELS="anthropic:claude", ANTHROPIC_API_KEY="")
    assert "has no key" in (await without.alice.say("/model")).final
    await without.alice.say("and now?")
    assert model.last["model"] == "fake"


async def test_the_console_needs_a_pin_and_leaves_the_transcript_and_the_prefix_alone(alice, model):
    await save(alice, "Ann likes tea")
    await call(alice, model, "what does Ann like?", "recall", query="Ann")
    before, transcript = model.last, await alice.transcript()
    assert (
        await alice.say("/console why?")
    ).final == "use /submodels to pin one of the available model catalogues"
    assert model.last is before

    assert "default, low, medium, high" in (await alice.say("/submodels console other max")).final
    await alice.say("/submodels console other low")
    model.script("Because.")
    assert (await alice.say("/console why?")).final == "Because."
    side = model.last
    await alice.say("go on")
    assert (side["model"], side["reasoning_effort"], "reasoning_effort" in model.last) == (
        "other",
        "low",
        False,
    )
    assert (
        side["messages"][:-1]
        == model.last["messages"][:-1]
        == [*before["messages"], {"role": "assistant", "content": "ok"}]
    )
    assert side["tools"] == model.last["tools"]
    assert ("why?" in model.last_text, (await alice.transcript())[:-2]) == (False, transcript)

    model.script([gate := Gate(), "slow"], Call("recall", query="x"), "Meanwhile.")
    running = await alice.start("take your time")
    await gate.reached.wait()
    assert (await alice.say("/console why?")).final == "Meanwhile."
    gate.opened.set()
    await running.rest()

    await alice.say("/submodels console claude low")
    await alice.say("/console why?")
    assert model.last["output_config"] == {"effort": "low"}


async def test_the_operators_pin_comes_before_a_saved_pick(app, start, model):
    await app.alice.say("/submodels console other")
    alice = (await start(MERCURY_MODELS=OTHERS, MERCURY_CONSOLE_MODEL="openai:pinned")).alice
    assert "operator has pinned" in (await alice.say("/submodels console other")).final
    await alice.say("/console why?")
    assert model.last["model"] == "pinned"


async def test_the_advisor_speaks_only_with_both_switches_a_model_and_its_interval(
    app, alice, model, time_machine
):
    async def advised_after(minutes, text="go on"):
        time_machine.shift(timedelta(minutes=minutes))
        return [each["text"] for each in (await alice.say(text)).of("advisor")]

    time_machine.move_to(1_800_000_000)
    model.otherwise = lambda body: ["Check the date." if body["model"] == "other" else "ok"]
    assert "until you pick its model" in (await alice.say("/advise on")).final
    assert await advised_after(11) == []
    await alice.say("/submodels advisor other")
    await alice.say("/config advisor off")
    assert (await advised_after(11), "ask_advisor" in tools_of(model.last)) == ([], False)
    await alice.say("/config advisor.enabled on")
    time_machine.shift(timedelta(minutes=11))
    await app.mercury.sessions.sweep()
    assert asked_of(model, "other") == []

    assert await advised_after(0, "book it") == ["Check the date."]
    assert model.last_chat[-1]["content"].endswith("not the person's word: Check the date.]")
    assert (await alice.get("/conversation", id="c"))["messages"][-1]["aside"] == "advisor"
    assert await advised_after(9) == []
    assert "2, 5, 10" in (await alice.say("/config advisor_interval 3")).final
    model.script([], [])
    assert await advised_after(2) == ["The advisor returned no text."]
    assert (
        "Your earlier notes:\n[advisor] Check the date."
        in asked_of(model, "other")[-1]["messages"][1]["content"]
    )
    model.script(Fail(400))
    assert await advised_after(11) == ["The advisor could not be reached."]
    assert len(asked_of(model, "other")) == 4

    model.script(Call("ask_advisor", question="Is it safe?"))
    await alice.say("well?")
    assert model.last_chat[-1]["content"] == "Check the date."
    await alice.say("/new")
    assert await advised_after(11) == []


async def test_the_advisor_compacts_its_own_notes(start, model):
    alice = (await start(MERCURY_ADVISOR_MODEL="openai:other")).alice
    await alice.say("/advise on")
    for letter in "abcd":
        model.script(Call("ask_advisor", question="Well?"), letter * 2500)
        await alice.say("go on")
    remembered = asked_of(model, "other")[-1]["messages"][1]["content"].partition("The conversation:")[0]
    assert remembered == f"Your earlier notes:\nSUMMARY\n[advisor] {'c' * 2500}\n\n"
    assert "a" * 2500 in str(model.summaries)


def test_the_digest_marks_each_cut_with_its_size():
    tool_call = ToolCall("1", "write_file", {"path": "a.md", "content": "x" * 900})
    messages = [
        Message("user", "old" * 500),
        Message("assistant", "", [tool_call]),
        Message("tool", "y" * 3000, answers=tool_call),
    ]
    assert digest(messages, 3800).splitlines() == [
        "[1 earlier rows; 1506 characters not shown]",
        f'call of write_file: {{"path": "a.md", "content": "{"x" * 467}… [433 more characters not shown]"}}',
        f"result of write_file: {'y' * 3000}",
    ]


async def test_a_run_can_be_advised(command, model):
    command.environ |= {"MERCURY_MODEL": "ollama:fake", "MERCURY_ADVISOR_MODEL": "ollama:fake"}
    model.script("Mind the gap.", "Done.")
    ran = await command("run", "--advise", "cross the line")
    assert (ran.out, "[advisor] Mind the gap." in ran.err) == ("Done.\n", True)


async def test_a_crewmate_reads_the_pins_reports_back_and_can_neither_save_nor_ask(alice, model):
    await save(alice, "Always cite a page", pin=True)
    await alice.say("a private aside")
    tries = [
        Call("retain", facts=["x"]),
        Call("web_fetch", url="http://example.com/"),
        Call("delegate", task="y"),
        Call("list_files"),
    ]
    model.script(
        Call("delegate", task="please remember to survey the wiki"), tries, "It is empty.", "Nothing there."
    )
    stream = await alice.say("please remember to look")

    crewmate = model.requests[-2]
    assert ("Always cite a page" in crewmate["messages"][0]["content"], "aside" in str(crewmate)) == (
        True,
        False,
    )
    assert [message["content"][:5] for message in crewmate["messages"][-4:]] == [
        "Error",
        "Error",
        "Error",
        "The w",
    ]
    assert (stream.names, stream.final) == (["tool", "tool_finish", "text", "final"], "Nothing there.")
    assert model.last_chat[-1]["content"].endswith("It is empty.")
    assert (await facts(alice), (await alice.get("/confirmations"))["pending"]) == (
        ["Always cite a page"],
        [],
    )
    assert {line["purpose"]: line["calls"] for line in (await alice.get("/usage"))["today"]} == {
        "chat": 3,
        "crewmates": 2,
    }


async def test_a_budget_stops_one_persons_model_calls_until_the_next_day(start, model, time_machine):
    await (app := await start(MERCURY_DAILY_TOKENS=1)).alice.say("one")
    await app.stop()
    app = await start(MERCURY_DAILY_TOKENS=1)
    assert ("used today's 1 tokens" in (await app.alice.say("two")).final, len(model.requests)) == (True, 1)
    assert "of 1.\n\n- openai:fake · answers: " in (await app.alice.say("/usage")).final
    assert (
        (await app.bob.say("hi")).final,
        "Saved" in (await app.alice.say("remember: Ann likes tea")).final,
    ) == ("ok", True)
    await end_session(app, app.alice)
    time_machine.move_to(timedelta(days=1))
    assert (await app.alice.say("three")).final == "ok"


async def test_health_checks_the_rules_the_index_and_the_shelf(start):
    alice = (await start()).alice
    await save(alice, "Always be brief", pin=True)
    assert (await alice.say("/health")).final.splitlines() == [
        "- ✓ The model openai:fake",
        "- ✓ The core operating rules",
        "- ✗ Search by meaning",
        "- ✓ The index: topics 0, facts 1",
        "- ✓ Pinned rules: 15 of 8,000 characters",
    ]
    cramped = (await start(MERCURY_CONTEXT_TOKENS=2048)).alice
    await cramped.say("hi")
    assert "✗ The core operating rules" in (await cramped.say("/health")).final
