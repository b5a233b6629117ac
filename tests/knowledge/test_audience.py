"""Nothing reaches a reader who may not read it."""

import json
import random

import pytest

from mercury_bot.knowledge import sources
from mercury_bot.knowledge.management import Management
from mercury_bot.knowledge.search import Search
from mercury_bot.plugins import Member, Plugin
from tests.actions import ask
from tests.fakes.steps import Call
from tests.knowledge.actions import add, search, source, write_files

ROLES = {"general": None, "payroll": "finance", "contracts": "legal"}
USERS = ("ann", "ben", "stranger")
ROOMS = ("room", "outside")


def secret_of(name):
    return f"marker{name[::-1]}"


def folder_for(tmp_path, name):
    text = f"# Title{secret_of(name)}\n\nThe quarterly budget is {secret_of(name)}."
    return write_files(tmp_path / name, {f"{secret_of(name)}.md": text})


class Roles:
    def __init__(self, chat):
        self.held = {chat.account(user): set() for user in USERS} | {
            chat.account("user0"): {"admin", "finance", "legal"}
        }

    async def find(self, account):
        return Member(account, sorted(self.held[account])) if account in self.held else None


@pytest.mark.timeout(120)
@pytest.mark.parametrize("seed", [1, 2])
async def test_over_roles_rooms_guests_grants_and_removals(open_fake, connect, model, tmp_path, seed):
    chat, draw = await open_fake("slack"), random.Random(seed)
    roles = Roles(chat)
    app = await connect(
        Plugin("roles", directory=roles), DIRECTORY_STATIC_PEOPLE="", SLACK_ALLOW_GUESTS="true"
    )
    present, grants, outcomes = set(ROLES), set(), set()
    for name, role in ROLES.items():
        await add(app, folder_for(tmp_path, name), name, role)
    ids = {each.source: each.id for each in await all_passages(app)}
    await chat.write("user0", f"Remember for the team: the quarterly budget is {secret_of('team')}")
    await chat.hears("user0", "Saved for the whole team")

    def readable(user, room):
        is_ours = user != "stranger" and (not room or "stranger" not in chat.members[room])
        held = set() if room else roles.held[chat.account(user)]
        own = {name for name in present if is_ours and (not ROLES[name] or ROLES[name] in held)}
        return own | {name for name, where in grants if where == room} | ({"team"} if is_ours else set())

    for _ in range(30):
        name, user, room = draw.choice(list(ROLES)), draw.choice(USERS), draw.choice(ROOMS)
        match draw.choice(["role", "role", "grant", "grant", "guest", "source"]):
            case "role":
                roles.held[chat.account(user)] ^= {draw.choice(["finance", "legal"])}
            case "guest":
                chat.members["room"] ^= {"stranger"}
            case "grant" if name in present:
                grants ^= {(name, room)}
                where = chat.top_of(room)
                await chat.write(
                    "user0", f"/knowledge {'grant' if (name, room) in grants else 'revoke'} {name}", where
                )
                await chat.hears(where, "now gets answers" if (name, room) in grants else "has ended")
            case "source" if name in present:
                await Management(app.mercury.knowledge).remove(name)
                present, grants = present - {name}, {each for each in grants if each[0] != name}
            case "source":
                await add(app, tmp_path / name, name, ROLES[name])
                present.add(name)
        room = draw.choice([None, room]) if user in chat.members[room] else None
        probes = [
            Call("search_knowledge", query="quarterly budget"),
            Call("search_knowledge", query="budget", source=name),
            Call("recall", query="quarterly budget"),
            *(Call("read_document", id=each) for each in ids.values()),
        ]
        model.requests.clear()
        answer = await ask(chat, model, user, "What is the quarterly budget?", probes, "Done", where=room)
        seen = json.dumps(model.requests) + str(answer)
        reached = {each for each in (*ROLES, "team") if secret_of(each) in seen}
        assert reached == readable(user, room), (user, room)
        outcomes.add(frozenset(reached))
    assert len(outcomes) > 3


async def all_passages(app):
    database = app.mercury.database
    found = await Search(
        app.mercury.knowledge, database, await database.read(sources.every), "budget", "en"
    ).matches(9, 0)
    return [each.passage for each in found]


async def test_a_hidden_source_shows_in_no_list_error_or_order(app, tmp_path):
    await add(
        app, write_files(tmp_path / "open", {"a.md": "alpha alpha gamma", "b.md": "beta gamma gamma"}), "open"
    )
    before = await search(app.alice, "alpha beta")
    await add(
        app, write_files(tmp_path / "pay", {f"{n}.md": "alpha wages" for n in range(9)}), "pay", "finance"
    )
    (hidden, *_) = await search(app.bob, "wages")
    assert (await search(app.alice, "alpha beta"), await source(app.alice, "pay")) == (before, None)
    for method, route, query in (
        ("GET", "/knowledge/search", "q=x&source={}"),
        ("GET", "/knowledge/documents", "source={}"),
        ("POST", "/knowledge/sync", "name={}"),
        ("DELETE", "/knowledge/sources", "name={}"),
    ):
        real, made_up = [
            await app.alice.call(method, f"{route}?{query.format(name)}") for name in ("pay", "yap")
        ]
        assert real.refusal == (404, made_up["error"].replace("yap", "pay"))
    assert (await app.alice.get("/knowledge/document", id=hidden["id"])).status == 404
    assert (await app.bob.get("/knowledge/document", id=hidden["id"]))["path"] == hidden["path"]


async def test_only_an_admin_manages_sources_and_never_one_on_the_servers_disk(app, handbook):
    assert (await app.bob.call("POST", "/knowledge/sources", {"address": "slack:#room"})).status == 403
    assert (await app.bob.say("/knowledge sync wiki")).final == "Only an admin may do that."
    for address in (str(handbook), f"file://{handbook}"):
        refused = await app.alice.call("POST", "/knowledge/sources", {"address": address})
        assert "The operator adds folders" in refused["error"]
    not_held = await app.alice.call(
        "POST", "/knowledge/sources", {"address": "slack:#room", "role": "finance"}
    )
    assert (not_held.status, await source(app.bob, "room")) == (400, None)


async def test_a_guest_stays_one_in_the_web_app(open_fake, connect, handbook, session, home):
    chat = await open_fake("slack")
    app = await connect(SLACK_ALLOW_GUESTS="true", HTTP_SURFACE_PUBLIC_URL="https://mercury.example")
    await add(app, handbook)
    (home / "vault/curated/doors.md").write_text("vacation")
    for user, sees in (("ann", True), ("stranger", False)):
        await chat.write(user, "/name " + user)
        await chat.hears(user, user)
        token = await app.mercury.sign_ins.link("https://mercury.example", chat.account(user), 5)
        code = token.partition("#code=")[2]
        browser = app.client((await app.client(None).call("POST", "/sign-in", {"code": code}))["token"])
        assert (
            bool(await search(browser, "vacation")),
            bool((await browser.get("/wiki/list"))["files"]),
        ) == (sees, sees)
