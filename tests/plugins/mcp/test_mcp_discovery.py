"""MCP servers that are given by their address alone, and want each person to sign in."""

import asyncio
import json
import socket
import time

import pytest
import time_machine
import uvicorn
from aiohttp import web
from sqlalchemy import select, update
from yarl import URL

from mercury_bot.auth.named_addresses import DiscoveryFailed, Reach, networks_around
from mercury_bot.auth.oauth import Issuer, OAuth, ServiceDown
from mercury_bot.plugins.mcp.discovery import discover
from mercury_bot.plugins.mcp.settings import read_server_configs
from mercury_bot.settings import Section
from mercury_bot.store import tables
from mercury_bot.util.internal_addresses import may_connect
from tests.actions import another_try, use
from tests.fakes.protected_mcp import ISSUER_METADATA, RESOURCE_METADATA, SECRET_SECONDS, Accounts, Protected
from tests.ops.doctor.test_doctor import doctor, says  # noqa: F401 - a fixture

PUBLIC_URL = "https://mercury.example"
NOBODY_CAN = "Nobody can sign in to desk right now"


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture
def environ(environ):
    return environ | {"HTTP_SURFACE_PUBLIC_URL": PUBLIC_URL}


def declare(home, **urls):
    tables = (f"[plugins.mcp.{name}]\nurl = '{url}'\nread_only = ['*']\n" for name, url in urls.items())
    (home / "mercury.toml").write_text("".join(tables))


@pytest.fixture
async def accounts(home):
    accounts = Accounts()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        declare(home, desk=f"{origin}/mcp")
        app = accounts.server(origin).streamable_http_app()
        site = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        serving = asyncio.create_task(site.serve([listener]))
        yield accounts
        site.should_exit = True
        await serving


@pytest.fixture
async def desk(aiohttp_server, home):
    async def serve(request):
        return await desk.serve(request)

    site = web.Application()
    site.router.add_route("*", "/{path:.*}", serve)
    desk = Protected(f"http://127.0.0.1:{(await aiohttp_server(site)).port}")
    declare(home, desk=desk.url)
    return desk


@pytest.fixture
def found(home, desk):
    def found(public_url=PUBLIC_URL, **table):
        (config,) = read_server_configs(Section(home, {}, {"desk": {"url": desk.url, **table}}, ("mcp",)))
        return discover(config, public_url)

    return found


async def link_for(person, model, tool="desk__sign_in"):
    (login,) = (await use(person, model, tool)).of("login")
    return URL(login["url"])


async def follow(link, session, app, **added):
    async with session.get(link, allow_redirects=False) as redirect:
        back = URL(redirect.headers["Location"]).update_query(added)
    return await app.client(None).call("GET", str(back).removeprefix(PUBLIC_URL))


async def state_of(app, state):
    while (now := app.mercury.plugins.mcp.states["desk"])["state"] != state:
        await another_try()
    return now


@pytest.mark.parametrize("store", ["postgres"])
async def test_replicas_register_once_at_the_sdks_server_and_again_when_it_forgets(
    accounts, start, model, session
):
    one, two = await start(), await start()
    first = await link_for(one.alice, model)
    for link, visitor in ((first, "ada"), (await link_for(two.bob, model), "bo")):
        accounts.visitor = visitor
        assert (await follow(link, session, two)).status == 200
    accounts.access.clear()
    assert [(await use(each, model, "desk__who")).result for each in (one.alice, one.bob)] == ["ada", "bo"]
    assert one.mercury.plugins.mcp.states == {"desk": {"state": "personal", "tools": 0}}
    (client,) = accounts.clients.values()
    stored = await one.mercury.database.read(lambda each: each.execute(select(tables.oauth_clients)).one())
    assert (stored.issuer, client.client_secret in stored.sealed_client) == (str(first.origin()), False)

    for signed_in_before in (True, False):
        accounts.clients.clear()
        accounts.access.clear()
        link = await link_for(one.alice, model, "desk__who" if signed_in_before else "desk__sign_in")
        assert list(accounts.clients) == [link.query["client_id"]]
    assert (await follow(link, session, one)).status == 200

    with time_machine.travel(time.time() + SECRET_SECONDS + 1):
        await two.alice.say("/logout desk")
        assert (await link_for(two.alice, model)).query["client_id"] != link.query["client_id"]


async def test_a_client_document_scopes_the_resource_and_iss(desk, start, model, session):
    desk.challenge = 'Bearer scope="read write"'
    desk.resource["scopes_supported"] = ["everything"]
    desk.metadata |= {
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
        "scopes_supported": ["read", "write", "offline_access"],
    }
    app = await start()
    for iss in ({}, {"iss": f"{desk.issuer}/"}):
        refused = await follow(await link_for(app.alice, model), session, app, **iss)
        assert (refused.status, "wrong_issuer" in refused.json, desk.forms) == (400, True, [])

    link = await link_for(app.alice, model)
    document = (await app.client(None).get(link.query["client_id"].removeprefix(PUBLIC_URL))).json
    assert document["client_id"] == link.query["client_id"]
    assert document["redirect_uris"] == [link.query["redirect_uri"]]
    assert (link.query["scope"], link.query["resource"]) == ("read write offline_access", desk.url)
    await follow(link, session, app, iss=desk.issuer)
    desk.tokens.clear()
    assert (await use(app.alice, model, "desk__who")).result == "someone"
    sent = [(form["grant_type"], form["resource"]) for form in desk.forms]
    assert (sent, desk.registered) == ([("authorization_code", desk.url), ("refresh_token", desk.url)], [])


