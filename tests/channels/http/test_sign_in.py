"""The tokens that Mercury issues, and what the web app is served with."""

import asyncio
import re
from datetime import timedelta

import pytest

from tests.actions import link
from tests.memory.actions import files_holding


async def code_for(person):
    return (await person.say("/web")).of("login")[0]["url"].partition("/#code=")[2]


async def redeem(app, code):
    return await app.client(None).call("POST", "/sign-in", {"code": code, "device": "Firefox"})


async def browser_of(app, person):
    return app.client((await redeem(app, await code_for(person)))["token"])


async def test_a_code_works_once_is_no_token_and_is_stored_as_a_digest(app, model, home):
    code = await code_for(app.alice)
    assert (await app.client(code).get("/me")).status == 401
    replies = await asyncio.gather(*(redeem(app, code) for _ in range(5)))
    (token,) = (reply["token"] for reply in replies if reply.status == 200)
    assert (await redeem(app, token)).status == 400
    assert (await app.client(token).get("/accounts"))["accounts"] == [{"id": "static:alice", "current": True}]

    await app.alice.say(f"is {token} the same as {app.url}/#code={code}?")
    assert ("mercury-" in str(model.last_chat), files_holding(home, token, code)) == (False, [])


async def test_codes_and_tokens_expire(app, time_machine):
    code, browser = await code_for(app.alice), await browser_of(app, app.alice)
    time_machine.move_to(timedelta(minutes=11))
    assert ((await redeem(app, code)).status, (await browser.get("/me")).status) == (400, 200)
    time_machine.shift(timedelta(days=30))
    assert (await browser.get("/me")).status == 401


async def test_a_person_revokes_their_own_tokens_and_nobody_elses(app):
    one, other = await browser_of(app, app.alice), await browser_of(app, app.alice)
    (own,) = (each for each in (await one.get("/tokens"))["tokens"] if each["current"])
    assert (await app.bob.call("DELETE", f"/tokens?id={own['id']}")).status == 404
    await other.call("DELETE", f"/tokens?id={own['id']}")
    assert ((await one.get("/me")).status, (await other.get("/me")).status) == (401, 200)
    code = (await other.call("POST", "/link"))["code"]
    await app.alice.say("/web revoke")
    assert ((await other.get("/me")).status, "would link" in (await app.bob.say(code)).final) == (401, False)


async def test_a_token_is_admitted_only_while_one_of_the_persons_accounts_is(start):
    app = await start()
    alice, carol = await browser_of(app, app.alice), await browser_of(app, app.carol)
    await link(app.bob, app.alice)
    without = await start(AUTH_STATIC_TOKENS='{"bob-token": {"id": "bob"}}')
    assert [(await without.client(each.token).get("/me")).status for each in (alice, carol)] == [200, 403]


async def test_links_can_be_forbidden(start):
    code, app = await code_for((await start()).alice), await start(AUTH_WEB_LINKS="false")
    stream = await app.alice.say("/web")
    assert (stream.of("login"), "are off" in stream.final, (await redeem(app, code)).status) == (
        [],
        True,
        400,
    )


@pytest.mark.parametrize("provider", ["ollama"])
async def test_serve_prints_a_link_only_where_it_works_on_this_machine_alone(command):
    async with command.serving() as (process, api):
        printed = (await process.stdout.readuntil(b"Or talk")).decode()
        (code,) = re.findall(rf"{api.url}/#code=(\S+)", printed)
        assert (await api.call("POST", "/sign-in", {"code": code})).status == 200
    command.environ["HTTP_SURFACE_PUBLIC_URL"] = "https://mercury.example/team/"
    async with command.serving() as (process, api):
        assert b"code=" not in await process.stdout.readuntil(b"Or talk")
    assert (await command("web")).out.startswith("https://mercury.example/team/#code=")


async def test_the_app_is_served_under_a_strict_policy_and_only_its_own_files(app):
    visitor = app.client(None)
    page = await visitor.get("/")
    assert (
        "default-src 'none'" in (policy := page.headers["Content-Security-Policy"]),
        "unsafe" in policy,
    ) == (True, False)
    assert (await visitor.call("GET", "/", headers={"If-None-Match": page.headers["ETag"]})).status == 304
    for path in ("/app/__init__.py", "/app/%2e%2e/pyproject.toml", "/app/chat"):
        assert (await visitor.get(path)).status == 404


async def test_markdown_that_is_sent_in_growing_pieces_gives_the_same_tree(alice):
    text = "Title\n---\n\n1. a\n\n2. b\n   - c\n\n```\nx\n\ny\n```\n| a |\n|---|\n| 1 |\n\n> q\nlazy\n\nend"

    async def parse(source):
        return (await alice.call("POST", "/markdown", {"texts": [source]}))["documents"][0]

    settled, skipped = [], 0
    for size in range(1, len(text) + 1):
        document = await parse("\n".join(text[:size].split("\n")[skipped:]))
        shown = settled + document["blocks"]
        settled, skipped = (
            settled + document["blocks"][: document["settledBlocks"]],
            skipped + document["settledLines"],
        )
    assert (shown, len(settled)) == ((await parse(text))["blocks"], 4)
