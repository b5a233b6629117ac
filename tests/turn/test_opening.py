import pytest

from mercury_bot.people.name_extraction import name_in


async def test_the_model_speaks_first_and_the_question_survives_a_restart(start, model):
    model.script("What shall I call you?")
    alice = (await start()).alice
    assert (await alice.say(opening=True)).final == "What shall I call you?"
    assert (await alice.say(opening=True)).final == "What shall I call you?"
    assert "Alice" not in model.last_text
    assert await alice.transcript() == [("assistant", "What shall I call you?")]
    await (await start()).alice.say("Ada")
    assert [message["role"] for message in model.last_chat] == ["user", "assistant", "user"]


async def test_someone_with_a_name_gets_one_empty_final(alice, model):
    await alice.say("/name Ada")
    assert (await alice.say(opening=True)).events == [("final", {"text": ""})]
    assert (model.requests, await alice.transcript()) == ([], [])


async def test_text_beside_the_flag_is_not_lost(alice):
    await alice.say("hello", opening=True)
    assert await alice.transcript() == [("user", "hello"), ("assistant", "ok")]


async def test_without_tools_code_saves_a_plain_answer(start, model):
    app = await start(MERCURY_MODEL_TOOLS="false")
    italian = {"Accept-Language": "it"}
    assert (await app.alice.say(opening=True, headers=italian)).final.endswith("Come vuoi che ti chiami?")
    assert (await app.alice.say("Mi chiamo Ada", headers=italian)).final.startswith("Piacere, Ada.")
    assert (await app.alice.get("/me"))["name"] == "Ada"

    await app.bob.say(opening=True)
    await app.bob.say("What can you do?")
    await app.bob.say("Paris")
    assert (await app.bob.get("/me"))["name"] is None
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("answer", "name"),
    [
        ("Ada", "Ada"),
        ("ada", "ada"),
        ("Hi, I’m Ada Lovelace!", "Ada Lovelace"),
        ("just call me ada, thanks", "ada"),
        ("Ludwig van Beethoven", "Ludwig van Beethoven"),
        ("Ich heiße Jörg.", "Jörg"),
        ("Je m'appelle Jean-Luc", "Jean-Luc"),
        ("¡Hola! Me llamo María José", "María José"),
        ("pode me chamar de Zé", "Zé"),
        ("Noah", "Noah"),
        ("太郎", "太郎"),
        ("Hello", None),
        ("No thanks", None),
        ("I'm fine", None),
        ("I'd rather not say", None),
        ("Tell me a joke", None),
        ("Why?", None),
        ("call me whatever", None),
        ("42", None),
        ("A " * 5000, None),
    ],
)
def test_a_plain_answer(answer, name):
    assert name_in(answer) == name
