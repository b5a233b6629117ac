import re

import pytest

from mercury_bot.linking.merging import DATA_KINDS
from mercury_bot.store import Area, tables
from mercury_bot.util import clock
from tests.actions import belongings, confirm, directory, link, promote, stage, write
from tests.fakes.steps import Call, Gate


async def code_from(person):
    return (await person.call("POST", "/link"))["code"]


async def accounts(person):
    return (await belongings(person))["accounts"]


@pytest.fixture
async def app(start, model):
    """Alice and Bob, with a conversation id and a note's path in common."""
    app = await start()
    await app.alice.call("PATCH", "/me", {"name": "Ada"})
    await app.bob.call("PATCH", "/me", {"name": "Bob", "timeZone": "Asia/Tokyo"})
    await write(app.alice, model, "plan.md", "alice's plan")
    await write(app.bob, model, "plan.md", "bob's plan")
    await write(app.bob, model, "plan-2.md", "bob's other plan", "c-2")
    return app


def test_every_kind_of_data_joins_the_merge():
    holders = (tables.people.c.id, tables.spaces.c.key)
    held = {
        table
        for table in tables.metadata.tables.values()
        for column in table.columns
        if column.name in ("space", "person_id") or any(map(column.references, holders))
    }
    moved_by_the_merge_itself = {tables.accounts, tables.link_sides}
    assert {kind.storage for kind in DATA_KINDS.values()} == held - moved_by_the_merge_itself | set(Area)


