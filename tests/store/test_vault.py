"""Files and rows behave alike."""

import pytest

from mercury_bot.i18n import UserError
from mercury_bot.people.rows import ensure_space
from mercury_bot.settings import Settings, config
from mercury_bot.store import Area, Space
from mercury_bot.store.stores import open_stores
from mercury_bot.store.vault import SpaceGone
from mercury_bot.store.vault_folder import MAX_PAGE_BYTES, NoSuchPage, NotUtf8, PageTooLarge
from tests.servers.postgres import on_both_stores

pytestmark = on_both_stores
ANN, BEN = Space.of_person("ann"), Space.of_person("ann2")


@pytest.fixture
def vault(environ, home):
    database, vault, _ = open_stores(config.load(environ).read(Settings), home)
    for space in (ANN, BEN):
        database.write_now(lambda connection, space=space: ensure_space(connection, space))
    yield vault
    database.close()


def everything(folder):
    return {path: folder.content(path) for path in folder.files() if "/." not in f"/{path}"}


async def put(vault, folder, files):
    await vault.transact(
        vault._database, lambda c: [vault.put(c, folder, path, content) for path, content in files.items()]
    )


async def test_edits_are_all_or_nothing_and_show_after_the_commit(vault):
    folder = vault.folder(ANN, Area.LIBRARY)
    await put(vault, folder, {"a.md": b"old", "gone.md": b"old", "same.md": b"old"})
    before = folder.versions()

    def edit(connection, fails):
        vault.stage_edits(connection, folder, {"a.md": "new", "sub/b.md": "é", "gone.md": None})
        assert folder.versions() == before
        if fails:
            raise LookupError

    with pytest.raises(LookupError):
        await vault.change(vault._database, ANN, lambda connection: edit(connection, True))
    assert folder.versions() == before
    await vault.change(vault._database, ANN, lambda connection: edit(connection, False))
    assert everything(folder) == {"a.md": b"new", "same.md": b"old", "sub/b.md": "é".encode()}
    assert {path for path, version in folder.versions().items() if before.get(path) == version} == {"same.md"}
    with pytest.raises(SpaceGone):
        await vault.change(vault._database, Space.of_person("nobody"), lambda _: None)


async def test_any_file_is_kept_whole_and_only_pages_are_read(vault):
    folder = vault.folder(ANN, Area.WIKI)
    files = {
        "windows.md": b"\xef\xbb\xbfone\r\ntwo",
        "nul.md": b"a\0b",
        "latin.md": b"caf\xe9",
        "huge.md": b"x" * (MAX_PAGE_BYTES + 1),
        "picture.png": b"\x89PNG",
    }
    await put(vault, folder, files | {".hidden/a.md": b"x"})
    assert everything(folder) == files
    assert sorted(folder.pages()) == ["huge.md", "latin.md", "nul.md", "windows.md"]
    assert (folder.read("windows.md"), folder.read("nul.md")) == ("one\ntwo", "a\0b")
    for path in ("picture.png", ".hidden/a.md", "../wiki/nul.md", "no.md", "a\0.md", "\ud800.md", ""):
        with pytest.raises(NoSuchPage):
            folder.read(path)
    for path, problem in (("latin.md", NotUtf8), ("huge.md", PageTooLarge)):
        with pytest.raises(problem):
            folder.read(path)


async def test_a_revised_page_leaves_a_version_and_no_path_is_both_page_and_folder(vault):
    folder, versions = vault.folder(ANN, Area.WIKI), vault.folder(ANN, Area.VERSIONS)

    def revise(path, text):
        return vault.change(
            vault._database, ANN, lambda connection: vault.revise(connection, folder, path, text, versions)
        )

    for text in ("one", "one", "two"):
        await revise("a%.md/b.md", text)
    assert list(everything(versions).values()) == [b"one"]
    for path in ("a%.md", "a%.md/b.md/c.md", "../x.md", "x.txt"):
        with pytest.raises(UserError):
            await revise(path, "text")
    await revise("%.md", "free")
    assert everything(folder) == {"a%.md/b.md": b"two", "%.md": b"free"}


async def test_moves_replace_nothing_and_a_removal_spares_other_spaces(vault):
    source, target = vault.folder(ANN, Area.WIKI), vault.folder(BEN, Area.WIKI)
    await put(vault, source, {"a.md": b"1", "a-2.md": b"2", "stays.md": b"3"})
    await put(vault, target, {"a.md": b"4"})
    wanted = {name: name for name in ("a.md", "a-2.md", "absent.md")}
    places = await vault.transact(vault._database, lambda c: vault.stage_moves(c, source, target, wanted))
    assert places == {"a.md": "a-3.md", "a-2.md": "a-2.md"}
    assert everything(source) == {"stays.md": b"3"}
    await vault.transact(vault._database, lambda connection: vault.stage_removal(connection, ANN))
    assert (everything(source), everything(target)) == ({}, {"a.md": b"4", "a-2.md": b"2", "a-3.md": b"1"})
