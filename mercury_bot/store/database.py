"""Runs SQL off the event loop. A transaction is a plain function of a connection, run on a thread.

Writes that hold the same lock take turns, across processes too. `locks.py` says which write holds which.
"""

import asyncio
import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine, UpdateBase, exc, select

from mercury_bot.i18n import N_, UserError
from mercury_bot.store import locks, tables
from mercury_bot.store.write_queue import Write, WriteQueue

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[[Connection], T]
Locks = frozenset[str]

BUSY_TIMEOUT_SECONDS = 30
_BY_DEFAULT = frozenset([locks.INSTANCE])
_FAILURES = (exc.DBAPIError, exc.TimeoutError, OSError)  # OSError comes from the vault's files.


class StoreError(Exception):
    """A transaction failed, and none of its changes were kept."""


class LastingStoreError(StoreError):
    """A failure that retrying will not fix, unlike an outage or a full disk."""


class ErasureUnfinished(UserError, StoreError):
    def __init__(self) -> None:
        super().__init__(
            N_("Nobody can read it any more, but some of it is still stored. I will delete that when I can.")
        )


class _OtherLocksNeeded(Exception):
    """The caller was linked into another person. Taking that lock now, out of order, could deadlock."""


class Transactions(ABC):
    """The interface through which stores run transactions."""

    @abstractmethod
    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` on one consistent snapshot."""

    @abstractmethod
    async def _submit(self, work: Work[T], may_share_a_commit: bool) -> T: ...

    @abstractmethod
    def locking(self, *names: str) -> "Transactions":
        """Returns a view whose writes hold these locks, besides any that this one names."""

    @abstractmethod
    async def purge(self) -> None:
        """Removes deleted rows from the files that still contain them, as far as the database allows."""

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Runs `work` atomically and returns once it is on disk. Cancelling the caller does not undo it."""
        return await self._submit(lambda connection: work(connection, *args, **kw), True)

    async def write_unbatched(self, work: Work[T]) -> T:
        """Writes in a commit of its own, for work with effects outside SQL that needs committed data."""
        return await self._submit(work, False)

    async def change(self, statement: UpdateBase, parameters: Mapping[str, object] | None = None) -> bool:
        """Runs one statement as a transaction, and returns whether it changed a row."""
        return await self.write(lambda connection: bool(connection.execute(statement, parameters).rowcount))


class DatabaseView(Transactions):
    """Its writes hold certain locks. Its transactions start with `check`, which can raise to refuse them."""

    def __init__(
        self,
        database: "Database",
        lock_names: Callable[[], Iterable[str]],
        check: Work[None] = lambda _: None,
    ) -> None:
        self._database = database
        self._lock_names = lock_names
        self._check = check

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        def checked(connection: Connection) -> T:
            self._check(connection)
            return work(connection, *args, **kw)

        return await self._database.read(checked)

    def locking(self, *names: str) -> "DatabaseView":
        own = self._lock_names
        return DatabaseView(self._database, lambda: (*own(), *names), self._check)

    async def purge(self) -> None:
        await self._database.purge()

    async def _submit(self, work: Work[T], may_share_a_commit: bool) -> T:
        def checked(held: Locks, connection: Connection) -> T:
            self._check(connection)
            if not held.issuperset(self._lock_names()):
                raise _OtherLocksNeeded
            return work(connection)

        while True:
            names = frozenset(self._lock_names())
            with suppress(_OtherLocksNeeded):
                return await self._database.submit(partial(checked, names), names, may_share_a_commit)


class Database(Transactions):
    """Runs transactions on a pool of writer threads and one of reader threads."""

    def __init__(self, engine: Engine, readers: int, writers: int) -> None:
        self._engine = engine
        self._writes = WriteQueue(self._commit, writers)
        self._readers = ThreadPoolExecutor(readers, "sql-read")

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self.read_now, lambda connection: work(connection, *args, **kw)
        )

    async def query(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kw: P.kwargs) -> T:
        """Reads with no transaction, which saves two round trips. Each statement sees its own moment."""
        return await asyncio.get_running_loop().run_in_executor(
            self._readers, self.query_now, lambda connection: work(connection, *args, **kw)
        )

    def locking(self, *names: str) -> DatabaseView:
        return DatabaseView(self, lambda: names)

    async def submit(self, work: Work[T], names: Locks, may_share_a_commit: bool) -> T:
        self._writes.add(write := Write(work, self._locks_for(names), may_share_a_commit))
        result: T = await asyncio.wrap_future(write.done)
        return result

    def read_now(self, work: Work[T]) -> T:
        """Runs a read transaction on the calling thread. This blocks."""
        return self._transact(work, None)

    def query_now(self, work: Work[T]) -> T:
        """Like `query`, on the calling thread. This blocks."""
        try:
            with self._engine.connect() as connection:
                return work(connection)
        except _FAILURES:  # The start of a transaction waits for a database that is restarting.
            return self.read_now(work)

    def write_now(self, work: Work[T]) -> T:
        """Runs a write transaction on the calling thread. This blocks."""
        return self._transact(work, _BY_DEFAULT)

    async def reachable(self) -> bool:
        try:
            await self.read(lambda connection: connection.scalar(select(tables.spaces).limit(1)))
        except StoreError:
            return False
        return True

    def close(self) -> None:
        self._writes.close()
        self._readers.shutdown()
        self._engine.dispose()

    async def _submit(self, work: Work[T], may_share_a_commit: bool) -> T:
        return await self.submit(work, _BY_DEFAULT, may_share_a_commit)

    def _locks_for(self, names: Locks) -> Locks:
        return names

    @abstractmethod
    def _begin(self, write_locks: Locks | None) -> Connection:
        """Returns a connection in a new transaction: a write that holds these locks, or else a read."""

    def _begin_with(self, statement: str) -> Connection:
        connection = self._engine.connect()
        try:
            connection.exec_driver_sql(statement)
        except BaseException:
            connection.close()
            raise
        return connection

    def _transact(self, work: Work[T], write_locks: Locks | None) -> T:
        try:
            with self._begin(write_locks) as connection:
                result = work(connection)
                connection.commit()
                return result
        except _FAILURES as error:
            raise _as_store_error(error) from None

    def _commit(self, batch: Sequence[Write]) -> None:
        results: dict[Future[Any], Any] = {}

        def write_all(connection: Connection) -> None:
            for write in batch:
                if is_shared := len(batch) > 1:
                    connection.exec_driver_sql("SAVEPOINT one_write")
                try:
                    results[write.done] = write.work(connection)
                except Exception as error:
                    if not (is_shared and _rolled_back_to_savepoint(connection)):
                        raise
                    write.done.set_exception(
                        _as_store_error(error) if isinstance(error, _FAILURES) else error
                    )

        try:
            self._transact(write_all, batch[0].locks)
        except BaseException as error:
            for write in batch:
                if not write.done.done():
                    write.done.set_exception(error)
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
