"""Runs work that grows with one owner's data, so that it takes neither the shared threads nor the GIL.

While a thread computes, every other waits for the GIL after each system call, and a turn makes hundreds. So
long work goes in short steps, and rests after a step if anything else in the process has been running.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 32
STEP_SECONDS = 0.003
REST_SECONDS = 0.02
PROBE_SECONDS = 0.002
BUSY_SHARE = 0.2
"""Others count as busy if they used this share of a core."""
BUSY_SHARE_OF_A_STEP = 0.01
"""During a step they get little even when busy, since they lose the GIL at each system call."""


class _Step(threading.local):
    began: float | None = None
    """It is None on any thread but those of long work."""
    others_cpu = 0.0

    def begin(self) -> None:
        self.began, self.others_cpu = time.perf_counter(), _cpu_of_other_threads()


_step = _Step()
_threads = ThreadPoolExecutor(THREADS, "long-work")
_queues = WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock]()


async def one_at_a_time(queue: str, work: Callable[[], Awaitable[T]]) -> T:
    """Runs `work` after all earlier work in the queue. Once begun, it goes on if the caller is cancelled."""
    lock = _queues.setdefault((asyncio.get_running_loop(), queue), asyncio.Lock())
    must_wait = lock.locked()
    await lock.acquire()
    try:
        if must_wait:
            await rest()
        running = asyncio.ensure_future(work())
    except BaseException:
        lock.release()
        raise
    running.add_done_callback(partial(_release, lock))
    return await asyncio.shield(running)


async def on_thread(queue: str, work: Callable[P, T], *args: P.args, **kw: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but a queue takes one thread at most, and none that a turn needs."""

    def run() -> T:
        _step.begin()
        return work(*args, **kw)

    return await one_at_a_time(queue, lambda: asyncio.get_running_loop().run_in_executor(_threads, run))


async def rest() -> None:
    """Call it between two steps. It returns almost at once if the process has nothing else to do."""
    before = time.process_time()
    await asyncio.sleep(PROBE_SECONDS)
    if time.process_time() - before > BUSY_SHARE * PROBE_SECONDS:
        await asyncio.sleep(REST_SECONDS)


def in_steps(items: Iterable[T]) -> Iterator[T]:
    """Yields the items, with rests between them. Outside `on_thread` it never rests."""
    for item in items:
        yield item
        if _step.began is not None and time.perf_counter() - _step.began > STEP_SECONDS:
            if _cpu_of_other_threads() - _step.others_cpu > BUSY_SHARE_OF_A_STEP * STEP_SECONDS:
                time.sleep(REST_SECONDS)
            _step.begin()


def _cpu_of_other_threads() -> float:
    return time.process_time() - time.thread_time()


def _release(lock: asyncio.Lock, running: "asyncio.Future[T]") -> None:
    lock.release()
    if not running.cancelled():
        running.exception()  # If the caller has left, asyncio would log the error as never retrieved.
