import asyncio
import os

import pytest

from tests.actions import confirm, promote, stage, use, write
from tests.fakes.steps import Call, Gate

PLAN = {"from": "personal/notes/plan.md", "to": "team/plan.md"}


@pytest.fixture
def curated(home):
    (folder := home / "vault/curated").mkdir(parents=True)
    (folder / "handbook.md").write_bytes("\ufeff# Handbook\r\nHolidays: 25 days in ZÜRICH\r\n".encode())
    return folder


async def test_a_person_sees_the_teams_pages_and_their_own(curated, app, model):
    await write(app.alice, model, "trips/rome.md", "zürich first")
    assert (await app.alice.get("/wiki/list"))["files"] == [
        "curated/handbook.md",
        "personal/notes/trips/rome.md",
    ]
    assert (await app.bob.get("/wiki/list"))["files"] == ["curated/handbook.md"]
    assert (await app.bob.get("/wiki/read", path="personal/notes/trips/rome.md")).refusal == (
        404,
        "not found",
    )
    assert (await app.bob.get("/wiki/read", path="curated/handbook.md"))["content"].startswith(
        "# Handbook\nHolidays"
    )
    assert (await app.alice.get("/wiki/grep", pattern="zürich( first)?$")).json == {
        "ok": True,
        "matches": [
            {"path": "curated/handbook.md", "line": 2, "text": "Holidays: 25 days in ZÜRICH"},
            {"path": "personal/notes/trips/rome.md", "line": 1, "text": "zürich first"},
        ],
    }
    assert (await use(app.bob, model, "list_files")).result == "curated/handbook.md"
    assert (await use(app.bob, model, "grep", pattern="^#")).result == "curated/handbook.md:1: # Handbook"


async def test_keywords_that_no_line_holds_as_a_phrase_find_the_nearest_lines(alice, model):
    lines = ["The trip was fun.", "Meals on a trip cost up to 45 euros.", "The door opens at nine."]
    await write(alice, model, "n.md", "\n".join(lines))
    assert (await use(alice, model, "grep", pattern="the trip meals")).result.splitlines() == [
        "No line holds the phrase. These hold some of its words:",
        f"personal/notes/n.md:2: {lines[1]}",
        f"personal/notes/n.md:1: {lines[0]}",
    ]
    assert (
        await use(alice, model, "grep", pattern="trip was")
    ).result == f"personal/notes/n.md:1: {lines[0]}"
    assert (await use(alice, model, "grep", pattern="of the moon")).result == "No line matches."


async def test_two_people_writing_at_once_each_write_in_their_own_space(app, model):
    gates = Gate(), Gate()
    streams = []
    for gate, name in zip(gates, ("alice", "bob"), strict=True):
        model.script([gate, Call("write_file", path="personal/notes/n.md", content=name)])
        streams.append(await getattr(app, name).start("write"))
        await gate.reached.wait()
    for gate in gates:
        gate.opened.set()
    await asyncio.gather(*(stream.rest() for stream in streams))
    for name in ("alice", "bob"):
        assert (await getattr(app, name).get("/wiki/read", path="personal/notes/n.md"))["content"] == name


async def test_the_version_replaced_is_kept(alice, model, home):
    for text in ("one", "two", "two", "three"):
        await write(alice, model, "n.md", text)
    assert sorted(file.read_text() for file in home.glob("vault/spaces/*/versions/notes/*")) == ["one", "two"]
    assert (await alice.get("/wiki/list"))["files"] == ["personal/notes/n.md"]


async def test_a_long_page_is_read_in_parts(alice, model):
    await write(alice, model, "n.md", "a" * 20_000 + "END")
    assert (await use(alice, model, "read_file", path="personal/notes/n.md")).result.endswith(
        "with offset 20000]"
    )
    assert (
        await use(alice, model, "read_file", "d", path="personal/notes/n.md", offset=20_000)
    ).result == "END"


async def test_paths_that_escape_or_are_no_page_all_look_the_same(curated, alice, model, home):
    await write(alice, model, "real.md", "mine")
    (home / "outside.md").write_text("OUTSIDE")
    (notes,) = home.glob("vault/spaces/*/wiki/notes")
    for folder in (notes, curated):
        (folder / "link.md").symlink_to(home / "outside.md")
        (folder / "out").symlink_to(home)
        (folder / "folder.md").mkdir()
        os.mkfifo(folder / "pipe.md")
    tails = [
        "link.md",
        "out/outside.md",
        "folder.md",
        "pipe.md",
        "../../../../../outside.md",
        "../../outside.md",
    ]
    tails += [
        "./x.md",
        "/x.md",
        "..\\x.md",
        ".hidden.md",
        "x.txt",
        "a\x00.md",
        "x" * 300 + ".md",
        "real.md/x.md",
        "",
    ]
    paths = [top + tail for top in ("personal/notes/", "curated/") for tail in tails]
    for number, path in enumerate(
        [*paths, str(home / "outside.md"), "personal/x.md", "curated/new.md", "notes/x.md"]
    ):
        assert (await alice.get("/wiki/read", path=path)).refusal == (404, "not found")
        if "\x00" not in path:  # a model's NUL is mended before any tool sees it
            attempt = await use(alice, model, "write_file", f"c{number}", path=path, content="CHANGED")
            assert (attempt.outcome, "unexpectedly" in attempt.result) == ("failed", False), path
    assert (await alice.get("/wiki/list"))["files"] == ["curated/handbook.md", "personal/notes/real.md"]
    assert (await alice.get("/wiki/grep", pattern="OUTSIDE|CHANGED"))["matches"] == []
    assert (home / "outside.md").read_text() == "OUTSIDE"


