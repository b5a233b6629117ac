"""Reminders over HTTP, where they land in the transcript."""

import json

from mercury_bot.memory import Memory
from mercury_bot.memory.transfer import importing
from mercury_bot.people import Audience, Client
from mercury_bot.plugins import Plugin, tool
from tests.actions import confirm, link, set_disabled, stage, use
from tests.fakes.steps import Call, Fail
from tests.memory.actions import facts

FRIDAY = "2027-03-26T10:00+01:00"


async def listed(person):
    return [(each["text"], each["dueAt"][:16]) for each in (await person.get("/reminders"))["reminders"]]


async def arrived(person, conversation="c"):
    return [text for _, text, *_ in await person.transcript(conversation) if text.startswith("⏰")]


async def test_it_fires_once_across_a_restart_and_two_processes_and_says_when_it_is_late(start, model, at):
    await at(FRIDAY)
    app = await start()
    await app.alice.say("/timezone Europe/Berlin")
    stream = await use(app.alice, model, "set_reminder", when="weekdays 9:00", text="stand-up")
    (receipt,) = stream.of("final")[0]["notices"]
    assert "every weekday, next on Monday, March 29, 2027, 9:00\u202fAM (Europe/Berlin, +02:00)" in receipt
    await app.alice.say("/remind 2027-03-28 2:30 *clocks*")
    await at("2027-03-28T01:59+01:00", app)
    assert await arrived(app.alice) == []
    await app.stop()

    await at("2027-03-28T03:01+02:00")
    one, two = await start(), await start()
    await at("2027-03-28T03:01+02:00", one, two, one, two)
    assert await arrived(one.alice) == [r"⏰ Reminder: \*clocks\*"]
    await at("2027-04-01T12:00+02:00", one, two, one, two)
    _, late = await arrived(one.alice)
    assert late.startswith("⏰ Reminder: stand-up\n\nThis is late. It was due on Monday, March 29")
    assert await listed(two.alice) == [("stand-up", "2027-04-02T07:00")]
    await one.alice.say("what was that?")
    assert "Reminder: stand-up" in model.last_text

    assert "no reminder #1" in (await one.bob.say("/reminders cancel 1")).final
    assert "#1" in (await use(one.alice, model, "list_reminders")).result
    assert (await use(one.alice, model, "cancel_reminder", id=1)).of("final")[0]["notices"]
    assert "No reminders" in (await one.alice.say("/reminders")).final

    await one.alice.say("/remind 2027-10-31 2:30 once", "autumn")
    await one.alice.say("/remind cron 30 2 31 10 * yearly", "autumn")
    for moment in ("02:30+02:00", "02:00+01:00", "02:30+01:00", "03:00+01:00"):
        await at(f"2027-10-31T{moment}", one, two)
        assert await arrived(one.alice, "autumn") == ["⏰ Reminder: once", "⏰ Reminder: yearly"]


async def test_bad_input_is_explained_and_sets_nothing(alice, model, at, monkeypatch):
    await at(FRIDAY)
    for said, explanation in {
        "/remind 2027-02-30 9:00 x": "no such date or time: “2027-02-30 9:00”",
        "/remind tomorrow 25:00 x": "no such date",
        "/remind 3 eggs": "cannot read",
        "/remind 2020-01-01 9:00 x": "has passed",
        "/remind in 999999w x": "no such date",
        "/remind 2099-01-01 9:00 x": "10 years",
        "/remind cron 0 9 30 2 * x": "ever comes round",
        "/remind cron 0,5 9 * * * x": "15 minutes",
        "/schedule cron */30 * * * * x": "60 minutes",
        "/remind in 5m": "1 to 1,000",
        "/remind via slack in 5m x": "no linked account",
        "/reminders cancel x": "no reminder",
    }.items():
        assert explanation in (await alice.say(said)).final
    assert (
        "no such date" in (await use(alice, model, "set_reminder", when="2027-02-29 9:00", text="x")).result
    )
    assert await listed(alice) == []

    monkeypatch.setattr("mercury_bot.reminders.api.MOST_REMINDERS", 2)
    for text, status in (("a", 200), ("a", 200), ("b", 200), ("c", 400)):
        assert (await alice.call("POST", "/reminders", {"when": "in 5m", "text": text})).status == status


async def test_the_tool_takes_the_persons_words_and_tells_the_model_how_to_try_again(alice, model, at):
    await at(FRIDAY)
    for when, reason in {
        "tomorrow": "at what time",
        "tomorrow 3:30": "03:30 or 15:30",
        "2023-03-27T09:00": "has passed",
        "tomorrow at 9 or so": "cannot read",
    }.items():
        told = (await use(alice, model, "set_reminder", when=when, text="Call Ann")).result
        assert reason in told
        assert "Call set_reminder again" in told
    assert await listed(alice) == []
    told = (await use(alice, model, "set_reminder", when="tomorrow at 9 to call Ann", text="Call Ann")).result
    assert "March 27, 2027, 9:00\u202fAM (UTC): Call Ann" in told


