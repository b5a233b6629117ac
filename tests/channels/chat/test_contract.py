"""What Mercury does on every chat platform. Each fake also fails a test that breaks one of its rules."""

import re
import time

import pytest

from mercury_bot.plugins import OAuth, Plugin, tool
from tests.actions import another_try, ask
from tests.fakes.chat.base import Refused
from tests.fakes.steps import Call, Cut, Fail, Gate

CODE = r"\b[a-z0-9]{4}-[a-z0-9]{4}-[a-z0-9]{4}\b"


def echo(body):
    return ["re: " + body["messages"][-1]["content"].rpartition("\n")[2]]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tickets(ran):
    @tool(label="Deleting", consent=True)
    async def delete(context, ticket: str):
        """Delete."""
        ran.append(ticket)
        return f"Deleted {ticket}."

    return Plugin("tickets", [delete])


async def staged(chat, model, ticket, where=None):
    model.script(Call("delete", ticket=ticket))
    await chat.write("ann", "delete it", where)
    return await chat.until(
        lambda: next((p for p in chat.seen(where or "ann") if p.buttons and ticket in p.text), None)
    )


class TestRendering:
    async def test_long_answers_split_and_lose_nothing(self, app, chat, model):
        code = "\n".join(f"line_{number} = {number}" for number in range(40))
        parts = await ask(chat, model, "ann", "hi", "word " * 780 + f"\n\n```python\n{code}\n```")
        (holder,) = (part for part in parts if "line_0" in part.text)
        assert code in holder.text
        assert re.search("```python|language-python", holder.markup)

        parts = await ask(chat, model, "ann", "hi", f"```\n{'x' * 10_000}\n```")
        assert sum(part.text.count("x") for part in parts) == 10_000

        parts = await ask(chat, model, "ann", "hi", "**a & b** " * 900)
        assert "".join("".join(part.text.split()) for part in parts).startswith("a&b" * 900)
        assert all(re.search(r"\*\*a|<b>a", part.markup) for part in parts if "a" in part.text)

        parts = await ask(chat, model, "ann", "hi", ["😀" * 5000, "\ud83d"])
        assert sum(part.text.count("😀") for part in parts) == 5000

    async def test_mentions_and_code_like_words_stay_text(self, app, chat, model):
        deltas = [
            "<thi",
            "nk>plan</th",
            "ink>@every",
            "one <!chan",
            "nel> <@&1",
            "23> List<int> snake_case_name",
        ]
        (answer,) = await ask(
            chat, model, "ann", "hi", [*deltas, "\n\n| a | b |\n|-|-|\n| 1 | 22 |"], where="room"
        )
        assert answer.text.startswith("@everyone <!channel> <@&123> List<int> snake_case_name")
        assert "a  b\n-  --\n1  22" in answer.text

    async def test_rejected_markup_goes_as_plain_text(self, app, chat, model):
        chat.rejects_markup = True
        (answer,) = await ask(chat, model, "ann", "hi", "**bold** words")
        assert (answer.is_plain, answer.text.startswith("bold words")) == (True, True)


