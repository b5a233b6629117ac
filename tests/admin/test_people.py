import json
import time

import pytest

from mercury_bot.util import clock
from tests.actions import another_try, directory, link
from tests.admin.actions import audit, change, invite, listed, redeem, roles_of
from tests.fakes.identity import Signer
from tests.memory.actions import facts, save
from tests.ops.doctor.test_doctor import doctor, says  # noqa: F401

ONLY_ALICE = directory(alice=["static:alice"])


async def test_an_invitation_signs_in_once_and_beside_a_directory(start, alice):
    alice = (await start(DIRECTORY_STATIC_PEOPLE=ONLY_ALICE)).alice
    made = await alice.call("POST", "/admin/invites", {"name": "Dana", "roles": ["finance"]})
    assert (await listed(alice, made["account"]))["invitationOpen"]
    again = await alice.call("POST", "/admin/invites", {"account": made["account"]})
    assert (await redeem(alice, made["url"])).status == 400
    dana = type(alice)(alice.session, alice.url, (await redeem(alice, again["url"]))["token"])
    assert (await redeem(alice, again["url"])).status == 400
    assert ((await dana.get("/me"))["name"], await roles_of(dana)) == ("Dana", ["finance"])
    assert (await dana.say("hi")).final == "ok"


async def test_an_admin_gets_no_link_to_anyone_who_may_have_data(alice):
    account, _ = await invite(alice)
    assert (await alice.call("POST", "/admin/invites", {"account": account})).status == 400
    for other in ("static:bob", "oidc:not-yet-seen"):
        assert (await alice.call("POST", "/admin/invites", {"account": other}))["url"] is None


