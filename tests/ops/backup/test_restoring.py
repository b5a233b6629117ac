import asyncio
import json
import re
import sqlite3
import zipfile
from contextlib import closing

import pytest

from mercury_bot.ops.backup import BackupError, back_up, move, restore
from mercury_bot.ops.backup import postgres as postgres_backup
from mercury_bot.ops.backup.vault_files import BackupVault
from mercury_bot.settings import ConfigError
from mercury_bot.store import StoreError, disk_vault
from mercury_bot.store.encryption import Sealer
from tests.memory.actions import facts, save
from tests.ops.backup.conftest import STORED, unpack
from tests.servers.postgres import on_both_stores, on_postgres

OLD = STORED / "schema-8"
BACKUP = OLD / "backup.zip"


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def member_of(file, name):
    with zipfile.ZipFile(file) as archive:
        return archive.read(name)


def manifest_of(file):
    return json.loads(member_of(file, "manifest.json"))


def rows_of(file, table):
    columns, lines = manifest_of(file)["tables"][table]["columns"], member_of(file, f"tables/{table}.jsonl")
    rows = [dict(zip(columns, json.loads(line), strict=True)) for line in lines.splitlines()]
    return sorted(rows, key=lambda row: str(sorted(row.items())))


def altered(file, members=(), **fields):
    """The stored backup with these members, or without those that are None, and these manifest fields."""
    changed = members_of(BACKUP) | {"manifest.json": json.dumps(manifest_of(BACKUP) | fields)} | dict(members)
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in changed.items():
            if content is not None:
                archive.writestr(name, content)
    return file


