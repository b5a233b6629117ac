"""SQL off the event loop. A transaction is a plain function of a connection, run whole on a thread."""

import asyncio
import sqlite3
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Connection, UpdateBase, create_engine, event, select
from sqlalchemy.exc import DatabaseError

from mercury_bot.config import ConfigError
from mercury_bot.store import tables

P = ParamSpec("P")
T = TypeVar("T")

READERS = 2
BUSY_TIMEOUT_SECONDS = 30


class StoreError(Exception):
    """The database could not do it, and nothing of that transaction was kept."""


class Database:
    def __init__(self, file: Path) -> None:
        """Opens the file and migrates it. This blocks."""
        self._engine = create_engine(
            URL.create("sqlite", database=str(file)),
            # Without this the driver begins transactions late, and never for a read or a schema change.
            connect_args={"isolation_level": None, "timeout": BUSY_TIMEOUT_SECONDS},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        self._writer = ThreadPoolExecutor(1, "sql-write")
        self._readers = ThreadPoolExecutor(READERS, "sql-read")
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite does not wait for its lock while a new file switches to WAL.
            with FileLock(file.with_suffix(".lock")):
                file.touch(mode=0o600)
                self.write_now(migrate)
        except CommandError as error:
            raise ConfigError(f"{file} was written by a newer Mercury. Upgrade to open it.") from error
        except (StoreError, OSError) as error:
            raise ConfigError(f"{file} cannot be opened: {error}") from error

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` on one consistent snapshot."""
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self._transact, "BEGIN", lambda connection: work(connection, *args, **kw)
        )

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` atomically and returns once it is on disk. Cancelling the caller does not undo it."""
        done = asyncio.get_running_loop().run_in_executor(
            self._writer, self.write_now, lambda connection: work(connection, *args, **kw)
        )
        return await asyncio.shield(done)

    async def change(self, statement: UpdateBase, parameters: Mapping[str, object] | None = None) -> bool:
        """A transaction of one statement. True if it touched a row."""
        return await self.write(lambda connection: bool(connection.execute(statement, parameters).rowcount))

    def write_now(self, work: Callable[[Connection], T]) -> T:
        """For start-up. This blocks."""
        return self._transact("BEGIN IMMEDIATE", work)

    async def purge(self) -> None:
        """Empties the write-ahead log, which still holds rows that were deleted."""

        def checkpoint() -> None:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        await asyncio.get_running_loop().run_in_executor(self._writer, checkpoint)

    async def reachable(self) -> bool:
        try:
            await self.read(lambda connection: connection.scalar(select(tables.spaces).limit(1)))
        except StoreError:
            return False
        return True

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    def _transact(self, begin: str, work: Callable[[Connection], T]) -> T:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                return work(connection)
        except DatabaseError as error:
            raise StoreError(str(error.orig)) from error
        except OSError as error:  # from the vault, whose changes run inside transactions
            raise StoreError(str(error)) from error


def migrate(connection: Connection, revision: str = "head") -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mercury_bot.store:migrations")
    command.upgrade(config, revision)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