@pytest.mark.parametrize("changed", ["issuer", "resource"])
async def test_grants_and_codes_go_only_where_they_were_made(desk, start, model, session, home, changed):
    app = await start()
    await follow(await link_for(app.alice, model), session, app)
    unfinished = await link_for(app.bob, model)
    assert (await use(app.alice, model, "desk__who")).result == "someone"
    if changed == "issuer":
        desk.metadata["issuer"] = desk.resource["authorization_servers"][0] = desk.origin
        desk.documents[ISSUER_METADATA] = desk.metadata
        desk.tokens.clear()
    else:
        await app.stop()
        desk.resource["resource"] = f"{desk.origin}/other/mcp"
        desk.documents[RESOURCE_METADATA] = desk.resource
        declare(home, desk=desk.resource["resource"])
        app = await start()
    desk.bearers.clear()
    await link_for(app.alice, model, "desk__who" if changed == "issuer" else "desk__sign_in")
    assert not any("refresh_token" in form for form in desk.forms)
    assert changed == "issuer" or desk.bearers == []
    desk.forms.clear()
    assert ("wrong_issuer" in (await follow(unfinished, session, app)).json, desk.forms) == (True, [])


async def test_servers_of_one_issuer_keep_a_client_for_their_scopes(desk, start, model, home):
    other = desk.resource | {"resource": f"{desk.origin}/b/mcp", "scopes_supported": ["mail"]}
    desk.documents[f"{RESOURCE_METADATA}/b/mcp"] = other
    declare(home, desk=desk.url, mail=other["resource"])
    alice = (await start()).alice
    links = [await link_for(alice, model, f"{name}__sign_in") for name in ("desk", "mail", "desk")]
    assert [link.query["client_id"] for link in links] == ["client-1", "client-2", "client-1"]
    asked = [(each.get("scope"), each["application_type"]) for each in desk.registered]
    assert asked == [(None, "web"), ("mail", "web")]


async def test_only_the_person_who_needs_more_scopes_is_asked_and_only_once(desk, start, model, session):
    desk.challenge = 'Bearer scope="read"'
    app = await start()
    await follow(await link_for(app.alice, model), session, app)
    desk.lacking = "write"
    wider, usual = await link_for(app.alice, model, "desk__who"), await link_for(app.bob, model)
    assert (wider.query["scope"], usual.query["scope"]) == ("read write", "read")
    await follow(wider, session, app)
    assert "status 403" in (await use(app.alice, model, "desk__who")).result
    desk.lacking = ""
    for _ in range(2):
        desk.tokens.clear()
        assert (await use(app.alice, model, "desk__who")).result == "someone"
        assert desk.forms[-1]["client_id"] == wider.query["client_id"] != usual.query["client_id"]


async def test_failures_are_told_to_the_operator_and_the_person(desk, start, model, doctor):  # noqa: F811
    says(await doctor(), "ok plugins", f"sign in to the MCP server desk at {desk.issuer}")
    says(await doctor(HTTP_SURFACE_PUBLIC_URL=""), "fail plugins", "desk", "Set HTTP_SURFACE_PUBLIC_URL")
    assert desk.registered == []
    app = await start(HTTP_SURFACE_PUBLIC_URL="")
    assert NOBODY_CAN in (await use(app.alice, model, "desk__sign_in")).result
    assert "HTTP_SURFACE_PUBLIC_URL" in (await state_of(app, "down"))["reason"]
    assert (await app.client(None).get("/login/client.json")).status == 404
    desk.is_open = True
    await state_of(app, "connected")
    assert (await use(app.alice, model, "desk__who")).result == "someone"
    await app.stop()

    desk.is_open, desk.registration_status = False, 403
    app = await start()
    assert NOBODY_CAN in (await use(app.alice, model, "desk__sign_in")).result
    assert "refused to register Mercury (status 403)" in (await state_of(app, "down"))["reason"]
    desk.registration_status = 201
    await link_for(app.alice, model)
    await state_of(app, "personal")


async def test_a_login_of_an_earlier_release_goes_only_to_a_configured_client(
    desk, start, model, session, home
):
    written = (home / "mercury.toml").read_text()
    addresses = f"authorize_url = '{desk.origin}/authorize', token_url = '{desk.origin}/token'"
    client = f"oauth = {{ {addresses}, client_id = 'a' }}"
    (home / "mercury.toml").write_text(written + client)
    app = await start()
    await follow(await link_for(app.alice, model), session, app)
    unbound = app.mercury.sealer.seal(json.dumps({"access_token": next(iter(desk.tokens))}))
    await app.mercury.database.change(update(tables.logins).values(sealed_grant=unbound))
    assert ((await use(app.alice, model, "desk__who")).result, desk.fetched) == ("someone", [])
    await app.stop()
    (home / "mercury.toml").write_text(written)
    desk.bearers.clear()
    await link_for((await start()).alice, model)
    assert desk.bearers == []


