"""Git, websites, Slack's export and public channels."""

import asyncio
import gzip
import io
import json
import zipfile
from collections import Counter

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.knowledge.actions import add, listed, paths, search, settle, source, sync, write_files


async def commit(folder):
    identity = "-c user.name=Test -c user.email=test@example.com"
    process = await asyncio.create_subprocess_shell(
        "git init -q -b main; git config uploadpack.allowFilter true; "
        f"git add -A; git {identity} commit -qm change",
        cwd=folder,
    )
    assert await process.wait() == 0


async def test_a_repository_is_followed_commit_by_commit(app, handbook):
    await commit(handbook)
    await add(app, f"file://{handbook}")
    assert ((await source(app.alice))["kind"], await paths(app.carol, "vacation")) == (
        "git",
        ["people/leave.md"],
    )
    (handbook / "expenses.txt").unlink()
    await commit(write_files(handbook, {"office/wifi.md": "The network is Lagoon."}))
    write_files(handbook, {"draft.md": "Lagoon, but not committed."})
    report = await sync(app)
    assert ((report.read, report.unchanged, report.deleted), await paths(app.carol, "lagoon")) == (
        (1, 1, 1),
        ["office/wifi.md"],
    )


class Site:
    def __init__(self):
        self.pages, self.served, self.url = {}, Counter(), ""

    async def handle(self, request):
        page = self.pages.get(request.path, 404)
        if isinstance(page, int):
            return web.Response(status=page)
        if isinstance(page, tuple):
            raise web.HTTPFound(page[0])
        body = page if isinstance(page, bytes) else page.encode()
        if request.headers.get("If-None-Match") == (tag := f'"{hash(body)}"'):
            return web.Response(status=304)
        self.served[request.path] += 1
        kind = "text/html" if body.startswith(b"<html") else "application/octet-stream"
        return web.Response(body=body, content_type=kind, headers={"ETag": tag})


def html(text, *links):
    menu = "".join(f'<a href="{each}">menuword</a>' for each in links)
    return f"<html><title>Docs</title><body><nav>{menu}</nav><main><p>{text}</p></main></body></html>"


def sitemap(kind, entry, *addresses):
    entries = "".join(f"<{entry}><loc>{each}</loc></{entry}>" for each in addresses)
    return (
        f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'
    )


@pytest.fixture
async def open_site():
    servers = []

    async def open_site():
        site, application = Site(), web.Application()
        application.router.add_get("/{path:.*}", site.handle)
        servers.append(server := TestServer(application))
        await server.start_server()
        site.url = str(server.make_url("")).rstrip("/")
        return site

    yield open_site
    for server in servers:
        await server.close()


async def test_a_site_is_read_by_its_sitemap_and_robots_file(start, open_site):
    app, site, other = await start(WEB_FETCH_ALLOW_INTERNAL="127.0.0.1"), await open_site(), await open_site()
    own = [
        f"{site.url}{path}"
        for path in ("/docs/leave", "/docs/gone", "/docs/x/private", "/docs/away", "/blog")
    ]
    other.pages["/docs/theirs"] = html("foreign")
    site.pages = {
        "/robots.txt": f"User-agent: *\nDisallow: /*/private\nSitemap: {site.url}/maps.xml",
        "/maps.xml": sitemap("sitemapindex", "sitemap", f"{site.url}/one.xml.gz"),
        "/one.xml.gz": gzip.compress(sitemap("urlset", "url", *own, f"{other.url}/docs/theirs").encode()),
        "/docs/leave": html("Vacation is 27 days.", "/docs/unlisted"),
        "/docs/away": (f"{other.url}/docs/theirs",),
        **dict.fromkeys(
            ("/docs/gone", "/docs/x/private", "/blog", "/docs/unlisted"), html("Something else.")
        ),
    }
    await add(app, f"{site.url}/docs/")
    assert (await listed(app.carol), other.served) == ({"gone": None, "leave": None}, {})
    assert [each["url"] for each in await search(app.carol, "vacation menuword")] == [
        f"{site.url}/docs/leave"
    ]
    assert await search(app.carol, "menuword") == []
    del site.pages["/docs/gone"]
    report = await sync(app)
    assert (report.read, report.deleted, site.served["/docs/leave"]) == (0, 1, 1)
    dated = (
        f"<urlset><url><loc>{site.url}/docs/leave</loc><lastmod>2024-01-01T10:00Z</lastmod></url></urlset>"
    )
    site.pages["/one.xml.gz"] = dated
    assert ((await sync(app)).failed, await paths(app.carol, "vacation")) == (0, ["leave"])
    site.pages |= {"/one.xml.gz": 403, "/docs/": ("/login",), "/login": html("Sign in.")}
    assert "sign-in" in str((await sync(app)).problem)
    site.pages["/robots.txt"] = 503
    await sync(app)
    assert ((await source(app.carol))["state"], await paths(app.carol, "vacation")) == ("failed", ["leave"])


