"""The vault holds every space's Markdown pages. Changes run in SQL write transactions, which order them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import TypeVar

from sqlalchemy import Connection

from mercury_bot.store.database import StoreError, Transactions
from mercury_bot.store.space import Space
from mercury_bot.store.vault_folder import MAX_PAGE_BYTES, Folder, PageTooLarge

T = TypeVar("T")


class Area(StrEnum):
    """The folders of a space. Each needs an entry in `linking/owned_data.py`."""

    WIKI = "wiki"
    VERSIONS = "versions"
    LIBRARY = "memory/library"
    LINEAGE = "lineage"
    JOURNAL = "journal"


CURATED, CURATED_VERSIONS = "curated", "versions"
Edits = Mapping[str, str | None]
"""Maps page paths to their new texts, in the order to write them. None removes a page."""


class SpaceGone(StoreError):
    pass


class Vault(ABC):
    """Changes staged in a transaction take effect only if it commits, and are visible only after that."""

    curated: Folder
    curated_versions: Folder

    @abstractmethod
    def folder(self, space: Space, area: Area) -> Folder: ...

    @abstractmethod
    async def transact(self, database: Transactions, work: Callable[[Connection], T]) -> T:
        """Runs `work` in a transaction, and applies all staged changes both before and after it."""

    @abstractmethod
    def stage_edits(self, connection: Connection, folder: Folder, edits: Edits) -> None: ...

    @abstractmethod
    def stage_removal(self, connection: Connection, space: Space) -> None: ...

    @abstractmethod
    def put(self, connection: Connection, folder: Folder, path: str, content: bytes) -> None:
        """Writes one file at once. The file may stay written even if the transaction fails."""

    @abstractmethod
    def _stage_renames(
        self, connection: Connection, source: Folder, target: Folder, places: Mapping[str, str]
    ) -> None: ...

    async def change(self, database: Transactions, space: Space, work: Callable[[Connection], T]) -> T:
        """Runs `work` like `transact`, but raises `SpaceGone` if the space was merged away or erased."""

        def guarded(connection: Connection) -> T:
            if not space.exists(connection):
                raise SpaceGone("the space no longer exists")
            return work(connection)

        return await self.transact(database.locking(space.key), guarded)

    def write(self, connection: Connection, folder: Folder, edits: Edits) -> None:
        """Writes all of the pages or none. A single page is written with `put`."""
        match list(edits.items()):
            case [(path, str(text))]:
                self.put(connection, folder, path, text.encode())
            case _:
                self.stage_edits(connection, folder, edits)

    def revise(self, connection: Connection, folder: Folder, path: str, text: str, versions: Folder) -> None:
        """Writes a page, and keeps the previous version in `versions`, under its path plus a number."""
        folder.check_writable(path)
        if len(content := text.encode()) > MAX_PAGE_BYTES:
            raise PageTooLarge
        if (old := folder.version(path)) and (before := folder.content(path)) != content:
            self.put(connection, versions, versions.free_path(f"{path}.{old.modified_ns}", set()), before)
        self.put(connection, folder, path, content)

    def stage_moves(
        self, connection: Connection, source: Folder, target: Folder, wanted: Mapping[str, str]
    ) -> dict[str, str]:
        """Stages moves from paths in `source` to paths in `target`. Returns the actual new paths."""
        places: dict[str, str] = {}
        reserved: set[str] = set()
        # Files whose wanted paths are free go first, so that a renamed file cannot take one of those paths.
        for path, wish in sorted(wanted.items(), key=lambda pair: (target.is_taken(pair[1]), pair)):
            if source.is_taken(path):
                places[path] = target.free_path(wish, reserved)
                reserved.add(places[path].casefold())
        self._stage_renames(connection, source, target, places)
        return places
