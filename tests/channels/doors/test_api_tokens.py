from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from mercury_bot.people import Client
from mercury_bot.util import clock
from tests.actions import link, set_disabled, stage
from tests.channels.doors.actions import api_token
from tests.memory.actions import facts

OPEN_TO_A_WRITER = {
    *("/turn", "/turn/files", "/confirm", "/conversation", "/conversation/read", "/import", "/markdown"),
    *("/me", "/memory", "/reminders", "/sites", "/wiki/page", "/wiki/rename", "/wiki/share", "/wiki/write"),
}
NEED_NO_TOKEN = ("/sign-in", "/v1", "/mcp")


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_a_token_is_shown_once_outlasts_browsers_and_is_revoked_only_by_its_owner(app, model):
    program = app.client(secret := await api_token(app.alice, "write"))
    (listed,) = (await app.alice.get("/api-tokens"))["tokens"]
    assert (listed["name"], listed["scope"], listed["usedAt"]) == ("My editor", "write", None)
    assert secret not in str(listed)
    for _ in range(51):
        await app.mercury.sign_ins.issue("static:alice", clock.DAY, "a browser")
    assert {each["device"] for each in (await app.alice.get("/tokens"))["tokens"]} == {"a browser"}

    await program.say(f"Is {secret} a good token?")
    assert secret not in model.last_text + str(await app.alice.transcript())
    assert (await app.alice.get("/api-tokens"))["tokens"][0]["usedAt"]

    assert (await app.bob.get("/api-tokens"))["tokens"] == []
    assert (await app.bob.call("DELETE", f"/api-tokens?id={listed['id']}")).status == 404
    assert (await app.alice.call("DELETE", f"/api-tokens?id={listed['id']}")).status == 200
    assert (await program.get("/me")).status == 401


async def test_tokens_end_with_disabling_signing_out_everywhere_or_erasure(app):
    await app.alice.say("remember: my locker is number 4417")
    other = app.client(await api_token(app.carol))
    await set_disabled(app, "static:carol", True)
    assert (await other.get("/me")).status == 403
    await set_disabled(app, "static:carol", False)
    await app.carol.say("/web revoke")
    assert (await other.get("/me")).status == 401

    program = app.client(await api_token(app.alice))
    await app.alice.say((await app.alice.say("/erase me")).of("pending")[0]["token"])
    assert (await program.get("/me")).status == 401


async def test_a_linked_account_brings_its_tokens(start):
    app = await start(DIRECTORY_STATIC_PEOPLE="")
    program = app.client(await api_token(app.bob))
    await app.alice.say("remember: my locker is number 4417")
    await link(app.alice, app.bob)
    assert "4417" in str(await facts(program))
    assert [each["account"] for each in (await app.alice.get("/api-tokens"))["tokens"]] == ["static:bob"]


async def test_every_route_that_changes_something_refuses_a_token_without_the_right(app):
    reader, writer = (
        app.client(await api_token(app.alice, "read")),
        app.client(await api_token(app.alice, "write")),
    )
    for route in app.web.router.routes():
        method, path = route.method, route.resource.canonical
        if method not in ("GET", "HEAD") and not path.startswith(NEED_NO_TOKEN):
            assert (await reader.call(method, path)).json.get("reason") == "scope", (method, path)
            is_open = path in OPEN_TO_A_WRITER or path.startswith("/memory/")
            assert ((await writer.call(method, path)).status != 403) == is_open, (method, path)
    assert (await reader.get("/memory")).status == 200


async def test_a_token_that_writes_cannot_gain_access(app, model):
    program = app.client(await api_token(app.alice, "write"))
    code = (await app.bob.call("POST", "/link"))["code"]
    for text in (
        "/web",
        "/ask /WEB",
        "/link",
        code,
        "/unlink static:alice",
        "/erase me",
        "/knowledge sync wiki",
    ):
        for stored in ({}, {"messageId": "m", "detach": True}):
            refused = await program.call("POST", "/turn", {"text": text, "conversationId": "c", **stored})
            assert (refused.status, refused["reason"]) == (403, "scope"), text

    assert (await app.alice.say("/web", messageId="web")).of("login")
    for path in ("/turn/events?conversationId=c&messageId=web", "/conversation?id=c&turns=true", "/tokens"):
        assert (await program.call("GET", path)).status == 403, path

    await app.alice.say("/erase me")
    (card,) = (await program.get("/confirmations"))["pending"]
    assert (await program.call("POST", "/confirm", {"id": card["id"]})).status == 403
    own = await stage(program, model, "web_fetch", url="https://example.com/")
    declined = await program.call("POST", "/confirm", {"token": own, "conversationId": "c", "decline": True})
    assert declined["resolved"]


@pytest.mark.parametrize(("grace_days", "after_a_day"), [(0, 401), (2, 200)])
async def test_an_issuers_account_keeps_its_tokens_only_while_it_signs_in(start, grace_days, after_a_day):
    issuer = {"OIDC_ISSUER": "https://id.example", "OIDC_AUDIENCE": "mercury"}
    app = await start(**issuer, HTTP_SURFACE_OIDC_GRACE_DAYS=grace_days)
    await app.mercury.people.admit("oidc:ada", Client())

    async def sign_in():
        return app.client((await app.mercury.sign_ins.issue("oidc:ada", 12 * clock.HOUR, "a browser")).secret)

    program, lasting = app.client(await api_token(await sign_in())), app.client(await api_token(app.alice))
    with time_machine.travel(datetime.now(UTC) + timedelta(days=1)) as time:
        assert (await program.get("/me")).status == after_a_day
        time.shift(timedelta(days=400))
        await app.mercury.sign_ins.issue("static:alice", clock.DAY, "a browser")
        assert "paused" in (await program.get("/me"))["error"]
        assert (await lasting.get("/me")).status == 200
        await sign_in()
        assert (await program.get("/me")).status == 200


async def test_bad_input_and_too_many_tokens_are_refused(alice):
    for body in ({}, {"name": " "}, {"name": "x" * 101}, {"name": "x", "scope": "admin"}, {"name": "\0"}):
        assert (await alice.call("POST", "/api-tokens", body)).status == 400
    for _ in range(50):
        await api_token(alice)
    assert (await alice.call("POST", "/api-tokens", {"name": "x"})).status == 409


async def test_a_token_cannot_read_a_browsers_turn_by_repeating_its_id(app, alice, model):
    program = app.client(await api_token(alice, "write"))
    assert (await alice.say("/web", messageId="m1")).of("login")
    for _ in range(2):
        assert (await program.say("hello", messageId="m1")).final == "ok"
    assert len(model.requests) == 1
