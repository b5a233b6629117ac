"""Coordinates replicas through PostgreSQL, with advisory locks, a queue of rows and LISTEN/NOTIFY.

A replica counts as alive while the server keeps its connection, which holds a lock on the replica's name.
"""

import asyncio
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

import psycopg

from mercury_bot.settings import ConfigError
from mercury_bot.store.database import StoreError
from mercury_bot.store.locks import lock_key
from mercury_bot.store.peers import Callback, Peers
from mercury_bot.store.postgres import (
    FROZEN_AFTER_SECONDS,
    RESTART_PATIENCE_SECONDS,
    SESSION_SETTINGS,
    connection_options,
)

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
RETRY_SECONDS = 0.25
# After a database restart, other replicas get this long to reconnect before they count as dead.
GRACE_SECONDS = 10

# A frozen replica loses its locks. The queue need not survive a crash, so commits are asynchronous.
_SETTINGS = f"""
    {SESSION_SETTINGS}; SET idle_session_timeout = '{FROZEN_AFTER_SECONDS}s'; SET synchronous_commit = off
"""
_REGISTER = "SELECT pg_advisory_lock_shared(%(me)s)"
_OTHER_KEYS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND starts_with(application_name, 'mercury locks ') AND application_name <> %(name)s
"""
_DEAD_REPLICAS = "SELECT key FROM unnest(%(keys)s::bigint[]) key WHERE pg_try_advisory_xact_lock(key)"
_LOCK = "SELECT 1 WHERE pg_try_advisory_lock(%(key)s)"
_UNLOCK = "SELECT pg_notify('mercury', %(key)s::text) WHERE pg_advisory_unlock(%(key)s)"
# The lock makes the rows of one queue commit in the order of their ids.
_ENQUEUE = """
    INSERT INTO waiting_turns (line, ticket, replica)
    SELECT %(key)s, %(ticket)s, %(me)s FROM pg_advisory_xact_lock(%(key)s) RETURNING id
"""
_NOBODY_AHEAD = "SELECT 1 WHERE NOT EXISTS (SELECT FROM waiting_turns WHERE line = %(key)s AND id < %(id)s)"
_DEQUEUE = """
    DELETE FROM waiting_turns WHERE line = %(key)s AND ticket = %(ticket)s
    RETURNING pg_notify('mercury', line::text)
"""
_CLEAR_ABANDONED = """
    DELETE FROM waiting_turns WHERE
        CASE replica WHEN %(me)s THEN ticket <> ALL(%(tickets)s::bigint[])
        ELSE %(is_settled)s AND pg_try_advisory_xact_lock(replica) END
    RETURNING pg_notify('mercury', line::text)
"""
_STOP = """
    SELECT pg_notify('mercury', ticket::text)
    FROM (SELECT ticket FROM waiting_turns WHERE line = %(key)s ORDER BY id LIMIT %(limit)s) chosen
