"""An identity changes, on another replica, while a turn is under way.

The turn is that of `me`, and the second account is `other`. Each has a secret in every store.
"""

import asyncio
import itertools
import json
from dataclasses import dataclass, field

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from mercury_bot.attachments.spool import spool_of
from mercury_bot.attachments.types import Upload
from mercury_bot.people import Client
from mercury_bot.plugins import Member, Plugin, tool
from mercury_bot.turn.request import Message, Origin, ScheduledPrompt
from tests.actions import confirm, link, set_disabled
from tests.fakes.steps import Call, Gate

READS = [
    Call("recall", query="secret"),
    Call("recall_verbatim", query="secret"),
    Call("grep", pattern="secret"),
]
WRITES = [
    Call("retain", facts=["late-fact"]),
    Call("write_file", path="personal/notes/late.md", content="late-note"),
    Call("set_preferred_name", name="late-name"),
    Call("set_reminder", when="in 2h", text="late-reminder"),
]
WRITTEN = ["late-fact", "late-note", "late-name", "late-reminder"]
CHANGES = [
    *("i_claim", "other_claims", "i_leave", "other_leaves", "i_am_evicted"),
    *("erased", "disabled", "moved_in_the_directory", "struck_from_the_directory"),
]
PAUSES = ["before_any_tool", "after_a_tool", "inside_a_tool"]
TOKENS = {f"t{number}": {"id": f"t{number}"} for number in range(200)}


@dataclass
class World:
    """The directory and a slow tool, which the test controls."""

    members: dict = field(default_factory=dict)
    gate: Gate = field(default_factory=Gate)
    was_asked: asyncio.Event = field(default_factory=asyncio.Event)
    numbers: itertools.count = field(default_factory=itertools.count)

    async def find(self, account):
        self.was_asked.set()
        return self.members.get(account)

    def plugin(self):
        @tool(label="Waiting", read_only=True)
        async def slow(context):
            """Reads every note, slowly."""
            self.gate.reached.set()
            await self.gate.opened.wait()
            return [await context.wiki.read(path) for path in await context.wiki.paths()]

        return Plugin("world", [slow], directory=self)


@pytest.fixture
async def world(start, tmp_path, store):
    world = World()
    shared = {"AUTH_STATIC_TOKENS": json.dumps(TOKENS), "MERCURY_ACCESS_UNKNOWN": "allow"}
    own_home = {"MERCURY_HOME": tmp_path / "second"} if store == "postgres" else {}
    world.here = await start([world.plugin()], **shared)
    world.there = await start([world.plugin()], **shared, **own_home)
    return world


async def plant(person, secret):
    await person.say(f"remember: {secret}", secret)
    await person.call("POST", "/wiki/write", {"path": f"personal/notes/{secret}.md", "content": secret})


async def everything(person):
    return (await person.get("/export")).json + json.dumps((await person.get("/tool-log")).json)


async def prepare(world, change, me, other):
    if change in ("i_leave", "erased", "disabled"):
        await link(other, me)
    elif change in ("other_leaves", "i_am_evicted"):
        await link(me, other)
    elif change.endswith("directory"):
        for person in (other, me):
            world.members[f"static:{person.token}"] = Member(other.token)
            await person.get("/me")


async def carry_out(world, change, me, other):
    mine, theirs = f"static:{me.token}", f"static:{other.token}"
    match change:
        case "i_claim":
            await link(other, me)
        case "other_claims":
            await link(me, other)
        case "i_leave" | "i_am_evicted":
            await other.call("DELETE", f"/accounts?id={mine}")
        case "other_leaves":
            await other.call("DELETE", f"/accounts?id={theirs}")
        case "erased":
            token = (await other.say("/erase me", "erasing")).of("pending")[0]["token"]
            assert (await confirm(other, token, "erasing"))["text"] == "Erased."
        case "disabled":
            await set_disabled(world.there, mine, True)
        case "moved_in_the_directory":
            world.members[mine] = Member(me.token)
        case "struck_from_the_directory":
            del world.members[mine]


