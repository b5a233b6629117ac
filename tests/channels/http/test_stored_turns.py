"""Turns with a `messageId` or `detach`, which outlive their connection."""

import asyncio

import aiohttp
import pytest

from mercury_bot.plugins import Consent, Plugin, tool
from tests.actions import another_try, link
from tests.client import Stream
from tests.fakes.steps import Call, Fail, Gate, Think

DETACHED = {"messageId": "m1", "detach": True}


async def follow(person, **query):
    response = await person.request("GET", "/turn/events", params={"conversationId": "c", **query})
    return Stream(response) if response.status == 200 else response.status


async def finished(person, message_id="m1"):
    return await (await follow(person, messageId=message_id)).rest()


async def state(person):
    return (await person.call("GET", "/conversation?id=c&from=end&turns=true")).json


async def test_the_same_message_id_is_answered_once_for_each_person_and_conversation(app, model):
    model.script(["Once ", gate := Gate(), "only."])
    first = await app.alice.start("hello", **DETACHED)
    await gate.reached.wait()
    second = await app.alice.start("hello", **DETACHED)
    gate.opened.set()
    streams = [await first.rest(), await second.rest(), await app.alice.say("other words", messageId="m1")]
    assert [(each.streamed, each.final) for each in streams] == [("Once only.", "Once only.")] * 3
    assert await app.alice.transcript() == [("user", "hello"), ("assistant", "Once only.")]

    assert await follow(app.bob, messageId="m1") == 204
    assert (await app.bob.say("hello", **DETACHED)).final == "ok"
    assert (await app.alice.say("hello", "d", **DETACHED)).final == "ok"


async def test_a_detached_turn_runs_on_and_is_followed_from_its_start(alice, model):
    model.script([Think("hm"), "Half ", gate := Gate(), "done."])
    assert await follow(alice) == 204
    (await (await alice.start("go", **DETACHED)).until("text")).leave()
    (await alice.start("and then?", messageId="m2", detach=True)).leave()
    assert [each["state"] for each in (await state(alice))["turns"]] == ["running", "waiting"]
    assert (await alice.get("/conversations", turns="true"))["answering"] == {"c": "go"}

    following = await follow(alice)
    gate.opened.set()
    assert (await following.rest()).streamed == "Half done."
    await finished(alice, "m2")
    assert [text for _, text in await alice.transcript()] == ["go", "Half done.", "and then?", "ok"]
    first = (await state(alice))["turns"][0]
    assert (first["position"], first["isAnswerStored"], first["events"][0]["chunk"]) == (2, True, "hm")
    assert await follow(alice) == 204


@pytest.mark.parametrize("detach", [True, False])
async def test_stop_ends_a_detached_turn_and_leaving_ends_any_other(alice, model, detach):
    model.script(["Half", Gate()])
    (await (await alice.start("go", messageId="m1", detach=detach)).until("text")).leave()
    if detach:
        await alice.say("/stop")
    assert (await finished(alice)).of("final") == [{"text": "Half", "interrupted": True}]
    assert (await alice.transcript())[-1] == ("assistant", "Half", "interrupted")


async def test_a_restart_answers_what_was_running_and_what_waited_with_its_files(start, model):
    app = await start(MERCURY_STOP_GRACE_MS=0)
    model.script(["Half", Gate()], "Whole.", "Read.")
    (await (await app.alice.start("go", **DETACHED)).until("text")).leave()
    form = aiohttp.FormData(
        {"conversationId": "c", "messageId": "m2", "detach": "true", "text": "read\r\nit"}
    )
    form.add_field("file", b"the words of the file", filename="a.txt")
    (await app.alice.request("POST", "/turn/files", data=form)).close()
    await app.stop()

    alice = (await start()).alice
    assert (await finished(alice, "m2")).final == "Read."
    assert [text for _, text in await alice.transcript()] == ["go", "Whole.", "read\nit", "Read."]
    assert "the words of the file" in model.last_text


async def test_a_decision_runs_once_whatever_becomes_of_its_connection(start, model):
    runs, gate = [], Gate()

    async def ask(context):
        return Consent("Pay the bill?")

    @tool(label="Paying", consent=ask)
    async def pay(context):
        """Pay."""
        runs.append(gate.reached.set())
        await gate.opened.wait()
        return "Paid."

    alice = (await start([Plugin("Bills", [pay])])).alice
    model.script(Call("pay"))
    (pending,) = (await alice.say("pay it", **DETACHED)).of("pending")
    assert [each["id"] for each in (await state(alice))["pending"]] == [pending["id"]]
    assert pending["token"] not in str(await state(alice))

    deciding = {"decision": {"id": pending["id"]}, "messageId": "d1", "detach": True}
    (await alice.start(**deciding)).leave()
    await gate.reached.wait()
    again = await alice.start(**deciding)
    gate.opened.set()
    assert "not valid" not in (await again.rest()).final
    after = await state(alice)
    assert (len(runs), after["pending"], after["turns"][-1]["decides"]) == (1, [], pending["id"])


async def test_a_failure_and_a_commands_answer_can_be_read_later(alice, model):
    model.script(Fail(401))
    failure = (await alice.say("hello", **DETACHED)).error
    answer = (await alice.say("/timezone", messageId="m2")).final
    failed, command = (await state(alice))["turns"]
    assert failed["events"][-1]["message"] == failure
    assert (command["text"], command["events"][-1]["text"]) == ("/timezone", answer)