"""


class PostgresPeers(Peers):
    are_replicas = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._options = connection_options(url)
        # With one thread, statements run in call order, and cancelling a caller cannot interrupt one.
        self._thread = ThreadPoolExecutor(1, "sql-locks")
        self._connection: psycopg.Connection[Any] | None = None
        self._is_up = asyncio.Event()
        self._in_order = asyncio.Lock()
        self._grace_ends_at = 0.0
        self._connection_task: asyncio.Task[None] | None = None
        self._locks: dict[int, tuple[asyncio.Timeout, float]] = {}
        self._tickets: dict[int, Callback] = {}
        self._waiting: defaultdict[int, set[asyncio.Event]] = defaultdict(set)

    async def start(self, key_fingerprint: str) -> None:
        self._options["application_name"] = name = f"mercury locks {key_fingerprint}"
        self._connection_task = asyncio.create_task(self._stay_connected())
        try:
            await asyncio.wait_for(self._is_up.wait(), GRACE_SECONDS)
        except TimeoutError:
            raise ConfigError("The database at DATABASE_URL gave no connection for locks.") from None
        if await self._query(_OTHER_KEYS, name=name):
            raise ConfigError(
                "Another replica is running with a different MERCURY_SECRET_KEY, so neither could read "
                "what the other stores. Give them all the same key."
            )

    async def close(self) -> None:
        if self._connection_task:
            self._connection_task.cancel()
            await asyncio.wait([self._connection_task])
        await asyncio.wrap_future(self._thread.submit(self._disconnect))

    async def running(self, processes: Iterable[str]) -> set[str]:
        by_key = {lock_key(process): process for process in processes}
        gone = await self._query(_DEAD_REPLICAS, keys=list(by_key)) if by_key else []
        is_settled = self._is_past_grace()
        return {process for key, process in by_key.items() if not (is_settled and key in gone)}

    @asynccontextmanager
    async def lock(
        self, name: str, if_taken: Callback | None = None, outage_seconds: float = 0
    ) -> AsyncIterator[None]:
        key, may_be_ours, scope = lock_key(f"lock/{name}"), True, asyncio.timeout(None)

        async def take() -> bool:
            nonlocal may_be_ours
            # The caller may be cancelled after the lock is taken, but before it learns that.
            may_be_ours = True
            may_be_ours = bool(await self._query(_LOCK, key=key))
            if if_taken and not may_be_ours:
                if_taken()
            return may_be_ours

        try:
            await self._retry_until(key, take)
            async with scope:
                self._locks[key] = scope, outage_seconds
                yield
        except TimeoutError:
            if scope.expired():
                raise StoreError("a lock was lost with the connection to the database") from None
            raise
        finally:
            self._locks.pop(key, None)
            if may_be_ours:
                self._submit(_UNLOCK, key=key)

    @asynccontextmanager
    async def join_queue(
        self, name: str, stop: Callback
    ) -> AsyncIterator[Callable[[], Awaitable[None]] | None]:
        key, ticket = lock_key(f"line/{name}"), secrets.randbits(63)
        self._tickets[ticket] = stop
        try:
            (place,) = await self._query(_ENQUEUE, key=key, ticket=ticket)

            async def is_first() -> bool:
                return bool(await self._query(_NOBODY_AHEAD, key=key, id=place))

            yield None if await is_first() else lambda: self._retry_until(key, is_first)
        finally:
            del self._tickets[ticket]
            self._submit(_DEQUEUE, key=key, ticket=ticket)

    async def stop_turns(self, name: str, only_the_first: bool) -> bool:
        return bool(
            await self._query(_STOP, key=lock_key(f"line/{name}"), limit=1 if only_the_first else None)
        )

    async def _retry_until(self, key: int, succeeds: Callable[[], Awaitable[bool]]) -> None:
        """Retries on each notification for `key`, and periodically, since a dead replica sends none."""
        self._waiting[key].add(notified := asyncio.Event())
        try:
            while not await succeeds():
                with suppress(TimeoutError):
                    await asyncio.wait_for(notified.wait(), HEARTBEAT_SECONDS)
                notified.clear()
        finally:
            self._waiting[key].remove(notified)
            if not self._waiting[key]:
                del self._waiting[key]

    async def _stay_connected(self) -> None:
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(**self._options) as listener:
                    await listener.execute(f"{SESSION_SETTINGS}; LISTEN mercury")
                    await self._register()
                    while True:
                        await self._run(
                            _CLEAR_ABANDONED, tickets=list(self._tickets), is_settled=self._is_past_grace()
                        )
                        async for notice in listener.notifies(timeout=HEARTBEAT_SECONDS):
                            self._handle_notification(int(notice.payload))
            except (psycopg.Error, StoreError) as error:
                if self._is_up.is_set():
                    log.warning("The connection to the database was lost: %s", str(error).partition("\n")[0])
                    self._handle_disconnect()
            await asyncio.sleep(RETRY_SECONDS)

    async def _register(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._connect))
        await self._run(_REGISTER)
        for key, held in list(self._locks.items()):
            if self._locks.get(key) is held and not held[0].expired():
                is_ours_again = await self._run(_LOCK, key=key)
                if self._locks.get(key) is held and not held[0].expired():
                    held[0].reschedule(None if is_ours_again else 0)
        if self._grace_ends_at:
            log.info("The database is back.")
            self._grace_ends_at = time.monotonic() + GRACE_SECONDS
        self._is_up.set()

    def _handle_disconnect(self) -> None:
        self._is_up.clear()
        self._grace_ends_at = float("inf")
        self._thread.submit(self._disconnect)
        for scope, outage_seconds in self._locks.values():
            if not scope.expired():
                scope.reschedule(asyncio.get_running_loop().time() + outage_seconds)

    def _is_past_grace(self) -> bool:
        return time.monotonic() > self._grace_ends_at

    def _handle_notification(self, key: int) -> None:
        if stop := self._tickets.get(key):
            stop()
        for notified in self._waiting.get(key, ()):
            notified.set()

    async def _query(self, query: str, **values: object) -> list[Any]:
        """Waits for the connection, in call order, then runs the query and returns its first column."""
        try:
            async with asyncio.timeout(RESTART_PATIENCE_SECONDS), self._in_order:
                await self._is_up.wait()
        except TimeoutError:
            raise StoreError("there is no connection to the database") from None
        return await self._run(query, **values)

    async def _run(self, query: str, **values: object) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(self._execute, query, values))

    def _submit(self, query: str, **values: object) -> None:
        """Runs a query without waiting. If it fails, the disconnect or the next heartbeat cleans up."""
        self._thread.submit(self._execute, query, values)

    def _execute(self, query: str, values: dict[str, object]) -> list[Any]:
        try:
            if not self._connection:
                raise StoreError("there is no connection to the database")
            rows = self._connection.execute(query, {**values, "me": lock_key(self.process)})
            return [row[0] for row in rows]
        except psycopg.Error as error:
            raise StoreError(str(error).partition("\n")[0]) from None

    def _connect(self) -> None:
        self._disconnect()
        self._connection = psycopg.connect(**self._options)
        self._connection.execute(_SETTINGS)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