def no_room(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("store", ["sqlite"])
async def test_a_bad_archive_changes_nothing(run, home, tmp_path, command):
    file, files = tmp_path / "bad.zip", manifest_of(BACKUP)["files"]

    async def refused(why):
        with pytest.raises(BackupError, match=why):
            await run(restore, file, True)
        assert list(home.iterdir()) == []

    for content in (b"", b"SQLite format 3", BACKUP.read_bytes()[:-30]):
        file.write_bytes(content)
        await refused("cut short, damaged, or not")
    for words in (b"under the mat", b"Who waters it"):
        file.write_bytes(altered(file).read_bytes().replace(words, words.upper()))
        await refused("not as it was written")
    for name in ("vault/curated/../../../out.md", "/out.md", "home/mercury.db", "vault/spaces/../wiki/a.md"):
        altered(file, {name: "x"}, files=files | {name: 0})
        await refused("not a place")
    for why, members, fields in (
        ("not a Mercury backup", {"manifest.json": None}, {}),
        ("not a Mercury backup", {}, {"format": "another"}),
        ("newer Mercury", {}, {"version": 2, "tables": "laid out anew"}),
        ("newer Mercury", {}, {"revision": "9999"}),
        ("not those of its revision", {}, {"revision": "7"}),
        ("what its manifest lists", {"home/MERCURY.md": None}, {}),
        ("does not have 1 rows", {"tables/reminders.jsonl": ""}, {}),
        ("not as it was written", {"tables/reminders.jsonl": "[1]"}, {}),
    ):
        altered(file, members, **fields)
        await refused(why)

    ran = await command("restore", "absent.zip")
    assert ran.status == 1
    assert ran.err == "mercury: absent.zip: No such file or directory. Nothing was restored.\n"
    file.write_text("precious")
    for why, *operation in (
        ("exists and is not", back_up, file),
        ("holds no data", back_up, tmp_path / "new.zip"),
        ("Set DATABASE_URL", move, False),
    ):
        with pytest.raises(BackupError, match=why):
            await run(*operation)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.zip", "home"]


@on_both_stores
async def test_replacing_is_whole_or_absent_and_loses_nothing(start, run, home, store, tmp_path, monkeypatch):
    (home / "mercury.toml").write_text("# ours")
    app = await start()
    await save(app.alice, "I was here first")
    await app.stop()
    await run(back_up, first := tmp_path / "first.zip")
    with pytest.raises(BackupError, match="--replace"):
        await run(restore, BACKUP, False)
    with monkeypatch.context() as full, pytest.raises(StoreError, match="No space"):  # noqa: PT012
        full.setattr(BackupVault, "promise_swap", no_room)
        full.setattr(postgres_backup, "page_row", no_room)
        await run(restore, BACKUP, True)

    with monkeypatch.context() as cut_short:
        cut_short.setattr(disk_vault, "sync_folder", no_room)
        told = await run(restore, BACKUP, True)
    assert ("the next start moves them" in told) == (store == "sqlite")
    before, kept = members_of(first), members_of(re.search(r"before is in (\S+)", told)[1])
    assert kept | {"manifest.json": ""} == before | {"manifest.json": ""}
    assert ("Kept this home's own mercury.toml" in told, (home / "mercury.toml").read_text()) == (
        True,
        "# ours",
    )

    await run(back_up, again := tmp_path / "again.zip")
    was, now = manifest_of(BACKUP), manifest_of(again)
    assert int(now["revision"]) > int(was["revision"])
    for table in was["tables"].keys() - {"logins", "chat_events"}:
        columns = was["tables"][table]["columns"]
        assert [{name: row[name] for name in columns} for row in rows_of(again, table)] == rows_of(
            BACKUP, table
        )
    pages = {name: at for name, at in was["files"].items() if name.startswith("vault/")}
    assert {name: at for name, at in now["files"].items() if name.startswith("vault/")} == pages
    assert all(member_of(again, name) == member_of(BACKUP, name) for name in pages)
    assert was["last_ids"].items() <= now["last_ids"].items()
    ours = await asyncio.to_thread(Sealer, "the same in every test", home)
    sealed = re.findall(r"gAAAAA[\w=-]+", str(members_of(again)))
    assert ["desk-token" in text or "anyone there" in text for text in map(ours.unseal, sealed)] == [
        True,
        True,
    ]

    beyond = altered(tmp_path / "beyond.zip", last_ids={"reminders": 500})
    await run(restore, beyond, True)
    app = await start()
    assert "I was here first" not in await facts(app.alice)
    await app.alice.say("/remind in 2 hours stretch")
    assert 501 in [each["id"] for each in (await app.alice.get("/reminders"))["reminders"]]


@pytest.mark.parametrize("store", ["sqlite"])
async def test_promised_moves_links_and_settings_that_lead_elsewhere(run, home, tmp_path):
    unpack(OLD, home)
    (home / "vault/curated").rename(tmp_path / "checkout")
    (home / "vault/curated").symlink_to(tmp_path / "checkout")
    (home / "vault/curated/link.md").symlink_to(home / "secret.key")
    (home / "vault/curated/.draft-1").write_text("promised")
    with closing(sqlite3.connect(home / "mercury.db")) as database, database:
        database.execute("INSERT INTO file_moves VALUES (1, ?)", ['{"curated/.draft-1": "curated/new.md"}'])
    told = await run(back_up, file := tmp_path / "backup.zip")
    assert f"does not read them: {home}/vault/curated/link.md." in told
    assert "holds mercury.toml, secret.key" in told
    assert (members_of(file)["vault/curated/new.md"], manifest_of(file)["revision"]) == (b"promised", "8")

    told = await run(restore, file, True)
    (aside,) = (tmp_path / "checkout").glob(".replaced-*")
    assert (aside.name in told, (aside / "link.md").is_symlink()) == (True, True)
    assert (tmp_path / "checkout/new.md").read_text() == "promised"

    (home / ".env").write_text("MERCURY_MEMORY_DIRECTORY=elsewhere\n")
    await run(back_up, file)
    told = await run(restore, file, False, MERCURY_HOME=tmp_path / "new")
    assert "settings were not restored" in told
    assert [(tmp_path / "new" / name).exists() for name in (".env", "MERCURY.md")] == [False, True]


@pytest.mark.parametrize("store", ["sqlite"])
async def test_a_damaged_database_is_set_aside(run, home, tmp_path, monkeypatch):
    await run(restore, BACKUP, False)
    whole = (file := home / "mercury.db").read_bytes()
    for damaged in (b"not a header" + whole[12:], whole[:-8192] + b"\xff" * 8192):
        file.write_bytes(damaged)
        with pytest.raises(BackupError, match=r"is damaged\. With --replace"):
            await run(restore, BACKUP, False)
    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):  # noqa: PT012
        full.setattr(BackupVault, "extract_incoming", no_room)
        await run(restore, BACKUP, True)
    assert (file.read_bytes() == damaged, list(home.glob("damaged-*"))) == (True, [])

    told = await run(restore, BACKUP, True)
    (aside,) = home.glob("damaged-*")
    assert (aside.name in told, aside.read_bytes() == damaged) == (True, True)
    assert "messages: 26, pages: 16" in await run(back_up, tmp_path / "again.zip")


@on_postgres
async def test_a_move_waits_for_the_server_and_suits_the_data_to_postgres_and_a_new_key(run, home, tmp_path):
    unpack(OLD, home)
    with pytest.raises(ConfigError, match="mercury move"):
        await run(back_up, tmp_path / "empty.zip")
    with closing(sqlite3.connect(home / "mercury.db")) as database:
        database.execute("UPDATE reminders SET text = ?", ["a\0b"])
        database.commit()
        with pytest.raises(BackupError, match="Stop Mercury first"):
            await run(move, False)
    told = await run(move, False)
    assert ("became U+FFFD: 1." in told, "another key" in told) == (True, False)
    with pytest.raises(BackupError, match="--replace"):
        await run(move, False)
