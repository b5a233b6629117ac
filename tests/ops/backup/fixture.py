"""Makes a stored home folder, by using the product as people would. Every person in it is made up.

    .venv/bin/python -m tests.ops.backup.fixture tests/ops/backup/stored/schema-N

It writes home.tar.gz, its backup.zip, and seen.json with what this version showed each person.
Never change a stored one.
"""

import asyncio
import json
import os
import sys
import tarfile
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from tests.actions import ask, link, promote, use, write
from tests.attachments.samples import picture, send
from tests.client import Api
from tests.conftest import TOKENS, Command
from tests.fakes.chat.slack import FakeSlack
from tests.fakes.model import FakeModel
from tests.fakes.steps import Gate
from tests.memory.actions import call, page_with, save

PUBLIC_URL = "https://mercury.example"
ACCESS_TOKEN = "alices-desk-token"
TYPED_AT = 1_700_000_000
SECTIONS = ("facts", "pins", "topics", "lineage", "journal", "files")
ROUTES = (
    *("/me", "/accounts", "/conversations", "/wiki/list", "/reminders", "/tool-log"),
    *(f"/memory/list?section={name}" for name in SECTIONS),
    *("/api-tokens", "/usage"),
)
ADMINS_ROUTES = (
    *("/admin/people", "/admin/budgets", "/admin/rooms", "/admin/audit?action=roles", "/wiki/submissions"),
    *("/knowledge/search?q=vacation", "/memory/list?section=facts&team=true"),
)


@asynccontextmanager
async def surroundings(home):
    """Slack, and a service that people sign in to. Points the home folder's settings at the service."""

    async def grant(_request):
        return web.json_response({"access_token": ACCESS_TOKEN, "token_type": "Bearer"})

    async def tickets(request):
        return web.json_response({"signed_in": request.headers["Authorization"] == f"Bearer {ACCESS_TOKEN}"})

    desk, slack = web.Application(), FakeSlack()
    desk.add_routes([web.post("/token", grant), web.get("/tickets", tickets)])
    async with TestServer(desk) as desk_server, TestServer(slack.app()) as slack_server:
        slack.url, url = (f"http://127.0.0.1:{server.port}" for server in (slack_server, desk_server))
        (home / "mercury.toml").write_text(
            f'[server]\npublic_url = "{PUBLIC_URL}"\n[channels.slack]\npace = 0.01\n'
            f'[plugins.rest.desk]\nbase_url = "{url}"\n[plugins.rest.desk.oauth]\n'
            f'authorize_url = "{url}/authorize"\ntoken_url = "{url}/token"\nclient_id = "mercury"\n'
        )
        yield slack


async def seen_by(person, routes=ROUTES):
    seen = {route: (await person.call("GET", route)).json for route in routes}
    assert all(reply["ok"] for reply in seen.values())
    return seen


async def all_seen_by(person):
    seen = await seen_by(person)
    conversations = (each["conversationId"] for each in seen["/conversations"]["conversations"])
    routes = [f"/conversation?id={each}" for each in conversations]
    routes += [f"/wiki/read?path={path}" for path in seen["/wiki/list"]["files"]]
    routes += ADMINS_ROUTES if "admin" in seen["/accounts"]["roles"] else ()
    return seen | await seen_by(person, routes) | {"/export": await exported(person)}


async def exported(person):
    return [json.loads(line) for line in (await person.get("/export")).json.splitlines()]