class TestDelivery:
    async def test_the_answer_streams_with_its_status_and_ends_as_the_final(self, chat, connect, model):
        working = Gate()

        @tool(label="Digging")
        async def dig(context):
            """Dig."""
            await working.opened.wait()

        await connect(Plugin("spade", [dig]))
        model.script(Call("dig"), ["First **half** of it\n", gate := Gate(), "and the rest"])
        await chat.write("ann", "hi", "room")
        await chat.until(lambda: "Digging" in str([chat.texts("room"), chat.drafts]) and "room" in chat.busy)
        working.opened.set()
        await chat.until(lambda: "First half" in str(chat.texts("room")))
        gate.opened.set()
        await chat.hears("room", "the rest")
        assert chat.texts("room") == ["First half of it\nand the rest"]

    async def test_a_message_delivered_again_after_a_restart_gets_one_reply(self, app, chat, connect, model):
        model.otherwise = echo
        event = await chat.write("ann", "one")
        await chat.write("ann", "two")
        await chat.hears("ann", "re: two")
        await chat.write("ann", "/help")
        await chat.hears("ann", "/new")
        await app.stop()
        await connect()
        await chat.redeliver(event)
        await chat.write("ann", "three")
        await chat.hears("ann", "re: three")
        assert [text for text in chat.texts("ann") if "re:" in text] == ["re: one", "re: two", "re: three"]

    async def test_messages_sent_while_it_is_down_are_answered_in_order(self, app, chat, connect, model):
        model.otherwise = echo
        await app.stop()
        for text in ("one", "two"):
            await chat.write("ann", text)
            await chat.write("ben", text, "room")
        await connect()
        for where in ("ann", "room"):
            await chat.hears(where, "re: two")
            assert chat.texts(where) == ["re: one", "re: two"]

    async def test_a_kill_in_mid_answer_leaves_one_whole_answer_and_no_tool_runs_twice(
        self, chat, command, model, home
    ):
        command.environ |= chat.environ
        note = Call("write_file", path="personal/notes/n.md", content="first try")
        model.script(note, [gate := Gate()], ["Half of it\n", Gate()])
        async with command.serving() as (process, alice):
            while not (await alice.get("/health"))["channels"][chat.name]["connected"]:
                await another_try()
            await chat.write("ann", "note it")
            await gate.reached.wait()
            await chat.write("ben", "tell me", "room")
            await chat.until(lambda: "Half" in str(chat.texts("room")))
            await alice.say("/name Barrier")  # a later write, so the preview's id is on disk too
            process.kill()
            await process.wait()
        again = Call("write_file", path="personal/notes/n.md", content="second try")
        model.otherwise = lambda body: (
            [again] if body["messages"][-1]["content"].endswith("note it") else ["Whole"]
        )
        async with command.serving():
            await chat.hears("ann", "Whole")
            await chat.hears("room", "Whole")
        assert chat.texts("ann") == chat.texts("room") == ["Whole"]
        assert [file.read_text() for file in home.glob("vault/spaces/*/wiki/notes/*")] == ["first try"]
        assert "cut short" in str(model.requests)
        assert all(str(request).count("tell me") <= 1 for request in model.requests)

    async def test_a_429_on_the_third_edit_delays_that_chat_alone(self, app, chat, model, loop_clock):
        gates = [Gate() for _ in range(4)]
        model.script(
            [step for number, gate in enumerate(gates) for step in (f"line {number} here\n\n", gate)]
            + ["end"]
        )
        chat.faults["edit"] = [None, None, Refused("slow_down", 31)]
        await chat.write("ann", "hi", "room")
        for edits, gate in enumerate(gates):
            await chat.until(lambda edits=edits: chat.seen("room") and chat.calls["edit"] >= edits)
            gate.opened.set()
        await ask(chat, model, "ben", "meanwhile")
        assert "end" not in chat.texts("room")[0]
        loop_clock.skip(31)
        assert (await chat.hears("room", "end")).text.split() == [
            "line",
            "0",
            "here",
            "line",
            "1",
            "here",
            "line",
            "2",
            "here",
            "line",
            "3",
            "here",
            "end",
        ]
        assert len(chat.seen("room")) == 1

    async def test_a_message_that_arrives_with_the_last_delta_is_answered(self, app, chat, model):
        model.otherwise = echo
        model.script(["first", gate := Gate()])
        await chat.write("ann", "one")
        await gate.reached.wait()
        gate.opened.set()
        await chat.write("ann", "two")
        await chat.hears("ann", "re: two")
        assert chat.texts("ann") == ["first", "re: two"]

    async def test_two_threads_have_two_histories(self, app, chat, model):
        await ask(chat, model, "ann", "about five", where="room/5")
        await ask(chat, model, "ben", "about nine", where="room/9")
        assert "five" not in model.last_text
        await ask(chat, model, "ben", "more", where="room/5")
        assert re.findall(r'"(\w+)" wrote:\n(.*)', "\n".join(m["content"] for m in model.last_chat)) == [
            ("Ann", "about five"),
            ("Ben", "more"),
        ]

    async def test_stop_keeps_what_was_written(self, app, chat, model):
        model.script(["So far so good\n", Gate()])
        await chat.write("ann", "hi", "room")
        await chat.until(lambda: "So far" in str(chat.texts("room")))
        await chat.command("ann", "/stop", "room")
        await model.aborted.wait()
        await chat.until(lambda: any("Stopped." in post.text for post in chat.posts))
        assert (await chat.hears("room", "So far")).text == "So far so good"

    async def test_a_models_failure_is_told_after_what_there_was(self, app, chat, model):
        model.script(["Half", Cut(False)], Fail(401))
        await chat.write("ann", "one")
        await chat.write("ann", "two")
        await chat.hears("ann", "API key")
        assert [text[:22] for text in chat.texts("ann")[:2]] == ["Half", "⚠️ The model's answer "]

    async def test_an_outage_delays_a_reply_and_a_block_drops_only_its_own(self, app, chat, model, caplog):
        chat.blocked.add("ben")
        await chat.write("ben", "hi")
        await chat.until(lambda: chat.calls["send"])
        chat.faults["send"] = [Refused("down"), Refused("down")]
        await ask(chat, model, "ann", "hi")
        chat.blocked.clear()
        assert len(await ask(chat, model, "ben", "again")) == len(chat.seen("ben")) == 1
        assert "could not be delivered" in caplog.text

    async def test_a_deleted_preview_is_sent_anew(self, app, chat, model):
        model.script(["First part\n", gate := Gate(), "second"])
        await chat.write("ann", "hi", "room")
        chat.remove((await chat.until(lambda: chat.seen("room")))[0].id)
        gate.opened.set()
        assert (await chat.hears("room", "second")).text == "First part\nsecond"

    async def test_a_message_past_the_rate_limit_waits(self, chat, connect, model, loop_clock, time_machine):
        model.otherwise = echo
        await connect(TURN_PER_MINUTE=1)
        for user, text in (("ann", "one"), ("ann", "two"), ("ben", "three")):
            await chat.write(user, text)
        await chat.hears("ann", "re: one")
        await chat.hears("ben", "re: three")
        assert chat.texts("ann") == ["re: one"]
        time_machine.move_to(time.time() + 61)
        loop_clock.skip(61)
        await chat.hears("ann", "re: two")

    async def test_a_wrong_token_shows_in_health_and_stops_nothing_else(self, chat, start, caplog):
        app = await start(**{f"{chat.name.upper()}_BOT_TOKEN": "1:wrong-secret"})
        while "refused" not in caplog.text:
            assert (await app.alice.get("/health"))["channels"] == {chat.name: {"connected": False}}
        assert f"{chat.name.upper()}_BOT_TOKEN" in caplog.text
        assert "wrong-secret" not in caplog.text
        assert (await app.alice.say("hi")).final == "ok"


