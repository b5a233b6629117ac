"""Backs up and restores an instance that keeps its data in SQLite and in vault files."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from mercury_bot.ops.backup import rows
from mercury_bot.ops.backup.archive import BackupError, Writer, occupied
from mercury_bot.ops.backup.staging import StagedBackup
from mercury_bot.ops.backup.vault_files import BackupVault, Mirror
from mercury_bot.search.index_folder import IndexFolder
from mercury_bot.settings import Settings
from mercury_bot.store import StoreError, tables
from mercury_bot.store.migrations import migrate, revision_of
from mercury_bot.store.sqlite import FILE_NAME, Sqlite
from mercury_bot.store.stores import memory_root
from mercury_bot.util import clock

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SUFFIXES = ("-shm", "-wal", "")
Save = Callable[[Writer], None]
BackUpExisting = Callable[[Save], None]
"""Backs up the data that a restore is about to replace."""


class SqliteStorage:
    def __init__(self, settings: Settings, home: Path) -> None:
        self.file = home / FILE_NAME
        self.place = str(home)
        self._settings = settings
        self._home = home

    def save(self, archive: Writer) -> None:
        if not self.file.is_file():
            raise BackupError(f"{self._home} holds no data. Check MERCURY_HOME and DATABASE_URL.")
        with closing(Sqlite(self.file, migrates=False)) as database:
            self._save(database, archive)

    def replace(self, backup: StagedBackup, back_up_old: BackUpExisting | None) -> list[str]:
        """Restores, and returns notices. Existing data is an error unless `back_up_old` is given."""
        require_unused(self.file)
        if not is_damaged(self.file):
            return self._replace(backup, back_up_old)
        if not back_up_old:
            raise BackupError(f"{self.file} is damaged. With --replace, it is set aside.")
        with set_aside(self.file, aside := self._home / f"damaged-{clock.now()}.db"):
            return [
                *self._replace(backup, back_up_old),
                f"The database was damaged. Its file is now {aside}.",
            ]

    def _replace(self, backup: StagedBackup, back_up_old: BackUpExisting | None) -> list[str]:
        # A Mercury process that starts during the restore waits for this lock.
        with closing(Sqlite(self.file, migrates=False)) as database, FileLock(self.file.with_suffix(".lock")):
            if not database.read_now(revision_of):
                database.write_now(migrate)
            vault, aside = self._vault(database), f".replaced-{clock.now()}"
            pages, unknown = vault.scan()
            if pages or unknown or database.read_now(lambda c: rows.has_any(c, tables.people, tables.spaces)):
                if not back_up_old:
                    raise occupied(self.place)
                back_up_old(lambda archive: self._save(database, archive))

            def swap(connection: Connection) -> None:
                backup.replace_rows(connection, bool(self._settings.store.chroma_url))
                vault.promise_swap(connection, aside)

            try:
                vault.extract_incoming(backup)
                IndexFolder(self._home / "index").delete()
                database.write_now(swap)
            except (OSError, StoreError):
                vault.clear_incoming()
                raise
            try:
                self._vault(database)  # opening the vault carries out the recorded file moves
            except StoreError as error:
                return [
                    f"Some pages are not in place yet ({error}). Fix that, and the next start moves them."
                ]
            vault.clear_incoming()
            with suppress(DBAPIError):  # the restore is done, even if the WAL cannot be emptied yet
                asyncio.run(database.purge())
        old = sorted(top / aside for top in vault.roots if (top / aside).exists())
        if unknown:
            return [f"The old pages, with the files that no backup holds, are in {folder}" for folder in old]
        for folder in old:
            shutil.rmtree(folder, ignore_errors=True)
        return []

    def _vault(self, database: Sqlite) -> BackupVault:
        return BackupVault(self._home / "vault", database, memory_root(self._settings, self._home))

    def _save(self, database: Sqlite, archive: Writer) -> None:
        """Reads rows from a quick copy, because after an erasure all writes wait for every open reader."""
        vault = self._vault(database)
        mirror, copy = Mirror(vault, archive.scratch), archive.scratch / FILE_NAME
        mirror.sync()
        with closing(sqlite3.connect(self.file, isolation_level=None, check_same_thread=False)) as snapshot:

            def while_writes_wait(_connection: Connection) -> int:
                snapshot.execute("BEGIN")
                snapshot.execute("SELECT * FROM alembic_version").fetchall()
                mirror.sync()
                return clock.now()

            instant = asyncio.run(vault.transact(database, while_writes_wait))
            with closing(sqlite3.connect(copy)) as target:
                target.execute("PRAGMA synchronous=OFF")
                snapshot.backup(target)
        engine = create_engine(URL.create("sqlite", database=str(copy)), poolclass=NullPool)
        with engine.connect() as connection:
            rows.save(connection, archive, instant)
        mirror.save(archive)


def require_unused(file: Path) -> None:
    """Raises if the database is in use. SQLite refuses the lock while even an idle connection is open."""
    with _opened(file) as connection:
        connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")


def is_damaged(file: Path) -> bool:
    verdicts = []
    with _opened(file) as connection:
        verdicts = connection.execute("PRAGMA quick_check(1)").fetchall()
    return verdicts != [("ok",)]


@contextmanager
def set_aside(file: Path, aside: Path) -> Iterator[None]:
    """Renames the database, and puts it back if the block fails, so that Mercury does not start empty."""
    places = {Path(f"{file}{suffix}"): Path(f"{aside}{suffix}") for suffix in _SUFFIXES}
    for old, new in places.items():
        if old.exists():
            old.rename(new)
    try:
        yield
    except BaseException:
        for old, new in places.items():
            if new.exists():
                new.replace(old)
            else:
                old.unlink(missing_ok=True)
        raise


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """Opens the database. Corruption ends the block without an error, and a missing file counts as empty."""
    with closing(sqlite3.connect(file if file.exists() else ":memory:", timeout=0)) as connection:
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise BackupError(f"{file} is in use. Stop Mercury first.") from None
            if not error.sqlite_errorname.startswith(_DAMAGE):
                raise BackupError(f"{file} cannot be opened: {error}.") from None
