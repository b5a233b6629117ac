"""The REST plugin, and through it the OAuth login, against oidc-provider-mock."""

import base64
import hashlib
import time
from pathlib import Path

import pytest
from aiohttp import web
from yarl import URL

from mercury_bot.settings import ConfigError
from tests.actions import confirm, directory, link, stage, use
from tests.fakes.identity import sign_in

PUBLIC_URL = "https://mercury.example"


class Desk:
    """A service that asks the provider who its caller is. It also relays the token endpoint, to watch it."""

    def __init__(self, session, issuer):
        self.session, self.issuer = session, issuer
        self.calls, self.grants, self.tokens, self.refused = [], [], [], set()

    async def token(self, request):
        self.grants.append(form := dict(await request.post()))
        headers = {"Authorization": request.headers["Authorization"]}
        async with self.session.post(f"{self.issuer}/oauth2/token", data=form, headers=headers) as response:
            body = await response.json()
        self.tokens += [body[name] for name in ("access_token", "refresh_token") if name in body]
        return web.json_response(body, status=response.status)

    async def api(self, request):
        bearer = request.headers.get("Authorization", "")
        who = bearer.removeprefix("Bearer ")
        if who not in ("", "shared-key"):
            async with self.session.get(
                f"{self.issuer}/userinfo", headers={"Authorization": bearer}
            ) as response:
                if response.status != 200 or who in self.refused:
                    raise web.HTTPUnauthorized
                who = (await response.json())["sub"]
        self.calls.append((who, request.method, request.path_qs, await request.text()))
        if request.path.endswith("/forbidden"):
            raise web.HTTPUnauthorized
        if request.path.endswith("/absent"):
            raise web.HTTPNotFound(text="no such ticket")
        return web.json_response({"tickets": 2, "echo": bearer})


@pytest.fixture
async def desk(aiohttp_server, session, issuer, home):
    desk, site = Desk(session, issuer), web.Application()
    site.router.add_post("/token", desk.token)
    site.router.add_route("*", "/{any:.*}", desk.api)
    desk.url = f"http://127.0.0.1:{(await aiohttp_server(site)).port}"
    (home / "mercury.toml").write_text(f"""
        [plugins.rest.open]
        base_url = "{desk.url}/api/"
        [plugins.rest.billing]
        base_url = "{desk.url}/api"
        role = "finance"
        writes = false
        [plugins.rest.desk]
        base_url = "{desk.url}/api"
        [plugins.rest.desk.oauth]
        authorize_url = "{issuer}/oauth2/authorize"
        token_url = "{desk.url}/token"
        client_id = "mercury"
        scopes = ["openid"]
    """)
    return desk


@pytest.fixture
def environ(environ, desk):
    secrets = {"REST_DESK_CLIENT_SECRET": "client-secret", "REST_BILLING_TOKEN": "shared-key"}
    return environ | secrets | {"HTTP_SURFACE_PUBLIC_URL": PUBLIC_URL}


async def login_url(person, model):
    (login,) = (await use(person, model, "desk_get", path="/tickets")).of("login")
    assert login["service"] == "desk"
    return login["url"]


async def come_back(app, address, **headers):
    assert address.startswith(f"{PUBLIC_URL}/login/callback?")
    return await app.client(None).call("GET", address.removeprefix(PUBLIC_URL), headers=headers)


@pytest.fixture
async def signed_in(app, model, session):
    await come_back(app, await sign_in(session, await login_url(app.alice, model), sub="ada"))
    return app.alice