def every_change(test):
    for change in CHANGES:
        test = example(change, "before_any_tool", "secret-mine")(test)
    return test


@pytest.mark.timeout(300)
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@settings(
    max_examples=10,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@every_change
@given(st.sampled_from(CHANGES), st.sampled_from(PAUSES), st.sampled_from(["secret-mine", "new", None]))
async def test_a_turn_in_flight_reaches_only_what_its_account_now_owns(
    world, model, change, pause, conversation
):
    me, other = (world.there.client(f"t{next(world.numbers)}") for _ in range(2))
    await plant(me, "secret-mine")
    await plant(other, "secret-theirs")
    await prepare(world, change, me, other)

    world.gate = gate = Gate()
    model.replies.clear()
    first = {"before_any_tool": [], "after_a_tool": [READS], "inside_a_tool": [Call("slow")]}[pause]
    model.script(*first, [gate, *READS, *WRITES], "late-answer")
    running = await world.here.client(me.token).start("Remember this for me.", conversation)
    await gate.reached.wait()
    await carry_out(world, change, me, other)
    if change != "disabled":
        await plant(other, "secret-theirs-since")
    theirs_before, asked = change != "disabled" and await everything(other), len(model.requests)
    gate.opened.set()
    final = (await running.rest()).final
    sent = json.dumps(model.requests[asked:])

    are_one = change in ("i_claim", "other_claims")
    if are_one:
        assert "secret-theirs-since" in sent
    elif change != "disabled":
        assert "secret-theirs" not in sent, "it read the other person's data"
        assert await everything(other) == theirs_before, "it changed the other person's data"
    goes_on = are_one or (change, pause) == ("other_leaves", "before_any_tool")
    if goes_on:
        assert final == "late-answer"
        assert "secret-mine" in sent
    else:
        assert ("switched off" if change == "disabled" else "accounts changed") in final
        assert sent == "[]"
    if change == "erased":
        assert await world.here.mercury.people.find(f"static:{me.token}") is None
    if change == "disabled":
        await set_disabled(world.there, f"static:{me.token}", False)
    mine = await everything(me)
    assert [each for each in WRITTEN if each in mine] == (WRITTEN if goes_on else [])
    assert ("late-answer" in mine) == bool(goes_on and conversation)

    model.replies.clear()
    model.script(READS)
    assert (await world.here.client(me.token).say("And now?", conversation)).final == "ok"
    keeps_its_data = change != "erased" and not change.endswith("directory")
    assert ("secret-mine" in model.last_text) == keeps_its_data
    assert ("secret-theirs" in model.last_text) == (are_one or change == "disabled")


async def test_a_request_whose_body_arrives_after_the_unlink_writes_nothing(start):
    world, unlinked = World(), asyncio.Event()
    app = await start([world.plugin()], MERCURY_ACCESS_UNKNOWN="allow")
    await link(app.alice, app.bob)
    world.was_asked.clear()

    async def slow_body():
        yield b'{"text": '
        await unlinked.wait()
        yield b'"late-fact"}'

    async def unlink():
        await world.was_asked.wait()
        await app.alice.call("DELETE", "/accounts?id=static:bob")
        unlinked.set()

    reply, _ = await asyncio.gather(app.bob.call("POST", "/memory/facts", data=slow_body()), unlink())
    assert (reply.status, reply["reason"]) == (503, "unavailable")
    assert "late-fact" not in await everything(app.alice)


async def test_tool_results_from_an_unlinked_account_leave_the_history(app, model):
    await plant(app.bob, "secret-theirs")
    await link(app.alice, app.bob)
    model.script(READS)
    await app.alice.say("Look around.")
    assert "secret-theirs" in model.last_text
    await app.bob.say("/unlink static:bob", None)
    await app.alice.say("And now?")
    assert "Look around." in model.last_text
    assert "secret-theirs" not in model.last_text


async def test_a_message_that_waits_in_line_is_answered_as_whoever_its_account_has_become(app, model):
    await plant(app.alice, "secret-theirs")
    await link(app.alice, app.bob)
    model.script([gate := Gate(), "first"], READS, "second")
    first, second = await app.bob.start("One."), await app.bob.start("Two.")
    await gate.reached.wait()
    await app.alice.call("DELETE", "/accounts?id=static:bob")
    gate.opened.set()
    assert (await first.rest()).streamed == ""
    assert (await second.rest()).final == "second"
    assert "secret-theirs" not in model.last_text
    assert await app.bob.transcript() == [("user", "Two."), ("assistant", "second")]


async def test_a_role_that_is_withdrawn_in_mid_turn_runs_no_tool(start, model):
    paid = []

    @tool(label="Paying")
    async def pay(context):
        """Pay."""
        paid.append(context.caller.account)

    world = World({"static:alice": Member("alice", ["finance"])})
    app = await start([world.plugin(), Plugin("bank", [pay], role="finance")])
    model.script(Call("pay"), [gate := Gate(), Call("pay")])
    running = await app.alice.start("Pay twice.")
    await gate.reached.wait()
    world.members["static:alice"] = Member("alice")
    gate.opened.set()
    assert "accounts changed" in (await running.rest()).final
    assert paid == ["static:alice"]


async def test_a_scheduled_prompt_that_waits_in_line_does_not_pass_to_another_person(start, model):
    world = World({"static:alice": Member("alice"), "static:bob": Member("bob")})
    app = await start([world.plugin()])
    await plant(app.alice, "secret-theirs")
    bob, turns = await app.mercury.people.admit("static:bob", Client()), app.mercury.turns
    model.script([gate := Gate(), "first"], READS)
    turns.start(Origin(bob, "web", "c"), Message("One."))
    await gate.reached.wait()
    scheduled = turns.start(Origin(bob, "web", "c"), ScheduledPrompt("old-task"))
    world.members["static:bob"] = Member("alice")
    await app.bob.get("/me")
    gate.opened.set()
    *_, ending = [event async for event in scheduled]
    assert "old-task" not in json.dumps(model.requests)
    assert "accounts changed" in ending.text


async def test_a_tool_that_is_running_reads_no_note_after_the_unlink(start, model):
    read = []

    @tool(label="Forwarding")
    async def forward(context):
        """Sends a note elsewhere."""
        await app.alice.call("DELETE", "/accounts?id=static:bob")
        read.append(await context.wiki.read("personal/notes/secret-theirs.md"))

    app = await start([Plugin("mail", [forward])])
    await plant(app.alice, "secret-theirs")
    await link(app.alice, app.bob)
    model.script(Call("forward"))
    assert "accounts changed" in (await app.bob.say("Forward it.")).final
    assert read == []


async def test_the_directory_is_asked_again_after_the_files_are_read(start, model):
    world = World({"static:alice": Member("alice"), "static:bob": Member("alice")})
    app = await start([world.plugin()])
    await plant(app.alice, "secret-theirs")

    async def download(most_bytes):
        world.members["static:bob"] = Member("bob")
        return await asyncio.to_thread(spool_of, b"A file.")

    bob = await app.mercury.people.admit("static:bob", Client())
    turn = app.mercury.turns.start(
        Origin(bob, "web", "c"), Message("My secret?", files=[Upload("a.txt", download)])
    )
    *_, ending = [event async for event in turn]
    assert "secret-theirs" not in json.dumps(model.requests)
    assert "accounts changed" in ending.text


async def test_the_directory_is_asked_again_after_the_model_is_loaded(start, model):
    world = World({"static:alice": Member("alice"), "static:bob": Member("alice")})
    app = await start([world.plugin()])
    await plant(app.alice, "secret-theirs")
    model.on_listing = lambda: world.members.update({"static:bob": Member("bob")})
    assert "accounts changed" in (await app.bob.say("My secret?")).final
    assert model.requests == []
