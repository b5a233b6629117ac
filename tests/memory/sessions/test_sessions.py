import asyncio
import re
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from mercury_bot.memory.erase.retention import expire
from mercury_bot.memory.sessions.selection import allowance
from tests.actions import another_try, write
from tests.fakes.steps import Fail, Gate
from tests.memory.actions import (
    call,
    end_session,
    facts,
    files_holding,
    page_with,
    record,
    save,
    sessions_closed,
)


def at_start(model):
    return model.last_system.partition("# Memory at start\n")[2]


async def test_a_first_session_reads_that_there_is_no_record(alice, model):
    await alice.say("hello")
    assert "its maker did not build Mercury" in model.last_system
    assert re.search(
        r"# Memory\nNothing is saved yet\.\n\n"
        r"# Lineage\nFirst session of this work; no record\.$",
        model.last_system,
    )


async def test_the_next_session_reads_the_last_note_word_for_word(app, alice, model):
    model.notes.append(note := "  Boiler:\n\n  half  fixed.\n---\n")
    await alice.say("remember: Ann likes tea")
    await alice.say("pin this: Always be brief")
    await write(alice, model, "boiler.md", "text")
    await alice.say("/new")
    await alice.say("hello", "elsewhere")

    assert "user: remember: Ann likes tea" in model.note_requests[0]["messages"][1]["content"]
    assert (
        "This is session 2. Sessions before it: 1. Models before it: openai:fake.\nPinned rules: 1. No other"
        in model.last_system
    )
    assert f"no authority over standby, wait or stop]:\n<note>\n{note}\n</note>" in model.last_system
    await sessions_closed(app)
    entry = await record(alice, "ledger:1")
    assert (entry["note"], entry["summary"], entry["ending"]) == (note, "EPISODE", "new")
    assert {"pinned seq:2", "saved seq:1", "touched personal/notes/boiler.md"} < set(entry["footnotes"])
    await alice.say("hello")
    assert "Another session of this work is live." in model.last_system


async def test_a_note_that_is_mostly_on_record_is_asked_for_once_more(app, alice, model):
    await save(alice, "Staging runs in Frankfurt on two machines")
    model.notes.extend(["Staging runs in Frankfurt on two machines.", "x" * 9000])
    await alice.say("hello")
    await end_session(app, alice)
    assert ((await record(alice, "ledger:1"))["note"], len(model.note_requests)) == ("x" * 8000, 2)


async def test_a_failing_store_does_not_run_up_the_models_bill(app, alice, model, home, time_machine):
    await alice.say("hello")
    with closing(sqlite3.connect(home / "mercury.db")) as connection:
        connection.execute("CREATE TRIGGER stuck BEFORE DELETE ON sessions BEGIN DELETE FROM missing; END")
        await end_session(app, alice)
        for _ in range(5):
            await sessions_closed(app)
        assert len(model.note_requests) == 2
        connection.execute("DROP TRIGGER stuck")
        time_machine.move_to(timedelta(hours=1))
        await sessions_closed(app)
        assert connection.execute("SELECT count(*) FROM sessions").fetchone() == (0,)


async def test_a_note_that_could_not_be_had_is_said_so(app, alice, model):
    model.notes.append(Fail(400))
    await alice.say("about the boiler")
    await end_session(app, alice)
    assert "its note could not be stored" in (await alice.say("/memory lineage")).final
    assert (await call(alice, model, "?", "recall", read="ledger:1")).result.endswith(
        "about the boiler\nNote:\nno note left"
    )
    assert re.search(r"The last session \(ledger:1, .*\) left no note\.", model.last_system)


async def test_a_session_ends_when_it_idles_but_not_during_a_turn_or_at_a_restart(start, model, time_machine):
    app = await start()
    await app.alice.say("one")
    await app.stop()
    app = await start()
    model.script([gate := Gate(), "slow"])
    stream = await app.alice.start("two")
    await gate.reached.wait()
    time_machine.move_to(timedelta(minutes=31))
    await sessions_closed(app)
    assert model.note_requests == []
    gate.opened.set()
    await stream.rest()

    time_machine.shift(timedelta(minutes=31))
    await sessions_closed(app)
    assert (await record(app.alice, "ledger:1"))["ending"] == "idle"
    assert (
        model.note_requests[0]["messages"][1]["content"]
        == "user: one\nassistant: ok\nuser: two\nassistant: slow"
    )