async def test_the_whole_login(app, model, desk, session, home, caplog):
    url = await login_url(app.alice, model)
    assert desk.calls == []
    back = await sign_in(session, url, sub="ada")
    page = await come_back(app, back, **{"Accept-Language": "de"})
    assert (page.status, page.json.startswith("Du bist bei desk angemeldet")) == (200, True)
    assert page.headers["Content-Type"].startswith("text/plain")
    assert (page.headers["Cache-Control"], page.headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    proof = base64.urlsafe_b64encode(
        hashlib.sha256(desk.grants[0]["code_verifier"].encode()).digest()
    ).rstrip(b"=")
    assert (URL(url).query["code_challenge"], URL(url).query["code_challenge_method"]) == (
        proof.decode(),
        "S256",
    )

    assert '"tickets": 2' in (await use(app.alice, model, "desk_get", path="tickets?state=open")).result
    assert desk.calls == [("ada", "GET", "/api/tickets?state=open", "")]
    assert await login_url(app.bob, model) != url

    assert ((await come_back(app, back)).status, len(desk.grants)) == (400, 1)
    everything = str([model.requests, (await app.alice.get("/tool-log")).json, caplog.messages]).encode()
    stored = b"".join(file.read_bytes() for file in home.glob("mercury.db*"))
    for secret in (*desk.tokens, desk.grants[0]["code_verifier"], "client-secret"):
        assert secret.encode() not in everything + stored
    assert URL(url).query["state"].encode() not in str(model.requests).encode() + stored


async def test_a_state_lives_ten_minutes_and_a_guessed_one_not_at_all(
    app, model, desk, session, time_machine
):
    time_machine.move_to(1_800_000_000, tick=False)
    back = await sign_in(session, await login_url(app.alice, model), sub="ada")
    for query in ("", "state=guess&code=x", "state=%00%ff&code=x"):
        assert (await come_back(app, f"{PUBLIC_URL}/login/callback?{query}")).status == 400
    time_machine.shift(600)
    assert ((await come_back(app, back)).status, desk.grants) == (400, [])


async def test_a_failed_login_reads_in_the_persons_language_and_shows_only_safe_characters(app, model):
    await app.alice.say("/language it")
    state = URL(await login_url(app.alice, model)).query["state"]
    address = str(
        URL(f"{PUBLIC_URL}/login/callback").with_query(state=state, error="<b>access_denied " + "x" * 99)
    )
    page = await come_back(app, address, **{"Accept-Language": "de"})
    assert page.status == 400
    assert f"non è riuscito ({('baccess_denied' + 'x' * 99)[:64]})" in page.json
    assert "already used" in (await come_back(app, address)).json


async def test_a_stale_or_rejected_token_is_refreshed_even_after_a_restart(
    start, signed_in, model, desk, time_machine
):
    desk.refused.add(desk.tokens[0])
    alice = (await start()).alice
    assert (await use(alice, model, "desk_get", path="a")).outcome == "success"
    time_machine.move_to(time.time() + 3590)
    assert (await use(alice, model, "desk_get", path="b")).outcome == "success"
    assert [grant["grant_type"] for grant in desk.grants] == [
        "authorization_code",
        "refresh_token",
        "refresh_token",
    ]


@pytest.mark.parametrize("lost_by", ["revocation", "logout", "another key", "linking", "unlinking"])
async def test_a_lost_login_is_asked_for_again(start, app, signed_in, model, session, issuer, lost_by):
    if lost_by == "revocation":
        (await session.post(f"{issuer}/users/ada/revoke-tokens")).release()
    elif lost_by == "logout":
        assert "forgotten" in (await signed_in.say("/logout desk")).final
    elif lost_by == "unlinking":
        await link(signed_in, app.bob)
        await app.bob.say("/unlink static:bob")
    elif lost_by == "linking":
        await link(app.bob, signed_in)
    else:
        app = await start(MERCURY_SECRET_KEY="a different secret key")
    assert (await login_url(app.alice, model)).startswith(issuer)


async def test_one_path_that_answers_401_does_not_cost_the_login(signed_in, model):
    assert "status 401" in (await use(signed_in, model, "desk_get", path="forbidden")).result
    assert (await use(signed_in, model, "desk_get", path="tickets")).outcome == "success"


async def test_a_write_waits_for_a_confirmation_that_shows_all_of_it(signed_in, model, desk):
    stream = await use(
        signed_in, model, "desk_send", method="POST", path="/tickets", body={"title": "Broken"}
    )
    (pending,) = stream.of("pending")
    assert (pending["command"], desk.calls) == (
        'Send POST /api/tickets to desk\n{\n  "title": "Broken"\n}',
        [],
    )
    assert (await confirm(signed_in, pending["token"]))["text"].startswith(
        "Done: desk answered with status 200."
    )
    assert desk.calls == [("ada", "POST", "/api/tickets", '{"title": "Broken"}')]
    failed = await confirm(
        signed_in, await stage(signed_in, model, "desk_send", method="DELETE", path="absent")
    )
    assert failed["text"] == "That did not work. desk answered with status 404. no such ticket"


async def test_mercurys_own_token_is_for_holders_of_the_role(start, model, desk):
    app = await start(
        DIRECTORY_STATIC_PEOPLE=directory(alice=["static:alice", "@finance"], bob=["static:bob"])
    )
    assert "shared-key" not in (await use(app.alice, model, "billing_get", path="invoices")).result
    assert "billing_send" not in model.last_text
    assert (await use(app.bob, model, "billing_get", path="invoices")).outcome == "failed"
    assert desk.calls == [("shared-key", "GET", "/api/invoices", "")]


async def test_a_path_cannot_leave_the_base_url(alice, model, desk):
    for path in (
        "../admin",
        "a/%2e%2e/%2E%2E/admin",
        "%252e%252e/admin",
        "..;/admin",
        "a\\..\\b",
        "a\r\nX: y",
        f"{desk.url}/x",
    ):
        assert "must stay below" in (await use(alice, model, "open_get", path=path)).result
    await use(alice, model, "open_get", path="//@127.0.0.2/x")
    assert [call[2] for call in desk.calls] == ["/api/@127.0.0.2/x"]


async def test_settings_that_cannot_work_stop_start_up(start, home):
    with pytest.raises(ConfigError, match="HTTP_SURFACE_PUBLIC_URL"):
        await start(HTTP_SURFACE_PUBLIC_URL="")
    with pytest.raises(ConfigError, match="set the role"):
        await start(REST_OPEN_TOKEN="key")
    (home / "mercury.toml").unlink()
    assert (await (await start(HTTP_SURFACE_PUBLIC_URL="")).alice.get("/login/callback")).refusal == (
        404,
        "not found",
    )


async def test_the_documented_settings_load(start, home):
    page = (Path(__file__).parents[2] / "docs/tools.md").read_text()
    (home / "mercury.toml").write_text(page.split("```toml")[1].split("```")[0])
    plugins = (await (await start()).alice.get("/manifest"))["manifest"]["plugins"]
    assert [plugin["tools"] for plugin in plugins[1:3]] == [["status_get"], ["desk_get", "desk_send"]]
