"""Runs SQL off the event loop. A transaction is a plain function of a connection, run on a thread.

Writes are serialised, across processes too, so each sees all earlier writes and no concurrent ones.
"""

import asyncio
import errno
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine, UpdateBase, exc, select

from mercury_bot.store import tables

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[[Connection], T]

MOST_WRITES_IN_A_COMMIT = 32
BUSY_TIMEOUT_SECONDS = 30
_FAILURES = (exc.DBAPIError, exc.TimeoutError, OSError)  # OSError comes from the vault's files.


class StoreError(Exception):
    """A transaction failed, and none of its changes were kept."""


class LastingStoreError(StoreError):
    """A failure that retrying will not fix, unlike an outage or a full disk."""


class Transactions(ABC):
    """The interface through which stores run transactions."""

    @abstractmethod
    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` on one consistent snapshot."""

    @abstractmethod
    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` atomically and returns once it is on disk. Cancelling the caller does not undo it."""

    async def change(self, statement: UpdateBase, parameters: Mapping[str, object] | None = None) -> bool:
        """Runs one statement as a transaction, and returns whether it changed a row."""
        return await self.write(lambda connection: bool(connection.execute(statement, parameters).rowcount))

    def checked(self, work: Work[T]) -> Work[T]:
        """Wraps `work` in the check that `read` and `write` make, for a transaction that the vault runs."""
        return work


class CheckedDatabase(Transactions):
    """Starts every transaction with `check`, which can raise to refuse the transaction."""

    def __init__(self, database: Transactions, check: Work[None]) -> None:
        self._database = database
        self._check = check

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        return await self._database.read(self.checked(lambda connection: work(connection, *args, **kw)))

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        return await self._database.write(self.checked(lambda connection: work(connection, *args, **kw)))

    def checked(self, work: Work[T]) -> Work[T]:
        def checked_work(connection: Connection) -> T:
            self._check(connection)
            return work(connection)

        return checked_work


class Database(Transactions):
    """Runs transactions on one writer thread and a pool of reader threads."""

    def __init__(self, engine: Engine, readers: int) -> None:
        self._engine = engine
        self._writer = ThreadPoolExecutor(1, "sql-write")
        self._readers = ThreadPoolExecutor(readers, "sql-read")
        self._pending_writes: deque[tuple[Work[Any], Future[Any]]] = deque()

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self.read_now, lambda connection: work(connection, *args, **kw)
        )

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Queues the write. Writes that are queued at the same time share one commit."""
        done: Future[T] = Future()
        done.set_running_or_notify_cancel()  # A running future cannot be cancelled.
        self._pending_writes.append((lambda connection: work(connection, *args, **kw), done))
        self._writer.submit(self._write_pending)
        return await asyncio.wrap_future(done)

    async def write_unbatched(self, work: Work[T]) -> T:
        """Writes in a commit of its own, for work with effects outside SQL that needs committed data."""
        done = asyncio.get_running_loop().run_in_executor(self._writer, self.write_now, work)
        return await asyncio.shield(done)

    def read_now(self, work: Work[T]) -> T:
        """Runs a read transaction on the calling thread. This blocks."""
        return self._transact(work, writes=False)

    def write_now(self, work: Work[T]) -> T:
        """Runs a write transaction on the calling thread. This blocks."""
        return self._transact(work, writes=True)

    @abstractmethod
    async def purge(self) -> None:
        """Removes deleted rows from the files that still contain them, as far as the database allows."""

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

    @abstractmethod
    def _begin(self, writes: bool) -> Connection:
        """Returns a connection in a new transaction. A write transaction first waits for all other writes."""

    def _begin_with(self, statement: str) -> Connection:
        connection = self._engine.connect()
        try:
            connection.exec_driver_sql(statement)
        except BaseException:
            connection.close()
            raise
        return connection

    def _transact(self, work: Work[T], writes: bool) -> T:
        try:
            with self._begin(writes) as connection:
                result = work(connection)
                connection.commit()
                return result
        except _FAILURES as error:
            raise _as_store_error(error) from None

    def _write_pending(self) -> None:
        batch = [
            self._pending_writes.popleft()
            for _ in range(min(len(self._pending_writes), MOST_WRITES_IN_A_COMMIT))
        ]
        if not batch:
            return
        results: dict[Future[Any], Any] = {}

        def write_all(connection: Connection) -> None:
            for work, done in batch:
                if is_shared := len(batch) > 1:
                    connection.exec_driver_sql("SAVEPOINT one_write")
                try:
                    results[done] = work(connection)
                except Exception as error:
                    if not (is_shared and _rolled_back_to_savepoint(connection)):
                        raise
                    done.set_exception(_as_store_error(error) if isinstance(error, _FAILURES) else error)

        try:
            self.write_now(write_all)
        except BaseException as error:
            for _, done in batch:
                if not done.done():
                    done.set_exception(error)
        else:
            for done, result in results.items():
                done.set_result(result)


def _rolled_back_to_savepoint(connection: Connection) -> bool:
    """Undoes one write. Returns False if the whole transaction was lost, as on a full disk."""
    try:
        connection.exec_driver_sql("ROLLBACK TO one_write")
    except exc.SQLAlchemyError:
        return False
    return True


def _as_store_error(error: Exception) -> StoreError:
    """Converts an error, keeping only its first line, because PostgreSQL quotes the row after that."""
    if isinstance(error, OSError):
        is_lasting = error.errno not in (errno.ENOSPC, errno.EDQUOT)
    else:
        is_lasting = isinstance(error, exc.IntegrityError | exc.DataError | exc.ProgrammingError)
    kind = LastingStoreError if is_lasting else StoreError
    return kind(str(getattr(error, "orig", error)).partition("\n")[0])
