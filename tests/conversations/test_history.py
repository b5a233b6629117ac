import pytest

from tests.fakes.steps import Call, Fail, Gate


async def talk(person, numbers, words=20):
    for number in numbers:
        assert (await person.say(f"<{number}> " + "word " * words)).final


def earlier_chars(model):
    return sum(len(message["content"]) for message in model.last_chat[:-1])


async def test_an_idle_history_is_freed_and_comes_back(start, model):
    app = await start(SESSION_IDLE_TIMEOUT_MS=0)
    await talk(app.alice, range(2))
    await app.alice.transcript()
    assert len(app.mercury.histories) == 0
    await app.alice.say("and?")
    assert [message["role"] for message in model.last_chat] == ["user", "assistant"] * 2 + ["user"]


async def test_a_live_history_is_not_held_to_the_resume_budget(start, model):
    await talk((await start(SESSION_RESUME_MAX_CHARS=200)).alice, range(10))
    assert "<0>" in model.last_text
    assert model.summaries == []


@pytest.mark.parametrize("setting", ["HTTP_SURFACE_RESUME_MAX_CHARS", "SESSION_RESUME_MAX_CHARS"])
async def test_a_long_conversation_returns_as_a_summary_and_its_newest_messages(start, model, setting):
    model.summary = ["SUMMARY " * 500]
    await talk((await start()).alice, range(30))
    await (await start(**{setting: 2000})).alice.say("and?")
    summary, _, first_message = model.last_chat[0]["content"].partition("[End of summary]\n\n")
    assert 100 < len(summary) <= 500
    assert first_message.startswith("[")
    assert 1500 < earlier_chars(model) <= 2000
    assert "<29>" in model.last_text
    assert "<0>" not in model.last_text
    assert "<0>" in model.summaries[0]["messages"][1]["content"]


async def test_the_summary_is_stored_and_lasts_for_several_returns(start, model):
    await talk((await start()).alice, range(30))
    forgetful = await start(SESSION_RESUME_MAX_CHARS=2000, SESSION_IDLE_TIMEOUT_MS=0)
    await talk(forgetful.alice, range(30, 33))
    assert len(model.summaries) == 1
    assert "SUMMARY" in model.last_text


async def test_no_message_is_both_dropped_and_unsummarised(start, model):
    forgetful = await start(SESSION_RESUME_MAX_CHARS=1500, SESSION_IDLE_TIMEOUT_MS=0)
    for number in range(40):
        await talk(forgetful.alice, [number], words=5 + number * 7 % 40)
        known = model.last_text + str(model.summaries)
        assert all(f"<{earlier}>" in known for earlier in range(number))
        assert earlier_chars(model) <= 1500


async def test_zero_turns_resuming_off_and_the_surfaces_setting_wins(start, model):
    await talk((await start()).alice, range(2))
    alice = (await start(HTTP_SURFACE_RESUME_MAX_CHARS=0, SESSION_RESUME_MAX_CHARS=5000)).alice
    await alice.say("one")
    assert len(model.last_chat) == 1
    await alice.say("two")
    assert len(model.last_chat) == 3


async def test_a_last_exchange_larger_than_the_budget_returns_cut(start, model):
    model.script("the three points")
    await talk((await start()).alice, [0], words=2000)
    await (await start(SESSION_RESUME_MAX_CHARS=1000)).alice.say("shorter, please")
    assert "more characters not shown]" in model.last_chat[0]["content"]
    assert model.last_chat[1]["content"] == "the three points"
    assert earlier_chars(model) <= 1000


async def test_a_failed_summary_costs_no_answer_and_is_tried_again(start, model):
    await talk((await start()).alice, range(30))
    model.summary = [Fail(400)]
    alice = (await start(SESSION_RESUME_MAX_CHARS=2000)).alice
    assert (await alice.say("one")).final == "ok"
    model.summary = ["SUMMARY"]
    await alice.say("two")
    assert "SUMMARY" in model.last_text


async def test_a_live_history_is_compacted_before_it_outgrows_the_window(start, model):
    alice = (await start(MERCURY_CONTEXT_TOKENS=2048)).alice
    for number in range(30):
        model.script(Call("set_preferred_name", name="Ada"))
        await talk(alice, [number], words=60)
    for request in model.requests + model.summaries:
        assert sum(len(message["content"]) for message in request["messages"]) < 2048 * 3
    assert "SUMMARY" in model.last_text
    assert "<28>" in model.last_text
    assert 1 < len(model.summaries) < 15
    assert len(await alice.transcript()) == 60


async def test_two_processes_on_one_home_see_each_others_turns(start, model):
    one, two = (await start()).alice, (await start()).alice
    for number, alice in enumerate([one, two, one, two]):
        await talk(alice, [number])
        assert len(model.last_chat) == 2 * number + 1
    await one.say("/new")
    await two.say("fresh")
    assert len(model.last_chat) == 1


async def test_an_ephemeral_turn_leaves_nothing(alice, model):
    for conversation in (None, "  ", 7):
        await alice.say("hi", conversation)
        assert len(model.last_chat) == 1
    assert (await alice.get("/conversations"))["conversations"] == []


async def test_in_a_small_window_a_return_reuses_the_stored_summary(start, model):
    alice = (await start(MERCURY_CONTEXT_TOKENS=4096, SESSION_IDLE_TIMEOUT_MS=0)).alice
    await talk(alice, range(12), words=400)
    written = len(model.summaries)
    for _ in range(4):
        await alice.say("hi")
    assert len(model.summaries) - written <= 1
    assert "SUMMARY" in model.last_text
    assert "<11>" in model.last_text


async def test_roles_still_alternate_when_two_processes_interleave(start, model):
    one, two = (await start()).alice, (await start()).alice
    model.script([gate := Gate(), "slow answer"])
    slow = await one.start("slow")
    await gate.reached.wait()
    await two.say("quick")
    gate.opened.set()
    await slow.rest()
    await one.say("next")
    assert [message["role"] for message in model.last_chat] == ["user", "assistant", "user"]
    assert all(text in model.last_text for text in ("quick", "slow answer"))


async def test_a_tail_is_whole_across_batches(app, monkeypatch):
    monkeypatch.setattr("mercury_bot.conversations.archive.TAIL_BATCH", 3)
    await talk(app.alice, range(4))
    tail = await (await app.transcript_of("alice")).tail(10_000, through=7)
    assert [position for position, _ in tail.entries] == [1, 2, 3, 4, 5, 6, 7]