class TestWhoIsAnswered:
    async def test_bots_bystanders_and_strangers_in_rooms_start_no_turn(self, app, chat, model):
        await chat.write("ben", "beep", "room", is_bot=True)
        await chat.write("ben", "among ourselves", "room/9", mention=False)
        await chat.write("stranger", "let me in", "outside")
        await ask(chat, model, "ann", "hi", where="outside")
        assert (len(model.requests), len(chat.posts)) == (1, 1)

    async def test_a_stranger_is_told_once_how_to_get_in_and_a_code_lets_them(self, app, chat, model):
        await chat.write("stranger", "hello")
        await chat.write("stranger", "hello?")
        code = (await app.alice.call("POST", "/link"))["code"]
        for _ in range(2):
            await chat.write("stranger", code)
        await chat.hears("stranger", "Linked.")
        refusal, warning, _ = chat.texts("stranger")
        assert all(words in refusal for words in (chat.account("stranger"), "/link"))
        assert ("static:alice" in warning, model.requests) == (True, [])
        await ask(chat, model, "stranger", "hello again")

    async def test_a_linked_account_is_out_once_its_voucher_is(self, app, chat, connect, model):
        code = (await app.alice.call("POST", "/link"))["code"]
        for _ in range(2):
            await chat.write("stranger", code)
        await chat.hears("stranger", "Linked.")
        await app.stop()
        await connect(AUTH_STATIC_TOKENS='{"alice-token": {"id": "someone-else"}}')
        await chat.write("stranger", "still there?")
        await chat.hears("stranger", "I don't know you yet")

    async def test_an_unsupported_message_gets_a_translated_reply(self, app, chat, model):
        await chat.write("ann", "/language it")
        await chat.write("ann", None)
        await chat.hears("ann", "So leggere solo testo")
        assert model.requests == []

    async def test_ask_works_as_a_command(self, app, chat, model):
        model.otherwise = echo
        await chat.command("ann", "/ask what time is it", "room")
        await chat.hears("room", "re: what time is it")


