"""The memory that every member reads."""

import pytest

from mercury_bot.memory.intent import shortcut_in
from tests.actions import confirm, directory, use
from tests.fakes.steps import Call


@pytest.fixture
def environ(environ):
    people = directory(
        alice=["static:alice", "@admin"], bob=["static:bob", "@office"], carol=["static:carol"]
    )
    return environ | {"DIRECTORY_STATIC_PEOPLE": people}


@pytest.fixture
async def app(start):
    app = await start()
    await app.bob.say("/name Bob")
    saved = await app.bob.say("Remember for the team: the door code is 4417386")
    assert saved.final == "Saved for the whole team as team:1: “the door code is 4417386”"
    return app


@pytest.mark.parametrize(
    "message",
    [
        "Remember for the team: FACT",
        "please remember for the whole team that FACT",
        "Could you note this for everyone: FACT",
        "Merk dir fürs Team: FACT",
        "Retiens pour l'équipe : FACT",
        "Recuerda para el equipo que FACT",
        "Ricorda per il team: FACT",
        "Lembre para a equipe: FACT",
    ],
)
def test_the_request_is_known_in_each_language(message):
    shortcut = shortcut_in(message)
    assert (shortcut.text, shortcut.is_for_the_team) == ("FACT", True)


async def test_a_colleagues_model_reads_it_with_the_authors_name(app, model):
    model.script("It is 4417386 [team:1].")
    stream = await app.carol.say("What is the door code?")
    assert '[team:1] \\"Bob\\" said: \\"the door code is 4417386\\"' in model.last_text
    assert stream.of("final")[0]["notices"] == ["From memory, team:1: “the door code is 4417386” (Bob)"]
    assert "4417386" in (await use(app.carol, model, "recall", query="door")).result
    assert "4417386" not in (await app.bob.say("/memory")).final
    assert '"teamFact"' in (await app.bob.get("/export")).json


async def test_a_contradiction_asks_and_the_old_value_is_marked_wherever_it_was_read(app, model):
    model.script("It is 4417386.")
    await app.carol.say("What is the door code?")
    asked = await app.alice.say("Remember for the team: the door code is 9001")
    assert (
        "Replaced team:1 with team:2" in (await confirm(app.alice, asked.of("pending")[0]["token"]))["text"]
    )
    await app.carol.say("Are you sure?")
    assert "was corrected. It is now" in model.last_text
    record = (await app.carol.get("/memory/record", id="team:2"))["record"]
    assert ([each["id"] for each in record["earlier"]], record["sourceWords"]) == (["team:1"], [])


async def test_a_model_can_only_ask_to_change_it(app, model):
    for call in (
        Call("retain", facts=["Lunch is at noon"], team=True),
        Call("correct", id="team:1", op="retract"),
    ):
        before = (await app.alice.say("/memory team")).final
        model.script(call)
        token = (await app.carol.say("do it")).of("pending")[0]["token"]
        assert (await app.alice.say("/memory team")).final == before
        await confirm(app.carol, token)
    listed = (await app.alice.say("/memory team")).final
    assert ("Lunch" in listed, "4417386" in listed) == (True, False)


async def test_its_author_erases_it_with_the_message_that_saved_it(app, model, home):
    await use(app.carol, model, "recall", query="door")
    assert "Only the person who saved team:1" in (await app.carol.say("/erase team:1")).final
    await confirm(app.bob, (await app.bob.say("/erase team:1")).of("pending")[0]["token"])
    assert not [file for file in home.rglob("*") if file.is_file() and b"4417386" in file.read_bytes()]
    await app.carol.say("and?")
    assert "4417386" not in model.last_text


async def test_writing_can_be_kept_to_a_role_and_nothing_is_pinned(start):
    app = await start(MERCURY_TEAM_MEMORY_WRITERS="office")
    assert "Saved" in (await app.bob.say("Remember for the team: lunch is at noon")).final
    for message in (
        "Remember for the team: tea is at four",
        "/memory retire team:1",
        "/memory correct team:1 no",
    ):
        assert "Only people with the role office" in (await app.carol.say(message)).final
    assert "cannot be pinned" in (await app.bob.say("/memory pin team:1")).final
    assert (await app.bob.call("POST", "/memory/maintenance?team=true")).status == 400
