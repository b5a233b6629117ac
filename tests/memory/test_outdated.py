"""No model reads an old value as current."""

import json
import random

import pytest

from tests.memory.actions import agree, call, end_session, page_with, save, sessions_closed


def text_of(request):
    return json.dumps(request, ensure_ascii=False).replace('\\"', '"')


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (
            "/memory correct seq:1 My locker is 902",
            '"My locker is 417" was corrected. It is now: "My locker is 902"',
        ),
        ("/memory retire seq:1", '"My locker is 417" was retired'),
    ],
)
async def test_history_notes_and_searches_say_what_changed(app, alice, model, change, note):
    model.notes.extend(["Their locker is 417."] * 2)
    for conversation in ("old", "c"):
        await alice.say("remember: My locker is 417", conversation)
        await alice.say("hello", conversation)
    await end_session(app, alice, "old")
    await alice.say(change, "elsewhere")

    await alice.say("go on")
    assert note in model.last_chat[-1]["content"]
    await alice.say("hi", "new")
    assert note in model.last_chat[-1]["content"]
    assert note in (await call(alice, model, "go", "recall", "new", read="ledger:1")).result
    assert note in (await call(alice, model, "go", "recall_verbatim", "new", query="locker")).result
    await end_session(app, alice)
    assert note in text_of(model.note_requests[-1])


async def test_an_old_value_that_the_request_does_not_hold_is_not_brought_up(alice, model):
    await alice.say(f"/memory retire {await save(alice, 'My locker is 417')}")
    for text in ("Which locker is mine?", "Are you sure about the locker?"):
        await alice.say(text)
        assert "417" not in model.last_text


async def test_a_value_that_is_true_again_is_not_called_outdated(alice, model):
    await alice.say("remember: My locker is 417")
    for command in ("correct 1 My locker is 902", "correct 2 My locker is 417", "retire 3", "restore 3"):
        await alice.say(f"/memory {command}")
    await alice.say("go on")
    assert "out of date" not in model.last_text


async def test_a_page_that_is_edited_by_hand_counts_as_a_correction(alice, model, home):
    await alice.say("remember: I live in Paris")
    page = page_with(home, "Paris")
    page.write_text(page.read_text().replace("Paris", "Trieste"))
    await alice.say("Where do I live?")
    assert '"I live in Paris" was corrected. It is now: "I live in Trieste"' in model.last_chat[-1]["content"]


async def test_a_memory_that_fits_rides_whole_and_an_unpinned_rule_stays(alice, model):
    texts = ["I like jazz", "My locker is 417", "I live in Bonn", "My cat is Miso", "I work at Acme"]
    for text in texts:
        await save(alice, text)
    await alice.say("Which locker is mine?")
    await save(alice, "I drink tea")
    await alice.say("and?")
    assert all(text in model.last_system for text in (*texts, "I drink tea"))

    await alice.say("/config memory.start_limit 20")
    rule = await save(alice, "Always be brief", pin=True)
    await alice.say("hello", "d")
    await alice.say(f"/memory unpin {rule}")
    await alice.say("and?", "d")
    assert ("Always be brief" in model.last_system, "I work at Acme" in model.last_system) == (True, False)


THINGS = ("locker", "desk", "badge", "parking spot")


