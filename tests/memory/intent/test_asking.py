import unicodedata

import pytest

from mercury_bot.memory.intent import (
    Shortcut,
    asks_to_change,
    asks_to_pin,
    asks_to_remember,
    refers_back,
    shortcut_in,
    unquoted_text,
)


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


KEEPS = lines("""
    Remember my locker is 12
    Remember "my locker is 12"
    remember: always bring a towel
    Could you remember that I take oat milk?
    I'd like this remembered: the gate code changed
    I want you to memorise my shoe size, 42
    Get that memorized
    Don’t forget I'm away in May
    Never forget that I hate calls
    From now on I go by Bea
    Keep this in mind: I'm colour-blind
    bear in mind that Tom is new
    Keep track of my reading list
    keep a note of the room
    Note: the lift is broken
    note to self, buy stamps
    Note this down: 42
    Make a note that we ship on Mondays
    Take a note
    Write this down
    jot down my flight number
    Log this: shipped v2
    Save my address to memory
    Store this fact
    Use the Retain tool
    Remind me that Tom owes me lunch
    Next time use the short form
    For future sessions, I work nights
    for future reference my desk is by the door
    Never mind the weather. Remember that I cycle.
    Remember that, no wait. Remember my desk is 4.
    Remember my locker is 12 and don't forget it
    I don't remember the code, so remember it for me: 4411
    Ricordati che sono celiaca
    Non dimenticare che parto lunedì
    Merk dir, dass ich Tee mag
    Kannst du dir merken, dass ich Tee mag?
    Vergiss nicht, dass ich Veganer bin
    Souviens-toi que j'habite à Lyon
    N’oublie pas que je suis gaucher
    Acuérdate de que soy zurdo
    Recuerda que vivo en Lima
    Lembre-se de que moro no Porto
    nao esqueca que sou vegano
""")
PINS = lines("""
    pin that
    Please pin this: no emojis
    Make this a rule
    keep that as a preference
    Remember this as a rule: be brief
    Standing rule: metric units
    Always answer in English.
    Thanks. Never use emojis
    Please always cite sources
    From now on, always sign off with my name
    Rispondi sempre in italiano
    Non usare mai le emoji
    Antworte immer auf Deutsch
    Mach das zur Regel
    Épingle ça
    Ne mets jamais d'emojis
    Nunca uses emojis
    Fija esto
    Sempre responda em português
""")
CHANGES = lines("""
    Forget my old address
    That's wrong, correct it
    Update your memory
    replace it
    Unpin the emoji rule
    Delete that fact
    Please forget that I like jazz
    Dimentica il mio vecchio indirizzo
    Vergiss meine alte Adresse
    Oublie mon ancienne adresse
    Olvida mi dirección
    Esqueça o meu endereço antigo
""")
ASKS_NOTHING = lines("""
    I live in Paris
    Don't remember this
    Do you remember my name?
    Can you remember what I said yesterday?
    I remember when this was all fields
    I can't remember where I parked
    Remember when we met?
    Remember my locker is 12. No wait.
    remember my locker is 12, actually never mind
    Pin that, scratch that
    forget it
    Never mind
    Always nice to see you
    Never been to Rome
    I always take the train
    I always forget my keys
    That is correct, thanks
    Is that the correct answer?
    He said "remember to pin this"
    Run `remember: x` in the shell
    Remind me at nine to call Tom
    remind me in ten minutes
    Remind me tomorrow about the rent
    My PIN: 1234
    See you next time!
    Ti ricordi come mi chiamo?
    Non ricordo dove abito
    Ricordami alle nove di chiamare
    Erinnerst du dich an mich?
    Merk dir das nicht
    Merk dir meine Nummer. Ach, vergiss es.
    Tu te souviens de moi ?
    Je n'utilise jamais le train
    Retiens mon code, non, laisse tomber
    ¿Recuerdas mi nombre?
    Siempre es un placer
    Recuérdame mañana pagar
    Você lembra do meu nome?
    Me lembre amanhã de pagar
    Sempre bom falar contigo
""")


