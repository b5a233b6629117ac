"""Whole conversations against each vendor's rules for tools and reasoning."""

import json
import re

import pytest
from sqlalchemy import select

from mercury_bot.confirmations import Consent
from mercury_bot.models import Message, Request
from mercury_bot.models.types import Image
from mercury_bot.plugins import Plugin, tool
from mercury_bot.store.tables import confirmations
from tests.actions import confirm
from tests.fakes.steps import Call, Raw, Think

OPENAI, ANTHROPIC, DEEPSEEK = "openai:gpt-6.2-sol", "anthropic:claude-opus-5-5", "openai:deepseek-v4"
OPENROUTER, GEMINI = "openai:google/gemini-3-pro", "openai:gemini-3-pro"
FIVE = [OPENAI, ANTHROPIC, DEEPSEEK, OPENROUTER, GEMINI]
OTHERS = ["openai:anthropic/claude-opus-5-5", "openai:mistral-large", "openai:gguf-smollm3", "ollama:fake"]


async def _ask_first(context, door):
    return Consent(f"Open {door}", resume=True)


@tool(label="Opening", consent=_ask_first)
async def open_door(context, door: str):
    """Opens a door."""
    return f"{door} is open"


@tool(label="Reading", read_only=True)
async def read_sign(context, size: int = 1):
    """Reads a sign."""
    return "word " * size


HOUSE = Plugin("house", [open_door, read_sign])
SIX_TURNS = {
    "Hello": [[Think("greet"), "Hi."]],
    "What is on the sign?": [[Think("look"), Call("read_sign")], [Think("tell"), "A word."]],
    "Call me Ada": [
        [Think("a name"), "One moment.", Think("save it"), Call("set_preferred_name", name="Ada")],
        [Think("confirm"), "Hello, Ada."],
    ],
    "I am in Rome. Read it again": [
        [Think("two things"), Call("set_time_zone", timeZone="Europe/Rome"), Call("read_sign", size=2)],
        "Both done.",
    ],
    "Thanks": ["You are welcome."],
    "Read it twice more": [Call("read_sign", size=3), [Think("again"), Call("read_sign", size=4)], "Read."],
}


@pytest.mark.parametrize("name", FIVE + OTHERS)
async def test_six_mixed_turns_are_all_answered(start, model, name):
    alice, answered = (await start([HOUSE], MERCURY_MODEL=name)).alice, []
    for question, replies in SIX_TURNS.items():
        model.replies.clear()
        model.script(*replies)
        stream = await alice.say(question)
        if stream.names[-1] == "final" and not model.replies:
            answered.append(question)
            assert {each["outcome"] for each in stream.of("tool_finish")} <= {"success"}
    assert len(answered) == 6, model.rejections
    assert ((await alice.get("/me"))["name"], stream.final) == ("Ada", "Read.")
    assert len(model.refusals) <= 2  # what the server taught was remembered


@pytest.mark.parametrize("name", [*FIVE, OTHERS[0], "ollama:fake"])
async def test_reasoning_goes_back_within_a_turn_and_is_never_stored(start, model, home, name):
    app = await start([HOUSE], MERCURY_MODEL=name)
    model.script([Think("a private plan"), Call("read_sign")], "A word.")
    await app.alice.say("Read it")
    marks = {OPENAI: '"encrypted_', GEMINI: '"signature_'}
    assert marks.get(name, '"a private plan"') in model.last_text
    await app.stop()
    assert not any(b"private plan" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert (await (await start([HOUSE], MERCURY_MODEL=name)).alice.say("And now?")).final == "ok"
    assert "A word." in model.last_text


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        (OPENAI, '"encrypted_content": "'),
        (DEEPSEEK, '"reasoning_content": "plan"'),
        (OPENROUTER, '"text": "plan"'),
    ],
)
async def test_the_reasoning_of_an_earlier_answer_goes_back(start, model, name, kept):
    alice = (await start(MERCURY_MODEL=name)).alice
    model.script([Think("plan"), "Hi"])
    await alice.say("Hello")
    await alice.say("Again")
    assert kept in model.last_text


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("name", [*FIVE, OTHERS[0]])
async def test_a_confirmed_call_goes_back_with_its_own_reasoning(start, model, name, restarts):
    app = await start([HOUSE], MERCURY_MODEL=name)
    model.script(
        [Think("plan"), Call("read_sign"), Call("open_door", door="A")], [Think("so"), "It is open."]
    )
    (pending,) = (await app.alice.say("Open A")).of("pending")
    if restarts:
        await app.stop()
        app = await start([HOUSE], MERCURY_MODEL=name)
    assert (await confirm(app.alice, pending["token"]))["resume"]
    assert (await app.alice.say(resume=True)).final == "It is open."
    assert ("A is open" in model.last_text, "skip_thought" in model.last_text) == (True, False)
    if name == DEEPSEEK:
        assert model.last_chat[-2]["reasoning_content"] == "plan"
    assert (await app.alice.say("Thanks")).final == "ok"


