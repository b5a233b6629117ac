import pytest

from mercury_bot.plugins import Member, Plugin, tool
from mercury_bot.settings import ConfigError
from tests.actions import belongings, directory, link, use, write


async def test_a_stranger_gets_403_before_their_input_is_read_and_leaves_no_trace(start):
    app = await start(DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice"]))
    reply = await app.bob.call("POST", "/turn", data="{broken", headers={"Accept-Language": "it"})
    assert (reply.status, reply["reason"], reply.headers["Content-Language"]) == (403, "unknown", "it")
    assert reply["error"].startswith("Non ti conosco")
    assert "static:bob" in reply["error"]
    assert (await app.bob.get("/health")).status == 403
    assert await app.mercury.people.everyone() == []


async def test_an_empty_directory_admits_nobody_and_allow_admits_strangers(start):
    assert (await (await start(DIRECTORY_STATIC_PEOPLE="[]")).bob.get("/me")).status == 403
    lenient = await start(DIRECTORY_STATIC_PEOPLE="[]", MERCURY_ACCESS_UNKNOWN="allow")
    assert (await lenient.bob.get("/me")).status == 200


async def test_a_failing_directory_gives_503_and_is_asked_again(start):
    class Flaky:
        is_down = True

        async def find(self, account):
            if self.is_down:
                raise ConnectionError("ldap is down")
            return Member("a", ["ops"])

    alice = (await start([Plugin("ldap", directory=(flaky := Flaky()))])).alice
    reply = await alice.get("/me")
    assert (reply.status, reply["reason"]) == (503, "unavailable")
    assert "ldap" not in reply["error"]
    flaky.is_down = False
    assert (await alice.get("/accounts"))["roles"] == ["ops"]
    with pytest.raises(ConfigError, match="one directory"):
        await start([Plugin("ldap", directory=flaky)], DIRECTORY_STATIC_PEOPLE="[]")


async def test_accounts_listed_together_are_one_person_with_all_they_had(start, model):
    before = await start()
    await write(before.alice, model, "a.md", "A")
    await write(before.bob, model, "b.md", "B")
    app = await start(DIRECTORY_STATIC_PEOPLE=directory(ada=["static:alice", "static:bob", "static:carol"]))
    for person in (app.carol, app.alice, app.bob):
        await person.get("/me")
    assert sorted((await belongings(app.carol))["notes"].values()) == ["A", "B"]
    assert (await app.alice.call("DELETE", "/accounts?id=static:bob")).status == 409


async def test_a_new_directory_id_keeps_the_data_but_a_reassigned_account_takes_none(start, model):
    first = await start(DIRECTORY_STATIC_PEOPLE=directory(ada=["static:alice", "static:bob"]))
    await write(first.alice, model, "a.md", "A")
    await first.bob.get("/me")
    renamed = await start(DIRECTORY_STATIC_PEOPLE=directory(lovelace=["static:alice", "static:bob"]))
    assert (await belongings(renamed.bob))["notes"] == {"personal/notes/a.md": "A"}
    moved = await start(DIRECTORY_STATIC_PEOPLE=directory(lovelace=["static:alice"], other=["static:bob"]))
    assert (await belongings(moved.bob))["notes"] == {}
    assert (await belongings(moved.alice))["notes"] == {"personal/notes/a.md": "A"}


async def test_an_account_taken_off_an_entry_or_moved_from_it_leaves_its_data(start, model):
    first = await start(DIRECTORY_STATIC_PEOPLE=directory(ada=["static:alice", "static:bob", "@admin"]))
    await write(first.alice, model, "a.md", "A")
    await first.bob.get("/me")
    assert (
        await (await start(DIRECTORY_STATIC_PEOPLE=directory(ada=["static:alice"]))).bob.get("/me")
    ).status == 403
    moved = await start(DIRECTORY_STATIC_PEOPLE=directory(ada=["static:carol"], other=["static:alice"]))
    assert (await belongings(moved.alice))["notes"] == {}
    assert (await belongings(moved.carol))["notes"] == {"personal/notes/a.md": "A"}


async def test_a_linked_account_is_in_only_while_another_is_in_its_own_right(start):
    open_door = await start()
    await link(open_door.alice, open_door.bob)
    listed = await start(DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice", "@ops"]))
    assert (await listed.bob.get("/accounts"))["roles"] == ["ops"]
    gone = await start(DIRECTORY_STATIC_PEOPLE=directory(carol=["static:carol"]))
    assert (await gone.bob.get("/me")).status == 403


async def test_a_plugin_with_a_role_does_not_exist_for_others(start, model):
    @tool(label="Paying")
    async def pay(context):
        """Pay."""
        return "paid"

    people = directory(alice=["static:alice", "@finance"], bob=["static:bob"])
    app = await start([Plugin("bank", [pay], role="finance")], DIRECTORY_STATIC_PEOPLE=people)
    assert (await use(app.alice, model, "pay")).result == "paid"
    assert "no such tool" in (await use(app.bob, model, "pay")).result
    assert "Pay." not in model.last_text
    assert ["bank" in str((await each.get("/manifest")).json) for each in (app.alice, app.bob)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("provider", ["ollama"])  # no SDK to import in each process
async def test_the_operator_links_lists_disables_and_unlinks_beside_a_live_server(app, command, model):
    await app.alice.say("/name Ada")
    await write(app.bob, model, "b.md", "B")
    assert (await command("people", "link", "static:bob", "static:alice")).status == 0
    assert (await command("people")).out == "static:alice static:bob\n  name: Ada\n"
    await command("people", "disable", "static:alice")
    assert [(await each.get("/me")).status for each in (app.alice, app.bob, app.carol)] == [403, 403, 200]
    assert "switched off" in (await command("run", "hi")).err
    await command("people", "enable", "static:bob")
    assert (
        await command("people", "unlink", "static:bob")
    ).out == "Unlinked static:bob, with what came with the link.\n"
    assert (await belongings(app.bob))["notes"] == {"personal/notes/b.md": "B"}
    unknown = await command("people", "disable", "static:nobody")
    assert (unknown.status, "has not seen" in unknown.err) == (1, True)
