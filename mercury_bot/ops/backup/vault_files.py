"""Copies the vault's files into a backup, and swaps them for those of a backup during a restore."""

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

from mercury_bot.ops.backup.archive import VAULT, Writer, split_vault_path
from mercury_bot.ops.backup.staging import StagedBackup
from mercury_bot.store.atomic_files import DRAFT_PREFIX
from mercury_bot.store.disk_vault import MEMORY_AREAS, DiskVault
from mercury_bot.store.vault import CURATED, CURATED_VERSIONS

INCOMING = ".restoring"
DEEPEST_FOLDER = "spaces/KEY/memory/library".count("/")
# A file changed again within one tick of the file system's clock can look the same.
COARSEST_TICK_NS = 2 * 10**9


class BackupVault(DiskVault):
    @property
    def roots(self) -> set[Path]:
        """Returns the top folders. Each may be on its own file system, so no rename goes between them."""
        in_root = (self._root / name for name in (CURATED, CURATED_VERSIONS, "spaces"))
        return {*in_root, self._memory_root / "spaces"}

    def scan(self) -> tuple[dict[str, os.DirEntry[str]], list[str]]:
        """Returns the files by their names in a backup, and the paths of files that Mercury never reads."""
        pages, unknown_files, root_of = {}, [], cache(self._root_of)
        for root in self.roots:
            for name, entry in _walk(str(root), root.name):
                place = split_vault_path(name)
                if place and entry.is_file(follow_symlinks=False) and root_of(place[0]) == root:
                    pages[name] = entry
                else:
                    unknown_files.append(entry.path)
        return pages, unknown_files

    def extract_incoming(self, backup: StagedBackup) -> None:
        """Extracts the backup's pages into hidden folders, from which one rename puts them in place."""
        self.clear_incoming()
        for name in backup.archive.files_under(VAULT):
            backup.extract(VAULT + name, self._root_of(name) / INCOMING / name.partition("/")[2])
        os.sync()

    def promise_swap(self, connection: Connection, aside: str) -> None:
        """Records the moves that put old files in `aside` and new ones in place. They are idempotent."""
        leaving = {old: root / aside / old.name for root in self.roots for old in _visible_entries(root)}
        arriving = {new: root / new.name for root in self.roots for new in _visible_entries(root / INCOMING)}
        self._stage(connection, leaving | arriving)

    def clear_incoming(self) -> None:
        for root in self.roots:
            shutil.rmtree(root / INCOMING, ignore_errors=True)

    def _root_of(self, name: str) -> Path:
        root, *rest = name.split("/", 2)
        is_memory = root == "spaces" and f"{rest[-1]}/".startswith(tuple(f"{area}/" for area in MEMORY_AREAS))
        return (self._memory_root if is_memory else self._root) / root


class Copy(NamedTuple):
    file: Path
    modified_ns: int
    stamp: tuple[int, ...] | None
    """The original's inode, size and times, or None if it changed too recently for them to be reliable."""


class Mirror:
    """A temporary copy of the pages. It is filled in advance, so that writes are blocked only briefly."""

    def __init__(self, vault: BackupVault, folder: Path) -> None:
        self._vault = vault
        self._files = (folder / str(number) for number in count())
        self._copies: dict[str, Copy] = {}
        self._unknown_files: list[str] = []

    def sync(self) -> None:
        settled = time.time_ns() - COARSEST_TICK_NS
        before, self._copies = self._copies, {}
        pages, self._unknown_files = self._vault.scan()
        for name, entry in pages.items():
            with suppress(FileNotFoundError):
                stat = entry.stat()
                stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                if not (copy := before.get(name)) or copy.stamp != stamp:
                    copy = Copy(next(self._files), stat.st_mtime_ns, stamp if stamp[-1] < settled else None)
                    shutil.copyfile(entry.path, copy.file)
                self._copies[name] = copy

    def save(self, archive: Writer) -> None:
        archive.left_out += self._unknown_files
        for name, copy in sorted(self._copies.items()):
            with copy.file.open("rb") as content:
                archive.add_file(VAULT + name, content, copy.modified_ns)


def _walk(folder: str, name: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yields all files. Like the vault, it follows symlinks leading to its folders, but none inside them."""
    depth = name.count("/")
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            child, is_hidden = f"{name}/{entry.name}", entry.name[0] == "."
            is_on_the_way = depth < DEEPEST_FOLDER and not split_vault_path(child)
            if not is_hidden and entry.is_dir(follow_symlinks=is_on_the_way):
                yield from _walk(entry.path, child)
            elif not (entry.name.startswith(DRAFT_PREFIX) or (is_hidden and not depth)):
                yield child, entry


def _visible_entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.glob("*") if entry.name[0] != "."]