async def test_without_a_sitemap_links_are_followed_and_an_outage_deletes_nothing(start, open_site):
    app, site = await start(WEB_FETCH_ALLOW_INTERNAL="127.0.0.1"), await open_site()
    site.pages = {
        "/": html("Home.", "a#top", "mailto:x"),
        "/a": html("Middle.", "b.md", "/"),
        "/b.md": "# Deep\nCellar.",
    }
    await add(app, site.url)
    assert list(await listed(app.carol)) == ["a", "b.md", "index"]
    site.pages["/a"] = 500
    await sync(app)
    assert (list(await listed(app.carol)), list(await listed(app.carol, failed="true"))) == (
        ["a", "b.md", "index"],
        ["a", "b.md"],
    )


async def test_a_site_goes_through_the_guard_and_a_password_is_never_shown(app, open_site, home):
    site = await open_site()
    await add(app, site.url)
    assert ("internal address" in (await source(app.carol))["problem"], site.served) == (True, {})
    await add(app, site.url.replace("//", "//me:hunter2@") + "/docs.git", "code")
    shown = await source(app.alice, "code")
    assert (shown["state"], shown["address"]) == ("failed", f"{site.url}/docs.git")
    assert not [file for file in home.glob("mercury.db*") if b"hunter2" in file.read_bytes()]


async def test_of_a_slack_export_only_public_channels_are_read(app, tmp_path):
    def message(ts, text, **more):
        return {"type": "message", "user": "U1", "ts": ts, "text": text, **more}

    files = {
        "users.json": [{"id": "U1", "name": "ann", "profile": {"display_name": "Ann"}}],
        "channels.json": [{"id": "C1", "name": "général"}],
        "groups.json": [{"id": "G1", "name": "board"}],
        "général/2024-01-01.json": [
            message(
                "1704100000.000100", "<@U1> where is the R&amp;D scanner?", thread_ts="1704100000.000100"
            ),
            message("1704100001.000100", "<@U1> has joined", subtype="channel_join"),
        ],
        "général/2024-01-03.json": [
            message("1704300000.000100", "In the cellar", thread_ts="1704100000.000100")
        ],
        "board/2024-01-01.json": [message("1704100000.000200", "The scanner budget is cut")],
    }
    with zipfile.ZipFile(export := tmp_path / "Team Slack export.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content))
        archive.writestr("général/2024-01-04.json", "[{")
    await add(app, export)
    (found,) = await search(app.carol, "scanner")
    assert (found["title"], found["text"]) == (
        "#général, 2024-01-01",
        "- Ann: @Ann where is the R&D scanner?\n  - Ann: In the cellar",
    )
    assert list(await listed(app.carol, failed="true")) == ["général/2024-01-04.json"]


@pytest.mark.parametrize("platform", ["slack", "discord"])
async def test_a_public_channel_is_read_and_a_private_one_is_not(open_fake, connect, platform):
    chat = await open_fake(platform)
    app = await connect(DISCORD_MESSAGE_CONTENT="true")
    await chat.earlier("ben", "The scanner is in the cellar", chat.top_of("room"), ago=3 * 86400)
    await chat.earlier("ann", "The scanner budget is cut", chat.top_of("ops"))
    for room in ("room", "ops"):
        assert (await app.alice.call("POST", "/knowledge/sources", {"address": f"{platform}:#{room}"}))[
            "name"
        ] == room
    await settle(app)
    (found,) = await search(app.carol, "scanner")
    assert (found["source"], found["text"].lower()) == ("room", "- ben: the scanner is in the cellar")
    assert "no public channel" in (await source(app.carol, "ops"))["problem"]
    await chat.earlier("ben", "The scanner has moved", chat.top_of("room"))
    report = await sync(app, "room")
    assert (report.read, report.unchanged) == (1, 1)


async def test_an_admin_uploads_replaces_and_deletes_files(app):
    async def upload(person, name, text):
        (form := aiohttp.FormData()).add_field("file", io.BytesIO(text.encode()), filename=name)
        return await person.call("POST", "/knowledge/uploads", data=form)

    assert (await upload(app.carol, "a.txt", "Red badges")).status == 403
    for name, text in (("a.txt", "Red badges"), ("b.txt", "Lunch"), ("a.txt", "Blue badges")):
        assert (await upload(app.alice, name, text))["added"] == 1
    assert (await upload(app.alice, "a.txt", "\0\1\2"))["failed"] == 1
    assert [each["text"] for each in await search(app.carol, "badges")] == ["Blue badges"]
    await app.alice.call("DELETE", "/knowledge/uploads?source=uploads&path=a.txt")
    assert list(await listed(app.carol, "uploads")) == ["b.txt"]