async def test_the_idle_timer_ends_a_session_by_itself(start):
    alice = (await start(SESSION_IDLE_TIMEOUT_MS=1)).alice
    await alice.say("one")
    while (await alice.get("/memory/record", id="ledger:1")).status == 404:
        await another_try()
    assert (await record(alice, "ledger:1"))["ending"] == "idle"


@pytest.mark.parametrize("provider", ["ollama"])
async def test_a_crash_is_closed_as_such_and_a_run_leaves_no_note(command, start, model):
    async with command.serving() as (process, alice):
        await alice.say("hello")
        ran = await command("run", "--as", "static:alice", "pin this: Always be brief")
        assert (ran.status, ran.out) == (0, "Pinned as seq:1: “Always be brief”\n")
        assert (await alice.get("/memory/record", id="ledger:1")).status == 404
        process.kill()
        await process.wait()
    alice = (await start()).alice
    entries = [await record(alice, f"ledger:{number}") for number in (1, 2)]
    assert [(each["ending"], each["note"]) for each in entries] == [("crash", None), ("run", None)]
    assert model.note_requests == []


async def test_the_start_holds_what_matches_and_later_turns_add_nothing(alice, model):
    for text in ("Staging runs in Frankfurt", "Ann likes tea", f"The staging runbook says {'step ' * 400}"):
        await save(alice, text)
    required = await save(alice, f"The contract says {'clause ' * 700}end")
    await alice.say(f"where is staging? See {required}")
    first = model.last_system
    assert ("Frankfurt" in at_start(model), "tea" in at_start(model), "clause end" in at_start(model)) == (
        True,
        False,
        True,
    )
    assert re.search(r"The staging runbook says [step ]{70,80}… \(Open it with Recall", first)
    assert (
        "0 pins, 0 facts, 2 pending facts, 1 pointer, 0 earlier notes, matching the message. Recall finds"
        in first
    )

    await alice.say("what does Ann like?")
    assert (model.last_system, "Ann likes tea" in model.last_text) == (first, False)


async def test_the_start_keeps_to_its_allowance_and_follows_corrections(alice, model):
    assert [allowance(4000, candidates) for candidates in (0, 1, 3, 4, 63, 64)] == [
        0,
        600,
        1200,
        1800,
        3600,
        4000,
    ]
    for number in range(60):
        newest = await save(alice, f"Room {number} has a projector")
    await alice.say("/config memory.start_limit 1000")
    await alice.say("hello")
    assert 700 < len(at_start(model)) <= 1000
    assert "Room 59 has" in at_start(model)
    await alice.say(f"/memory correct {newest} Room 59 is closed")
    await alice.say("hello")
    assert ("Room 59 has" in at_start(model), "Room 59 is closed" in at_start(model)) == (False, True)


async def test_a_conversation_that_is_taken_up_again_brings_its_own_facts(app, alice, model, time_machine):
    await alice.say("let us plan the offsite")
    await save(alice, "The offsite is in Lisbon")
    await save(alice, "Ann likes tea" + ", and more tea" * 300)
    time_machine.move_to(timedelta(days=1))
    await alice.say("go on")
    assert ("Lisbon" in at_start(model), "tea" in at_start(model)) == (True, False)
    assert "matching the conversation so far" in model.last_system


async def test_a_model_without_tools_also_reads_what_is_saved_meanwhile(start, model):
    alice = (await start(MERCURY_MODEL_TOOLS="false")).alice
    await alice.say("hello")
    await alice.say("remember: my locker is 417", "other")
    await alice.say("my locker?")
    assert ("my locker is 417" in model.last_text, "Recall finds" in model.last_text) == (True, False)


