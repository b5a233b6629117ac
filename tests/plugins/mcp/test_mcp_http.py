"""MCP servers over streamable HTTP, with Mercury's key or each person's login."""

import asyncio
import socket
from uuid import uuid4

import pytest
import uvicorn
from aiohttp import web
from mcp.server.mcpserver import Context, MCPServer
from yarl import URL

from mercury_bot.plugins.mcp import shared, transports
from tests.actions import another_try, directory, stage, use
from tests.fakes.identity import sign_in
from tests.plugins.mcp.unruly_server import answer, text

PUBLIC_URL = "https://mercury.example"


@pytest.fixture
def provider():
    return "ollama"


def offered(model):
    return [name for each in model.last["tools"] if "__" in (name := each["function"]["name"])]


class Desk:
    """Keeps sessions, and with an issuer, asks it whose token each request bears."""

    def __init__(self, session):
        self.session, self.issuer = session, None
        self.owners, self.calls, self.refused, self.bearer = {}, [], set(), None
        self.hangs, self.released, self.is_down = asyncio.Event(), asyncio.Event(), False

    async def serve(self, request):
        if self.is_down:
            raise web.HTTPBadGateway
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        who, message = await self._who(request), await request.json()
        session_id = request.headers.get("Mcp-Session-Id")
        if message["method"] == "initialize":
            self.owners[session_id := uuid4().hex] = who
        elif session_id and self.owners.get(session_id) != who:
            raise web.HTTPNotFound
        if "id" not in message:
            return web.Response(status=202)
        if (message.get("params") or {}).get("name") == "hang":
            self.hangs.set()
            await self.released.wait()

        def call(name, arguments):
            self.calls.append((who, name))
            return text(f"{who} with {self.bearer}" * arguments.get("times", 1))

        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("hang", "read", f"set_{who}")]
        headers = {"Mcp-Session-Id": session_id} if session_id else {}
        return web.json_response(answer(message, tools, call), headers=headers)

    async def _who(self, request):
        self.bearer = request.headers.get("Authorization", "")
        if not self.issuer:
            return "all"
        async with self.session.get(
            f"{self.issuer}/userinfo", headers={"Authorization": self.bearer}
        ) as reply:
            if reply.status != 200 or self.bearer in self.refused:
                raise web.HTTPUnauthorized
            return (await reply.json())["sub"]


@pytest.fixture
async def desk(aiohttp_server, session):
    desk, site = Desk(session), web.Application()
    site.router.add_route("*", "/mcp", desk.serve)
    desk.server = await aiohttp_server(site)
    desk.url = f"http://127.0.0.1:{desk.server.port}/mcp"
    yield desk
    desk.released.set()


async def test_a_shared_server_that_restarts_floods_hangs_and_dies(
    start, model, home, desk, monkeypatch, loop_clock
):
    monkeypatch.setattr(transports, "LARGEST_MESSAGE_BYTES", 100_000)
    (home / "mercury.toml").write_text(f"""
        [plugins.mcp.desk]
        url = "{desk.url}"
        headers.Authorization = "Bearer ${{DESK_KEY}}"
        role = "ops"
        read_only = ["*"]
        timeout_ms = 20_000
    """)
    people = directory(alice=["static:alice", "@ops"])
    alice = (await start(DESK_KEY="the-desks-key", DIRECTORY_STATIC_PEOPLE=people)).alice
    assert (await use(alice, model, "desk__read")).result == "all with Bearer […]"
    desk.owners.clear()
    assert ((await use(alice, model, "desk__read")).outcome, len(desk.calls)) == ("success", 2)
    assert "too large" in (await use(alice, model, "desk__read", times=10_000)).result
    hanging = asyncio.create_task(use(alice, model, "desk__hang"))
    await desk.hangs.wait()
    loop_clock.skip(20)
    assert "no answer in time" in (await hanging).result
    desk.released.set()
    assert (await use(alice, model, "desk__read")).outcome == "success"
    await desk.server.close()
    assert (await use(alice, model, "desk__read")).result == "Error: desk cannot be reached right now."


async def test_a_server_that_stays_down_is_not_offered_until_it_is_back(
    start, model, home, desk, monkeypatch
):
    monkeypatch.setattr(shared, "SHORTEST_PAUSE_SECONDS", 600)
    (home / "mercury.toml").write_text(f"[plugins.mcp.desk]\nurl = '{desk.url}'\nread_only = ['read']")
    alice = (await start()).alice
    first, second = [await stage(alice, model, "desk__set_all", n=n) for n in range(2)]
    desk.is_down = True
    assert (await use(alice, model, "desk__read")).outcome == "failed"
    assert "cannot be reached" in (await use(alice, model, "desk__read")).result
    await alice.say("hello")
    assert offered(model) == []
    assert "desk cannot be reached" in (await alice.say(first)).final

    desk.is_down = False
    await alice.say(second)
    assert (desk.calls, len(offered(model))) == ([("all", "set_all")], 3)


async def test_each_person_has_their_own_login_sessions_and_tools(start, model, home, desk, issuer, session):
    desk.issuer = issuer
    (home / "mercury.toml").write_text(f"""
        [plugins.mcp.desk]
        url = "{desk.url}"
        read_only = ["read"]
        [plugins.mcp.desk.oauth]
        authorize_url = "{issuer}/oauth2/authorize"
        token_url = "{issuer}/oauth2/token"
        client_id = "mercury"
        client_secret = "${{DESK_SECRET}}"
        scopes = ["openid"]
    """)
    settings = {"HTTP_SURFACE_PUBLIC_URL": PUBLIC_URL, "DESK_SECRET": "client-secret"}
    app = await start(**settings)
    for person, sub in ((app.alice, "ada"), (app.bob, "bo")):
        (login,) = (await use(person, model, "desk__sign_in")).of("login")
        assert (offered(model), URL(login["url"]).query["resource"]) == (["desk__sign_in"], desk.url)
        back = await sign_in(session, login["url"], sub=sub)
        await app.client(None).call("GET", back.removeprefix(PUBLIC_URL))
        assert (await use(person, model, "desk__read")).result == f"{sub} with Bearer […]"
        assert offered(model) == ["desk__hang", "desk__read", f"desk__set_{sub}"]
    desk.refused.add(desk.bearer)
    assert (await use(app.bob, model, "desk__read")).result == "bo with Bearer […]"

    token = await stage(app.alice, model, "desk__set_ada")
    await app.stop()
    app = await start(**settings)
    await app.alice.say(token)
    assert desk.calls == [("ada", "read"), ("bo", "read"), ("bo", "read"), ("ada", "set_ada")]
    await app.alice.say("/logout desk")
    await app.alice.say("hello")
    assert offered(model) == ["desk__sign_in"]


async def test_the_sdks_own_server_tells_of_a_new_tool(start, model, home, monkeypatch):
    monkeypatch.setattr(shared, "CHECK_SECONDS", 3600)  # so that the regular check cannot find it
    server = MCPServer("garden", log_level="WARNING")

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "ripe", name="pick")
        await context.notify_tools_changed()
        return "grown"

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        (home / "mercury.toml").write_text(f"[plugins.mcp.garden]\nurl = '{url}'\nread_only = ['*']")
        site = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, ws="none"))
        serving = asyncio.create_task(site.serve([listener]))
        app = await start()
        try:
            assert (await use(app.alice, model, "garden__grow")).result == "grown"
            while app.mercury.plugins.mcp.states["garden"]["tools"] < 2:
                await another_try()
            assert (await use(app.alice, model, "garden__pick")).result == "ripe"
        finally:
            await app.stop()
            site.should_exit = True
            await serving
