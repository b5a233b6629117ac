"""This process among the others of its instance. As it stands, for a home folder that one server runs."""

import os
import secrets
from asyncio import to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import psutil

Callback = Callable[[], None]


class Peers:
    """`replicas.py` has the same for PostgreSQL. Any method may then raise `StoreError`."""

    are_replicas = False

    def __init__(self) -> None:
        """This blocks."""
        self.process = f"{os.getpid()} {psutil.Process().create_time()} {secrets.token_hex(4)}"

    async def start(self, key_fingerprint: str) -> None:
        pass

    async def close(self) -> None:
        pass

    async def running(self, processes: Iterable[str]) -> set[str]:
        """Those of them that have not ended."""
        return await to_thread(lambda: set(filter(_is_running, processes)))

    @asynccontextmanager
    async def lock(
        self, name: str, if_taken: Callback | None = None, outage_seconds: float = 0
    ) -> AsyncIterator[None]:
        """Waits until no other replica holds it. It does not keep this process's own tasks apart.

        `if_taken` is told of a wait, and may raise instead. The block ends with `StoreError` when the
        database has been away for `outage_seconds`, or comes back with the lock in other hands.
        """
        yield

    @asynccontextmanager
    async def in_line(self, name: str, stop: Callback) -> AsyncIterator[Callable[[], Awaitable[None]] | None]:
        """Takes a place behind the turns of all replicas. Gives a way to wait for them, if there are any."""
        yield None

    async def stop_turns(self, name: str, only_the_first: bool) -> bool:
        """Calls their `stop`, on whichever replica. False if the line is empty."""
        return False


def _is_running(process: str) -> bool:
    pid, started, _ = process.split()
    with suppress(psutil.Error):
        found = psutil.Process(int(pid))
        # Process ids come round again. A start time moves a little when the clock is set.
        return abs(found.create_time() - float(started)) < 1 and found.status() != psutil.STATUS_ZOMBIE
    return False
