"""The vault stored as SQL rows, for replicas that share no disk. Staged changes are ordinary writes."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Select, bindparam, delete, insert, select, update

from mercury_bot.store.database import Database, Transactions
from mercury_bot.store.space import Space
from mercury_bot.store.tables import vault_pages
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

_c = vault_pages.c
_HERE = _c.folder == bindparam("here")
_AT = _HERE & (_c.path == bindparam("at"))
_VERSIONS = select(_c.path, _c.modified_ns, _c.size, _c.stamp).where(_HERE)
_VERSIONS_AMONG = _VERSIONS.where(_c.path.in_(bindparam("paths", expanding=True)))
_CONTENT = select(_c.text, _c.raw).where(_AT)
_REMOVE = delete(vault_pages).where(_AT)


def page_row(folder: str, path: str, content: bytes, modified_ns: int) -> dict[str, object]:
    text = None
    if b"\0" not in content:
        with suppress(UnicodeDecodeError):
            text = content.decode()
    return {
        "folder": folder,
        "path": path,
        "text": text,
        "raw": content if text is None else None,
        "modified_ns": modified_ns,
        "size": len(content),
        "stamp": secrets.randbits(63),
    }


class SqlFolder(Folder):
    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self._database = database

    def files(self) -> Iterator[str]:
        return (row.path for row in self._rows(_VERSIONS))

    def versions(self) -> dict[str, Version]:
        return {path: Version(*version) for path, *version in self._rows(_VERSIONS) if _is_shown(path)}

    def version(self, path: str) -> Version | None:
        return next((Version(*row[1:]) for row in self._rows(_VERSIONS_AMONG, paths=[path])), None)

    def has(self, path: str) -> bool:
        return bool(self.among([path]))

    def among(self, paths: Iterable[str]) -> list[str]:
        wanted = list(filter(is_page_path, paths))
        return sorted((row.path for row in self._rows(_VERSIONS_AMONG, paths=wanted)), key=wanted.index)

    def content(self, path: str) -> bytes:
        for text, raw in self._rows(_CONTENT, at=path):
            return bytes(raw if text is None else text.encode())
        raise NoSuchPage

    def is_taken(self, path: str, as_folder: bool = False) -> bool:
        return self.version(path) is not None or (not as_folder and self._is_folder(path))

    def _page(self, path: str) -> bytes:
        if not is_page_path(path):
            raise NoSuchPage
        if len(content := self.content(path)) > MAX_PAGE_BYTES:
            raise PageTooLarge
        return content

    def _can_hold(self, path: str) -> bool:
        """Applies the same rules as on disk, so that every vault can be exported as files."""
        above = list(map(str, PurePosixPath(path).parents))
        return is_page_path(path) and not (self._is_folder(path) or self._rows(_VERSIONS_AMONG, paths=above))

    def _is_folder(self, path: str) -> bool:
        return bool(self._rows(_VERSIONS.where(_c.path.startswith(f"{path}/", autoescape=True)).limit(1)))

    def _rows(self, query: Select[*tuple[Any, ...]], **values: object) -> list[Row[*tuple[Any, ...]]]:
        values["here"] = self.name
        return self._database.query_now(lambda connection: list(connection.execute(query, values)))


class _ListedFolder(SqlFolder):
    """Says which paths are taken from one listing, in place of two queries for each."""

    def __init__(self, database: Database, name: str) -> None:
        super().__init__(database, name)
        self._files = set(self.files())
        self._folders = {str(up) for path in self._files if "/" in path for up in PurePosixPath(path).parents}

    def is_taken(self, path: str, as_folder: bool = False) -> bool:
        return path in self._files or (not as_folder and path in self._folders)


class SqlVault(Vault):
    def __init__(self, database: Database) -> None:
        self.curated = SqlFolder(database, CURATED)
        self.curated_versions = SqlFolder(database, CURATED_VERSIONS)
        self._database = database

    def folder(self, space: Space, area: Area) -> SqlFolder:
        return SqlFolder(self._database, f"spaces/{space.key}/{area}")

    async def transact(self, database: Transactions, work: Callable[[Connection], T]) -> T:
        return await database.write_unbatched(work)

    def put(self, connection: Connection, folder: Folder, path: str, content: bytes) -> None:
        connection.execute(_REMOVE, {"here": folder.name, "at": path})
        connection.execute(insert(vault_pages), page_row(folder.name, path, content, time.time_ns()))

    def stage_edits(self, connection: Connection, folder: Folder, edits: Edits) -> None:
        for path, text in edits.items():
            if text is None:
                connection.execute(_REMOVE, {"here": folder.name, "at": path})
            else:
                self.put(connection, folder, path, text.encode())

    def stage_removal(self, connection: Connection, space: Space) -> None:
        folders = [self.folder(space, area).name for area in Area]
        connection.execute(delete(vault_pages).where(_c.folder.in_(folders)))

    def stage_moves(
        self, connection: Connection, source: Folder, target: Folder, wanted: Mapping[str, str]
    ) -> dict[str, str]:
        if not wanted:
            return {}
        source, target = (_ListedFolder(self._database, each.name) for each in (source, target))
        return super().stage_moves(connection, source, target, wanted)

    def _stage_renames(
        self, connection: Connection, source: Folder, target: Folder, places: Mapping[str, str]
    ) -> None:
        renaming = update(vault_pages).where(_AT).values(folder=target.name, path=bindparam("to"))
        if moves := [{"here": source.name, "at": old, "to": new} for old, new in places.items()]:
            connection.execute(renaming, moves)


def _is_shown(path: str) -> bool:
    *folders, name = path.split("/")
    return is_page_name(name) and not any(each.startswith(".") for each in folders)
