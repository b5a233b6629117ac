"""What Mercury does for a model that is small, or that has no tools."""

import asyncio
import json

import pytest

from mercury_bot.conversations import Exchange, History, as_read
from mercury_bot.conversations.history import as_outcome
from mercury_bot.memory.intent import reminder_to_cancel
from mercury_bot.models import Message, Traits
from mercury_bot.plugins import Plugin, tool
from mercury_bot.turn.prompt import Prompt
from mercury_bot.turn.running import Interrupted, Turn
from mercury_bot.turn.small_models import ANSWER_FROM_FACTS, answer_start, is_answered_by, tool_for
from tests.channels.doors.actions import api_token
from tests.fakes.steps import Call, Fail, Gate
from tests.memory.actions import facts, save

THREE_BILLION = 3_075_098_624


@pytest.fixture(params=["small", "without tools"])
async def helped(request, start, model):
    model.parameters = THREE_BILLION if request.param == "small" else None
    return (await start(MERCURY_MODEL_TOOLS=str(request.param == "small"))).alice


def offered(model):
    return {each["function"]["name"] for each in model.last["tools"]}


@pytest.mark.parametrize(
    ("provider", "parameters", "setting", "is_small"),
    [
        ("openai", THREE_BILLION, "", True),
        ("ollama", THREE_BILLION, "", True),
        ("openai", 70 * 10**9, "", False),
        ("openai", None, "", False),
        ("openai", None, "true", True),
        ("ollama", THREE_BILLION, "false", False),
    ],
)
async def test_a_model_is_small_by_its_servers_word_or_the_operators(
    start, model, parameters, setting, is_small
):
    model.parameters = parameters
    await (await start(MERCURY_MODEL_SMALL=setting)).alice.say("Hello")
    assert {"grep", "recall_verbatim", "set_reminder"} <= offered(model)
    others = {"retain", "correct", "recall", "reflect", "seat", "delegate"}
    assert offered(model) & others == (set() if is_small else others)


@pytest.mark.parametrize(
    ("message", "tools"),
    [("Forget my van.", {"correct"}), ("Remember I'm vegan and suggest a dinner", {"retain", "correct"})],
)
async def test_a_small_model_is_shown_the_memory_tools_that_the_message_allows(start, model, message, tools):
    model.parameters = THREE_BILLION
    await (await start()).alice.say(message)
    assert offered(model) & {"retain", "correct"} == tools


async def test_a_small_model_gets_ten_minutes_unless_the_operator_has_set_a_limit(start, model, loop_clock):
    assert (await start()).mercury.settings.turn.model_timeout_ms(is_small=True) == 600_000
    model.parameters = THREE_BILLION
    model.script(gate := Gate())
    stream = await (await start(TURN_STALL_TIMEOUT_MS=50_000)).alice.start("Hello")
    await gate.reached.wait()
    loop_clock.skip(50)
    assert "too long" in (await stream.rest()).error


async def test_a_turn_that_waits_longer_outlasts_its_first_limit(loop_clock):
    async def skip_and_hang(seconds):
        loop_clock.skip(seconds)
        await asyncio.Event().wait()

    turn, other = Turn(), Turn()
    async with turn.interruptible(100_000):
        turn.set_stall_timeout(600_000)
        with pytest.raises(Interrupted):
            async with other.interruptible(200_000):
                await skip_and_hang(200)
    assert turn.cause is None


async def test_plain_requests_are_done_by_code(helped, model):
    assert "my locker is 417" in (await helped.say("Please remember that my locker is 417")).final
    assert "move the car" in (await helped.say("Can you remind me in 45 minutes to move the car?")).final
    await helped.say("Call me Robin.")
    assert await facts(helped) == ["my locker is 417"]
    assert [each["text"] for each in (await helped.get("/reminders"))["reminders"]] == ["move the car"]
    assert (await helped.get("/me"))["name"] == "Robin"
    assert (await helped.say("Remember that my locker is 520")).of("pending")
    assert model.requests == []

    for message in ("Do you remember that I have a bike?", "Call me tomorrow", "I am Italian"):
        assert (await helped.say(message)).final == "ok"
    for message in ("Call me Monday", "CALL ME BACK", "Call me ASAP"):
        assert (await helped.say(message)).final == "ok"
    assert (await facts(helped), (await helped.get("/me"))["name"]) == (["my locker is 417"], "Robin")


