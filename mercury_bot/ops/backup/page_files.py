"""The vault's files, as a whole."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from mercury_bot.ops.backup import names
from mercury_bot.ops.backup.archive import VAULT, Writer
from mercury_bot.ops.backup.staging import Staged
from mercury_bot.store.disk_vault import MEMORY_AREAS, DiskVault
from mercury_bot.store.files import DRAFT_PREFIX
from mercury_bot.store.vault import CURATED, CURATED_VERSIONS

ARRIVING = ".restoring"
DEEPEST_FOLDER = "spaces/KEY/memory/library".count("/")
# A file changed again within one tick of the file system's clock can look the same.
COARSEST_TICK_NS = 2 * 10**9


class WholeVault(DiskVault):
    @property
    def tops(self) -> set[Path]:
        """Each may be on a file system of its own, so nothing is renamed from one to another."""
        in_root = (self._root / name for name in (CURATED, CURATED_VERSIONS, "spaces"))
        return {*in_root, self._memory_root / "spaces"}

    def scan(self) -> tuple[dict[str, os.DirEntry[str]], list[str]]:
        """The files by their names in a backup, and the paths of all else, which Mercury never reads."""
        pages, strays, top_of = {}, [], cache(self._top_of)
        for top in self.tops:
            for name, entry in _walk(str(top), top.name):
                place = names.in_vault(name)
                if place and entry.is_file(follow_symlinks=False) and top_of(place[0]) == top:
                    pages[name] = entry
                else:
                    strays.append(entry.path)
        return pages, strays

    def receive(self, backup: Staged) -> None:
        """Writes its pages where they are out of sight, and one rename from their places."""
        self.clear_arrivals()
        for name in backup.archive.below(VAULT):
            backup.extract(VAULT + name, self._top_of(name) / ARRIVING / name.partition("/")[2])
        os.sync()

    def promise_swap(self, connection: Connection, aside: str) -> None:
        """What is there goes into a folder `aside`. Carried out twice, these moves do the same as once."""
        leaving = {old: top / aside / old.name for top in self.tops for old in _shown_in(top)}
        arriving = {new: top / new.name for top in self.tops for new in _shown_in(top / ARRIVING)}
        self._promise(connection, leaving | arriving)

    def clear_arrivals(self) -> None:
        for top in self.tops:
            shutil.rmtree(top / ARRIVING, ignore_errors=True)

    def _top_of(self, name: str) -> Path:
        top, *below = name.split("/", 2)
        is_memory = top == "spaces" and f"{below[-1]}/".startswith(tuple(f"{area}/" for area in MEMORY_AREAS))
        return (self._memory_root if is_memory else self._root) / top


class Copy(NamedTuple):
    file: Path
    modified_ns: int
    look: tuple[int, ...] | None
    """How its original looked, unless that was too fresh to go by."""


class Mirror:
    """Copies of the pages. It is filled at leisure, so that little is left to do while writes must wait."""

    def __init__(self, vault: WholeVault, folder: Path) -> None:
        self._vault = vault
        self._files = (folder / str(number) for number in count())
        self._copies: dict[str, Copy] = {}
        self._strays: list[str] = []

    def catch_up(self) -> None:
        settled = time.time_ns() - COARSEST_TICK_NS
        before, self._copies = self._copies, {}
        pages, self._strays = self._vault.scan()
        for name, entry in pages.items():
            with suppress(FileNotFoundError):
                stat = entry.stat()
                look = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                if not (copy := before.get(name)) or copy.look != look:
                    copy = Copy(next(self._files), stat.st_mtime_ns, look if look[-1] < settled else None)
                    shutil.copyfile(entry.path, copy.file)
                self._copies[name] = copy

    def save(self, archive: Writer) -> None:
        archive.left_out += self._strays
        for name, copy in sorted(self._copies.items()):
            with copy.file.open("rb") as content:
                archive.add_file(VAULT + name, content, copy.modified_ns)


def _walk(folder: str, name: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """As elsewhere, a link is followed on the way to one of the vault's folders, but not inside it."""
    depth = name.count("/")
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            below, is_hidden = f"{name}/{entry.name}", entry.name[0] == "."
            is_on_the_way = depth < DEEPEST_FOLDER and not names.in_vault(below)
            if not is_hidden and entry.is_dir(follow_symlinks=is_on_the_way):
                yield from _walk(entry.path, below)
            elif not (entry.name.startswith(DRAFT_PREFIX) or (is_hidden and not depth)):
                yield below, entry


def _shown_in(folder: Path) -> list[Path]:
    return [entry for entry in folder.glob("*") if entry.name[0] != "."]
