import asyncio

import pytest

from tests.fakes.steps import Gate


@pytest.fixture
def gate(model):
    model.script(["First", gate := Gate(), " answer"])
    return gate


async def test_turns_of_one_conversation_run_in_order(alice, model, gate):
    streams = [await alice.start(f"message {number}") for number in range(5)]
    await gate.reached.wait()
    assert len(model.requests) == 1
    gate.opened.set()
    await asyncio.gather(*(stream.rest() for stream in streams))
    transcript = await alice.transcript()
    assert transcript[::2] == [("user", f"message {number}") for number in range(5)]
    assert [message["content"] for message in model.last_chat[1::2]] == ["First answer", "ok", "ok", "ok"]


async def test_other_conversations_run_side_by_side(app, gate):
    await (await app.alice.start("slow")).until("text")
    assert (await app.alice.say("hi", "other")).final == "ok"
    assert (await app.alice.say("hi", None)).final == "ok"
    assert (await app.bob.say("hi")).final == "ok"


async def test_a_queued_turn_whose_client_left_never_starts(alice, model, gate):
    await (await alice.start("first")).until("text")
    (await alice.start("abandoned")).leave()
    last = await alice.start("last")
    gate.opened.set()
    await last.rest()
    assert [entry[1] for entry in await alice.transcript()] == ["first", "First answer", "last", "ok"]


async def test_stop_ends_the_running_turn_and_spares_the_queued(app, model, gate):
    running = await (await app.alice.start("first")).until("text")
    queued = await app.alice.start("second")
    assert (await app.bob.say("/stop")).final == "There is nothing to stop."
    assert (await app.alice.say("/stop")).final == "Stopped."
    assert (await running.rest()).events[-1] == ("final", {"text": "First", "interrupted": True})
    assert (await queued.rest()).final == "ok"
    await model.aborted.wait()


async def test_a_queued_turn_sees_the_settings_saved_before_it(alice, model, gate):
    await (await alice.start("first")).until("text")
    await alice.start("/language it")
    last = await alice.start("/name")
    gate.opened.set()
    assert (await last.rest()).final.startswith("Non conosco")


async def test_a_silent_model_stalls_the_turn(start, model, gate, loop_clock):
    app = await start(TURN_STALL_TIMEOUT_MS=50_000)
    stream = await (await app.alice.start("hi")).until("text")
    loop_clock.skip(50)
    assert "Nothing happened for too long" in (await stream.rest()).error
    await model.aborted.wait()
    assert (await app.alice.transcript())[-1] == ("assistant", "First", "interrupted")


async def test_shutting_down_keeps_the_partial_answer(start, gate):
    app = await start()
    stream = await (await app.alice.start("hi")).until("text")
    await app.stop()
    assert "shutting down" in (await stream.rest()).error
    assert (await (await start()).alice.transcript())[-1] == ("assistant", "First", "interrupted")


async def test_a_full_queue_is_refused_at_once_but_stop_gets_through(start, gate):
    alice = (await start(TURN_MAX_QUEUED=2)).alice
    for _ in range(3):
        await alice.start("hi")
    refused = await alice.call("POST", "/turn", {"text": "one more", "conversationId": "c"})
    assert refused.refusal == (429, "Too many messages are waiting in this conversation. Let me catch up.")
    assert (await alice.say("/stop")).final == "Stopped."


async def test_the_rate_limit_is_per_person_and_passes(start, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    app = await start(TURN_PER_MINUTE=2)
    await app.alice.say("1", "a")
    await app.alice.say("2", "b")
    time_machine.shift(59)
    refused = await app.alice.call("POST", "/turn", {"text": "3"}, headers={"Accept-Language": "it"})
    assert refused.refusal == (429, "Stai inviando messaggi troppo in fretta. Riprova tra 1 secondo.")
    assert (refused.headers["Retry-After"], refused.headers["Content-Language"]) == ("1", "it")
    assert (await app.bob.say("hi")).final == "ok"
    time_machine.shift(1)
    assert (await app.alice.say("3")).final == "ok"
