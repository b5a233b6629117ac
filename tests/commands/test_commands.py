import pytest


async def test_help_lists_every_command_without_the_model_or_the_archive(app, model):
    stream = await app.alice.say("/help")
    assert stream.names == ["final"]
    assert all(f"`/{command.name}`" in stream.final for command in app.mercury.commands)
    assert "\n\n**Memory**\n\n- `/memory`" in stream.final
    assert (model.requests, await app.alice.transcript()) == ([], [])


async def test_new_hides_the_past_from_the_model_even_after_a_restart(start, model):
    alice = (await start()).alice
    await alice.say("the old topic")
    await alice.say("/new")
    await alice.say("the new topic")
    assert len(model.last_chat) == 1
    await (await start()).alice.say("more")
    assert "the new topic" in model.last_text
    assert "the old topic" not in model.last_text
    assert len(await alice.transcript()) == 6


@pytest.mark.parametrize(
    ("text", "field", "saved", "reply"),
    [
        ("/name  Ada   Lovelace ", "name", "Ada Lovelace", "I will call you Ada Lovelace."),
        ("/name [x](http://e) *y*", "name", "[x](http://e) *y*", r"\[x\](http://e) \*y\*"),
        ("/LANGUAGE Deutsch", "language", "de", "Deine Sprache ist Deutsch."),
        ("/language francais", "language", "fr", "Votre langue : français."),
        ("/language pt-BR", "language", "pt", "O seu idioma é português."),
        ("/language Japanese", "language", "ja", "Your language is Japanese."),
        ("/language elvish", "language", None, "“elvish” is not a language"),
        ("/timezone america/new york", "timeZone", "America/New_York", "Your time zone is America/New_York"),
        ("/timezone Tokio", "timeZone", None, "such as Asia/Tokyo"),
        ("/timezone +02:00", "timeZone", None, "“+02:00” is not a time zone"),
    ],
)
async def test_saving_a_setting(alice, text, field, saved, reply):
    assert reply in (await alice.say(text)).final
    assert (await alice.get("/me"))[field] == saved


async def test_auto_follows_the_client_again(alice):
    await alice.say("/language it")
    assert (await alice.say("/language auto", headers={"Accept-Language": "es"})).final.startswith(
        "Sigo el idioma"
    )
    assert (await alice.get("/me"))["language"] is None


async def test_a_slip_is_pointed_out_but_a_path_is_a_message(alice):
    assert (await alice.say("/hlep")).final == "There is no command /hlep. Send /help for the list."
    assert (await alice.say("/tmp is full")).final == "ok"
    assert (await alice.say("/help me write a letter")).final == "ok"
    assert (await alice.say("/etc/hosts")).final == "ok"
