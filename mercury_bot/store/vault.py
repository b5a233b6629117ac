"""Markdown on disk, where a person may edit it by hand.

Every change runs inside a SQL write transaction. That orders changes across processes, and lets a
transaction promise moves that are then carried out even if the process dies.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.store.database import Database, StoreError
from mercury_bot.store.files import DRAFT_PREFIX, sync_folder, write_atomically, write_draft
from mercury_bot.store.folder import Folder
from mercury_bot.store.spaces import Space
from mercury_bot.store.tables import file_moves

T = TypeVar("T")


class Area(StrEnum):
    """The folders of a space. Each needs a line in `people/holdings.py`."""

    WIKI = "wiki"
    VERSIONS = "versions"
    LIBRARY = "memory/library"
    LINEAGE = "lineage"
    JOURNAL = "journal"


MEMORY_AREAS = (Area.LIBRARY, Area.LINEAGE, Area.JOURNAL)
Edits = Mapping[str, str | None]
"""Pages' new texts by path, in the order to write them. None removes a page."""
_NOWHERE = ""
_PROMISES = select(file_moves.c.moves).order_by(file_moves.c.id)


class SpaceGone(StoreError):
    pass


class Vault:
    def __init__(self, root: Path, database: Database, memory_root: Path | None = None) -> None:
        """Finishes any moves that a crash cut short. This blocks."""
        self.curated = Folder(root / "curated")
        self.curated_versions = Folder(root / "versions")
        self._root = root
        self._memory_root = memory_root or root
        self._database = database
        self._promises_made = 0
        self.curated.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        database.write_now(self._finish_moves)

    def folder(self, space: Space, area: Area) -> Folder:
        root = self._memory_root if area in MEMORY_AREAS else self._root
        return Folder(root / "spaces" / space.key / area)

    async def change(self, space: Space, work: Callable[[Connection], T]) -> T:
        """`rearrange`, unless `space` was merged away or erased meanwhile."""

        def guarded(connection: Connection) -> T:
            if not space.exists(connection):
                raise SpaceGone("the space no longer exists")
            return work(connection)

        return await self.rearrange(guarded)

    async def rearrange(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` once every earlier promise is kept, and returns once its own are."""

        def promising(connection: Connection) -> tuple[T, bool]:
            self._finish_moves(connection)
            before = self._promises_made
            return work(connection), self._promises_made > before

        async def whole() -> T:
            result, has_promised = await self._database.write(promising)
            if has_promised:
                await self._database.write(self._finish_moves)
            return result

        return await asyncio.shield(whole())

    def write(self, connection: Connection, folder: Folder, edits: Edits) -> None:
        """All of the pages or none. One page alone is written at once, even if the transaction fails."""
        match list(edits.items()):
            case [(path, str(text))]:
                write_atomically(folder.root / path, text.encode())
            case _:
                self.promise_edits(connection, folder, edits)

    def promise_edits(self, connection: Connection, folder: Folder, edits: Edits) -> None:
        """The texts go to disk now, so that a full disk fails the transaction and not the promise."""
        moves: dict[Path, Path | None] = {}
        try:
            for path, text in edits.items():
                file = folder.root / path
                moves |= {file: None} if text is None else {write_draft(file, text.encode()): file}
            for parent in {draft.parent for draft, file in moves.items() if file}:
                sync_folder(parent)
        except OSError:
            for draft in (draft for draft, file in moves.items() if file):
                draft.unlink()
            raise
        self._promise(connection, moves)

    def promise_removal(self, connection: Connection, space: Space) -> None:
        self._promise(
            connection, {root / "spaces" / space.key: None for root in (self._root, self._memory_root)}
        )

    def promise_moves(
        self, connection: Connection, source: Folder, target: Folder, wanted: Mapping[str, str]
    ) -> dict[str, str]:
        """`wanted` maps paths in `source` to paths in `target`. Returns where each file will really go."""
        places: dict[str, str] = {}
        promised: set[str] = set()
        # Those whose paths are free go first, so that no new path takes one of theirs.
        for path, wish in sorted(
            wanted.items(), key=lambda pair: (os.path.lexists(target.root / pair[1]), pair)
        ):
            if os.path.lexists(source.root / path):
                places[path] = target.free_path(wish, promised)
                promised.add(places[path].casefold())
        self._promise(connection, {source.root / old: target.root / new for old, new in places.items()})
        return places

    def _promise(self, connection: Connection, moves: Mapping[Path, Path | None]) -> None:
        def stored(path: Path) -> str:
            return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

        if moves:
            row = {stored(old): stored(new) if new else _NOWHERE for old, new in moves.items()}
            connection.execute(insert(file_moves), {"moves": row})
            self._promises_made += 1

    def _finish_moves(self, connection: Connection) -> None:
        if not (promises := connection.scalars(_PROMISES).all()):
            return
        moves = [
            (self._root / old, None if new == _NOWHERE else self._root / new)
            for promise in promises
            for old, new in promise.items()
        ]
        for old, new in moves:
            if os.path.lexists(old):
                _move(old, new)
        for folder in {(new or old).parent for old, new in moves}:
            if folder.is_dir():
                sync_folder(folder)
        tops = self._root / "spaces", self._memory_root / "spaces"
        emptied = {up for old, _ in moves for up in old.parents if any(top in up.parents for top in tops)}
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):  # it still holds something
                folder.rmdir()
        connection.execute(delete(file_moves))


def _move(old: Path, new: Path | None) -> None:
    if new is None:
        shutil.rmtree(old) if old.is_dir() and not old.is_symlink() else old.unlink()
    elif old.name.startswith(DRAFT_PREFIX):
        # A page that someone edited after a crash is newer than its draft. Both are kept.
        was_edited = new.exists() and old.stat().st_mtime_ns < new.stat().st_mtime_ns <= time.time_ns()
        old.replace(new.with_name(Folder(new.parent).free_path(new.name, set())) if was_edited else new)
    elif not os.path.lexists(new):
        new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        old.rename(new)