async def test_an_account_is_let_in_until_the_directory_takes_the_person_over(start):
    app = await start(DIRECTORY_STATIC_PEOPLE=ONLY_ALICE)
    assert (await app.bob.get("/me")).status == 403
    await app.alice.call("POST", "/admin/invites", {"account": "static:bob"})
    assert (await app.bob.get("/me")).status == 200
    with_bob = await start(DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice"], bob=["static:bob"]))
    assert (await with_bob.bob.get("/me")).status == 200
    assert (await app.bob.get("/me")).status == 403


async def test_an_invited_browser_stays_signed_in_while_it_is_used(alice, time_machine):
    _, dana = await invite(alice)
    for days, status in ((20, 200), (20, 200), (31, 401)):
        time_machine.move_to((clock.now() + days * clock.DAY) / 1000)
        assert (await dana.get("/me")).status == status


async def test_a_role_takes_effect_at_once_and_leaves_with_its_account(app, alice):
    await link(app.bob, app.carol)
    assert (await change(alice, "static:carol", roles=["finance", " admin "])).status == 200
    assert (await app.bob.get("/admin/people")).status == 200
    await app.bob.call("DELETE", "/accounts", params={"id": "static:carol"})
    assert (await roles_of(app.bob), await roles_of(app.carol)) == ([], ["admin", "finance"])
    assert "your own access" in (await change(app.carol, "static:carol", roles=[]))["error"]
    await change(alice, "static:carol", roles=[])
    assert (await app.carol.get("/admin/people")).status == 403


@pytest.mark.parametrize(
    ("account", "fields", "status"),
    [
        ("static:alice", {"disabled": True}, 400),
        ("static:bob", {"disabled": True, "roles": ["a\nb"]}, 400),
        ("static:bob", {"roles": "finance"}, 400),
        ("static:bob", {"disabled": "yes"}, 400),
        ("static:nobody", {"disabled": True}, 404),
    ],
)
async def test_a_refused_change_changes_nothing(app, alice, account, fields, status):
    await app.bob.get("/me")
    assert (await change(alice, account, **fields)).status == status
    assert await audit(alice) == []


@pytest.mark.parametrize(
    ("claim", "shaped"),
    [
        ("groups", lambda groups: {"groups": groups}),
        ("realm.roles", lambda groups: {"realm": {"roles": groups}}),
    ],
)
async def test_roles_follow_a_group_claim_on_linked_accounts_too(start, time_machine, claim, shaped):
    async with Signer().serving() as issuer:
        settings = {"OIDC_ISSUER": issuer.url, "OIDC_AUDIENCE": "mercury", "OIDC_GROUPS_CLAIM": claim}
        app = await start(**settings, OIDC_ROLES=json.dumps({"finance": ["Accounting", "Board"]}))
        inside, outside = (
            app.client(issuer.token(**shaped(each))) for each in (["Board", "Choir"], ["Choir"])
        )
        await link(inside, app.bob)
        assert await roles_of(app.bob) == ["finance"]
        assert await roles_of((await start(**settings)).bob) == []
        assert await roles_of(outside) == await roles_of(app.bob) == []
        assert await roles_of(inside) == (await listed(app.alice, "oidc:u1"))["fixedRoles"] == ["finance"]
        assert [each[3] for each in await audit(app.alice, action="roles")] == ["finance", "", "finance"]
        time_machine.move_to(time.time() + 31 * 86400)
        assert await roles_of(app.bob) == []


async def test_offboarding_revokes_everything_and_erasure_needs_it_first(app, alice):
    account, dana = await invite(alice)
    await link(dana, app.bob)
    await save(dana, "My locker is 417.")
    program = app.client((await dana.call("POST", "/api-tokens", {"name": "editor"}))["token"])
    erase = lambda: alice.call("DELETE", "/admin/people", params={"account": account})  # noqa: E731
    assert (await erase()).status == 400
    done = await alice.call("POST", "/admin/offboard", params={"account": account})
    assert done["exportCommand"] == f"mercury export --as {account}"
    assert [(await each.get("/me")).status for each in (dana, program, app.bob)] == [401, 401, 403]
    await change(alice, account, disabled=False)
    assert ((await dana.get("/me")).status, await facts(app.bob)) == (401, ["My locker is 417."])
    await change(alice, account, disabled=True)
    assert (await erase()).status == 200
    assert await facts(app.bob) == []


async def test_a_setting_that_shuts_out_active_people_is_named(start, doctor, caplog):  # noqa: F811
    app = await start()
    for person in (app.alice, app.bob, app.carol):
        await person.get("/me")
    await change(app.alice, "static:carol", disabled=True)
    assert not any("shuts out" in line for line in await doctor())
    says(
        await doctor(DIRECTORY_STATIC_PEOPLE=ONLY_ALICE),
        "warn access",
        "directory.people",
        "out static:bob, who",
    )
    only_alice = json.dumps({"alice-token": {"id": "alice"}})
    says(await doctor(AUTH_STATIC_TOKENS=only_alice), "warn access", "auth.static_tokens", "static:bob")
    await start(DIRECTORY_STATIC_PEOPLE=ONLY_ALICE)
    while "shuts out static:bob" not in caplog.text:
        await another_try()


async def test_the_operator_does_the_same_from_a_shell(app, command):
    await app.bob.say("hi")
    invited = await command("people", "invite", "--name", "Dana", "--role", "finance")
    assert (await redeem(app.alice, invited.out.strip())).status == 200
    assert (await command("people", "roles", "static:bob", "sales,", "legal")).out == "legal, sales\n"
    assert "5,000" in (await command("usage", "budget", "5000", "--person", "static:bob")).out
    await app.mercury.meter.flush()
    assert (await command("usage")).out.split()[-4:] == ["static:bob", "1", "30", "7"]
    assert "is disabled" in (await command("people", "offboard", "static:bob")).out
    assert (await command("people", "erase", "static:bob", stdin=b"y\n")).out.endswith("Erased.\n")
    log = (await command("audit", "--csv")).out
    assert (log.count(",operator,"), "bob" in log) == (6, False)


async def test_a_used_invitation_does_not_open_again_when_it_is_unlinked(app, alice):
    account, dana = await invite(alice)
    await save(dana, "My locker is 417.")
    await link(app.bob, dana)
    await app.bob.call("DELETE", "/accounts", params={"id": account})
    assert (await alice.call("POST", "/admin/invites", {"account": account})).status == 400


async def test_an_invitation_does_not_outlast_its_static_token(start, app):
    await app.alice.call("POST", "/admin/invites", {"account": "static:bob"})
    token = (await app.bob.call("POST", "/api-tokens", {"name": "editor"}))["token"]
    without_bob = await start(AUTH_STATIC_TOKENS=json.dumps({"alice-token": {"id": "alice"}}))
    assert (await without_bob.client(token).get("/me")).status == 403


async def test_roles_are_read_as_they_were_meant_and_a_mistyped_provider_is_refused(start):
    alice = (await start(MERCURY_TEAM_MEMORY_WRITERS="finance")).alice
    await change(alice, "static:bob", roles=["Finance legal", "sales;team lead, "])
    assert (await listed(alice, "static:bob"))["roles"] == ["finance", "legal", "sales", "team lead"]
    assert (await alice.call("POST", "/admin/invites", {"account": "slak:U1"})).status == 400