@pytest.mark.parametrize("seed", range(6))
async def test_after_any_run_of_changes_no_request_presents_an_old_value_as_current(start, model, seed):
    """Every value is a number of its own, so its presence in a request is certain."""
    app = await start(SESSION_RESUME_MAX_CHARS=900, MERCURY_ADVISOR_MODEL="openai:fake")
    alice, chance = app.alice, random.Random(seed)
    numbers = iter(range(700_001, 800_000, 37))
    current, history, erased = {}, {thing: [] for thing in THINGS}, []

    async def change(thing, conversation):
        text = f"My {thing} is {(number := next(numbers))}"
        if thing not in current:
            receipt = (await alice.say(f"remember: {text}", conversation)).final
            current[thing] = receipt.split()[2].rstrip(":"), number
            return
        fact, old = current.pop(thing)
        history[thing].append(old)
        match chance.choice(["centre", "command", "tool", "offer", "retire", "erase"]):
            case "centre":
                await alice.call("PATCH", f"/memory/facts?id={fact}", {"text": text})
            case "command":
                await alice.say(f"/memory correct {fact} {text}", "elsewhere")
            case "tool":
                await call(
                    alice,
                    model,
                    f"Update my {thing} to {number}",
                    "correct",
                    conversation,
                    id=fact,
                    op="supersede",
                    text=text,
                )
            case "offer":
                await call(alice, model, f"actually it's {number}", "retain", conversation, facts=[text])
                await alice.say("yes", conversation)
            case "retire":
                await alice.call("DELETE", f"/memory/facts?id={fact}")
                return
            case "erase":
                record = (await alice.get("/memory/record", id=fact))["record"]
                erased.extend(int(each["text"].split()[-1]) for each in (record, *record["earlier"]))
                await agree(alice, f"/erase {fact}", "elsewhere")
                return
        replaced = (await alice.get("/memory/record", id=fact))["record"]
        current[thing] = replaced["replacedBy"], number

    async def read(thing, conversation):
        said = f"Your {thing} is {current[thing][1]}." if thing in current else "I do not know."
        model.notes.clear()
        model.notes.extend([said] * 2)
        match chance.choice(["ask", "recall", "recall_verbatim", "ask_advisor", "end"]):
            case "ask":
                model.script(said)
                await alice.say(f"Which {thing} is mine?", conversation)
            case "end":
                await end_session(app, alice, conversation)
            case "ask_advisor":
                await alice.say("/advise on", conversation)
                await call(alice, model, "check", "ask_advisor", conversation, question="All well?")
            case tool:
                await call(alice, model, "look", tool, conversation, query=thing)
        model.replies.clear()

    marked, logs = 0, (model.requests, model.note_requests, model.episodes, model.summaries)
    for _ in range(25):
        await change(chance.choice(THINGS), chance.choice("ab"))
        await sessions_closed(app)
        seen = [len(each) for each in logs]
        await read(chance.choice(THINGS), chance.choice("ab"))
        for request in (text_of(each) for log, count in zip(logs, seen, strict=True) for each in log[count:]):
            assert not [number for number in erased if str(number) in request]
            for thing, old in ((t, n) for t in THINGS for n in history[t] if str(n) in request):
                _, found, verdict = request.rpartition(f'"My {thing} is {old}" was ')
                assert found, request
                assert verdict.startswith(
                    ("retired", f'corrected. It is now: "My {thing} is {current.get(thing, "  ")[1]}"')
                )
                marked += 1
    assert marked > 5


@pytest.mark.parametrize(
    "fact", ["I am allergic to peanuts, says Dr Rossi", "I have been allergic since 2019"]
)
async def test_a_note_that_leaves_out_the_facts_name_or_number_is_marked(app, alice, model, fact):
    model.notes.extend(["The user is allergic to peanuts."] * 2)
    for text in (f"remember: {fact}", "hello"):
        await alice.say(text)
    await end_session(app, alice)
    await alice.say("/memory retire 1")
    await alice.say("hi", "new")
    assert f'"{fact}" was retired' in model.last_chat[-1]["content"]


async def test_a_message_in_another_language_is_marked_as_the_facts_source(alice, model):
    await call(alice, model, "Moje biurko jest na trzecim piętrze", "retain", facts=["My desk is on floor 3"])
    for text in ("yes", "/memory correct 1 My desk is on floor 4"):
        await alice.say(text)
    assert "was corrected" in (await call(alice, model, "go", "recall_verbatim", "d", query="biurko")).result


async def test_a_retired_fact_that_is_saved_again_in_other_words_is_not_marked(alice, model):
    for text in ("remember: My locker is 417", "/memory retire 1", "remember: my locker number is 417", "hi"):
        await alice.say(text)
    assert "out of date" not in model.last_text
