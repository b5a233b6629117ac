import asyncio
import re
import sqlite3
from pathlib import Path

import pytest
from babel.messages.pofile import read_po, write_po

from mercury_bot.plugins import Choice, Consent, Plugin, ToolError, tool
from tests.actions import confirm, directory, stage, use, write
from tests.fakes.steps import Call, Gate

UNRESOLVED = {"ok": True, "resolved": False}
DEAD = "That confirmation is not valid here. It may have expired or been used."


@pytest.fixture
def ran():
    return []


@pytest.fixture
def hold():
    hold = Gate()
    hold.opened.set()
    return hold


@pytest.fixture
def plugin(ran, hold):
    @tool(label="Deleting a ticket", consent=True)
    async def delete(context, ticket: str):
        """Delete."""
        if ticket == "locked":
            raise ToolError("It is locked.")
        hold.reached.set()
        await hold.opened.wait()
        ran.append(ticket)
        return f"Deleted {ticket}."

    async def ask(context, name):
        return Consent(f"Open {name}", [Choice("ro", "Read"), Choice("rw", "Edit")], resume=True)

    @tool(label="Opening", consent=ask)
    async def open_file(context, name: str):
        """Open."""
        ran.append((name, context.confirmed.choice))
        return "THE CONTENTS"

    return Plugin("test", [delete, open_file])


@pytest.fixture
async def app(start, plugin):
    return await start([plugin])


async def test_staging_ends_the_turn_and_runs_nothing(alice, model, ran):
    stream = await use(alice, model, "delete", ticket="T1")
    assert stream.names == ["tool", "tool_finish", "pending", "final"]
    (pending,) = stream.of("pending")
    assert re.fullmatch(r"[a-z0-9]{4}-[a-z0-9]{4}", token := pending["token"])
    assert pending == {
        "command": 'Deleting a ticket: {"ticket":"T1"}',
        "token": token,
        "choices": [{"token": token, "label": ""}],
    }
    assert stream.of("final") == [
        {"text": "This needs your confirmation.", "pendingNote": "This needs your confirmation."}
    ]
    assert (ran, len(model.requests)) == ([], 1)


async def test_the_models_own_words_need_no_stand_in(alice, model):
    model.script(["Shall I?", Call("delete", ticket="T1")])
    assert (await alice.say("go")).of("final") == [{"text": "Shall I?"}]


async def test_confirm_runs_it_once_and_the_model_learns_of_it(alice, model, ran):
    token = await stage(alice, model, "delete", ticket="T1")
    reply = await alice.call("POST", "/confirm", {"token": token, "conversationId": "c"})
    assert (reply.json, reply.headers["Content-Language"]) == (
        {"ok": True, "resolved": True, "text": "Deleted T1."},
        "en",
    )
    assert await confirm(alice, token) == UNRESOLVED
    assert (ran, len(model.requests)) == (["T1"], 1)
    await alice.say("did it work?")
    assert "Deleted T1." in model.last_text
    assert ("assistant", "Deleted T1.") in await alice.transcript()


@pytest.mark.parametrize("typed", [str, str.capitalize, " `{}`.\n".format])
async def test_a_token_as_text_never_reaches_the_model_or_the_archive(alice, model, ran, home, typed):
    token = await stage(alice, model, "delete", ticket="T1")
    assert (await alice.say(typed(token))).events == [("final", {"text": "Deleted T1."})]
    assert (await alice.say(typed(token))).events == [("final", {"text": DEAD})]
    assert (ran, len(model.requests)) == (["T1"], 1)
    await alice.say(f"was {token} the one?")
    assert model.last_chat[-1]["content"].endswith("was […] the one?")
    assert not any(token.encode() in file.read_bytes() for file in home.glob("mercury.db*"))


@pytest.mark.parametrize("text", ["well-done", "PROJ-1234", "ab23-cd45", "1234-5678-9012", "make-more-work"])
async def test_text_that_only_looks_like_a_token_reaches_the_model(alice, model, text):
    assert (await alice.say(text)).final == "ok"
    assert model.last_chat[-1]["content"].endswith(text)