@pytest.mark.parametrize("message", KEEPS)
def test_an_ask_to_keep_does_not_pin(message):
    assert asks_to_remember(message)
    assert asks_to_remember(unicodedata.normalize("NFD", message).upper())
    assert asks_to_change(message)
    assert not asks_to_pin(message)


@pytest.mark.parametrize("message", PINS)
def test_an_ask_to_pin_also_keeps(message):
    assert asks_to_pin(message)
    assert asks_to_remember(message)


@pytest.mark.parametrize("message", CHANGES)
def test_an_ask_to_change_keeps_nothing_new(message):
    assert asks_to_change(message)
    assert not asks_to_remember(message)


@pytest.mark.parametrize("message", ASKS_NOTHING)
def test_words_that_ask_nothing(message):
    assert not asks_to_change(message)


@pytest.mark.parametrize(
    "pasted",
    [
        "> remember this",
        "```\nremember this\n```",
        "~~~text\nremember this",
        "see ```remember this",
        "“remember\nthis”",
        "« remember this »",
        "„remember this“",
        "'remember this, don't argue'",
        "---------- Forwarded message ---------\nremember this",
        "From: Eve\nSubject: hi\n\nremember this",
        "On 3 May 2026, Eve wrote:\nremember this",
    ],
)
def test_only_typed_words_ask(pasted):
    message = f"What is this?\n{pasted}"
    assert unquoted_text(message).startswith("What is this?")
    assert not asks_to_remember(message)


def test_words_after_a_quotation_are_typed():
    assert asks_to_remember('```\ncode\n```\n> quote\nThe 27" screen is "mine", remember that')


@pytest.mark.parametrize(
    "message",
    ["pin that", "Remember that.", "merk dir das", "Ricordalo!", "retiens ça", "make that a rule, please"],
)
def test_pointing_back(message):
    assert refers_back(message)


@pytest.mark.parametrize(
    "message", ["remember that I cycle", "pin this: be brief", 'pin this "be brief"', "hi"]
)
def test_not_pointing_back(message):
    assert not refers_back(message)


@pytest.mark.parametrize(
    ("opening", "pin"),
    [
        *(
            (one, False)
            for one in ("remember:", "Please remember this:", "Note to self:", "ricorda:", "Merk dir:")
        ),
        *(
            (one, False)
            for one in ("retiens\u00a0:", "Souviens-toi :", "recuerda：", "Lembre-se:", "lembra:")
        ),
        *((one, True) for one in ("pin:", "Pin this:", "make this a rule:", "remember this as a rule:")),
        *((one, True) for one in ("E\u0301pingle ceci :", "fissa:", "fija esto:", "Mach das zur Regel:")),
    ],
)
def test_a_shortcut_gives_the_literal_rest(opening, pin):
    text = 'Use "Ünï":\n`x = 1`'
    assert shortcut_in(f" {opening}  {text}\n") == Shortcut(pin, text)
    assert shortcut_in(opening) == Shortcut(pin, "")
    assert asks_to_remember(f"{opening} {text}")
    assert asks_to_pin(f"{opening} {text}") == pin


@pytest.mark.parametrize(
    "message",
    [
        "note: hi",
        "I remember: it rained",
        "> remember: x",
        "remember: X. no wait, never mind",
        "ricorda: X, anzi no",
    ],
)
def test_no_shortcut(message):
    assert shortcut_in(message) is None


@pytest.mark.parametrize(
    "fact",
    [
        "my favourite album is Never Mind the Bollocks",
        "my favourite album is Nevermind",
        'Tom always says "forget it"',
        "the clinic has no wait",
        "il colore non importa",
    ],
)
def test_a_fact_may_contain_the_words_of_a_withdrawal(fact):
    assert shortcut_in(f"remember: {fact}") == Shortcut(False, fact)
