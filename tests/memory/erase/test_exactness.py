"""Erasing takes what states the fact, and never what only shares words with it."""

import itertools

import pytest

from mercury_bot.memory.erase.mentions import Mentions
from mercury_bot.memory.erase.wording import TextKind
from mercury_bot.memory.pages import Fact
from tests.memory.actions import agree, call, end_session, facts, files_holding, record

LOCKER = "My locker is 500"


def mentions(text, *others):
    erased, *rest = (Fact(f"{n:012}", each, 0, number=n) for n, each in enumerate((text, *others), 1))
    return Mentions([erased], rest, ["Ann Lee"])


@pytest.mark.parametrize(
    ("fact", "text", "kept"),
    [
        (LOCKER, "Hi. my LOCKER is 500! Bye.", "Hi. […]! Bye."),
        (LOCKER, "The user's locker number is 500, and they like tea.", "[…], and they like tea."),
        (LOCKER, "Ann's locker is 500 and Bob's locker is 12", "[…] and Bob's locker is 12"),
        (LOCKER, "Locker: 500", "[…]"),
        (LOCKER, "| Locker | 500 |", "| […] |"),
        (LOCKER, "You use locker no. 500.", "[…]."),
        (LOCKER, "Your locker, number 500, is ready.", "[…], is ready."),
        ("I have HIV", "Since you have HIV, see a doctor.", "Since […], see a doctor."),
        (LOCKER, '{"facts": ["a\\nMy locker is 500", "I like tea"]}', '{"facts": ["a\\n[…]", "I like tea"]}'),
        ("I am allergic to peanuts", "Ann has a peanut allergy.", "[…]."),
        ("I am vegan", "The user is vegan. Vegan food is dear.", "[…]. Vegan food is dear."),
        ("Il mio armadietto è il 500", "Il tuo armadietto è il 500, ciao", "[…], ciao"),
        ("我的储物柜是500号", "好的，我的储物柜是500号。谢谢", "好的，[…]。谢谢"),
        ("Use *two* spaces, always", r"Saved: “Use \*two\* spaces, always”", "Saved: “[…]”"),
        ("word " * 30 + "end", "See “" + "word " * 19 + "wo…” here", "See “[…]…” here"),
    ],
)
def test_what_states_the_fact_is_taken_and_the_rest_stays(fact, text, kept):
    assert mentions(fact).redacted(text).kept == kept


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        (LOCKER, "The budget is 500 euros."),
        (LOCKER, "The locker room has 500 hooks."),
        (LOCKER, "I opened the locker, 500 people came."),
        (LOCKER, "Bob's locker is 500."),
        (LOCKER, "Bob joined. His locker is 500."),
        (LOCKER, "My locker is 500 metres from the door."),
        ("I like tea", "I like tea towels with cats."),
        ("I eat meat", "I do not eat meat on Fridays."),
        (LOCKER, "My locker is 5000. My locker is 500.5. My locker is 1,500."),
        ("Locker 3 is on floor 12", "Locker 12 is on floor 3"),
        ("The red locker on floor 3 has code 500", "The blue locker on floor 3 has code 500"),
        ("I live in Paris", "My sister lives in Paris"),
        ("Ann likes tea", "Ann likes teamwork"),
        ("My dentist is Francesca", "My dentist is Francesco"),
    ],
)
def test_what_only_shares_words_is_left(fact, text):
    assert mentions(fact).redacted(text).erased in ((), [])


def test_a_note_may_speak_of_the_person_in_the_third_person():
    assert mentions(LOCKER).redacted("Asked about their locker (500).", TextKind.NOTE).kept == "Asked […])."


def test_a_message_that_asked_in_other_words_loses_only_that_clause():
    said = "They handed me the locker marked 500. The budget is 500 euros. The locker room is closed."
    assert (
        mentions(LOCKER).redacted_request(said, ()).kept
        == "[…]. The budget is 500 euros. The locker room is closed."
    )


def test_what_states_another_fact_is_left():
    text = "The gym locker is 500. I do not like tea."
    assert mentions("locker is 500", "The gym locker is 500").redacted(text).kept == text
    assert mentions("I like tea", "I do not like tea").redacted(text).kept == text


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("Which locker is mine?", "It is 500. Anything else?", "[…]. Anything else?"),
        ("How much does a locker cost?", "500.", "500."),
        ("And the number?", "500 [seq:1], of course.", "[…] [seq:1], of course."),
    ],
)
def test_an_answer_can_state_the_fact_together_with_its_question(question, answer, kept):
    assert mentions(LOCKER).redacted_answer(answer, question, False, False).kept == kept


async def test_the_preview_lists_each_piece_and_nothing_else_changes(app, alice, model, home):
    model.notes.append("The budget is 500 euros. The user's locker is 500. They ride a blue bike.")
    await alice.say("Is 500 euros a fair budget?")
    await alice.call("PATCH", "/conversation?id=c", {"title": "500 euros"})
    await call(
        alice,
        model,
        "Remember my locker is 500 and my bike is blue",
        "retain",
        facts=[LOCKER, "My bike is blue"],
    )
    await end_session(app, alice)

    asked, _ = await agree(alice, "/erase 1", "elsewhere")
    assert "• Message: “my locker is 500”\n" in asked
    assert "• Session note: “The user's locker is 500”\n" in asked
    assert "budget" not in asked
    assert files_holding(home, "locker is 500") == []
    assert (await record(alice, "ledger:1"))["note"] == "The budget is 500 euros. They ride a blue bike."
    assert (await record(alice, "seq:2"))["sourceWords"][0]["content"] == "Remember […] and my bike is blue"
    assert (await alice.get("/conversation", id="c"))["title"] == "500 euros"
    assert "500 euros" in (await call(alice, model, "look", "recall_verbatim", "d", query="500")).result


@pytest.mark.parametrize("chosen", [0, 57, 199])
async def test_erasing_one_of_200_facts_that_share_numbers_and_words(app, alice, model, home, chosen):
    parts = itertools.product(
        ("", "red ", "old red ", "gym ", "spare "),
        ("locker", "desk"),
        (3, 12, 500, 501),
        (3, 12, 50, 500, 501),
    )
    texts = [f"My {kind}{thing} on floor {floor} has code {code}" for kind, thing, floor, code in parts]
    ids = [
        (await alice.call("POST", "/memory/facts", {"text": text, "keepBoth": True}))["id"] for text in texts
    ]
    assert len(set(ids)) == 200
    echoes = [text.replace("My", "Your") + "." for text in texts]
    for start in range(0, 200, 20):
        model.script(" ".join(echoes[start : start + 20]))
        await alice.say(". ".join(texts[start : start + 20]))
    model.notes.append(" ".join(echoes[max(0, chosen - 50) : chosen + 50]))
    await end_session(app, alice)
    before, note = await alice.transcript(), (await record(alice, "ledger:1"))["note"]

    await agree(alice, f"/erase {ids[chosen]}", "elsewhere")

    def erased(text, blank):
        return text.replace(f"{texts[chosen]}.", "[…].").removesuffix(texts[chosen]).replace(
            echoes[chosen], blank
        ) + "[…]" * text.endswith(texts[chosen])

    assert await facts(alice) == sorted(texts[:chosen] + texts[chosen + 1 :])
    assert await alice.transcript() == [(role, erased(text, "[…].")) for role, text in before]
    assert (await record(alice, "ledger:1"))["note"].split() == erased(note, "").split()
    assert files_holding(home, f"{texts[chosen]}.", f"{texts[chosen]} <", echoes[chosen]) == []