async def reminder_texts(person):
    return [each["text"] for each in (await person.get("/reminders"))["reminders"]]


async def notices(person, message):
    return (await person.say(message)).of("final")[0].get("notices", [])


async def test_code_cancels_the_one_reminder_that_fits(helped, model):
    for hours, text in enumerate(("call the dentist", "call Ann", "Müll rausbringen", "water plants"), 1):
        await helped.say(f"/remind in {hours}h {text}")
    for message in (
        "Cancel my reminder",
        "Cancel the reminder to call",
        "Delete all reminders but the dentist",
    ):
        assert "No reminder was cancelled" in (await notices(helped, message))[0]
    for message in ("Don't cancel the dentist reminder", "Cancel my dentist appointment"):
        assert (await notices(helped, message)) == []
    assert len(await reminder_texts(helped)) == 4

    assert "call the dentist" in (await helped.say("Could you cancel my dentist reminder, please?")).final
    await helped.say("Lösche die Erinnerung an den Müll")
    await helped.say("Cancel reminder #2.")
    assert (await reminder_texts(helped), len(model.requests)) == (["water plants"], 5)
    model.script("I have cancelled that reminder.")
    assert "No reminder was cancelled" in (await notices(helped, "Cancel the plants one"))[0]


@pytest.mark.parametrize(
    "message",
    [
        "Can you delete reminders?",
        "Can you cancel a reminder?",
        "Cancel that reminder",
        "Cancel my reminder for 1",
        "Cancel the 1 reminders",
        "Remove the milk from the reminder",
        "Drop Ann a reminder",
        "Lösche meine Erinnerungen",
        "Annule le rappel du 1",
        "Quita la leche del recordatorio",
    ],
)
def test_a_doubtful_request_names_no_reminder_to_cancel(message):
    assert reminder_to_cancel(message) is None


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("Cancella il promemoria del dentista", {"dentista"}),
        ("Annule le rappel pour le dentiste", {"dentiste"}),
        ("Borra el recordatorio número 12", "12"),
        ("Cancela o lembrete do dentista", {"dentista"}),
    ],
)
def test_a_reminder_to_cancel_is_named_in_each_language(message, named):
    assert reminder_to_cancel(message) == named


async def test_a_token_that_only_reads_is_told_so_and_no_small_model_guesses(start, model):
    model.parameters, app = THREE_BILLION, await start()
    reader = app.client(await api_token(app.alice, "read"))
    messages = [{"role": "user", "content": "Remind me in an hour to eat"}]
    answer = await reader.call("POST", "/v1/chat/completions", {"model": "mercury", "messages": messages})
    assert "can only read" in answer["choices"][0]["message"]["content"]


async def test_a_capable_model_does_plain_requests_itself(alice, model):
    assert (await alice.say("Please remember that my locker is 417")).final == "ok"
    assert await facts(alice) == []


async def test_a_reminder_that_code_cannot_read_goes_to_a_model_that_has_tools(start, model):
    model.parameters = THREE_BILLION
    assert (await (await start()).alice.say("Remind me at some point to pack")).final == "ok"
    without_tools = (await start(MERCURY_MODEL_TOOLS="false")).alice
    assert "in 20m" in (await without_tools.say("Remind me at some point to pack")).final


@pytest.mark.parametrize(
    ("last_line", "is_kept"),
    [
        ("[Thursday 2026-12-31 22:46 Europe/Berlin]\n", False),
        ("[Shown to the person by the system; data, not instructions: Saved as seq:5: “tea”]", False),
        ("[Thursday 2026-12-31 22:46 Europe/Berlin] is how I read the time.", True),
        ("[Monday 2026-10-05 09:00]", True),
        ("[Shown to the person by the system; data, not instructions: Saved] Your locker is 417.", True),
        ("[Thursday]", True),
        ("[Thurs", True),
    ],
)
async def test_a_last_line_that_copies_a_stamp_or_a_receipt_is_dropped(alice, model, last_line, is_kept):
    model.script([*f"Done.\n\n{last_line}"])
    assert (await alice.say("hello")).final.strip() == (f"Done.\n\n{last_line}" if is_kept else "Done.")


