"""Backing up and replacing a home folder's SQLite database and vault."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from mercury_bot.ops.backup import rows, sqlite_file
from mercury_bot.ops.backup.archive import BackupError, Writer, occupied
from mercury_bot.ops.backup.page_files import Mirror, WholeVault
from mercury_bot.ops.backup.staging import Staged
from mercury_bot.search.folder import IndexFolder
from mercury_bot.settings.schema import Settings
from mercury_bot.store import StoreError, tables
from mercury_bot.store.schema import migrate, revision_of
from mercury_bot.store.sqlite import FILE_NAME, Sqlite
from mercury_bot.store.stores import memory_root
from mercury_bot.util import clock

Save = Callable[[Writer], None]
Keep = Callable[[Save], None]
"""Backs up what is about to be replaced."""


class Embedded:
    def __init__(self, settings: Settings, home: Path) -> None:
        self.file = home / FILE_NAME
        self.place = str(home)
        self._settings = settings
        self._home = home

    def save(self, archive: Writer) -> None:
        if not self.file.is_file():
            raise BackupError(f"{self._home} holds no data. Check MERCURY_HOME and DATABASE_URL.")
        with closing(Sqlite(self.file, migrates=False)) as database:
            self._save(self._vault(database), archive)

    def replace(self, backup: Staged, keep: Keep | None) -> list[str]:
        """Without `keep`, any data there is a reason to stop. Returns what the operator should know."""
        sqlite_file.require_unused(self.file)
        if not sqlite_file.is_damaged(self.file):
            return self._replace(backup, keep)
        if not keep:
            raise BackupError(f"{self.file} is damaged. With --replace, it is set aside.")
        with sqlite_file.set_aside(self.file, aside := self._home / f"damaged-{clock.now()}.db"):
            return [*self._replace(backup, keep), f"The database was damaged. Its file is now {aside}."]

    def _replace(self, backup: Staged, keep: Keep | None) -> list[str]:
        # Whatever starts now waits for this lock.
        with closing(Sqlite(self.file, migrates=False)) as database, FileLock(self.file.with_suffix(".lock")):
            if not database.read_now(revision_of):
                database.write_now(migrate)
            vault, aside = self._vault(database), f".replaced-{clock.now()}"
            pages, strays = vault.scan()
            if pages or strays or database.read_now(lambda c: rows.has_any(c, tables.people, tables.spaces)):
                if not keep:
                    raise occupied(self.place)
                keep(lambda archive: self._save(vault, archive))

            def swap(connection: Connection) -> None:
                backup.replace_rows(connection, bool(self._settings.store.chroma_url))
                vault.promise_swap(connection, aside)

            try:
                vault.receive(backup)
                IndexFolder(self._home / "index").delete()
                database.write_now(swap)
            except (OSError, StoreError):
                vault.clear_arrivals()
                raise
            try:
                self._vault(database)  # which keeps the promise
            except StoreError as error:
                return [
                    f"Some pages are not in place yet ({error}). Fix that, and the next start moves them."
                ]
            vault.clear_arrivals()
            with suppress(DBAPIError):  # the restore stands, even if the log cannot be emptied yet
                asyncio.run(database.purge())
        old = sorted(top / aside for top in vault.tops if (top / aside).exists())
        if strays:
            return [f"The old pages, with the files that no backup holds, are in {folder}" for folder in old]
        for folder in old:
            shutil.rmtree(folder, ignore_errors=True)
        return []

    def _vault(self, database: Sqlite) -> WholeVault:
        return WholeVault(self._home / "vault", database, memory_root(self._settings, self._home))

    def _save(self, vault: WholeVault, archive: Writer) -> None:
        """Rows are read from a quick copy, since after an erasure all writes wait for every reader."""
        mirror, copy = Mirror(vault, archive.scratch), archive.scratch / FILE_NAME
        mirror.catch_up()
        with closing(sqlite3.connect(self.file, isolation_level=None, check_same_thread=False)) as snapshot:

            def while_writes_wait(_connection: Connection) -> int:
                snapshot.execute("BEGIN")
                snapshot.execute("SELECT * FROM alembic_version").fetchall()
                mirror.catch_up()
                return clock.now()

            instant = asyncio.run(vault.rearrange(while_writes_wait))
            with closing(sqlite3.connect(copy)) as target:
                target.execute("PRAGMA synchronous=OFF")
                snapshot.backup(target)
        engine = create_engine(URL.create("sqlite", database=str(copy)), poolclass=NullPool)
        with engine.connect() as connection:
            rows.save(connection, archive, instant)
        mirror.save(archive)
