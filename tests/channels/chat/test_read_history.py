"""`read_history`, and who may read which room through it."""

import random
import re

import pytest

from mercury_bot.memory.erase.retention import expire
from tests.actions import ask, read_history, use
from tests.fakes.chat.base import Refused
from tests.statements import watched

DAY = 24 * 3600


async def test_a_member_catches_up_from_a_direct_message_with_a_link_to_each_message(reading, chat, model):
    await chat.earlier("ann", "ancient news", chat.top_of("ops"), ago=9 * DAY)
    said = [await chat.earlier("ann", text, chat.top_of("ops")) for text in ("the disk is full", "fixed")]
    result, answer = await read_history(chat, model, "ann", room="#ops", since="yesterday")
    assert "ancient" not in result
    assert f'"Ann": the disk is full ({chat.link(said[0])})' in result
    assert chat.link(said[1]) in answer.links
    result, _ = await read_history(chat, model, "ann", room="ops", query="disks")
    assert ("disk is full" in result, "fixed" in result) == (True, False)
    result, _ = await read_history(chat, model, "ann", room="ops", until="3 days ago")
    assert ("ancient" in result, "fixed" in result) == (True, False)


async def test_anyone_else_cannot_tell_a_private_room_from_none(reading, chat, model):
    await chat.earlier("ann", "the disk is full", chat.top_of("ops"))
    hidden, _ = await read_history(chat, model, "ben", room="#ops")
    absent, _ = await read_history(chat, model, "ben", room="#abc")
    chat.faults["members"] = [Refused("blocked")]
    failed, _ = await read_history(chat, model, "ben", room="#ops")
    assert hidden == failed == absent.replace("abc", "ops")


async def test_a_room_reads_only_itself(reading, chat, model):
    await chat.earlier("ann", "the disk is full", chat.top_of("ops"))
    await chat.earlier("ben", "lunch is at one", chat.top_of("room"))
    result, _ = await read_history(chat, model, "ann", chat.top_of("room"), room="#ops")
    assert "I read only that room" in result
    result, _ = await read_history(chat, model, "ann", chat.top_of("room"))
    assert "lunch is at one" in result
    assert "disk" not in str(model.requests)


async def test_pages_go_back_to_the_start_without_a_gap_or_a_repeat(reading, chat, model):
    for number in range(260):
        await chat.earlier("ann", f"point {number} {'and so on ' * 5}", chat.top_of("ops"))
    read, until = [], ""
    while until is not None:
        result, answer = await read_history(chat, model, "ann", room="#ops", until=until)
        read = [*map(int, re.findall(r"point (\d+)", result)), *read]
        until = found[1] if (found := re.search(r'until "(before:.*?)"', result)) else None
        assert ("only a part" in answer.text) == (until is not None)
    assert read == list(range(260))


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_channel_comes_with_its_threads_and_what_apps_posted(app, chat, model):
    await chat.earlier("ann", "who can deploy?", "ops/1")
    await chat.earlier("ben", "done", "ops/1")
    alert = {"title": "Disk full", "fields": [{"title": "Host", "value": "db1"}]}
    await chat.earlier("ann", "", "ops/2", bot_id="B7", username="Monitor", attachments=[alert])
    result, _ = await read_history(chat, model, "ann", room="#C700")
    assert re.search(
        r'(?s)"Ann": who can deploy.*"Ben" in its thread: done.*"Monitor": Disk full\n>   Host: db1', result
    )


async def test_the_web_app_reads_the_rooms_of_a_linked_account(reading, chat, model):
    await chat.earlier("ann", "the disk is full", chat.top_of("ops"))
    await reading.alice.say("hi")
    assert "read_history" not in model.last_text
    code = (await reading.alice.call("POST", "/link"))["code"]
    for _ in range(2):
        await chat.write("ann", code)
    await chat.hears("ann", "Linked.")
    assert "disk is full" in (await use(reading.alice, model, "read_history", room="#ops")).result
    assert [(e["toolName"], e["output"]) for e in (await reading.alice.get("/tool-log"))["entries"]] == [
        ("read_history", "[…]")
    ]


async def test_code_looks_the_room_up_for_a_small_model(chat, connect_with_history, model):
    await connect_with_history(MERCURY_MODEL_SMALL="true")
    said = await chat.earlier("ann", "the disk is full", chat.top_of("ops"))
    (answer,) = await ask(chat, model, "ann", "what did I miss in #ops since Monday?")
    assert "disk is full" in model.last_text
    assert chat.link(said) in answer.links
    (answer,) = await ask(chat, model, "ben", "what did I miss in #ops since Monday?")
    assert ("disk" in model.last_text, "I know of no room #ops" in answer.text) == (False, True)


