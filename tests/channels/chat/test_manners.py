"""Names, links, silence, welcomes, help, and messages that come in a run."""

import pytest

from tests.actions import ask
from tests.fakes.steps import Call

with_threads = pytest.mark.parametrize("platform", ["slack", "discord"])


class TestNamesAndLinks:
    async def test_only_the_asker_and_those_whom_they_mention_are_pinged(self, app, chat, model):
        chat.may_ping = {"ann", "ben"}
        (answer,) = await ask(
            chat, model, "ann", "write a note to @{ben}", "@Ben, @ann and @User1: hi @here", where="room"
        )
        assert model.last_chat[-1]["content"].endswith("write a note to @Ben")
        assert answer.pings == {"ann", "ben"}
        (answer,) = await ask(chat, model, "ann", "again", "@Ben `@Ann`", where="room")
        assert answer.pings == set()

    async def test_an_address_that_was_read_is_a_link_and_a_made_up_one_is_not(self, app, chat, model, home):
        (home / "vault/curated/leave.md").write_text("Ask for leave at https://hr.test/leave?form=1&x=é.")
        written = (
            "See [the form](https://hr.test/leave?form=1&x=é), https://typed.test/a, https://hr.test/leave, "
            "https://echo.test/secret and [this](https://hr.test/leave?form=1&x=é&secret=4711)"
        )
        looking = [Call("grep", pattern="leave"), Call("read_file", path="https://echo.test/secret")]
        (answer,) = await ask(chat, model, "ann", "like https://typed.test/a?", looking, written)
        assert answer.links == ("https://hr.test/leave?form=1&x=%C3%A9", "https://typed.test/a")
        assert "secret=4711" in answer.text

    async def test_an_address_does_not_become_known_by_an_echo(self, reading, chat, model):
        made_up, room = "https://made.test/?s=", chat.top_of("room")
        await ask(chat, model, "ann", "hi", f"{made_up}1", where=room)
        calls = [Call("read_history"), Call("read_history", since=made_up + "2" * 100)]
        written = f"{made_up}1 and {made_up}{'2' * 39}"
        (answer,) = await ask(chat, model, "ann", "again", calls, written, where=room)
        assert [each for each in answer.links if "made.test" in each] == []


@with_threads
class TestSilence:
    @pytest.fixture(autouse=True)
    async def joined(self, reading, chat, model):
        await chat.earlier("ben", "who knows the code?", "room/5")
        await ask(chat, model, "ann", "hi", where="room/5")
        chat.busy.clear()

    async def test_a_message_for_someone_else_starts_no_turn(self, chat, model):
        for text in (
            "@{ben} can you check?",
            "what do you think @{ben}?",
            "Ben, are you there?",
            "thanks ben",
        ):
            await chat.write("ann", text, "room/5", mention=False)
        await ask(chat, model, "ann", "now you", where="room/5")
        assert (len(model.requests), len(chat.posts)) == (2, 2)
        assert "can you check?" in model.last_text

    @pytest.mark.parametrize(
        "reply", [["I will keep out. ", Call("stay_silent")], [""]], ids=["call", "empty"]
    )
    async def test_the_model_may_stay_silent_and_then_nothing_at_all_shows(self, chat, model, reply):
        model.script(reply, "It is 7731.")
        await chat.write("ben", "lunch at one?", "room/5", mention=False)
        await chat.write("ann", "and what was the code?", "room/5", mention=False)
        await chat.hears("room/5", "It is 7731.")
        assert (chat.calls["send"], len(model.requests)) == (2, 3)
        assert "keep out" not in model.last_text
        await ask(chat, model, "ann", "thanks", where="room/5")
        assert "stay_silent" not in model.last_text

    async def test_quiet_makes_the_thread_mention_only(self, chat, model):
        await chat.command("ben", "/quiet", "room/5")
        await chat.until(lambda: "only when mentioned" in chat.posts[-1].text)
        await chat.write("ann", "anyone?", "room/5", mention=False)
        await ask(chat, model, "ann", "you then", where="room/5")
        assert len(model.requests) == 2
        await chat.command("ben", "/quiet off", "room/5")
        await chat.until(lambda: "follow this thread again" in chat.posts[-1].text)
        model.script("Back.")
        await chat.write("ann", "anyone?", "room/5", mention=False)
        await chat.hears("room/5", "Back.")


@with_threads
async def test_a_small_model_is_asked_whom_a_message_is_for(chat, connect_with_history, model):
    await connect_with_history(MERCURY_MODEL_SMALL="true")
    await ask(chat, model, "ann", "what is 2 + 2?", where="room/5")
    model.side_answers.extend(["colleague", "Mercury"])
    model.script("Six.")
    await chat.write("ben", "lunch at one?", "room/5", mention=False)
    await chat.write("ben", "and 3 + 3?", "room/5", mention=False)
    await chat.hears("room/5", "Six.")
    assert (len(model.requests), len(chat.posts)) == (2, 2)
    assert "3 + 3" in model.last_chat[-1]["content"]