class TestPrivacy:
    async def test_a_note_is_in_no_request_for_someone_else_or_for_a_room(self, app, chat, model, home):
        (home / "vault/curated/handbook.md").write_text("the door code is in the handbook")
        await chat.write("ann", "/name Secret Name")
        await ask(
            chat,
            model,
            "ann",
            "locker 4711",
            Call("write_file", path="personal/notes/n.md", content="code 4711"),
            "Saved",
        )
        model.requests.clear()
        looking = [
            Call("grep", pattern="code"),
            Call("read_file", path="personal/notes/n.md"),
            Call("write_file", path="personal/notes/x.md", content="x"),
        ]
        await ask(chat, model, "ann", "my locker?", looking, "No", where="outside")
        assert "door code" not in model.last_text
        await ask(chat, model, "ann", "my locker?", looking, "No", where="room")
        assert (
            "door code" in model.last_text,
            model.last_text.count("only available in a direct message"),
        ) == (True, 2)
        await ask(chat, model, "ben", "her locker?", looking, "No")
        assert not re.search("4711|Secret Name", str(model.requests))

    async def test_a_code_is_given_privately_and_is_void_once_posted_in_a_room(self, app, chat, model, home):
        await chat.command("ann", "/link", "room")
        code = re.search(CODE, (await chat.whispered("ann", "link code is")).text)[0]
        assert chat.seen("room") == []
        await ask(chat, model, "ann", f"look, {code} is mine", where="room")
        assert "not valid" in (await app.bob.say(code)).final
        assert code not in str(model.requests)
        assert not any(code.encode() in file.read_bytes() for file in home.glob("mercury.db*"))

    async def test_a_login_is_offered_in_private_only(self, chat, connect, model):
        @tool(label="Reading mail")
        async def mail(context):
            """Mail."""

        login = OAuth("https://mail.example/authorize", "https://mail.example/token", "mercury")
        await connect(Plugin("mail", [mail], login=login), HTTP_SURFACE_PUBLIC_URL="https://mercury.example")
        await ask(chat, model, "ann", "my mail?", Call("mail"), "No", where="room")
        await ask(chat, model, "ann", "my mail?", Call("mail"), "Sign in")
        assert "code_challenge=" in (await chat.hears("ann", "https://mail.example/authorize?")).text
        assert "mail.example" not in str([chat.texts("room"), model.requests])

    async def test_the_issuer_is_told_at_once(self, app, chat):
        await chat.write("ann", "/link")
        code = re.search(CODE, (await chat.hears("ann", "link code is")).text)[0]
        for _ in range(2):
            await app.bob.say(code)
        await chat.hears("ann", "static:bob was linked to yours")


class TestConsent:
    async def test_someone_else_presses_then_pastes_and_the_asker_still_can(
        self, chat, connect, model, tickets, ran
    ):
        await connect(tickets)
        card = await staged(chat, model, "T1", "room/5")
        await chat.press("ben", card, "Confirm")
        await chat.whispered("ben", "Only the person who asked")
        await chat.write("ben", re.search(r"Confirm: (\S+)", card.text)[1], "room/5")
        await chat.hears("room/5", "not valid here")
        assert (ran, list(card.buttons)) == ([], ["Confirm", "Decline"])
        await chat.press("ann", card, "Confirm")
        await chat.hears("room/5", "Deleted T1.")
        assert (ran, card.buttons, card.text.endswith("Confirmed.")) == (["T1"], {}, True)

    async def test_stage_a_stage_b_restart_approve_b(self, chat, connect, model, tickets, ran):
        app = await connect(tickets)
        first, second = await staged(chat, model, "AAA"), await staged(chat, model, "BBB")
        await ask(chat, model, "ann", "hello")
        await chat.write("ann", "/help")
        await chat.hears("ann", "/new")
        await app.stop()
        await connect(tickets)
        await ask(chat, model, "ann", "hello")
        await chat.press("ann", second, "Confirm")
        await chat.hears("ann", "Deleted BBB.")
        await chat.press("ann", first, "Decline")
        await chat.hears("ann", "nothing was done")
        assert (ran, first.text.endswith("Declined.")) == (["BBB"], True)

    async def test_a_typed_token_settles_the_card_and_a_second_press_runs_nothing(
        self, chat, connect, model, tickets, ran
    ):
        await connect(tickets)
        card = await staged(chat, model, "T1")
        buttons = card.buttons
        await chat.write("ann", re.search(r"Confirm: (\S+)", card.text)[1])
        await chat.hears("ann", "Deleted T1.")
        assert card.buttons == {}
        card.buttons = buttons
        await chat.press("ann", card, "Confirm")
        await chat.whispered("ann", "not valid here")
        assert ran == ["T1"]

    async def test_a_choice_hands_its_result_to_the_model(self, chat, connect, model):
        await connect(WEB_FETCH_ALLOW_INTERNAL="127.0.0.1")
        model.script(Call("web_fetch", url=f"{model.url}/v1/models"), "It lists one model")
        await chat.write("ann", "read it")
        await chat.press("ann", await chat.hears("ann", "Read the web page"), "Only this time")
        await chat.hears("ann", "It lists one model")
        assert '"object": "list"' in model.last_chat[-1]["content"]


async def test_a_web_link_is_delivered_privately_and_signs_in_as_that_account(app, chat):
    await chat.command("ann", "/web", "room")
    (code,) = re.findall(r"#code=([\w-]+)", (await chat.whispered("ann", "#code=")).text)
    token = (await app.client(None).call("POST", "/sign-in", {"code": code}))["token"]
    assert (await app.client(token).get("/accounts"))["accounts"][0]["id"].startswith(chat.name)
    assert chat.seen("room") == []