async def live(home, model, slack, alice, bob, carol):
    for text in ("/timezone Europe/Berlin", "/config memory.journal on"):
        await alice.say(text)
    locker = await save(alice, "My locker is 12")
    assert (await alice.call("PATCH", f"/memory/facts?id={locker}", {"text": "My locker is 47"}))["ok"]
    await alice.say("remember: The boat is called Tern")
    await save(alice, "Always answer briefly", pin=True)
    await call(alice, model, "We chose the ferry.", "journal", entry="The ferry was chosen.")
    await write(alice, model, "trip.md", "First draft")
    await write(alice, model, "trip.md", "Pier nine, café at 8 ☕")
    await write(alice, model, "rules.md", "Lock the door")
    await promote(alice, model, "rules.md", "curated/rules.md")
    await send(alice, {"plan.txt": b"Sail at dawn", "map.jpg": picture()}, "Look", "files")
    await alice.say("/remind every day at 9:00 water the plants")

    await save(carol, "I drink rooibos")
    await carol.say("Hello from my other account", "other")
    await link(alice, carol)
    (login,) = (await use(alice, model, "desk_get", path="/tickets")).of("login")
    state = URL(login["url"]).query["state"]
    assert (await alice.get("/login/callback", state=state, code="code")).status == 200

    await bob.say("/language it")
    await save(bob, "Abito a Torino")
    await bob.say("Ciao")
    await bob.say("To be deleted", "gone")
    await bob.call("DELETE", "/conversation?id=gone")

    await slack.write("ann", "remember: The office plant is a fern", "room")
    await slack.hears("room", "Saved as")
    await ask(slack, model, "ben", "Who waters it?", "Nobody knows.", where="room")

    for person, conversation in ((alice, "c"), (alice, "files"), (alice, "other"), (bob, "c")):
        await person.say("/new", conversation)
    while len(model.note_requests) < 5 or any(  # noqa: ASYNC110 - another process writes them
        "NOTE" not in page.read_text() for page in home.glob("vault/spaces/person-*/lineage/*.md")
    ):
        await asyncio.sleep(1)
    await asyncio.sleep(1)
    typed = page_with(home, "rooibos").with_name("typed.md")
    typed.write_text("- The spare key is under the mat\n")
    os.utime(typed, (TYPED_AT, TYPED_AT))


async def work_as_a_team(model, alice, bob, command):
    """Bob becomes an admin."""
    assert (await command("people", "roles", "static:bob", "admin", "finance")).status == 0
    await alice.say("Remember for the team: the office opens at eight", "team")
    await send(alice, {"sales.csv": b"region,amount\nNorth,4\nSouth,5\n"}, "Here", "team")
    await use(alice, model, "send_file", "team", name="total.csv", sql="SELECT sum(amount) FROM sales")
    await alice.say("Answer this while I am away", "team", messageId="m1", detach=True)
    (form := aiohttp.FormData({"role": "finance"})).add_field(
        "file", b"27 days of vacation", filename="leave.md"
    )
    replies = [
        await bob.call("POST", "/knowledge/uploads", data=form),
        await bob.call("POST", "/admin/invites", {"name": "Dana", "roles": ["sales"]}),
        await bob.call("PATCH", "/admin/budgets?account=static:alice", {"tokens": 500_000}),
        await alice.call("POST", "/api-tokens", {"name": "Editor"}),
    ]
    assert all(reply["ok"] for reply in replies)
    await alice.say("/new", "team")


async def make(home, target):
    (home / "skills/release").mkdir(parents=True)
    (home / "skills/release/SKILL.md").write_text("---\ndescription: Cut a release\n---\nTag it.\n")
    (home / "MERCURY.md").write_text("The team is called Heron.\n")
    model = FakeModel(capabilities=("completion", "tools", "vision"))
    async with (
        TestServer(model.app()) as server,
        surroundings(home) as slack,
        aiohttp.ClientSession() as http,
    ):
        environ = slack.environ | {
            "MERCURY_HOME": str(home),
            "MERCURY_MODEL": "ollama:fake",
            "OLLAMA_HOST": f"http://127.0.0.1:{server.port}",
            "MERCURY_EMBEDDING_MODEL": "none",
            "HTTP_SURFACE_PORT": "0",
            "AUTH_STATIC_TOKENS": json.dumps(TOKENS),
        }
        command = Command(environ, http, home)
        async with command.serving() as (process, alice):
            bob, carol = (Api(http, alice.url, f"{name}-token") for name in ("bob", "carol"))
            await work_as_a_team(model, alice, bob, command)
            await live(home, model, slack, alice, bob, carol)
            seen = {"alice": await all_seen_by(alice), "bob": await all_seen_by(bob)}
            # Killed in mid-answer, so that a message waits in the inbox and the write-ahead log is full.
            model.script([gate := Gate()])
            await slack.write("ben", "Is anyone there?")
            await gate.reached.wait()
            process.kill()
            gate.opened.set()
    target.mkdir(parents=True)
    about = {"madeAt": round(time.time()), "threads": slack.threads, "people": seen}
    (target / "seen.json").write_text(json.dumps(about, indent=2, ensure_ascii=False) + "\n")
    with tarfile.open(target / "home.tar.gz", "w:gz") as tar:
        tar.add(home, ".", filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False))
    made = await command("backup", target / "backup.zip")  # last, since it empties the write-ahead log
    assert made.status == 0, made.err


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(make(Path(folder), Path(sys.argv[1]).absolute()))