@pytest.mark.parametrize("seed", range(2))
async def test_no_request_holds_a_message_that_a_reader_of_the_answer_could_not_read(
    chat, connect_with_history, model, seed
):
    """Each message is a word of its own. No scripted answer repeats one, so it came from the platform."""
    await connect_with_history(SLACK_ALLOW_GUESTS="true")
    choose, people, rooms = random.Random(seed), ["ann", "ben", "user1", "stranger"], ["room", "ops"]
    guests = {"stranger"} if chat.name == "slack" else set()
    people = [each for each in people if each != "stranger" or guests]
    chat.members["room"].update(guests)
    written, outcomes = {"word100x": "ops"}, set()
    await chat.earlier("ann", "word100x", chat.top_of("ops"))
    for step in range(45):
        person, room, action = choose.choice(people), choose.choice(rooms), choose.random()
        if action < 0.2:
            chat.members["ops"] ^= {person}
        elif action < 0.5 and person in chat.members[room]:
            written[word := f"word{step}x"] = room
            await chat.earlier(person, word, chat.top_of(room))
        else:
            asked_in = choose.choice([None, None, *(each for each in rooms if person in chat.members[each])])
            model.requests.clear()
            await read_history(chat, model, person, asked_in and chat.top_of(asked_in), room=f"#{room}")
            sources = {written[word] for word in re.findall(r"word\d+x", str(model.requests))}
            own = {each for each in rooms if person in chat.members[each] and person not in guests}
            assert sources <= ({asked_in} if asked_in else own), (step, person, asked_in)
            if room in written.values():
                assert (room in sources) == (room == asked_in if asked_in else room in own), (step, person)
                outcomes.add(room in sources)
    assert outcomes == {True, False}


@pytest.mark.parametrize("platform", ["telegram"])
class TestKeptHistory:
    async def test_only_an_admin_turns_it_on_and_turning_it_off_erases(self, chat, connect, model, home):
        await connect(MERCURY_ADMINS=chat.account("ann"))
        await chat.earlier("ben", "before anything", "room")
        await chat.command("ben", "/config rooms.keep_history on", "room")
        await chat.hears("room", "Only one of Mercury")
        await chat.command("ann", "/config rooms.keep_history on", "room")
        await chat.hears("room", "From now on I keep")
        await chat.redeliver(await chat.earlier("ben", "the gate code is 7731529", "room"))
        await chat.earlier("ben", "remember: my password is hunter2!", "room")
        result, _ = await read_history(chat, model, "ann", "room")
        assert [result.count(each) for each in ("before anything", "7731529", "hunter2")] == [0, 1, 0]

        await chat.command("ann", "/export", "room")
        assert "7731529" in (await chat.gets_file("ann")).text
        await chat.command("ann", "/config rooms.keep_history off", "room")
        await chat.hears("room", "have erased")
        assert not any(b"7731529" in file.read_bytes() for file in home.glob("mercury.db*"))
        await ask(chat, model, "ann", "and now?", where="room")
        assert "7731529" not in model.last_text

    async def test_retention_and_erasure_apply(self, chat, connect_with_history, model):
        app = await connect_with_history(MERCURY_RETENTION_DAYS=5)
        await chat.earlier("ben", "old news", "room", ago=9 * DAY)
        await chat.earlier("ben", "fresh news", "room")
        assert "old news" in (await read_history(chat, model, "ann", room="room"))[0]
        await expire(app.mercury.memories)
        result, _ = await read_history(chat, model, "ann", room="room")
        assert ("old news" in result, "fresh news" in result) == (False, True)
        await chat.command("ann", "/erase conversation", "room")
        await chat.press("ann", await chat.hears("room", "for good?"), "Confirm")
        await chat.hears("room", "Erased.")
        assert "news" not in (await read_history(chat, model, "ann", room="room"))[0]


@pytest.mark.parametrize("platform", ["telegram"])
async def test_an_erasure_that_is_cut_short_has_hidden_the_kept_history_too(reading, chat, model):
    await chat.earlier("ben", "the gate code is 7731529", "room")
    assert "7731529" in (await read_history(chat, model, "ann", "room"))[0]
    await chat.command("ann", "/erase conversation", "room")
    card = await chat.hears("room", "for good?")
    with watched("DELETE FROM messages", fails_from=1):
        await chat.press("ann", card, "Confirm")
        await chat.hears("room", "still stored")
    assert "7731529" not in (await read_history(chat, model, "ann", "room"))[0]