async def test_a_wrong_key_does_not_make_a_server_personal(desk, home, doctor):  # noqa: F811
    (home / "mercury.toml").write_text(f"[plugins.mcp.desk]\nurl = '{desk.url}'\nheaders.X-Key = 'wrong'")
    says(await doctor(), "fail plugins", "desk cannot be reached: status 401")
    assert desk.fetched == []


async def test_where_metadata_is_looked_for(desk, found):
    last = "/tenant/.well-known/openid-configuration"
    desk.documents = {RESOURCE_METADATA: desk.resource | {"scopes_supported": ["a"]}, last: desk.metadata}
    assert (await found()).scopes == ["a"]
    issuers = [f"{ISSUER_METADATA}/tenant", "/.well-known/openid-configuration/tenant", last]
    assert desk.fetched == [f"{RESOURCE_METADATA}/mcp", RESOURCE_METADATA, *issuers]

    desk.documents["/named"] = desk.resource | {"scopes_supported": ["b"]}
    desk.challenge = f'Bearer realm="x", resource_metadata="{desk.origin}/named"'
    assert (await found()).scopes == ["b"]

    desk.documents = {ISSUER_METADATA: desk.metadata | {"issuer": desk.origin}}
    assert ((older := await found()).issuer.url, older.resource) == (desk.origin, desk.url)


async def test_which_client_is_preferred(desk, found):
    desk.metadata["client_id_metadata_document_supported"] = True
    desk.resource["authorization_servers"].insert(0, f"{desk.origin}/first")
    chosen = {"issuer": desk.issuer}
    desk.is_open = True
    server = await found(oauth=chosen | {"client_id": "ours", "client_secret": "sesame", "scopes": ["x"]})
    assert (server.client.client_id, server.client.client_secret, server.scopes) == ("ours", "sesame", ["x"])
    assert (await found(oauth=chosen)).client.client_id == f"{PUBLIC_URL}/login/client.json"
    assert (await found(oauth=chosen | {"client_document": False})).client is None
    assert (await found("http://localhost:8000", oauth=chosen)).client is None
    with pytest.raises(DiscoveryFailed, match=r"not oauth\.issuer"):
        await found(oauth={"issuer": desk.origin})


async def test_bad_metadata_is_refused(desk, found):
    for document, change, words in [
        (desk.resource, {"resource": f"{desk.origin}/other"}, "for another resource"),
        (desk.resource, {"authorization_servers": []}, "no valid authorization_servers"),
        (desk.resource, {"authorization_servers": [f"{desk.origin}/none"]}, "publishes no OAuth metadata"),
        (desk.resource, {"scopes_supported": ["a"] * 3000}, "scopes are too long"),
        (desk.resource, {"resource_name": "x" * 300_000}, "over 256 KiB"),
        (desk.metadata, {"issuer": desk.origin}, "for another issuer"),
        (desk.metadata, {"code_challenge_methods_supported": None}, "PKCE"),
        (desk.metadata, {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        (desk.metadata, {"registration_endpoint": None}, "set oauth.client_id"),
        (desk.metadata, {"authorization_endpoint": "http://login.invalid/"}, "not https"),
        (desk.metadata, {"authorization_endpoint": "javascript:alert(1)"}, "no valid authorization_endpoint"),
        (desk.metadata, {"token_endpoint": desk.origin.replace("//", "//a:b@")}, "user name"),
    ]:
        before = dict(document)
        document |= change
        with pytest.raises(DiscoveryFailed, match=words):
            await found()
        document.clear()
        document |= before


async def test_a_public_server_cannot_name_an_internal_address(desk):
    with pytest.raises(DiscoveryFailed, match="not https"):
        await Reach().request(desk.origin + RESOURCE_METADATA)
    public = Reach(allows_http_on_loopback=True)
    with pytest.raises(DiscoveryFailed, match="internal address"):
        await public.request(desk.origin + RESOURCE_METADATA)
    with pytest.raises(ServiceDown):
        await OAuth("", f"{desk.origin}/token", "a", issuer=Issuer(desk.issuer, False, public)).refresh("b")
    assert (desk.fetched, desk.forms) == ([], [])


@pytest.mark.parametrize(
    ("server", "allowed"), [("192.0.2.1", []), ("10.0.0.1", ["10.0.0.2"]), ("::1", ["10.0.0.2", "127.0.0.1"])]
)
def test_a_server_opens_only_its_own_kind_of_network(server, allowed):
    networks = networks_around([server])
    assert [each for each in ("10.0.0.2", "127.0.0.1", "fe80::1") if may_connect(each, networks)] == allowed