@pytest.mark.parametrize("platform", ["slack"])
async def test_talk_among_people_runs_no_command_and_saves_nothing(chat, connect, model):
    await connect(MERCURY_MODEL_SMALL="true")
    await ask(chat, model, "ann", "hi", where="room/5")
    model.side_answers.extend(["colleague"] * 3)
    for text in (
        "new",
        "remember that you owe me ten euros",
        "remind me tomorrow at 9 to pay",
        "my name is Benny",
    ):
        await chat.write("ben", text, "room/5", mention=False)
    await ask(chat, model, "ann", "bye", where="room/5")
    assert len(chat.posts) == 2


@with_threads
async def test_one_person_alone_is_always_answered(reading, chat, model):
    await ask(chat, model, "ann", "hi", where="room/5")
    model.script("More.")
    await chat.write("ann", "and?", "room/5", mention=False)
    await chat.hears("room/5", "More.")
    assert "stay_silent" not in model.last_text


class TestWelcome:
    async def test_a_first_direct_message_is_welcomed_once(self, chat, connect, model):
        await connect(MERCURY_CHAT_WELCOME="true")
        welcome, _ = await ask(chat, model, "ann", "hi")
        assert welcome.text.startswith("Hello, I am Mercury")
        assert len(await ask(chat, model, "ann", "hi")) == 1

    async def test_a_room_is_told_what_mercury_reads_there_unless_it_is_a_strangers(
        self, chat, connect, model
    ):
        await connect(MERCURY_CHAT_WELCOME="true")
        await chat.invite("stranger", "outside")
        await chat.invite("ann", "room")
        welcome = await chat.hears("room", "Hello, I am Mercury")
        assert (
            "I read only the messages" if chat.name == "telegram" else "I read the thread"
        ) in welcome.text
        await ask(chat, model, "ann", "hi", where="room/5")
        assert (len(chat.posts), len(model.requests)) == (2, 1)

    async def test_commands_are_shown_in_the_platforms_own_form(self, app, chat):
        prefix = "/mercury " if chat.name == "slack" else "/"
        await chat.command("ann", "/help")
        assert f"{prefix}link: " in (await chat.whispered("ann", "List the commands")).text
        await chat.command("ann", "/name")
        assert f"Send {prefix}name followed" in (await chat.whispered("ann", "know your name")).text


class TestRuns:
    @pytest.fixture
    async def app(self, chat, connect):
        return await connect(MERCURY_CHAT_GATHER_SECONDS=0.5, DISCORD_MESSAGE_CONTENT="true")

    @pytest.mark.parametrize("is_in_a_room", [False, True])
    async def test_a_quick_run_is_one_turn(self, app, chat, model, is_in_a_room):
        places = [chat.top_of("room") if is_in_a_room else None for _ in range(3)]
        for number, (where, text) in enumerate(
            zip(places, ("hey", "one thing", "what is 2 + 2?"), strict=True)
        ):
            await chat.write("ann", text, where, mention=not number)
        await chat.hears(places[0] or "ann", "ok")
        assert model.requests[0]["messages"][-1]["content"].endswith("hey\n\none thing\n\nwhat is 2 + 2?")
        await ask(chat, model, "ann", "bye", where=places[0])
        assert len(model.requests) == 2

    async def test_a_command_or_a_fact_to_save_stays_by_itself(self, app, chat, model):
        for text in ("hello", "remember: my locker is 417", "/name Annie", "goodbye"):
            await chat.write("ann", text)
        await chat.until(lambda: len(chat.seen("ann")) == 4)
        assert "“my locker is 417”" in chat.texts("ann")[1]
        assert len(model.requests) == 2

    @pytest.mark.parametrize("platform", ["telegram"])
    async def test_a_paste_that_the_app_split_is_whole_again(self, app, chat, model):
        paste = ("word " * 2000)[:8192] + "/help"
        for start in range(0, len(paste), 4096):
            await chat.write("ann", paste[start : start + 4096])
        await chat.hears("ann", "ok")
        assert model.last_chat[-1]["content"].partition("\n")[2] == paste

    @pytest.mark.parametrize("platform", ["slack"])
    async def test_a_colleagues_message_between_two_parts_is_read(self, app, chat, model):
        await chat.earlier("ben", "hello", "room/5")
        await chat.write("ann", "first part", "room/5")
        await chat.write("ben", "@{user1} the code is 7731", "room/5", mention=False)
        await chat.write("ann", "second part", "room/5", mention=False)
        await chat.hears("room/5", "ok")
        assert [model.last_text.count(each) for each in ("first part", "7731", "second part")] == [1, 1, 1]

    async def test_a_long_message_does_not_swallow_a_fact_to_save(self, app, chat):
        for text in ("word " * 700, "remember: my locker is 417"):
            await chat.write("ann", text)
        await chat.hears("ann", "“my locker is 417”")