async def test_each_model_takes_over_from_each_other_even_at_a_confirmation(start, model):
    names = [*FIVE, "openai:gpt-6.1-terra", "openai:gemini-3-flash", "openai:mistral-large"]
    alice = (await start([HOUSE], MERCURY_MODEL=names[0], MERCURY_MODELS=",".join(names))).alice
    for number, name in enumerate([*names[1:], *reversed(names[:-1])]):
        model.script([Think(f"plan {number}."), Call("open_door", door=str(number))])
        (pending,) = (await alice.say("Open it")).of("pending")
        await alice.say(f"/model {name}")
        model.script([Think("look"), Call("read_sign")], [Think("tell"), "Open."])
        assert (await alice.say(pending["token"])).final == "Open."
        assert (model.last["model"], f"plan {number}." in model.last_text) == (name.partition(":")[2], False)


@pytest.mark.parametrize("name", FIVE)
async def test_turns_go_on_while_results_are_shortened_and_the_history_is_summarised(start, model, name):
    alice = (await start([HOUSE], MERCURY_MODEL=name, MERCURY_CONTEXT_TOKENS=8000)).alice
    for _ in range(3):
        model.script(*([Think("plan"), Call("read_sign", size=size)] for size in (1500, 1501)), "Read.")
        assert (await alice.say("Read them")).final == "Read."
    assert ("SUMMARY" in model.last_text, "characters not shown" in model.last_text) == (True, True)


async def test_earlier_reasoning_gives_way_before_the_conversation_does(start, model):
    alice = (await start(MERCURY_MODEL=DEEPSEEK, MERCURY_CONTEXT_TOKENS=8000)).alice
    model.script([Think("ponder " * 4000), "It is 41."])
    await alice.say("Work it out")
    await alice.say("Thanks")
    assert model.last_chat[1] == {"role": "assistant", "content": "It is 41.", "reasoning_content": ""}


@pytest.mark.parametrize("behind", ["deepseek-v4", "gemini-3-pro", "google/gemini-3-pro"])
async def test_a_gateway_that_hides_the_models_name_teaches_its_rule_once(start, model, behind):
    alice, model.aliases = (await start([HOUSE])).alice, {"fake": behind}
    for conversation in "ab":
        model.script('{"name": "read_sign", "arguments": {}}', "A word.")  # so it has no reasoning to go back
        assert (await alice.say("Read it", conversation)).final == "A word."
    assert re.search("passed back|thought_signature", model.rejections.pop())


@pytest.mark.parametrize("name", [OPENAI, ANTHROPIC, GEMINI, OPENROUTER])
async def test_reasoning_that_the_server_no_longer_knows_is_left_out(start, model, name):
    @tool(label="Changing")
    async def change_the_key(context):
        """The server forgets what it signed."""
        for facts in model.issued.values():
            facts |= {"model": "another", "block": None}

    alice = (await start([Plugin("key", [change_the_key])], MERCURY_MODEL=name)).alice
    model.script([Think("plan"), Call("change_the_key")], "Changed.")
    assert (await alice.say("Change it")).final == "Changed."
    assert re.search("signature|encrypted", model.rejections.pop())


