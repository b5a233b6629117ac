"""Decides when a stored event is given up: if it always raises, or if it is what brings the server down.

A process cannot record why it died. So an event that is tried again stores, before each step, whether it is
working or only waiting, and one such event works at a time. A death while it works is a strike. After a
strike the event is first held back for longer than it has worked. Kills from outside fall in that time too,
and a death there clears the strikes. A death that the event causes never falls there.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from mercury_bot.channel import StoreError

log = logging.getLogger(__name__)

MAX_FAILURES = 10
MAX_APOLOGY_FAILURES = 3
MAX_STRIKES = 6
# A model's stream is read while the event waits, so after this many deaths its waiting counts as work.
MAX_DEATHS_WHILE_WAITING = 50
HOLD_PER_SECOND_OF_WORK = 3
# Later messages of the conversation wait too.
LONGEST_HOLD_SECONDS = 120
# A held event lets others work this often.
HOLD_STEP_SECONDS = 1
# An event waits this long for another to stop working. Then it works beside it, and can get no strike.
PATIENCE_SECONDS = 5
# The time worked is stored ahead, in steps of a quarter of it, or of this.
SHORTEST_STEP_SECONDS = 0.05

Stage = Literal["held", "working", "waiting"]


@dataclass
class Record:
    """How an event's attempts have ended. It is stored with the event's job."""

    stage: Stage | None = None
    """What the latest attempt is doing. The next attempt finds it set only if that one was cut short."""
    worked_seconds: float = 0
    """How long the latest attempt has worked, rounded up."""
    hold_seconds: float = 0
    strikes: int = 0
    deaths_while_waiting: int = 0
    failures: int = 0
    is_given_up: bool = False
    """If true, only the apology is left to send."""

    @property
    def is_hopeless(self) -> bool:
        """True if even the apology fails, or brings the server down."""
        return self.strikes >= MAX_STRIKES or self.failures >= MAX_FAILURES + MAX_APOLOGY_FAILURES

    def count_last_attempt(self) -> None:
        match self.stage:
            case "held":
                self.strikes, self.hold_seconds = 0, 0
            case "working":
                self.strikes += 1
                longer = self.hold_seconds + HOLD_PER_SECOND_OF_WORK * self.worked_seconds
                self.hold_seconds = min(longer, LONGEST_HOLD_SECONDS)
            case "waiting":
                self.deaths_while_waiting += 1
        self.stage, self.worked_seconds = None, 0
        if not self.is_given_up and (self.strikes >= MAX_STRIKES or self.failures >= MAX_FAILURES):
            cause = "brings the server down" if self.strikes >= MAX_STRIKES else "fails"
            log.error("A message %s each time, and is given up.", cause)
            self.is_given_up, self.strikes, self.hold_seconds = True, 0, 0


class _Retry:
    """Keeps the stored stage of one attempt true. `one_at_work` is held whenever it is held or working."""

    def __init__(
        self, record: Record, save: Callable[[], Awaitable[None]], one_at_work: asyncio.Lock
    ) -> None:
        self._record = record
        self._save = save
        self._one_at_work = one_at_work
        self._changing = asyncio.Lock()
        self._steps_at_work = 0
        self._timer: asyncio.Task[None] | None = None
        """It runs while this attempt holds `one_at_work` in order to work."""
        self._is_recording = True

    async def begin(self) -> None:
        left = self._record.hold_seconds
        while left > 0:
            left -= await self._hold(min(left, HOLD_STEP_SECONDS))
        self._steps_at_work += 1
        await self._update()

    def end(self) -> None:
        self._is_recording = False
        self._stop_working()

    @asynccontextmanager
    async def step(self, is_work: bool) -> AsyncIterator[None]:
        """Steps can overlap, as when a preview is rendered during the wait for the model."""
        change = 1 if is_work else -1
        self._steps_at_work += change
        is_cancelled = False
        try:
            await self._update()
            yield
        except asyncio.CancelledError:
            is_cancelled = True
            raise
        finally:
            self._steps_at_work -= change
            if not is_cancelled:
                await self._update()

    async def _hold(self, seconds: float) -> float:
        """Returns how long it waited. No other retry works meanwhile, so none can clear these strikes."""
        if not await self._take_the_lock():
            return PATIENCE_SECONDS
        try:
            await self._store("held")
            await asyncio.sleep(seconds)
            await self._store(None)
        finally:
            self._one_at_work.release()
        return seconds

    async def _take_the_lock(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._one_at_work.acquire()
        return False

    async def _update(self) -> None:
        async with self._changing:
            is_at_work = self._steps_at_work > 0
            is_at_work |= self._record.deaths_while_waiting >= MAX_DEATHS_WHILE_WAITING
            if not self._is_recording or is_at_work == bool(self._timer):
                return
            if is_at_work:
                await self._start_working()
            else:
                await self._store("waiting")
                self._stop_working()

    async def _start_working(self) -> None:
        if not await self._take_the_lock():
            await self._store("waiting")
            self._is_recording = False
            return
        self._timer = asyncio.create_task(self._time_the_work(self._next_step()))
        if self._is_recording:
            await self._store("working")
        else:  # The attempt has ended, and this is a task that it left behind.
            self._stop_working()

    def _stop_working(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._one_at_work.release()

    def _next_step(self) -> float:
        seconds = max(SHORTEST_STEP_SECONDS, self._record.worked_seconds / 4)
        self._record.worked_seconds += seconds
        return seconds

    async def _time_the_work(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            seconds = self._next_step()
            await self._store(self._record.stage)

    async def _store(self, stage: Stage | None) -> None:
        if self._is_recording:
            self._record.stage = stage
            with suppress(StoreError):  # An answer continues through a database restart.
                await self._save()


_retry: ContextVar[_Retry | None] = ContextVar("retry", default=None)


@asynccontextmanager
async def attempt(
    record: Record, is_repeat: bool, save: Callable[[], Awaitable[None]], one_at_work: asyncio.Lock
) -> AsyncIterator[None]:
    """Wraps one attempt at an event. A first attempt that succeeds stores nothing, and waits for no other."""
    record.count_last_attempt()
    retry = _Retry(record, save, one_at_work)
    token = _retry.set(retry if is_repeat else None)
    try:
        if is_repeat:
            await retry.begin()
        yield
    except Exception:
        retry.end()
        record.stage = None
        record.failures += 1
        with suppress(StoreError):
            await save()
        raise
    finally:
        retry.end()
        _retry.reset(token)


def waiting() -> AbstractAsyncContextManager[None]:
    """Marks a wait for a model or a platform. A death during it is not the current event's doing."""
    return retry.step(is_work=False) if (retry := _retry.get()) else nullcontext()


def working() -> AbstractAsyncContextManager[None]:
    """Marks work that the current event does during a wait."""
    return retry.step(is_work=True) if (retry := _retry.get()) else nullcontext()
