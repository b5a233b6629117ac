"""What holds on every route."""

import re
import sqlite3

import pytest
import yaml

from mercury_bot import __version__
from mercury_bot.settings import ConfigError

PUBLIC = {
    "/livez",
    "/readyz",
    "/version",
    "/openapi.yaml",
    "/login/callback",
    "/login/client.json",
    "/",
    "/app/{path}",
    "/strings",
    "/sign-in",
    "/sign-in/oidc",
    "/sign-in/oidc/token",
}


@pytest.fixture
async def documented(app):
    paths = yaml.safe_load((await app.client(None).get("/openapi.yaml")).json)["paths"]
    return {
        (method.upper(), path) for path, item in paths.items() for method in item if method != "parameters"
    }


async def test_the_document_lists_exactly_the_routes_served(app, documented):
    served = {(route.method, route.resource.canonical) for route in app.web.router.routes()}
    # These follow OpenAI's API and MCP, which have documents of their own.
    own = {route for route in served if not route[1].startswith(("/v1/", "/mcp"))}
    assert {route for route in own if route[0] != "HEAD"} == documented


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer wrong", "Basic alice-token", "Bearer alice-tokené"]
)
async def test_the_token_is_checked_before_the_input(app, documented, header):
    for method, path in documented:
        if path not in PUBLIC:
            reply = await app.client(None).call(
                method, path, headers={"Authorization": header} if header else {}
            )
            assert (reply.status, reply.json) == (401, {"ok": False, "error": "unauthorized"})
            assert reply.headers["WWW-Authenticate"] == "Bearer"


async def test_cors_is_on_streams_errors_and_preflights(start):
    app = await start(HTTP_SURFACE_CORS_ORIGIN="https://ui.example")
    preflight = await app.client(None).call("OPTIONS", "/turn")
    assert preflight.status == 204
    assert (
        preflight.headers["Access-Control-Allow-Headers"]
        == "content-type, authorization, accept-language, x-time-zone, if-match, if-none-match"
    )
    stream, refused, absent = (
        await app.alice.say("hi"),
        await app.client(None).get("/me"),
        await app.alice.get("/x"),
    )
    for headers in (preflight.headers, stream.response.headers, refused.headers, absent.headers):
        assert headers["Access-Control-Allow-Origin"] == "https://ui.example"


async def test_unknown_routes_and_methods_fail_as_json(alice):
    assert (await alice.get("/nothing")).refusal == (404, "not found")
    wrong = await alice.get("/turn")
    assert (wrong.refusal, wrong.headers["Allow"]) == ((405, "method not allowed"), "POST")


async def test_version_and_document_need_no_token(app):
    anyone = app.client(None)
    assert (await anyone.get("/version")).json == {"ok": True, "version": __version__}
    assert re.fullmatch(r"\d+\.\d+\.\d+", __version__)
    document = await anyone.get("/openapi.yaml")
    assert document.headers["Content-Type"].startswith("text/yaml")
    assert yaml.safe_load(document.json)["info"]["version"] == __version__


async def test_health(alice):
    health = await alice.get("/health")
    assert (
        health["conversationStoreReachable"] is health["modelReachable"] is health["ollamaReachable"] is True
    )
    assert health["memory"]["rss"] > 10_000_000


async def test_a_broken_database_is_reported_and_shows_no_traceback(alice, home):
    with sqlite3.connect(home / "mercury.db") as connection:
        await alice.get("/me")
        connection.execute("DROP TABLE messages")
        assert (await alice.say("hi")).error == "I could not save this. Try again in a moment."
        connection.executescript("DROP TABLE spaces; DROP TABLE accounts")
    assert (await alice.get("/me")).refusal == (503, "the database is unavailable")
    assert (await alice.get("/health"))["conversationStoreReachable"] is False


async def test_without_an_auth_provider_the_surface_does_not_start(start, caplog):
    with pytest.raises(ConfigError, match="nothing to serve"):
        await start(AUTH_STATIC_TOKENS="")
    assert "no auth provider" in caplog.text


async def test_a_port_in_use_is_explained(start, app):
    with pytest.raises(ConfigError, match="already running"):
        await start(HTTP_SURFACE_PORT=app.url.rpartition(":")[2])