async def test_the_first_send_warns_and_the_second_links(app, model, home, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    asked = len(model.requests)
    reply = await app.alice.call("POST", "/link")
    code = reply["code"]
    assert re.fullmatch(r"[a-z0-9]{4}(-[a-z0-9]{4}){2}", code)
    assert (reply["expiresAt"], reply.headers["Cache-Control"]) == (clock.iso(1_800_000_600_000), "no-store")

    warning = (await app.bob.say(code.upper())).final
    assert all(
        words in warning for words in ("static:alice", "share everything", "asked for this code yourself")
    )
    assert "Ada" not in warning
    assert await accounts(app.bob) == ["static:bob"]
    assert (await app.bob.say(f"/link {code}")).final.startswith("Linked.")
    assert await accounts(app.bob) == ["static:alice", "static:bob"]
    assert "not valid" in (await app.carol.say(code)).final
    assert len(model.requests) == asked
    assert not any(code.encode() in file.read_bytes() for file in home.glob("mercury.db*"))


async def test_linking_loses_nothing_and_numbers_what_collides(app, model):
    alices, bobs = await belongings(app.alice), await belongings(app.bob)
    await link(app.alice, app.bob)
    both = await belongings(app.bob)
    assert both == await belongings(app.alice)
    assert both["me"] == {"ok": True, "name": "Ada", "language": None, "timeZone": "Asia/Tokyo"}
    assert both["conversations"] == {
        "c": alices["conversations"]["c"],
        "c-2": bobs["conversations"]["c-2"],
        "c-3": bobs["conversations"]["c"],
    }
    assert both["notes"] == {
        "personal/notes/plan.md": "alice's plan",
        "personal/notes/plan-2.md": "bob's other plan",
        "personal/notes/plan-3.md": "bob's plan",
    }
    assert sorted(both["tool_log"]) == sorted(alices["tool_log"] + bobs["tool_log"])
    await app.bob.say("hello")
    assert "alice's plan" in model.last_text
    assert "bob's plan" not in model.last_text


async def test_the_issuer_is_told_once(app):
    await link(app.alice, app.bob)
    assert "notices" not in (await app.bob.say("hi")).of("final")[0]
    (notice,) = (await app.alice.say("hi")).of("final")[0]["notices"]
    assert (
        notice == "The account static:bob was linked to yours. If that was not you, send /unlink static:bob"
    )
    assert "notices" not in (await app.alice.say("hi")).of("final")[0]


async def test_authority_is_not_carried_over_but_authorship_is(app, model):
    await promote(app.bob, model, "plan.md", "plan.md")
    model.script(Call("web_fetch", url="http://127.0.0.1/"))
    await confirm(app.bob, (await app.bob.say("read")).of("pending")[0]["choices"][1]["token"])
    assert (await app.bob.get("/sites"))["sites"] == ["127.0.0.1"]
    token = await stage(
        app.bob, model, "promote_note", "c-2", **{"from": "personal/notes/plan.md", "to": "x.md"}
    )
    bobs_code = await code_from(app.bob)
    await link(app.alice, app.bob)
    assert (await app.bob.get("/sites"))["sites"] == []
    assert not (await confirm(app.bob, token, "c-2"))["resolved"]
    assert "not valid" in (await app.carol.say(bobs_code)).final
    assert (await promote(app.alice, model, "plan.md", "plan.md"))["text"].startswith("Copied")


async def test_refusals_that_leave_the_code_alive(app):
    code = await code_from(app.alice)
    assert "your own" in (await app.alice.say(code)).final
    await app.bob.say(code)
    for _ in range(2):
        assert "already claimed" in (await app.carol.say(code)).final
    assert (await app.bob.say(code)).final.startswith("Linked.")


async def test_asking_again_voids_the_last_code_and_a_code_lasts_ten_minutes(app, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    first = await code_from(app.alice)
    second = re.search("`(.+)`", (await app.alice.say("/link")).final)[1]
    assert "not valid" in (await app.bob.say(first)).final
    time_machine.shift(599)
    assert "would link" in (await app.bob.say(second)).final
    time_machine.shift(1)
    assert "not valid" in (await app.bob.say(second)).final


async def test_someone_else_in_the_directory_is_refused_and_voids_the_code(start):
    people = directory(alice=["static:alice"], bob=["static:bob"])
    app = await start(DIRECTORY_STATIC_PEOPLE=people, MERCURY_ACCESS_UNKNOWN="allow")
    code = await code_from(app.alice)
    assert "different people" in (await app.bob.say(code)).final
    assert "not valid" in (await app.carol.say(code)).final
    assert "different people" in (await app.bob.say(await code_from(app.carol))).final
    await link(app.alice, app.carol)


async def test_guesses_are_throttled(app, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    code = await code_from(app.alice)
    for number in range(10):
        assert "not valid" in (await app.carol.say(f"aaaa-bbbb-{number:04}")).final
    assert "Too many" in (await app.carol.say(code)).final
    assert "would link" in (await app.bob.say(code)).final


@pytest.mark.parametrize("leaver", ["bob", "alice"])
async def test_unlinking_within_seven_days_gives_back_what_was_brought(app, model, leaver):
    before = {name: await belongings(getattr(app, name)) for name in ("alice", "bob")}
    await link(app.alice, app.bob)
    await app.alice.say("said together", "later")
    reply = await app.alice.call("DELETE", f"/accounts?id=static:{leaver}")
    assert reply.json == {"ok": True, "unlinked": [f"static:{leaver}"], "dataReturned": True}
    assert await belongings(getattr(app, leaver)) == before.pop(leaver)
    ((stayer, had),) = before.items()
    has = await belongings(getattr(app, stayer))
    assert (has["me"], sorted(has["notes"].values())) == (had["me"], sorted(had["notes"].values()))
    assert len(has["conversations"]) == len(had["conversations"]) + 1


async def test_unlinking_later_leaves_the_data_with_the_person(app, time_machine):
    time_machine.move_to(1_800_000_000, tick=False)
    await link(app.alice, app.bob)
    time_machine.shift(7 * 86_400 + 1)
    assert "data stays" in (await app.bob.say("/unlink static:bob")).final
    assert ((await belongings(app.bob))["notes"], len((await belongings(app.alice))["notes"])) == ({}, 3)


async def test_links_are_undone_in_turn_through_any_renaming(app, model):
    await write(app.carol, model, "plan.md", "carol's plan")
    before = [await belongings(person) for person in (app.alice, app.bob, app.carol)]
    await link(app.bob, app.carol)
    await link(app.alice, app.bob)
    assert "static:bob and static:carol" in (await app.bob.say("/unlink static:bob")).final
    await app.carol.say("/unlink static:carol")
    assert [await belongings(person) for person in (app.alice, app.bob, app.carol)] == before


async def test_only_ones_own_accounts_can_be_unlinked_and_never_the_last(app):
    await link(app.alice, app.bob)
    assert (await app.carol.call("DELETE", "/accounts?id=static:bob")).refusal == (404, "no such account")
    assert "not one of your accounts" in (await app.carol.say("/unlink static:bob")).final
    assert (await app.carol.call("DELETE", "/accounts?id=static:carol")).status == 409
    assert "static:alice and static:bob" in (await app.bob.say("/accounts")).final


async def test_a_turn_that_runs_across_the_link_loses_nothing(app, model):
    model.script(
        [gate := Gate(), Call("write_file", path="personal/notes/late.md", content="late")], "Written"
    )
    running = await app.bob.start("write it", "c-2")
    await gate.reached.wait()
    await link(app.alice, app.bob)
    gate.opened.set()
    await running.rest()
    both = await belongings(app.alice)
    assert (both["notes"]["personal/notes/late.md"], both["conversations"]["c-2"][-1]) == (
        "late",
        ("assistant", "Written"),
    )


async def test_a_claimant_cannot_evict_the_issuer_and_keep_their_data(app, model):
    await link(app.alice, app.bob)
    await write(app.alice, model, "since.md", "written together", "since")
    await link(app.alice, app.carol)
    for account in ("static:alice", "static:bob"):
        await app.carol.say(f"/unlink {account}")
    carols = await belongings(app.carol)
    assert (carols["notes"], carols["conversations"]) == ({}, {})


async def test_a_brief_link_is_still_told_and_leaves_no_trace_of_the_leavers_notes(app, model, home):
    await link(app.alice, app.bob)
    await write(app.bob, model, "plan-3.md", "bob's edit", "c-2")
    await app.bob.say("/unlink static:bob")
    assert "static:bob" in (await app.alice.say("hi")).of("final")[0]["notices"][0]
    assert "bob's" not in str(await belongings(app.alice))
    (version,) = home.glob("vault/spaces/*/versions/notes/*")
    assert (version.parents[2] / "wiki/notes/plan.md").read_text() == "bob's edit"