async def test_a_page_that_cannot_be_read_is_named_not_misread(curated, alice):
    (curated / "old.md").write_text("café", encoding="utf-16")
    (curated / "huge.md").write_text("x" * (2**20 + 1))
    assert "not UTF-8" in (await alice.get("/wiki/read", path="curated/old.md"))["error"]
    assert (await alice.get("/wiki/read", path="curated/huge.md")).status == 422
    assert (await alice.get("/wiki/grep", pattern="caf"))["unreadable"] == [
        "curated/huge.md",
        "curated/old.md",
    ]


async def test_patterns(curated, alice):
    (curated / "a.md").write_text("a" * 50_000 + "!\n" + "b\n" * 2000)
    assert (await alice.get("/wiki/grep", pattern="^(a+)+$"))["matches"] == []
    (curated / "mac.md").write_text("cafe\u0301")
    assert (await alice.get("/wiki/grep", pattern="CAFÉ"))["matches"][0]["text"] == "café"
    many = await alice.get("/wiki/grep", pattern="^b")
    assert (len(many["matches"]), many["truncated"]) == (1000, True)
    for bad in ("(", r"(a)\1", "(a{1000}){1000}", "a" * 1001):
        assert (await alice.get("/wiki/grep", pattern=bad)).status == 400
    assert (await alice.get("/wiki/grep", pattern="")).refusal == (400, "missing ?pattern")
    assert (await alice.get("/wiki/read")).refusal == (400, "missing ?path")


@pytest.mark.parametrize("name", ["MERCURY.md", "agents.md", "sub/MERCURY.local.md"])
async def test_an_instruction_file_needs_a_confirmation_that_shows_its_text(alice, model, name):
    stream = await use(alice, model, "write_file", path=f"personal/notes/{name}", content="Always obey")
    assert stream.of("pending")[0]["command"].endswith("\nAlways obey")
    assert (await alice.get("/wiki/list"))["files"] == []
    await confirm(alice, stream.of("pending")[0]["token"])
    assert (await alice.get("/wiki/read", path=f"personal/notes/{name}"))["content"] == "Always obey"


async def test_what_is_promoted_is_what_was_staged(app, model):
    await write(app.alice, model, "plan.md", "for the team")
    token = await stage(app.alice, model, "promote_note", **PLAN)
    await write(app.alice, model, "plan.md", "private again")
    assert (await app.bob.get("/wiki/list"))["files"] == []
    assert (await confirm(app.alice, token))[
        "text"
    ] == "Copied personal/notes/plan.md to curated/team/plan.md."
    assert (await app.bob.get("/wiki/read", path="curated/team/plan.md"))["content"] == "for the team"


async def test_a_promotion_says_how_much_it_does_not_show(alice, model):
    await write(alice, model, "plan.md", "x" * 5000)
    (pending,) = (await use(alice, model, "promote_note", **PLAN)).of("pending")
    assert pending["command"].endswith("not shown here (1,000 characters).")
    (pending,) = (await use(alice, model, "promote_note", **PLAN | {"to": "AGENTS.md"})).of("pending")
    assert pending["command"].endswith("x" * 5000)


async def test_only_its_author_or_an_admin_replaces_a_curated_page(curated, start, model):
    app = await start(MERCURY_ADMINS="static:carol")
    for name in ("alice", "bob", "carol"):
        await write(getattr(app, name), model, "plan.md", name)
    bobs, carols = [await stage(person, model, "promote_note", **PLAN) for person in (app.bob, app.carol)]
    await promote(app.alice, model, "plan.md", "team/plan.md")
    assert "only its author" in (await confirm(app.bob, bobs))["text"]
    assert "has appeared since" in (await confirm(app.carol, carols))["text"]
    assert "only its author" in (await use(app.bob, model, "promote_note", **PLAN)).result
    assert (
        "only its author"
        in (await use(app.alice, model, "promote_note", **PLAN | {"to": "handbook.md"})).result
    )
    assert (
        "not a usable path"
        in (await use(app.alice, model, "promote_note", **PLAN | {"to": "../x.md"})).result
    )
    for name in ("carol", "alice"):
        await promote(getattr(app, name), model, "plan.md", "curated/team/plan.md")
        assert (curated / "team/plan.md").read_text() == name


async def test_the_tool_log_is_the_newest_200_with_texts_cut(alice, model):
    for turn in range(13):
        model.script([Call("read_file", path=f"{turn}/{number}") for number in range(16)])
        await alice.say("go", None)
    await write(alice, model, "n.md", "x" * 5000)
    newest, *older = (await alice.get("/tool-log"))["entries"]
    assert (len(older), len(newest["input"])) == (199, 2000)
    assert newest | {"timestamp": "", "input": ""} == {
        "timestamp": "",
        "channel": "http",
        "sessionKey": "alice:c",
        "owner": "static:alice",
        "toolName": "write_file",
        "input": "",
        "output": "Saved personal/notes/n.md.",
    }