async def test_ten_concurrent_confirmations_on_two_servers_run_it_once(start, plugin, app, model, ran):
    other = await start([plugin])
    token = await stage(app.alice, model, "delete", ticket="T1")
    replies = await asyncio.gather(*(confirm(server.alice, token) for server in [app, other] * 5))
    assert sorted(reply["resolved"] for reply in replies) == [False] * 9 + [True]
    assert ran == ["T1"]


async def test_a_token_staged_before_a_restart_works_after_it(start, plugin, app, model, ran):
    token = await stage(app.alice, model, "delete", ticket="T1")
    await app.stop()
    assert (await confirm((await start([plugin])).alice, token))["text"] == "Deleted T1."
    assert ran == ["T1"]


async def test_someone_else_presses_then_pastes_and_the_owner_still_can(app, model, ran):
    token = await stage(app.alice, model, "delete", ticket="T1")
    (pending,) = (await app.alice.get("/confirmations"))["pending"]
    assert (await app.bob.call("POST", "/confirm", {"id": pending["id"]})).json == UNRESOLVED
    assert await confirm(app.bob, token) == await confirm(app.bob, token, decline=True) == UNRESOLVED
    assert await confirm(app.alice, token, "another") == UNRESOLVED
    assert (await app.bob.say(token)).final == (await app.alice.say(token, None)).final == DEAD
    assert ((await app.bob.get("/confirmations"))["pending"], ran) == ([], [])
    assert (await confirm(app.alice, token))["resolved"]
    assert ran == ["T1"]


async def test_stage_a_stage_b_approve_b(alice, model, ran):
    model.script([Call("delete", ticket="A"), Call("delete", ticket="B")])
    _, b = (await alice.say("both")).of("pending")
    await stage(alice, model, "delete", ticket="C")
    await alice.say(b["token"])
    assert ran == ["B"]
    assert len((await alice.get("/confirmations"))["pending"]) == 2


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_stage_ignore_hello_restart_hello(start, plugin, app, model, ran):
    await stage(app.alice, model, "delete", ticket="T1")
    assert (await app.alice.say("hello")).final == "ok"
    await app.stop()
    assert (await (await start([plugin])).alice.say("hello")).final == "ok"
    assert ran == []


