"""Markdown on disk, where a person may edit it by hand.

Every change runs inside a SQL write transaction. That orders changes across processes, and lets a
transaction promise moves that are then carried out even if the process dies.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.store.database import Database, StoreError
from mercury_bot.store.files import sync_folder
from mercury_bot.store.folder import Folder
from mercury_bot.store.spaces import Space
from mercury_bot.store.tables import file_moves

T = TypeVar("T")


class Area(StrEnum):
    """The folders of a space. Each needs a line in `people/holdings.py`."""

    WIKI = "wiki"
    VERSIONS = "versions"


class Vault:
    def __init__(self, root: Path, database: Database) -> None:
        """Finishes any moves that a crash cut short. This blocks."""
        self.curated = Folder(root / "curated")
        self.curated_versions = Folder(root / "versions")
        self._root = root
        self._database = database
        self.curated.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        database.write_now(self._finish_moves)

    def folder(self, space: Space, area: Area) -> Folder:
        return Folder(self._root / "spaces" / space.key / area)

    async def change(self, space: Space, work: Callable[[Connection], T]) -> T:
        """Runs `work` once every promised move is made, unless `space` was merged away meanwhile."""

        def guarded(connection: Connection) -> T:
            self._finish_moves(connection)
            if not space.exists(connection):
                raise StoreError("the space no longer exists")
            return work(connection)

        return await self._database.write(guarded)

    async def rearrange(self, work: Callable[[Connection], T]) -> T:
        """For `work` that calls `promise_moves`. Returns once they are made."""

        def promising(connection: Connection) -> T:
            self._finish_moves(connection)
            return work(connection)

        result = await self._database.write(promising)
        await self._database.write(self._finish_moves)
        return result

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
        old, new = source.root.relative_to(self._root), target.root.relative_to(self._root)
        if places:
            connection.execute(
                insert(file_moves), {"moves": {f"{old}/{a}": f"{new}/{b}" for a, b in places.items()}}
            )
        return places

    def _finish_moves(self, connection: Connection) -> None:
        promises = connection.scalars(select(file_moves.c.moves).order_by(file_moves.c.id)).all()
        moves = [(self._root / old, self._root / new) for promise in promises for old, new in promise.items()]
        for old, new in moves:
            if os.path.lexists(old) and not os.path.lexists(new):
                new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                old.rename(new)
        for folder in {new.parent for _, new in moves if new.parent.is_dir()}:
            sync_folder(folder)
        emptied = {
            self._root / above for old, _ in moves for above in old.relative_to(self._root).parents[:-2]
        }
        for folder in sorted(emptied, reverse=True):
            with suppress(OSError):  # it still holds something
                folder.rmdir()
        if promises:
            connection.execute(delete(file_moves))