async def test_an_erasure_takes_what_finished_turns_hold(alice):
    await alice.say("remember: My locker is 90417", **DETACHED)
    await alice.say("/memory", messageId="m2")
    (pending,) = (await alice.say("/erase seq:1", messageId="m3")).of("pending")
    assert (await alice.say(decision={"id": pending["id"]}, messageId="m4")).final == "Erased."
    replays = [(await finished(alice, each)).events for each in ("m1", "m2", "m3")]
    assert "90417" not in str([await state(alice), replays])
    await alice.say("remember: My locker is 90417", **DETACHED)
    assert (await alice.get("/memory/list", section="facts"))["rows"] == []


async def test_erasing_the_conversation_ends_its_turns(alice, model):
    model.script(["Half", Gate()])
    running = await (await alice.start("go", **DETACHED)).until("text")
    waiting = await alice.start("next", messageId="m2", detach=True)
    await alice.call("DELETE", "/conversation?id=c")
    await running.rest(), await waiting.rest()
    assert ((await state(alice))["turns"], await alice.transcript()) == ([], [])


async def test_linking_brings_the_turns_along(app):
    await app.bob.say("hello", **DETACHED)
    await link(app.alice, app.bob)
    assert [each["messageId"] for each in (await state(app.alice))["turns"]] == ["m1"]


@pytest.mark.parametrize(
    "fields",
    [
        {"messageId": "a b"},
        {"messageId": 7},
        {"detach": True, "conversationId": None},
        {"decision": {}, "text": ""},
    ],
)
async def test_bad_fields_are_refused(alice, fields):
    assert (await alice.call("POST", "/turn", {"text": "hi", "conversationId": "c"} | fields)).status == 400


async def test_a_client_that_sends_no_new_field_sees_none(alice, model):
    await alice.say("hello")
    stream = await alice.say("/erase me")
    assert (stream.comments, set(stream.of("pending")[0])) == ([], {"command", "token", "choices"})
    page = await alice.get("/conversation", id="c")
    assert set(page.json) == {"ok", "title", "messages", "nextOffset"}
    assert {name for each in page["messages"] for name in each} == {"role", "content", "timestamp"}
    assert set((await alice.get("/conversations")).json) == {"ok", "conversations", "nextOffset"}
    assert (await state(alice))["turns"] == []


async def test_unlinking_leaves_the_leaver_nothing_that_the_others_turns_held(app):
    await app.bob.say("hello")
    await link(app.alice, app.bob)
    code = (await app.alice.say("/web", **DETACHED)).of("login")[0]["url"].rpartition("=")[2]
    await app.alice.say("/unlink static:bob", "elsewhere")
    assert await app.bob.transcript() != []
    assert code not in str([await state(app.bob), (await finished(app.bob)).events])


async def test_a_turn_that_runs_during_an_erasure_keeps_none_of_its_stream(alice, model):
    await alice.say("remember: My locker is 90417", "other")
    model.script([Think("the locker is 90417"), gate := Gate(), "Hello."])
    running = await (await alice.start("hi", **DETACHED)).until("reasoning")
    await alice.say((await alice.say("/erase seq:1", "other")).of("pending")[0]["token"], "other")
    gate.opened.set()
    await running.rest()
    assert "90417" not in str([await state(alice), (await finished(alice)).events])


async def test_a_stop_right_after_the_headers_finds_the_turn(alice, model):
    model.otherwise = lambda _: [Gate()]
    for number in range(5):
        (await alice.start("go", messageId=f"m{number}", detach=True)).leave()
        assert (await alice.say("/stop")).final == "Stopped."
        await finished(alice, f"m{number}")


async def test_an_action_that_ends_during_a_shutdown_keeps_its_outcome(start, model):
    gate = Gate()

    @tool(label="Paying", consent=True)
    async def pay(context):
        """Pay."""
        gate.reached.set()
        await gate.opened.wait()
        return "Paid."

    app = await start([Plugin("Bills", [pay])], MERCURY_STOP_GRACE_MS=0)
    model.script(Call("pay"))
    (pending,) = (await app.alice.say("pay it", **DETACHED)).of("pending")
    (await app.alice.start(decision={"id": pending["id"]}, messageId="d1", detach=True)).leave()
    await gate.reached.wait()
    (turn,) = app.mercury.turns.activity.under_way.values()
    stopping = asyncio.create_task(app.stop())
    while not turn.cause:
        await another_try()
    gate.opened.set()
    await stopping
    assert (await finished((await start()).alice, "d1")).final == "Paid."


async def test_stored_turns_count_towards_the_rate_when_they_are_accepted(start, model):
    alice = (await start(TURN_PER_MINUTE=2)).alice
    model.script([Gate()])
    body = {"text": "go", "conversationId": "c", "detach": True}
    responses = [await alice.request("POST", "/turn", json=body) for _ in range(3)]
    assert [each.status for each in responses] == [200, 200, 429]
    for each in responses:
        each.close()
    await alice.say("/stop")


async def test_without_transcripts_an_import_stores_no_messages(start):
    alice = (await start(MERCURY_RETENTION_DAYS=0)).alice
    row = {
        "type": "message",
        "conversationId": "c",
        "role": "user",
        "content": "Hi",
        "timestamp": "2026-03-01T09:00:05Z",
    }
    assert (await alice.call("POST", "/import", row))["skipped"] == 1
    assert await alice.transcript() == []