async def test_a_token_lasts_five_minutes_and_is_recognised_for_a_day(alice, model, ran, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    token = await stage(alice, model, "delete", ticket="T1")
    time_machine.shift(299)
    (pending,) = (await alice.get("/confirmations"))["pending"]
    assert (pending["sessionKey"], pending["expiresAt"]) == ("alice:c", 1_800_000_300_000)
    time_machine.shift(1)
    assert (await alice.get("/confirmations"))["pending"] == []
    assert (await alice.say(token)).final == DEAD
    time_machine.shift(86_400)
    assert ((await alice.say(token)).final, ran) == ("ok", [])


async def test_a_failure_says_why_and_spends_the_token(alice, model):
    token = await stage(alice, model, "delete", ticket="locked")
    assert await confirm(alice, token) == {
        "ok": True,
        "resolved": True,
        "text": "That did not work. It is locked.",
    }
    assert await confirm(alice, token) == UNRESOLVED


async def test_bad_arguments_stage_nothing(alice, model):
    assert (await use(alice, model, "delete", ticket=[1])).outcome == "failed"
    assert (await alice.get("/confirmations"))["pending"] == []


async def test_declining_by_token_by_id_and_by_command(alice, model, ran):
    first, *others = [await stage(alice, model, "delete", ticket=ticket) for ticket in "ABC"]
    assert (await confirm(alice, first, decline=True))["text"].startswith("Declined, so nothing was done")
    pending_id = (await alice.get("/confirmations"))["pending"][0]["id"]
    assert (await alice.call("POST", "/confirm", {"id": pending_id, "decline": True}))["resolved"]
    assert '"C"' in (await alice.say("/decline")).final
    assert [await confirm(alice, token) for token in (first, *others)] == [UNRESOLVED] * 3
    assert ran == []


async def test_one_choice_kills_the_others_and_the_answer_streams_on_the_same_turn(alice, model, ran):
    read, edit = (await use(alice, model, "open_file", name="f")).of("pending")[0]["choices"]
    model.script(["It says", " hello"])
    assert (await alice.say(edit["token"])).names == ["text", "text", "final"]
    assert model.last_chat[-1] | {"tool_call_id": ""} == {
        "role": "tool",
        "content": "THE CONTENTS",
        "tool_call_id": "",
    }
    assert await confirm(alice, read["token"]) == UNRESOLVED
    assert ran == [("f", "rw")]
    assert [entry[1] for entry in await alice.transcript()] == [
        "please",
        "This needs your confirmation.",
        "It says hello",
    ]


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
async def test_after_a_reload_the_owner_picks_a_choice_by_id_and_resumes_once(app, model, ran):
    model.script(Call("open_file", name="f"))
    tokens = [choice["token"] for choice in (await app.alice.say("open")).of("pending")[0]["choices"]]
    listed = await app.alice.get("/confirmations")
    (pending,) = listed["pending"]
    assert pending["choices"] == [{"label": "Read"}, {"label": "Edit"}]
    assert not any(token in str(listed.json) for token in tokens)
    assert (await app.alice.call("POST", "/confirm", {"id": pending["id"], "choice": 2})).json == UNRESOLVED
    reply = await app.alice.call("POST", "/confirm", {"id": pending["id"], "choice": 1})
    assert (reply.json, ran, len(model.requests)) == (
        {"ok": True, "resolved": True, "resume": True},
        [("f", "rw")],
        1,
    )
    assert (await app.alice.get("/confirmations"))["pending"] == []

    for person, conversation in ((app.bob, "c"), (app.alice, "other")):
        assert "no longer available" in (await person.say(None, conversation, resume=True)).final
    assert (await app.alice.say(resume=True)).final == "ok"
    assert "THE CONTENTS" in model.last_text
    assert "no longer available" in (await app.alice.say(resume=True)).final


@pytest.mark.parametrize("lost_by", ["time", "restart"])
async def test_a_result_waits_five_minutes_and_not_across_a_restart(
    start, plugin, app, model, time_machine, lost_by
):
    time_machine.move_to(1_800_000_000, tick=False)
    assert (await confirm(app.alice, await stage(app.alice, model, "open_file", name="f")))["resume"]
    if lost_by == "time":
        time_machine.shift(300)
    else:
        await app.stop()
        app = await start([plugin])
    assert "no longer available" in (await app.alice.say(resume=True)).final


async def test_leaving_does_not_cut_a_confirmed_action_short(alice, model, ran, hold):
    hold.opened.clear()
    stream = await alice.start(await stage(alice, model, "delete", ticket="T1"))
    await hold.reached.wait()
    stream.leave()
    await alice.say("/stop")
    hold.opened.set()
    await alice.say("hello")
    assert ran == ["T1"]


async def test_a_confirmed_action_that_hangs_is_given_up(start, plugin, alice, model, hold, loop_clock):
    hold.opened.clear()
    token = await stage(alice, model, "delete", ticket="T1")
    impatient = await start([plugin], TURN_STALL_TIMEOUT_MS=50_000)
    hold.reached.clear()
    confirming = asyncio.create_task(confirm(impatient.alice, token))
    await hold.reached.wait()
    loop_clock.skip(50)
    assert "may have taken effect" in (await confirming)["text"]


async def test_a_role_lost_since_staging_stops_the_action(start, plugin, model, ran):
    guarded = [Plugin("test", plugin.tools, role="ops")]
    before = await start(guarded, DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice", "@ops"]))
    token = await stage(before.alice, model, "delete", ticket="T1")
    after = await start(guarded, DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice"]))
    assert "no such tool" in (await confirm(after.alice, token))["text"]
    assert ran == []


async def test_deleting_the_conversation_voids_its_actions_and_its_tool_log(alice, model, home):
    token = await stage(alice, model, "delete", ticket="T1")
    await alice.call("DELETE", "/conversation?id=c")
    assert await confirm(alice, token) == UNRESOLVED
    with sqlite3.connect(home / "mercury.db") as connection:
        assert "T1" not in "".join(connection.iterdump())


async def test_guesses_are_throttled_and_change_nothing(app, model, ran):
    token = await stage(app.alice, model, "delete", ticket="T1")
    guesses = [
        await app.bob.call("POST", "/confirm", {"token": f"aaaa-{n:04}", "conversationId": "c"})
        for n in range(12)
    ]
    assert [reply.status for reply in guesses] == [200] * 10 + [429] * 2
    assert (await confirm(app.alice, token))["resolved"]


@pytest.mark.parametrize(
    ("path", "body", "error"),
    [
        ("/confirm", {"token": "x"}, "missing token or conversationId"),
        ("/confirm", {"token": 5, "conversationId": "c"}, "missing token or conversationId"),
        ("/confirm", {"token": "x", "conversationId": "a b"}, "invalid conversationId"),
        (
            "/confirm",
            {"token": "x", "conversationId": "c", "decline": "true"},
            "decline must be true or false",
        ),
        ("/confirm", {"id": "x", "choice": True}, "choice must be the index of one of the choices"),
        ("/turn", {"resume": True}, "a resumed turn needs a conversationId"),
        ("/turn", {"resume": 1, "conversationId": "c"}, "missing text"),
    ],
)
async def test_bad_input_is_named(alice, path, body, error):
    assert (await alice.call("POST", path, body)).refusal == (400, error)


@pytest.fixture
def pseudo_locale(tmp_path):
    """Every string becomes `⟦…⟧` with its placeholders, under the code for Esperanto."""
    with (Path(__file__).parents[2] / "locales/en/LC_MESSAGES/messages.po").open("rb") as file:
        catalog = read_po(file)
    for entry in catalog:
        if entry.id and not entry.pluralizable:
            entry.string = "⟦" + "".join(re.findall(r"\{\w+\}", entry.id)) + "⟧"
    (folder := tmp_path / "locales/eo/LC_MESSAGES").mkdir(parents=True)
    with (folder / "messages.po").open("wb") as file:
        write_po(file, catalog)
    return Plugin("pseudo", locales=tmp_path / "locales")


async def test_no_english_while_staging_expiring_refusing_and_confirming(
    start, model, pseudo_locale, time_machine
):
    time_machine.move_to(1_800_000_000, tick=False)
    alice = (await start([pseudo_locale], MERCURY_LANGUAGE="eo")).alice
    await write(alice, model, "1.md", "2")
    said = []

    async def staged(tool, **arguments):
        stream = await use(alice, model, tool, **arguments)
        (pending,) = stream.of("pending")
        said.extend([stream.of("tool")[0]["label"], pending["command"], stream.final])
        said.extend(choice["label"] for choice in pending["choices"] if choice["label"])
        return pending["token"]

    promotion = {"from": "personal/notes/1.md", "to": "3.md"}
    late = await staged("promote_note", **promotion)
    time_machine.shift(301)
    said.append((await alice.say(late)).final)
    said.append((await confirm(alice, await staged("promote_note", **promotion), decline=True))["text"])
    said.append((await confirm(alice, await staged("promote_note", **promotion)))["text"])
    said.append((await confirm(alice, await staged("web_fetch", url="http://127.0.0.1/")))["text"])
    said.append((await alice.say(resume=True)).final)
    for text in said:
        assert text.startswith("⟦")
        assert not re.search("[A-Za-z]", re.sub(r"personal/notes|curated|\.md|http", "", text)), text