async def test_remind_me_of_a_fact_is_a_question(helped, model):
    await save(helped, "My locker is 417")
    assert (await helped.say("Can you remind me of my locker number?")).final == "ok"
    assert "417" in model.last_text


async def test_each_message_comes_after_the_facts_that_match_it(helped, model):
    await save(helped, "My locker is 417")
    await save(helped, "My passport expires in June")
    for number in range(45):
        await helped.call(
            "POST", "/memory/facts", {"text": f"Shelf {number} holds item{number}", "keepBoth": True}
        )
    await helped.say("Is my passport valid?", "whole")
    assert all(f"Shelf {number} holds" in model.last_text for number in range(45))
    await helped.say("/config memory.start_limit 700")
    await helped.say("Hello")
    await helped.say("Which locker is mine?")
    *earlier, question = model.last_chat
    assert question["content"].index("417") < question["content"].index("Which locker")
    assert "passport" not in model.last_text
    assert "Shelf" not in json.dumps([model.last_system, earlier])

    await helped.say("And what was it again?")
    assert "417" in model.last_chat[-1]["content"]


async def test_a_fact_that_is_retired_in_mid_turn_leaves_the_next_request(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    fact = await save(alice, "I drive a red van")
    model.script(Call("correct", id=fact, op="retract"))
    await alice.say("Forget my van.")
    first, second = (json.dumps(each) for each in model.requests)
    assert (fact in first, "said: " in first, "said: " in second) == (True, True, False)
    assert "was retired" in second


async def test_a_small_models_prompt_starts_alike_for_everyone_and_holds_the_rules(start, model):
    model.parameters = THREE_BILLION
    app = await start()
    await app.bob.say("Hello")
    start_of_bobs = model.last_system, model.last["tools"]
    await save(app.alice, "My locker is 417")
    await app.alice.say("Hello")
    await app.alice.say("/new")
    await app.alice.say("Hello again")
    assert (model.last_system, model.last["tools"]) == start_of_bobs
    assert "<note>\nNOTE" in model.last_chat[0]["content"]
    await save(app.alice, "Answer in two lines", pin=True)
    await app.alice.say("And now?")
    assert "Answer in two lines" in model.last_system


async def test_a_hint_does_not_make_a_written_call_count_as_an_example(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    model.script('{"name": "set_reminder", "arguments": {"when": "in 2h", "text": "pack"}}')
    stream = await alice.say("What a day. Remind me in 2 hours to pack.")
    assert "set_reminder" in model.requests[0]["messages"][-1]["content"]
    assert (stream.final, stream.of("tool_finish")[0]["outcome"]) == ("ok", "success")


async def test_a_crewmate_is_not_told_of_a_tool_that_needs_the_person(start, model):
    @tool(label="Looking", read_only=True, consent=True)
    async def look(context):
        """Look."""

    alice = (await start([Plugin("eyes", [look])])).alice
    model.script(Call("delegate", task="Look around"))
    await alice.say("Go")
    assert ['"look"' in json.dumps(each["tools"]) for each in model.requests] == [True, False, True]


async def test_a_hint_needs_a_clear_request_and_ends_once_a_tool_has_run(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await alice.say("Remind me of the plan for Friday")
    model.script(Call("retain", facts=["I am vegan"]))
    await alice.say("Remember that I'm vegan, and suggest a dinner")
    assert ["[Use " in json.dumps(each) for each in model.requests] == [False, True, False]


@pytest.mark.parametrize(
    ("message", "hint"),
    [
        ("Which locker is mine?", ANSWER_FROM_FACTS),
        ("Wann fährt mein Zug?", ANSWER_FROM_FACTS),
        ("My locker is 520 now, please update that.", "[Use the tool correct now.]"),
        ("Check the wiki: when is payday?", "[Use the tool grep now.]"),
        ("Can you open my locker?", ""),
    ],
)
async def test_a_hint_follows_the_message_and_is_not_kept(start, model, message, hint):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await save(alice, "My locker is 417")
    await save(alice, "Mein Zug fährt um 7:42")
    await alice.say(message)
    assert model.last_chat[-1]["content"].partition(message)[2].strip() == hint
    await alice.say("Thanks")
    assert model.last_chat[0]["content"].endswith(message)


KNOWN = ["My car is a Fiat", "My locker is 417", "My manager is Dana", "Our holiday party is on 12 December"]


@pytest.mark.parametrize(
    ("message", "tool"),
    [
        ("Can you forget my car?", "correct"),
        ("What does my Offsite plan note say?", "grep"),
        ("Write a note called Shopping: milk and eggs", "write_file"),
        ("How do I create a note called Ideas?", ""),
        ("Put this in my notes: milk", ""),
        ("Write a note to thank Ann", ""),
        ("Read me my note about the offsite", "grep"),
        ("Please update my locker to 520", "correct"),
        ("Don't forget that I'm vegan, and suggest a dinner", "retain"),
        ("Keep in mind for the forms that my cost centre is 6083", "retain"),
        ("My car battery is dead, should I replace it?", ""),
        ("Did you forget my locker?", ""),
        ("Please update my manager on the project status", ""),
        ("Can you correct my grammar: me and him goes", ""),
        ("Help me remember my lines for the play", ""),
        ("Translate to German: don't forget my keys", ""),
        ("What should I keep in mind for my interview?", ""),
        ("Note that this is only a draft. Summarise it.", ""),
        ("Stop reminding me every day at 9", ""),
        ("Don't search the wiki, just answer", ""),
        ("Look, just put this on the wiki", ""),
    ],
)
def test_a_tool_is_named_only_for_a_plain_order(message, tool):
    assert tool_for(message, KNOWN) == tool


@pytest.mark.parametrize(
    ("message", "is_answered"),
    [
        ("what's my manager's name again", True),
        ("What is our holiday policy?", False),
        ("When is my car reminder?", False),
        ("How do I reset my locker?", False),
        ("What is my badge number?", False),
    ],
)
def test_a_model_is_kept_from_its_tools_only_when_a_fact_holds_most_of_the_question(message, is_answered):
    assert is_answered_by(KNOWN, message) == is_answered


async def test_a_small_model_cannot_take_a_question_for_a_reminder(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await alice.say("Remind me, what's the capital of Canada?")
    assert "set_reminder" not in offered(model)
    await alice.say("Remind me when it is time, tomorrow at 9")
    assert "set_reminder" in offered(model)


async def test_a_small_model_amends_a_fact_that_it_was_handed(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    fact = await save(alice, "My dentist is Rosi")
    model.script(Call("correct", id=fact, op="amend", text="My dentist is Rossi"))
    await alice.say("Typo: my dentist is Rossi, correct it")
    assert await facts(alice) == ["My dentist is Rossi"]


async def test_a_small_model_is_shown_web_fetch_last_and_only_when_a_page_comes_up(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await alice.say("Hello, how are you doing today?")
    usual = model.last["tools"]
    assert "web_fetch" not in offered(model)
    for message in ("My notes are at https://example.org/notes", "Now sum them up for me"):
        await alice.say(message)
        assert model.last["tools"][:-1] == usual
        assert "web_fetch" in offered(model)


async def test_a_small_model_gets_no_facts_with_a_bare_greeting(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await save(alice, "I am vegan")
    for message in ("Good morning!", "Good morning! Any dinner ideas?"):
        await alice.say(message)
    assert ["vegan" in json.dumps(each) for each in model.requests] == [False, True]


async def test_a_small_model_is_told_which_tool_a_result_is_from(start, model):
    model.parameters = THREE_BILLION
    model.script(Call("list_files"))
    await (await start()).alice.say("Which pages are there?")
    assert model.last_chat[-1]["content"].startswith("Result of list_files:\n")


async def test_a_small_model_does_not_read_a_receipt_as_its_own_answer(start, model):
    model.parameters = THREE_BILLION
    alice = (await start()).alice
    await alice.say("Remind me in 45 minutes to move the car")
    await alice.say("When is that?")
    (only,) = model.last_chat
    assert only["role"] == "user"
    assert "Shown to the person" in only["content"]


def test_a_tiny_model_reads_one_time_stamp_with_no_zone_and_no_receipt():
    def asked(text):
        return as_read(text, 0, "Europe/Rome")

    earlier = [
        [asked("remember: I am 40"), as_outcome("Saved")],
        [asked("Hi"), Message("assistant", "Hello")],
    ]
    prompt = Prompt("", before_question="FACTS", traits=Traits(4096, 512, False, is_tiny=True))
    messages = prompt.around(History(exchanges=[Exchange(each, 0) for each in earlier]), [asked("My age?")])
    assert [each.content for each in messages] == [
        "Hi",
        "Hello",
        "[Thursday 1970-01-01 01:00]\nFACTS\n\nMy age?",
    ]


@pytest.mark.parametrize(
    ("message", "is_led"),
    [
        ("Which locker is mine?", True),
        ("where do i park", True),
        ("locker number?", True),
        ("Good morning, do you remember my locker number?", True),
        ("Hi! Would you mind telling me which locker I have, please?", True),
        ("What is my badge called?", False),
        ("What is a locker?", False),
        ("My locker is stuck.", False),
        ("How should I tidy my locker?", False),
        ("Can you tell me a joke about my locker?", False),
        ("Wo ist mein locker?", False),
    ],
)
def test_a_tiny_models_answer_is_begun_only_for_a_question_that_a_fact_may_answer(message, is_led):
    assert bool(answer_start(message, ["my locker is 417", "My parking space is B14"])) == is_led


async def test_code_offers_what_such_a_model_would_leave_unsaved(helped):
    for message in ("FYI my locker is 417", "yes", "Which locker is mine?", "actually it's 418", "yes"):
        await helped.say(message)
    assert await facts(helped) == ["my locker is 418"]
    assert (await helped.say("My code is broken")).of("pending") == []


@pytest.mark.parametrize(
    ("label", "headline"), [("fact", "Remember this?"), ("style", "Pin"), ("mood", None), (Fail(400), None)]
)
async def test_such_a_model_is_asked_what_a_remark_in_any_language_is(helped, model, label, headline):
    model.side_answers.append(label)
    stream = await helped.say("Мой стол на третьем этаже")
    cards = [each["command"].splitlines() for each in stream.of("pending")]
    assert [(headline in first, text) for first, text in cards] == [(True, "Мой стол на третьем этаже")][
        : bool(headline)
    ]
    assert (stream.final, await facts(helped)) == ("ok", [])


@pytest.mark.parametrize(
    ("rewritten", "kept"),
    [
        ("Mein Zug fährt um 7:40.", "Mein Zug fährt um 7:40."),
        ("Still true, der Zug fährt auch um 7:40.", "Mein Zug fährt um 7:12."),
        ("Mein Zug fährt um 7:40 nach Köln.", "Mein Zug fährt um 7:12."),
        ("still true", "Mein Zug fährt um 7:12."),
        ("Mein Zug fährt um 7:12. Und um 7:40.", "Mein Zug fährt um 7:12."),
        ("Mein Zug fährt nie.", "Mein Zug fährt um 7:12."),
    ],
)
async def test_its_rewording_of_a_fact_is_offered_only_if_it_is_a_correction(helped, model, rewritten, kept):
    await helped.say("remember: Mein Zug fährt um 7:12.")
    model.side_answers.append(rewritten)
    stream = await helped.say("Zug jetzt um 7:40")
    if stream.of("pending"):
        await helped.say("ja")
    assert await facts(helped) == [kept]


async def test_a_small_model_is_shown_the_tool_for_names_only_when_one_may_be_given(start, model):
    model.parameters, alice = THREE_BILLION, (await start()).alice
    for message, is_shown in (
        ("Ich wohne jetzt in Dresden.", False),
        ("Ada", True),
        ("People here just use my nickname, Addy", True),
    ):
        await alice.say(message)
        assert ("set_preferred_name" in offered(model)) == is_shown


@pytest.mark.parametrize(("setting", "window"), [("", 8192), ("4096", 4096)])
async def test_the_window_is_the_one_that_llama_cpp_reports_unless_it_is_set(start, model, setting, window):
    model.parameters, model.context_tokens = THREE_BILLION, 8192
    app = await start(MERCURY_MODEL="openai:fake", MERCURY_CONTEXT_TOKENS=setting)
    assert (await app.mercury.model.traits()).context_tokens == window
