import pytest

from mercury_bot.memory.intent import (
    asks_to_change,
    asks_to_remember,
    closest_fact,
    corrected,
    lasting_fact_in,
)


@pytest.mark.parametrize(
    "message",
    [
        "please save that my bike is blue",
        "Can you note that I sit by the window?",
        "Save this: the van is red",
        "Salva che abito a Roma",
        "Guarda que mi coche es azul",
    ],
)
def test_these_ask_to_remember(message):
    assert asks_to_remember(message)


@pytest.mark.parametrize(
    "message", ["Save that file", "I note that the build is red", "Don't save that I left"]
)
def test_these_do_not(message):
    assert not asks_to_remember(message)


def test_fixing_what_is_saved_asks_for_a_change():
    assert asks_to_change("Can you fix what you have saved?")


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("i don't eat pork. any ideas for lunch?", "i don't eat pork."),
        ("hey, my daughter's name is Maya", "my daughter's name is Maya"),
        ("hang on to this for me: the van's plate is KL 204", "the van's plate is KL 204"),
        ("My code is broken", None),
        ("I have 3 errors in my script", None),
        ("Translate this: my dog is Rex", None),
        ("wait 5 min", None),
        ("Napisz krótki wiersz o kawie.", None),
    ],
)
def test_what_is_worth_offering_by_its_form(message, fact):
    assert lasting_fact_in(message) == fact


FACTS = ["My locker is 417.", "The standup is on Mondays at 9.", "My manager is Priya", "My bike is blue"]


@pytest.mark.parametrize(
    ("message", "last_exchange", "expected"),
    [
        ("actually it's 418", "Your locker is 417.", (0, "My locker is 418.")),
        ("standup got moved to Tuesdays", "", (1, "The standup is on Tuesdays at 9.")),
        ("I report to Tomas these days, not Priya", "", (2, "My manager is Tomas")),
        ("no, it's green", "Your bike is blue.", (3, "My bike is green")),
        ("my bike is green now", "", (3, "my bike is green now")),
        ("actually it's 418", "It is noon.", None),
        ("no, make it shorter", "Your locker is 417.", None),
        ("Is my locker 418 now?", "", None),
    ],
)
def test_a_correction_in_passing_rewords_the_fact(message, last_exchange, expected):
    index = closest_fact(message, FACTS, last_exchange)
    text = None if index is None else corrected(FACTS[index], message)
    assert (text and (index, text)) == expected
