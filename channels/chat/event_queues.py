"""Stored events, and the tasks that work through them in order. The chats and the HTTP channel share this."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from aiohttp import web
from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, func, insert, select, update

from mercury_bot.channel import Backoff, Host, Mercury, StoreError, Transactions, chat_events, clock

from .attempts import Record, attempt
from .rate_limits import FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS

log = logging.getLogger(__name__)

# Finished events are kept to detect repeats, for longer than any platform redelivers.
KEPT_FOR = 2 * clock.DAY
TAKEOVER_SECONDS = 3
# An answer in progress survives a database outage of this length, such as a quick restart.
ANSWERING_OUTAGE_SECONDS = 5
STORE_RETRY_SECONDS = 4
# All channels share it, since any of their events can end the process.
ONE_AT_WORK = web.AppKey("one_at_work", asyncio.Lock)


class StoredJob(Protocol):
    id: int
    record: Record


T = TypeVar("T")
J = TypeVar("J", bound=StoredJob)


class TurnNotStored(StoreError):
    """The database failed during the turn, so the event is answered again later."""


class QueueLocked(Exception):
    """Another replica is processing this queue."""


class StoredEvents(Generic[J]):
    """One row per event. Its job is encrypted, since it may hold a token or a code, and emptied when done."""

    def __init__(self, mercury: Mercury, channel: str, jobs: TypeAdapter[J]) -> None:
        self.channel = channel
        self._database = mercury.database
        self._sealer = mercury.sealer
        self._jobs = jobs
        self._waiting = (chat_events.c.channel == channel) & chat_events.c.job.is_not(None)

    async def queues(self) -> list[str]:
        query = select(chat_events.c.lane).where(self._waiting).distinct()
        return await self._database.read(lambda connection: list(connection.scalars(query)))

    async def next_in(self, queue: str) -> tuple[int, J | None] | None:
        """Returns the oldest row's id and its job. The job is None if another key encrypted it."""
        query = select(chat_events.c.id, chat_events.c.job).where(self._waiting, chat_events.c.lane == queue)
        row = await self._database.read(
            lambda connection: connection.execute(query.order_by(chat_events.c.id).limit(1)).first()
        )
        if row is None:
            return None
        if job := self._unseal(self._jobs, row.job):
            job.id = row.id
        return row.id, job

    async def save(self, job: J) -> None:
        await self._set(job.id, job=self._seal(self._jobs, job))

    async def finish(self, row_id: int) -> None:
        await self._set(row_id, job=None, lane="")

    async def _set(self, row_id: int, **values: object) -> None:
        """Updates only an unfinished row, so that a replica which lost its lock cannot revive a job."""
        waiting = update(chat_events).where(self._waiting, chat_events.c.id == row_id)
        await self._locking(f"event/{row_id}").change(waiting.values(values))

    def _locking(self, *names: str) -> Transactions:
        """Returns the database for a write to these queues, conversations or events."""
        return self._database.locking(*(f"channel/{self.channel}/{name}" for name in names))

    def _length(self, connection: Connection, queue: str) -> int:
        query = select(func.count()).where(self._waiting, chat_events.c.lane == queue)
        return connection.execute(query).scalar_one()

    def _insert(self, connection: Connection, key: str, queue: str, job: J) -> int:
        is_old = chat_events.c.created_at < clock.now() - KEPT_FOR
        connection.execute(delete(chat_events).where(is_old, chat_events.c.job.is_(None)))
        row = {"channel": self.channel, "key": key, "lane": queue, "created_at": clock.now()}
        added = insert(chat_events).values(**row, job=self._seal(self._jobs, job)).returning(chat_events.c.id)
        return int(connection.execute(added).scalar_one())

    def _seal(self, adapter: TypeAdapter[T], value: T) -> str:
        return self._sealer.seal(adapter.dump_json(value).decode())

    def _unseal(self, adapter: TypeAdapter[T], sealed: str) -> T | None:
        return adapter.validate_json(stored) if (stored := self._sealer.unseal(sealed)) else None


class QueueRunner(Generic[J]):
    """Runs one task for each queue that has events, on one replica at a time."""

    def __init__(
        self, host: Host, events: StoredEvents[J], handle: Callable[[J], Awaitable[None]], pace: float = 1
    ) -> None:
        self.is_ready = asyncio.Event()
        """No event is handled until this is set."""
        self.is_stopping = False
        self._peers, self._drain = host.mercury.peers, host.drain
        self._one_at_work = host.web.setdefault(ONE_AT_WORK, asyncio.Lock())
        self._events = events
        self._handle = handle
        self._pace = pace
        self._woken: dict[str, asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        for queue in await self._events.queues():
            self.wake(queue)
        if self._peers.are_replicas:
            self.spawn(self._take_over_abandoned())

    async def stop(self) -> None:
        """Cancels all work. Unanswered events stay stored for the next start."""
        self.is_stopping = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def wake(self, queue: str) -> None:
        if queue not in self._woken:
            self._woken[queue] = asyncio.Event()
            self.spawn(self._run(queue))
        self._woken[queue].set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Starts a task that `stop` cancels."""
        if self.is_stopping:
            work.close()
            return
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def attempt(self, job: J, is_repeat: bool) -> AbstractAsyncContextManager[None]:
        """The handler does its work inside this, where `job.record` says whether the job is given up."""
        return attempt(job.record, is_repeat, partial(self._events.save, job), self._one_at_work)

    async def _take_over_abandoned(self) -> None:
        """Periodically takes over the queues that a stopped replica left."""
        while True:
            await asyncio.sleep(TAKEOVER_SECONDS * self._pace or 0.01)
            with suppress(StoreError):
                for queue in await self._events.queues():
                    if queue not in self._woken:
                        self.wake(queue)

    async def _run(self, queue: str) -> None:
        await self.is_ready.wait()
        woken, channel = self._woken[queue], self._events.channel
        backoff = Backoff(FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS, self._pace)
        while woken.is_set():
            woken.clear()
            max_pause = math.inf
            try:
                async with self._peers.lock(
                    f"{channel}/lane/{queue}", _raise_locked, ANSWERING_OUTAGE_SECONDS
                ):
                    with self._drain.delaying_stop():
                        await self._empty(queue)
                continue
            except QueueLocked:
                continue  # That replica empties the queue. If it misses this event, a takeover finds it.
            except StoreError as error:
                log.error("%s: a message waits for the database: %s", channel, error)
                max_pause = max_pause_after(error)
            except Exception:
                log.exception("%s: a message could not be handled; trying again", channel)
            woken.set()
            await backoff.wait(max_pause)
        del self._woken[queue]

    async def _empty(self, queue: str) -> None:
        while not (self._drain.has_begun or self.is_stopping) and (
            found := await self._events.next_in(queue)
        ):
            row_id, job = found
            if job:
                await self._handle(job)
            else:
                log.error("%s: a waiting message was sealed with another secret key.", self._events.channel)
            await self._events.finish(row_id)


def max_pause_after(error: Exception) -> float:
    """A database error is retried soon, unless the retry would repeat a turn and its model call."""
    is_cheap = isinstance(error, StoreError) and not isinstance(error, TurnNotStored)
    return STORE_RETRY_SECONDS if is_cheap else math.inf


def _raise_locked() -> None:
    raise QueueLocked
