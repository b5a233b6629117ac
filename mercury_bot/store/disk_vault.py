"""The vault stored as plain files, which a person may edit by hand.

A transaction commits the list of its staged file moves, so they are carried out even if the process dies.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.store.atomic_files import DRAFT_PREFIX, sync_folder, write_atomically, write_draft
from mercury_bot.store.database import Database, Transactions
from mercury_bot.store.space import Space
from mercury_bot.store.tables import file_moves
from mercury_bot.store.vault import CURATED, CURATED_VERSIONS, Area, Edits, Vault
from mercury_bot.store.vault_folder import (
    MAX_PAGE_BYTES,
    Folder,
    NoSuchPage,
    PageTooLarge,
    Version,
    is_page_name,
    is_page_path,
)

T = TypeVar("T")

MEMORY_AREAS = (Area.LIBRARY, Area.LINEAGE, Area.JOURNAL)
_DELETE = ""
_STAGED_MOVES = select(file_moves.c.moves).order_by(file_moves.c.id)


class DiskFolder(Folder):
    """Reads pages from a directory. Symbolic links below the root are never followed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.name = str(root)

    def files(self) -> Iterator[str]:
        for parent, _, names in os.walk(self.root):
            below = "".join(f"{part}/" for part in Path(parent).relative_to(self.root).parts)
            yield from (below + name for name in names)

    def versions(self, below: str = "") -> dict[str, Version]:
        found: dict[str, Version] = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{self.name}/{below}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and entry.name[0] != ".":
                    found |= self.versions(f"{below}{entry.name}/")
                elif entry.is_file(follow_symlinks=False) and is_page_name(entry.name):
                    with suppress(FileNotFoundError):
                        found[below + entry.name] = _version(entry.stat())
        return found

    def version(self, path: str) -> Version | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _version((self.root / path).stat())
        return None

    def has(self, path: str) -> bool:
        # This runs on every turn, mostly for missing pages, so it avoids the slower pathlib.
        return os.path.isfile(f"{self.name}/{path}") and self._is_inside(path)  # noqa: PTH113

    def content(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def is_taken(self, path: str, as_folder: bool = False) -> bool:
        if not os.path.lexists(f"{self.name}/{path}"):
            return False
        return not (as_folder and (entry := self.root / path).is_dir() and not entry.is_symlink())

    def sweep(self) -> None:
        for draft in self.root.rglob(f"{DRAFT_PREFIX}*"):
            draft.unlink()

    def _page(self, path: str) -> bytes:
        if not (self.has(path) and (version := self.version(path))):
            raise NoSuchPage
        if version.size > MAX_PAGE_BYTES:
            raise PageTooLarge
        return self.content(path)

    def _can_hold(self, path: str) -> bool:
        file = self.root / path
        return (
            self._is_inside(path)
            and (file.is_file() or not file.exists())
            and not any(map(Path.is_file, file.parents))
        )

    def _is_inside(self, path: str) -> bool:
        if not is_page_path(path):
            return False
        return not any((self.root / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def _version(stat: os.stat_result) -> Version:
    return Version(stat.st_mtime_ns, stat.st_size, stat.st_ino)


class DiskVault(Vault):
    def __init__(self, root: Path, database: Database, memory_root: Path | None = None) -> None:
        """Finishes any file moves that a crash interrupted. This blocks."""
        self.curated = DiskFolder(root / CURATED)
        self.curated_versions = DiskFolder(root / CURATED_VERSIONS)
        self._root = root
        self._memory_root = memory_root or root
        self._database = database
        self._moves_staged = 0
        (root / CURATED).mkdir(mode=0o700, parents=True, exist_ok=True)
        database.write_now(self._finish_moves)

    def folder(self, space: Space, area: Area) -> DiskFolder:
        root = self._memory_root if area in MEMORY_AREAS else self._root
        return DiskFolder(root / f"spaces/{space.key}/{area}")

    async def transact(self, database: Transactions, work: Callable[[Connection], T]) -> T:
        def staging(connection: Connection) -> tuple[T, bool]:
            self._finish_moves(connection)
            before = self._moves_staged
            return work(connection), self._moves_staged > before

        async def commit_and_move() -> T:
            result, has_staged = await database.write_unbatched(staging)
            if has_staged:
                await self._database.write_unbatched(self._finish_moves)
            return result

        return await asyncio.shield(commit_and_move())

    def put(self, connection: Connection, folder: Folder, path: str, content: bytes) -> None:
        write_atomically(Path(folder.name, path), content)

    def stage_edits(self, connection: Connection, folder: Folder, edits: Edits) -> None:
        """Writes the texts to drafts now, so that a full disk fails the transaction and not the moves."""
        moves: dict[Path, Path | None] = {}
        try:
            for path, text in edits.items():
                file = Path(folder.name, path)
                moves |= {file: None} if text is None else {write_draft(file, text.encode()): file}
            for parent in {draft.parent for draft, file in moves.items() if file}:
                sync_folder(parent)
        except OSError:
            for draft in (draft for draft, file in moves.items() if file):
                draft.unlink()
            raise
        self._stage(connection, moves)

    def stage_removal(self, connection: Connection, space: Space) -> None:
        moves = {root / "spaces" / space.key: None for root in (self._root, self._memory_root)}
        self._stage(connection, moves)

    def _stage_renames(
        self, connection: Connection, source: Folder, target: Folder, places: Mapping[str, str]
    ) -> None:
        moves = {Path(source.name, old): Path(target.name, new) for old, new in places.items()}
        self._stage(connection, moves)

    def _stage(self, connection: Connection, moves: Mapping[Path, Path | None]) -> None:
        def stored(path: Path) -> str:
            return str(path).removeprefix(f"{self._root}{os.sep}")

        if moves:
            row = {stored(old): stored(new) if new else _DELETE for old, new in moves.items()}
            connection.execute(insert(file_moves), {"moves": row})
            self._moves_staged += 1

    def _finish_moves(self, connection: Connection) -> None:
        if not (staged := connection.scalars(_STAGED_MOVES).all()):
            return
        moves = [
            (self._root / old, None if new == _DELETE else self._root / new)
            for row in staged
            for old, new in row.items()
        ]
        for old, new in moves:
            if os.path.lexists(old):
                _move(old, new)
        for folder in {(new or old).parent for old, new in moves}:
            if folder.is_dir():
                sync_folder(folder)
        tops = self._root / "spaces", self._memory_root / "spaces"
        left = {old.parent for old, _ in moves}
        above = {up for folder in left for up in (folder, *folder.parents)}
        emptied = {up for up in above if any(top in up.parents for top in tops)}
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):  # A folder that is not empty is kept.
                folder.rmdir()
        connection.execute(delete(file_moves))


def _move(old: Path, new: Path | None) -> None:
    if new is None:
        shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
    elif old.name.startswith(DRAFT_PREFIX):
        # If someone edited the page after a crash, it is newer than its draft, and both are kept.
        was_edited = new.exists() and old.stat().st_mtime_ns < new.stat().st_mtime_ns <= time.time_ns()
        old.replace(new.with_name(DiskFolder(new.parent).free_path(new.name, set())) if was_edited else new)
    elif not os.path.lexists(new):
        new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        old.rename(new)