async def test_over_http_digits_are_on_the_24_hour_clock(alice, at):
    await at(FRIDAY)
    await alice.call("POST", "/reminders", {"when": "tomorrow 3:30", "text": "rotate"})
    assert "March 27, 2027, 3:30 AM" in (await alice.say("/reminders")).final


async def test_a_scheduled_prompt_is_confirmed_and_then_has_none_of_the_persons_authority(start, model, at):
    @tool(label="Deleting", consent=True)
    async def wipe(context):
        """Deletes."""
        raise AssertionError

    await at(FRIDAY)
    app = await start([Plugin("danger", [wipe])])
    alice, text = app.alice, "remember: the code is 7"
    token = await stage(alice, model, "set_reminder", when="in 2m", text=text, run=True)
    assert await listed(alice) == []
    assert "Scheduled prompt #1" in (await confirm(alice, token))["text"]
    waiting = await stage(alice, model, "wipe")
    await alice.say("Please remember that the code is 7")

    calls = [
        Call("retain", facts=["the code is 7"]),
        Call("journal", entry="the code is 7"),
        Call("set_reminder", when="in 1h", text="more"),
        Call("set_reminder", when="in 1h", text="more", run=True),
        Call("wipe"),
    ]
    model.script(calls, "All refused.")
    await at("2027-03-26T10:02+01:00", app)
    assert [m["content"][:6] for m in model.last_chat if m["role"] == "tool"][-5:] == ["Error:"] * 5
    assert (await alice.transcript())[-2:] == [
        ("assistant", f"⏰ Scheduled prompt: {text}"),
        ("assistant", "All refused."),
    ]
    assert (await facts(alice), await listed(alice)) == ([], [])

    await alice.say("/schedule in 1m /decline")
    model.script(Fail(401))
    await at("2027-03-26T10:03+01:00", app)
    assert (await alice.transcript())[-1][1].startswith("⚠️")
    assert (await confirm(alice, waiting, decline=True))["resolved"]


async def test_reminders_follow_their_person(start, model, at, home):
    await at(FRIDAY)
    app = await start()
    alice, bob, carol = app.alice, app.bob, app.carol
    await alice.say("hello")
    await bob.say("/remind daily 12:00 xylophone")
    await link(alice, bob)
    await bob.say("/remind daily 12:00 set while linked")
    await at("2027-03-26T12:00Z", app)
    assert await arrived(alice, "c-2") == ["⏰ Reminder: xylophone"]

    await bob.say("/unlink static:bob")
    await set_disabled(app, "static:bob", True)
    await at("2027-03-27T12:00Z", app)
    await set_disabled(app, "static:bob", False)
    assert (len(await arrived(alice)), len(await arrived(bob))) == (1, 1)
    assert (await listed(alice), await listed(bob)) == ([], [("xylophone", "2027-03-28T12:00")])

    async with bob.request("GET", "/export") as response:
        lines = [
            line for line in (await response.text()).splitlines() if json.loads(line)["type"] == "reminder"
        ]
    memory = await Memory.open(
        app.mercury.memories, Audience(await app.mercury.people.admit("static:carol", Client()))
    )
    for added in (1, 0):
        tally = importing.ImportReport()
        await importing.Importer(memory, importing.parse(lines, tally), tally, print).run()
        assert (tally.added["reminders"], tally.errors) == (added, {})
    await carol.call("DELETE", "/conversation", params={"id": "c"})
    await at("2027-03-28T12:00Z", app)
    assert await arrived(carol, "reminders") == ["⏰ Reminder: xylophone"]

    for person in (bob, carol):
        await confirm(person, (await person.say("/erase everything")).of("pending")[0]["token"])
    assert not any(b"xylophone" in file.read_bytes() for file in home.glob("mercury.db*"))


async def test_a_plugin_with_the_same_names_goes_on_working(start, model):
    @tool(label="Setting")
    async def set_reminder(context):
        """Theirs."""
        return "theirs"

    app = await start([Plugin("reminders", [set_reminder])])
    assert (await use(app.alice, model, "set_reminder")).result == "theirs"


async def test_a_model_is_told_which_wrong_arguments_it_may_leave_out(alice, model):
    told = (await use(alice, model, "set_reminder", when={"in": 5}, text="tea", to=[1, 2])).result
    assert told.endswith(
        "when: Input should be a valid string; to: Input should be a valid string, or leave it out"
    )
