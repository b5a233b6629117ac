"""The embedded SQLite database, which is one file in the home folder."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event

from mercury_bot.settings import ConfigError
from mercury_bot.store.database import BUSY_TIMEOUT_SECONDS, Database, Locks, StoreError
from mercury_bot.store.locks import INSTANCE
from mercury_bot.store.migrations import migrate, revision_of

FILE_NAME = "mercury.db"
READERS = 2
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON", "temp_store=MEMORY")


class Sqlite(Database):
    def __init__(self, file: Path, migrates: bool = True) -> None:
        """Opens the file and migrates it. This blocks."""
        engine = create_engine(
            URL.create("sqlite", database=str(file)),
            # Without this, the driver begins transactions late, and never for a read or a schema change.
            connect_args={"isolation_level": None, "timeout": BUSY_TIMEOUT_SECONDS},
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, READERS, writers=1)
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A file lock is needed because SQLite does not wait for its own while a new file switches to WAL.
            with FileLock(file.with_suffix(".lock")):
                file.touch(mode=0o600)
                self.write_now(migrate if migrates else revision_of)
        except (StoreError, OSError) as error:
            raise ConfigError(f"{file} cannot be opened: {error}") from error

    async def purge(self) -> None:
        def truncate_wal() -> None:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        await asyncio.get_running_loop().run_in_executor(self._writes.threads, truncate_wal)

    def _locks_for(self, names: Locks) -> Locks:
        """SQLite has one lock, so any writes can share a commit."""
        return frozenset([INSTANCE])

    def _begin(self, write_locks: Locks | None) -> Connection:
        return self._begin_with("BEGIN IMMEDIATE" if write_locks else "BEGIN")


def holds_messages(file: Path) -> bool:
    """Returns whether the database file has any messages, without migrating it. This blocks."""
    if not file.is_file():
        return False
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as connection:
        return connection.execute("SELECT 1 FROM messages").fetchone() is not None
    return False


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in PRAGMAS:
        # A result that is left unread would block the first commit until its cursor is freed.
        connection.execute(f"PRAGMA {pragma}").fetchall()