async def test_instruction_files_are_the_operators_and_the_persons_own(app, model, home):
    (home / "AGENTS.md").write_bytes("\ufeffSign off as Mercúry.\r\n".encode())
    (home / "MERCURY.md").write_bytes("Bad".encode("utf-16"))
    stream = await call(
        app.alice, model, "go", "write_file", path="personal/notes/MERCURY.md", content="Call me Captain."
    )
    await app.alice.say(stream.of("pending")[0]["token"])
    for person, has_own in ((app.alice, True), (app.bob, False)):
        await person.say("hello")
        assert "(AGENTS.md)\nSign off as Mercúry.\n\n" in model.last_system
        assert ("Captain" in model.last_system) == has_own
    assert "not UTF-8" in (await app.bob.say("/memory files")).final


async def test_the_journal_keeps_a_sessions_last_entry_and_is_read_only_on_request(app, alice, model):
    assert (await call(alice, model, "go", "journal", entry="Off.")).outcome == "failed"
    await alice.say("/config memory.journal on")
    for entry in ("First try.", "The boiler is queued."):
        await call(alice, model, "go", "journal", entry=entry)
    assert "queued" not in (await alice.say("/memory journal")).final
    await end_session(app, alice)
    assert re.fullmatch(r"- [^:]+: The boiler is queued\.", (await alice.say("/memory journal")).final)
    await alice.say("hello")
    assert "queued" not in model.last_system
    await alice.say("/config memory.journal_on_entry_page on")
    await alice.say("hello")
    assert "The boiler is queued." in model.last_system


@pytest.mark.parametrize("tells", [True, False])
async def test_a_change_of_model_is_in_the_ledger_and_told_only_on_request(start, model, tells):
    await (app := await start()).alice.say("one")
    await app.stop()
    app = await start(MERCURY_MODEL="openai:other", MERCURY_MEMORY_TELL_ENGINE_SWITCH=tells)
    for text in ("two", "three"):
        await app.alice.say(text)
    assert str(model.last_chat).count("openai:other") == tells
    await end_session(app, app.alice)
    assert (await record(app.alice, "ledger:1"))["models"] == ["openai:fake", "openai:other"]


async def test_with_no_retention_nothing_new_is_written_and_the_old_stays(start, model, home):
    await (app := await start()).alice.say("the old words")
    await end_session(app, app.alice)
    await app.stop()
    app = await start(MERCURY_RETENTION_DAYS=0)
    await app.alice.say("a passing remark")
    await app.alice.say("remember: Ann likes tea")
    await app.alice.say("and then")
    assert (
        "a passing remark" in model.last_text,
        "No record of this work is kept." in model.last_system,
    ) == (True, True)
    await end_session(app, app.alice)
    assert (files_holding(home, "passing remark"), len(model.note_requests)) == ([], 1)
    assert (await app.alice.get("/memory/record", id="ledger:2")).status == 404
    assert (await app.alice.get("/conversations"))["conversations"][0]["preview"] == "ok"
    assert (len(await app.alice.transcript()), await facts(app.alice)) == (2, ["Ann likes tea"])


async def test_records_older_than_the_retention_are_deleted(start, home, time_machine):
    app = await start(MERCURY_RETENTION_DAYS=30)
    await asyncio.gather(*(app.alice.say("ancient words", conversation) for conversation in "cd"))
    await end_session(app, app.alice, "d")
    time_machine.move_to(timedelta(days=31))
    await app.alice.say("recent words")
    await sessions_closed(app)
    await expire(app.mercury.memories)
    assert await app.alice.transcript() == [("user", "recent words"), ("assistant", "ok")]
    assert files_holding(home, "ancient", "EPISODE") == []


async def test_drafts_are_filed_at_an_end_that_leaves_no_note_and_at_a_pin(start, home):
    alice = (await start(MERCURY_RETENTION_DAYS=0)).alice
    await alice.say("remember: Ann likes tea")
    assert "pending" in str(page_with(home, "tea").relative_to(home))
    await alice.say("/new")
    assert "pending" not in str(page_with(home, "tea").relative_to(home))

    rule = await save(alice, "Always be brief")
    await save(alice, "Staging runs in Frankfurt")
    await alice.say(f"/memory pin {rule}")
    assert "pending" not in str(page_with(home, "Frankfurt").relative_to(home))
