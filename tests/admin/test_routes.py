"""Walks the server's own table of routes, so that a new admin route is covered without a new test."""

import pytest

from tests.actions import ask, confirm, stage, write
from tests.admin.actions import audit, set_budget, usage
from tests.channels.chat.conftest import chat, connect, open_fake  # noqa: F401
from tests.knowledge.actions import HANDBOOK, add, write_files
from tests.memory.actions import end_session, save

SECRET = "zanzibar"


@pytest.fixture
def platform():
    return "slack"


@pytest.fixture
async def app(chat, connect):  # noqa: F811
    return await connect(SLACK_ALLOW_GUESTS="true")


def admin_routes(app):
    found = {(each.method, each.resource.canonical) for each in app.web.router.routes()}
    routes = sorted((method, path) for method, path in found if path.startswith("/admin"))
    assert len(routes) >= 19
    return routes


async def test_every_admin_route_refuses_everyone_else(app):
    await app.bob.get("/me")
    program = app.client(
        (await app.alice.call("POST", "/api-tokens", {"name": "p", "scope": "write"}))["token"]
    )
    body, params = {"roles": ["admin"], "tokens": 1}, {"account": "static:bob"}
    for method, path in admin_routes(app):
        for caller, status in ((app.client(None), 401), (app.bob, 403), (program, 403)):
            async with caller.request(method, path, json=body, params=params) as response:
                assert response.status == status, (method, path)
    assert [action for _, action, *_ in await audit(app.alice)] == ["token"]


async def test_no_admin_route_returns_a_word_of_messages_or_memory(app, chat, model):  # noqa: F811
    model.otherwise = lambda _body: [SECRET]
    await save(app.bob, f"My cat is {SECRET}.")
    await write(app.bob, model, f"{SECRET}.md", SECRET, SECRET)
    await confirm(app.bob, await stage(app.bob, model, "web_fetch", url=f"http://127.0.0.1/{SECRET}"))
    await app.bob.call("POST", "/api-tokens", {"name": SECRET})
    await app.bob.say(f"/remind in 2h {SECRET}")
    await app.bob.say(SECRET)
    await end_session(app, app.bob)
    await chat.write("ann", f"remember: the door code is {SECRET}", "room")
    await chat.hears("room", "door code")
    await chat.command("ann", f"/remind in 2h {SECRET}", "room")
    await chat.hears("room", "Set. ")

    queries = [
        {"by": by, "format": form} for by in ("person", "room", "model", "day") for form in ("json", "csv")
    ]
    replies = [
        await app.alice.get(path, **query)
        for method, path in admin_routes(app)
        for query in (queries if method == "GET" else ())
    ]
    for account in ("static:bob", chat.account("ann")):
        replies.append(await app.alice.call("POST", "/admin/offboard", params={"account": account}))
    assert {reply.status for reply in replies} == {200}
    assert [len(reply["scheduled"]) for reply in replies[-2:]] == [0, 1]
    assert SECRET not in str([reply.json for reply in replies]).lower()


async def test_a_room_has_its_own_usage_budget_grants_and_erasure(app, chat, model, tmp_path):  # noqa: F811
    await add(app, write_files(tmp_path / "handbook", HANDBOOK))
    await chat.write("ann", "remember: the standup is at nine", "room")
    await chat.hears("room", "standup")
    (room,) = (await app.alice.get("/admin/rooms"))["rooms"]
    assert (room["facts"], room["sources"], room["hasGuests"], bool(room["name"])) == (1, [], False, True)
    which = {"room": room["room"]}
    await set_budget(app.alice, 1, **which)
    await ask(chat, model, "ann", "hello", where="room")
    await chat.write("ben", "hello", "room")
    await chat.hears("room", "This room has used today's 1 tokens")
    await ask(chat, model, "ben", "hello")
    assert await usage(app.alice, "room", "turns") == {room["room"]: (1,), None: (1,)}

    await app.alice.call("PATCH", "/admin/rooms", {"source": "handbook", "granted": True}, params=which)
    assert (await app.alice.get("/admin/rooms"))["rooms"][0]["sources"] == ["handbook"]
    await app.alice.call("DELETE", "/admin/rooms", params=which)
    (room,) = (await app.alice.get("/admin/rooms"))["rooms"]
    assert (room["facts"], room["sources"]) == (0, [])
    assert (await app.alice.get("/admin/health"))["channels"] == [{"name": "slack", "connected": True}]
