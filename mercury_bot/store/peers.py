"""Coordinates the processes of one instance, with locks, turn queues and liveness checks."""

import os
import secrets
from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import psutil

Callback = Callable[[], None]


class Peers:
    """This base class is the single-server case, in which locks and queues do nothing.

    `postgres_peers.py` has the version for replicas, in which any method may raise `StoreError`.
    """

    are_replicas = False

    def __init__(self) -> None:
        """This blocks, because it reads the process's start time."""
        self.process = f"{os.getpid()} {psutil.Process().create_time()} {secrets.token_hex(4)}"

    async def start(self, key_fingerprint: str) -> None:
        pass

    async def close(self) -> None:
        pass

    async def running(self, processes: Iterable[str]) -> set[str]:
        """Returns those of the processes that are still running."""
        return await to_thread(lambda: set(filter(_is_running, processes)))

    @asynccontextmanager
    async def lock(
        self, name: str, if_taken: Callback | None = None, outage_seconds: float = 0
    ) -> AsyncIterator[None]:
        """Holds a lock against other replicas. It does not exclude other tasks of this process.

        `if_taken` is called before waiting, and may raise instead. The block ends with `StoreError` if the
        database is unreachable for `outage_seconds`, or if another replica holds the lock afterwards.
        """
        yield

    @asynccontextmanager
    async def join_queue(
        self, name: str, stop: Callback
    ) -> AsyncIterator[Callable[[], Awaitable[None]] | None]:
        """Joins a queue of turns shared by all replicas. Yields a function to wait with, or None if first."""
        yield None

    async def stop_turns(self, name: str, only_the_first: bool) -> bool:
        """Calls `stop` for the queued turns, on any replica. Returns False if the queue is empty."""
        return False


def _is_running(process: str) -> bool:
    pid, started, _ = process.split()
    with suppress(psutil.Error):
        found = psutil.Process(int(pid))
        # Process ids are reused, so start times are compared. They shift a little when the clock is set.
        return abs(found.create_time() - float(started)) < 1 and found.status() != psutil.STATUS_ZOMBIE
    return False