async def test_erasing_a_fact_removes_the_reasoning_that_may_hold_it(start, model):
    alice = (await start([HOUSE], MERCURY_MODEL=DEEPSEEK)).alice
    saved = (await alice.call("POST", "/memory/facts", {"text": "My locker is 41"}))["id"]
    model.script(
        [Think("forty-one is theirs"), "Hi"], [Think("forty-one again"), Call("open_door", door="A")]
    )
    await alice.say("Hello")
    (pending,) = (await alice.say("Open A")).of("pending")
    assert "forty-one" in model.last_text
    (erasure,) = (await alice.say(f"/erase {saved}", "other")).of("pending")
    await alice.say(erasure["token"], "other")
    assert (await alice.say(pending["token"])).final == "ok"
    assert ("A is open" in model.last_text, "forty-one" in model.last_text) == (True, False)


@pytest.mark.parametrize(("days", "is_stored"), [(30, True), (0, False)])
async def test_reasoning_waits_with_an_action_only_if_messages_are_kept(start, model, days, is_stored):
    app = await start([HOUSE], MERCURY_MODEL=DEEPSEEK, MERCURY_RETENTION_DAYS=days)
    model.script([Think("a private plan"), Call("open_door", door="A")])
    (pending,) = (await app.alice.say("Open A")).of("pending")
    action = await app.mercury.database.read(lambda sql: sql.scalar(select(confirmations.c.action)))
    assert ("private plan" in str(action)) == is_stored
    assert (await app.alice.say(pending["token"])).final == "ok"


async def test_openrouters_pieces_are_joined_and_unsigned_ones_stay_behind(start, model):
    alice = (await start([HOUSE], MERCURY_MODEL=OTHERS[0])).alice
    unsigned = {"type": "reasoning.text", "format": "anthropic-claude-v1", "text": "cut short"}
    model.script([Think("first"), Think("second"), Raw({"reasoning_details": [unsigned]}), Call("read_sign")])
    stream = await alice.say("Read it")
    assert "".join(each["chunk"] for each in stream.of("reasoning")) == "firstsecondcut short"
    details = model.last_chat[1]["reasoning_details"]
    assert [(each["text"], each["signature"]) for each in details] == [
        ("first", "signature_0"),
        ("second", "signature_1"),
    ]


async def test_the_responses_api_gets_every_item_back_in_order(start, model):
    model.is_verified = True
    alice = (await start([HOUSE], MERCURY_MODEL=OPENAI, MERCURY_MAX_OUTPUT_TOKENS=500)).alice
    model.script([Think("plan"), "One moment.", Think("look"), Call("read_sign", '{"size":  "2"}')], "Read.")
    stream = await alice.say("Read it")
    assert [each["chunk"] for each in stream.of("reasoning")] == ["plan", "look"]
    await alice.say("Thanks")
    items = model.last["input"][1:-1]
    kinds = [item.get("phase") or item["type"] for item in items]
    assert kinds == [
        "reasoning",
        "commentary",
        "reasoning",
        "function_call",
        "function_call_output",
        "final_answer",
    ]
    assert (json.loads(items[3]["arguments"]), items[4]["output"]) == ({"size": "2"}, "word word ")
    assert (model.last["store"], model.last["max_output_tokens"]) == (False, 500)


async def test_the_responses_api_takes_an_image(start, model):
    seeing = (await start(MERCURY_MODEL=OPENAI, MERCURY_MODEL_VISION="true")).mercury.model
    question = Message("user", "What is it?", images=[Image(b"jpeg", 1)])
    assert await seeing.complete(Request("Look.", [question], [read_sign.spec]), 100) == "ok"
    assert model.last["input"][0]["content"][0]["image_url"] == "data:image/jpeg;base64,anBlZw=="
