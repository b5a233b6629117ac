"""Folders: what is read, what is kept, and what a crash leaves."""

import asyncio
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from fpdf import FPDF
from sqlalchemy import func, select

from mercury_bot.knowledge.management import Management
from mercury_bot.knowledge.sync import BATCH_FILES
from mercury_bot.plugins import Connector, Plugin, SourceDocument, UserError
from mercury_bot.store import tables
from tests.actions import another_try
from tests.knowledge.actions import HANDBOOK, add, listed, paths, search, settle, source, sync, write_files
from tests.statements import watched


def pdf(*pages):
    document = FPDF()
    document.set_font("helvetica")
    for text in pages:
        document.add_page()
        document.multi_cell(0, text=text)
    return bytes(document.output())


def holds(home, word):
    return [file.name for file in home.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


async def passages_stored(app):
    query = select(func.count()).select_from(tables.knowledge_passages)
    return await app.mercury.database.read(lambda connection: connection.scalar(query))


async def test_words_that_a_failure_kept_from_the_index_are_added_later(start, handbook):
    app = await start()
    with watched("INSERT INTO knowledge_postings", fails_from=1):
        await app.mercury.knowledge.sync(
            await Management(app.mercury.knowledge).add(str(handbook), "handbook")
        )
        assert ((await source(app.carol))["documents"], await paths(app.carol, "vacation")) == (3, [])
        await app.stop()
    app = await start()
    while await paths(app.carol, "vacation") != ["people/leave.md"]:
        await another_try()


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_only_what_changed_is_read_again_and_what_was_deleted_leaves(app, handbook, home):
    await add(app, handbook)
    (found,) = await search(app.carol, "vacation")
    assert found == {
        "id": found["id"],
        "source": "handbook",
        "path": "people/leave.md",
        "title": "Leave",
        "location": "Vacation",
        "text": "Everyone gets 27 days of vacation a year.",
        "url": f"{app.url}/#/knowledge/passage/{found['id']}",
    }
    write_files(handbook, {"people/leave.md": HANDBOOK["people/leave.md"].replace("third", "fourth")})
    (handbook / "expenses.txt").unlink()
    os.utime(handbook / "office/wifi.md", (1, 1))
    report = await sync(app)
    assert (report.read, report.unchanged, report.deleted) == (1, 1, 1)
    assert (await paths(app.carol, "third taxis"), await paths(app.carol, "fourth")) == (
        [],
        ["people/leave.md"],
    )
    assert (await search(app.carol, "vacation")) == [found]
    assert ((await source(app.carol))["documents"], holds(home, "Taxis")) == (2, [])
    await Management(app.mercury.knowledge).remove("handbook")
    assert (await source(app.carol), await paths(app.carol, "vacation"), holds(home, "Harbour")) == (
        None,
        [],
        [],
    )


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_an_interrupted_removal_shows_nothing_frees_the_name_and_is_finished_later(
    start, handbook, home, tmp_path
):
    app = await start()
    sections = "".join(f"## Part {n}\n\nQuokka {n}. {'Words. ' * 60}\n\n" for n in range(250))
    await add(app, write_files(tmp_path / "old", {"old.md": sections}))
    with watched("DELETE FROM knowledge_passages", fails_from=2):
        with pytest.raises(UserError, match="still stored"):
            await Management(app.mercury.knowledge).remove("handbook")
        assert 0 < await passages_stored(app) < 250
        assert (await source(app.carol), await paths(app.carol, "quokka")) == (None, [])
        await app.mercury.knowledge.sync(
            await Management(app.mercury.knowledge).add(str(handbook), "handbook")
        )
        await app.stop()

    await settle(app := await start())
    assert await paths(app.carol, "quokka vacation") == ["people/leave.md"]
    assert (await passages_stored(app), holds(home, "Quokka")) == ((await source(app.carol))["passages"], [])


async def test_without_a_server_the_next_removal_finishes_an_interrupted_one(app, handbook, home, command):
    await add(app, handbook)
    await (management := Management(app.mercury.knowledge)).add(str(handbook), "copy")
    with watched("DELETE FROM knowledge_passages", fails_from=1):
        for name in ("handbook", "copy"):
            with pytest.raises(UserError, match="still stored"):
                await management.remove(name)
        assert [each.name for each in await management.all()] == ["wiki"]
        await app.stop()
    assert holds(home, "vacation")
    assert "no source" in (await command("knowledge", "remove", "handbook")).err
    assert holds(home, "vacation") == []


async def test_an_unreadable_file_is_listed_with_its_reason_and_stops_nothing(start, handbook, tmp_path):
    app = await start(MERCURY_KNOWLEDGE_MAX_MEGABYTES=1)
    files = {
        "broken.pdf": b"%PDF-1.7 nonsense",
        "huge.txt": "word " * 300_000,
        "pension.pdf": pdf(
            "About this booklet and who it is for.", "The pension age is sixty seven for everyone."
        ),
        "müller.txt": "Grüße aus Köln".encode("utf-16"),
        **dict.fromkeys((".env", ".git/config", "logo.png", "~$draft.docx", "server.pem"), "topsecret"),
    }
    write_files(handbook, files)
    (handbook / "outside.txt").symlink_to(write_files(tmp_path, {"private.txt": "topsecret"}) / "private.txt")
    await add(app, handbook)
    assert await listed(app.carol, failed="true") == {
        "broken.pdf": "“broken.pdf” seems to be damaged, and I could not open it.",
        "huge.txt": "“huge.txt” is too large. The limit is 1 MB.",
        "outside.txt": "It is a link to something outside the folder. Add that as a source.",
    }
    assert [(each["path"], each["location"]) for each in await search(app.carol, "age")] == [
        ("pension.pdf", "Page 2")
    ]
    assert (await paths(app.carol, "koln"), await paths(app.carol, "topsecret")) == (["müller.txt"], [])


async def test_a_source_that_cannot_be_reached_keeps_what_it_had(app, handbook):
    await add(app, handbook)
    shutil.move(handbook, handbook.with_name("away"))
    await sync(app)
    state = await source(app.carol)
    assert (state["state"], state["problem"]) == ("failed", "It cannot be read: No such file or directory")
    assert await paths(app.carol, "vacation") == ["people/leave.md"]
    shutil.move(handbook.with_name("away"), handbook)
    await sync(app)
    assert (await source(app.carol))["state"] == "ready"


async def test_peoples_own_data_is_never_read_as_a_source(app, home, handbook):
    await app.bob.call("POST", "/wiki/write", {"path": "personal/notes/n.md", "content": "my vacation diary"})
    await add(app, home.parent, "all")
    await add(app, home / "vault", "vault")
    assert await paths(app.carol, "vacation diary") == ["handbook/people/leave.md"]
    assert "private data" in (await source(app.carol, "vault"))["problem"]


async def test_a_running_server_syncs_on_its_schedule(app, handbook, time_machine):
    await add(app, handbook)
    write_files(handbook, {"new.md": "Bicycles go in the cellar."})
    await settle(app)
    assert await paths(app.carol, "bicycles") == []
    time_machine.move_to(app.mercury.settings.knowledge.sync_interval_ms / 1000 + time.time())
    await settle(app)
    assert await paths(app.carol, "bicycles") == ["new.md"]


async def test_the_wiki_is_a_source_from_the_start_and_follows_every_edit(app, home):
    assert (await source(app.carol, "wiki"))["documents"] == 0
    (page := home / "vault/curated/keys.md").write_text("The spare key is with the porter.")
    assert [each["source"] for each in await search(app.carol, "porter")] == ["wiki"]
    page.unlink()
    assert await search(app.carol, "porter") == []


async def test_a_plugin_adds_a_kind_of_source(start):
    pages, reads = {"1": "Badges are blue.", "2": "Lunch is at noon.", "3": UserError("Locked.")}, []

    async def documents(request):
        reads.append(request.address)
        for number, text in pages.items():
            content = text.encode() if isinstance(text, str) else text
            yield SourceDocument.of(
                number, str(text), content, title=f"Page {number}", url=f"https://w.example/{number}"
            )

    connector = Connector("pages", lambda address: address.startswith("pages:"), documents)
    app = await start([Plugin("pages", connectors=[connector])])
    await add(app, "pages:OPS")
    assert [(each["title"], each["url"]) for each in await search(app.carol, "badges")] == [
        ("Page 1", "https://w.example/1")
    ]
    pages["2"] = UserError("Down for now.")
    await sync(app)
    assert await listed(app.carol, failed="true") == {"2": "Down for now.", "3": "Locked."}
    assert (await paths(app.carol, "lunch"), reads) == (["2"], ["pages:OPS"] * 2)


async def test_the_commands_work_beside_a_server(app, command, handbook, tmp_path):
    added = await command("knowledge", "add", "handbook")
    assert (added.status, added.out) == (
        0,
        "handbook: 3 read, 0 unchanged, 0 deleted, 0 failed.\nhandbook can be read by the whole team.\n",
    ), added.err
    assert await paths(app.carol, "vacation") == ["people/leave.md"]
    assert (
        "handbook/people/leave.md, Vacation" in (await command("knowledge", "search", "my", "vacation")).out
    )
    assert (
        f"handbook: 3 documents, 4 passages\n  folder: {handbook}" in (await command("knowledge", "list")).out
    )
    missing = await command("knowledge", "add", "nowhere")
    assert (missing.status, "is not a folder" in missing.err) == (1, True)
    assert (await command("knowledge", "remove", "handbook")).status == 0
    assert await paths(app.carol, "vacation") == []


@pytest.mark.parametrize("store", ["sqlite"])
async def test_a_kill_in_mid_sync_loses_nothing_and_doubles_nothing(app, command, tmp_path, home):
    count = 2 * BATCH_FILES + 1
    write_files(tmp_path / "many", {f"{n}.txt": f"Common note number{n}" for n in range(count)})

    def stored(query):
        with closing(sqlite3.connect(home / "mercury.db")) as connection:
            return connection.execute(query).fetchone()

    process = await command.spawn("knowledge", "add", "many")
    while not (await asyncio.to_thread(stored, "SELECT count(*) FROM knowledge_passages"))[0]:
        await another_try()
    os.killpg(process.pid, signal.SIGKILL)
    await process.communicate()
    assert (await source(app.carol, "many"))["documents"] < count
    await settle(app)  # The server finds the claim of a dead process, and goes on.
    assert stored("SELECT count(*), count(DISTINCT text) FROM knowledge_passages") == (count, count)
    assert (await source(app.carol, "many"))["documents"] == count
    for number in (0, BATCH_FILES, count - 1):
        assert await paths(app.carol, f"number{number}") == [f"{number}.txt"]


async def test_an_export_or_a_secret_within_a_folder_is_not_read(app, handbook):
    export = {f"old/{name}": "[]" for name in ("channels.json", "users.json")} | {
        "old/D1/1.json": "topsecret"
    }
    write_files(handbook, export | {"credentials.json": "topsecret", "..data/rota.md": "Rota"})
    (handbook / "rota.md").symlink_to("..data/rota.md")
    await add(app, handbook)
    assert (await paths(app.carol, "topsecret rota"), list(await listed(app.carol, failed="true"))) == (
        ["rota.md"],
        ["old/"],
    )


async def test_a_folder_that_is_suddenly_empty_counts_as_unmounted(app, tmp_path):
    await add(app, folder := write_files(tmp_path / "share", {f"{n}.txt": "Text" for n in range(10)}))
    shutil.rmtree(folder)
    folder.mkdir()
    await sync(app)
    assert [(await source(app.carol))[name] for name in ("state", "documents")] == ["failed", 10]


async def test_a_row_of_a_table_comes_with_its_header(app, tmp_path, model):
    rows = "".join(f"Person{n};Office{n % 7};{4000 + n}\n" for n in range(600))
    await add(app, write_files(tmp_path / "staff", {"staff.csv": f"name;office;ext\n{rows}"}))
    await app.carol.say("What is the extension of Person555?")
    assert ("name;office;ext" in model.last_text, "Person555;Office2;4555" in model.last_text) == (True, True)
