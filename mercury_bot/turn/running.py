"""The turns under way: the event stream of each, the ways to interrupt it, and its queue."""

import asyncio
import logging
import secrets
import time
import zlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from enum import Enum, auto

from mercury_bot.store import Peers
from mercury_bot.turn.events import Event, Failure, Final, Reasoning, Status, Text
from mercury_bot.turn.known_links import KnownLinks
from mercury_bot.turn.request import Origin

log = logging.getLogger("mercury_bot.turn.activity")  # Operators filter their logs by this name.

QueueKey = tuple[str, ...] | None
"""A conversation's address. A turn whose key is None waits for no other."""


class Cause(Enum):
    STOPPED = auto()
    LEFT = auto()
    STALLED = auto()
    SHUTDOWN = auto()
    POSTPONED = auto()


class Interrupted(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.name)
        self.cause = cause


class Turn:
    """A handle on a turn. The turn has its own task, so a slow reader never delays the model or storage."""

    def __init__(self) -> None:
        self.ended = False
        self.ending: Final | Failure | None = None
        self.cause: Cause | None = None
        self.links = KnownLinks()
        self.accepted_at = time.monotonic()
        self.began_at: float | None = None
        self.first_token_at: float | None = None
        self._loop = asyncio.get_running_loop()
        self._unread: list[Event] = []
        self._has_events = asyncio.Event()
        self._status: str | None = None
        self._scope: asyncio.Timeout | None = None
        self._watchdog: asyncio.TimerHandle | None = None
        self._last_progress = 0.0
        self._stall_seconds = 0.0
        self._is_paused = False

    async def read(self) -> list[Event]:
        """Waits for events, and returns all that are unread. After the last event it returns none."""
        if not self._unread and not self.ended:
            self._has_events.clear()
            await self._has_events.wait()
        events, self._unread = self._unread, []
        return events

    async def __aiter__(self) -> AsyncIterator[Event]:
        while events := await self.read():
            for event in events:
                yield event

    def begin(self) -> None:
        """Records that the turn has finished waiting in its queue."""
        self.began_at = time.monotonic()

    def stop(self) -> None:
        """Interrupts the turn because the person asked it to stop."""
        self.interrupt(Cause.STOPPED)

    def abandon(self) -> None:
        """Interrupts the turn because nobody is listening. It does nothing once the turn has ended."""
        self.interrupt(Cause.LEFT)

    def postpone(self) -> None:
        """Interrupts a turn that will be run again, so that no partial answer is stored."""
        self.interrupt(Cause.POSTPONED)

    def emit(self, event: Event) -> None:
        self._unread.append(event)
        if isinstance(event, Final | Failure):
            self.ended, self.ending = True, event
        elif self.first_token_at is None and isinstance(event, Text | Reasoning):
            self.first_token_at = time.monotonic()
        self._has_events.set()

    def progress(self, status: str | None = None) -> None:
        """Restarts the stall timeout, and shows `status` if it is new."""
        self._last_progress = self._loop.time()
        if status and status != self._status:
            self._status = status
            self.emit(Status(status))

    def interrupt(self, cause: Cause) -> None:
        if self.cause is None and not self.ended:
            self.cause = cause
            if self._scope:
                self._scope.reschedule(self._loop.time())

    @asynccontextmanager
    async def interruptible(self, stall_timeout_ms: int | None = None) -> AsyncIterator[None]:
        """Marks the only code that an interrupt cancels, so that the code after it can store a partial
        answer."""
        if self.cause:
            raise Interrupted(self.cause)
        try:
            async with asyncio.timeout(None) as self._scope:
                if stall_timeout_ms:
                    self.progress()
                    self._stall_seconds = stall_timeout_ms / 1000
                    self._watch()
                yield
        except TimeoutError:
            if self.cause is None:
                raise
            raise Interrupted(self.cause) from None
        finally:
            self._scope = None
            if self._watchdog:
                self._watchdog.cancel()

    def set_stall_timeout(self, stall_timeout_ms: int) -> None:
        """Changes the timeout of the running `interruptible` block. It must not be shorter than before."""
        self._stall_seconds = stall_timeout_ms / 1000

    @contextmanager
    def without_stall_timeout(self) -> Iterator[None]:
        """Marks slow work that has a time limit of its own."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self.progress()

    def _watch(self) -> None:
        if self._is_paused:
            self.progress()
        # One timer that checks the time of the last progress is cheaper than moving a timer on every token.
        deadline = self._last_progress + self._stall_seconds
        if deadline <= self._loop.time():
            self.interrupt(Cause.STALLED)
        else:
            self._watchdog = self._loop.call_at(deadline, self._watch)


@dataclass(frozen=True, slots=True)
class TurnStats:
    """The outcome and timings of a turn. Both times count from when the turn was accepted."""

    channel: str
    outcome: str
    first_token_seconds: float | None
    seconds: float


class ActiveTurns:
    def __init__(self) -> None:
        self.under_way: dict[asyncio.Task[None], Turn] = {}
        self.listeners: list[Callable[[TurnStats], None]] = []

    def follow(self, origin: Origin, turn: Turn, task: asyncio.Task[None]) -> None:
        self.under_way[task] = turn
        task.add_done_callback(lambda _: self._report(origin, self.under_way.pop(task)))

    def _report(self, origin: Origin, turn: Turn) -> None:
        now, accepted = time.monotonic(), turn.accepted_at
        first_token = turn.first_token_at and turn.first_token_at - accepted
        finished = TurnStats(origin.channel, _outcome(turn), first_token, now - accepted)
        for listener in self.listeners:
            listener(finished)
        if log.isEnabledFor(logging.INFO):
            name = origin.conversation
            fields = {
                "turn": origin.delivery.key if origin.delivery else secrets.token_hex(6),
                "channel": origin.channel,
                "person": origin.caller.person.id,
                # The name is hashed, because a client may name a conversation after its subject.
                "conversation": name and f"{zlib.crc32(name.encode(errors='replace')):08x}",
                "outcome": finished.outcome,
                "queued_ms": round(1000 * ((turn.began_at or now) - accepted)),
                "first_token_ms": first_token and round(1000 * first_token),
                "duration_ms": round(1000 * finished.seconds),
            }
            log.info("A turn ended.", extra={"fields": fields})


def _outcome(turn: Turn) -> str:
    if isinstance(ending := turn.ending, Final) and not ending.interrupted:
        return "refused" if ending.failed else "answered"
    return turn.cause.name.lower() if turn.cause else "failed"


class TurnQueues:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._queues: dict[QueueKey, OrderedDict[Turn, asyncio.Event]] = {}

    def length(self, key: QueueKey) -> int:
        return len(self._queues.get(key, ()))

    def join(self, key: QueueKey, turn: Turn) -> None:
        """Takes a place in the queue. The caller must then enter `first_in_line`, which gives it up."""
        if key:
            turns = self._queues.setdefault(key, OrderedDict())
            turns[turn] = asyncio.Event()
            next(iter(turns.values())).set()

    @asynccontextmanager
    async def first_in_line(self, key: QueueKey, turn: Turn) -> AsyncIterator[bool]:
        """Waits for the earlier turns, and yields whether there were any."""
        async with AsyncExitStack() as stack:
            had_to_wait = False
            if key:
                stack.callback(self._leave, key, turn)
                is_first_here = self._queues[key][turn]
                had_to_wait = not is_first_here.is_set()
                others = await stack.enter_async_context(self._peers.join_queue(repr(key), turn.stop))
                if had_to_wait := had_to_wait or others is not None:
                    async with turn.interruptible():
                        await is_first_here.wait()
                        if others:
                            await others()
            yield had_to_wait

    async def stop_first(self, key: QueueKey) -> bool:
        first_here = next(iter(self._queues.get(key, ())), None)
        if first_here and (first_here.began_at is not None or not self._peers.are_replicas):
            first_here.stop()
            return True
        return await self._peers.stop_turns(repr(key), only_the_first=True)

    async def stop_all(self, key: QueueKey) -> None:
        for turn in self._queues.get(key, ()):
            turn.stop()
        await self._peers.stop_turns(repr(key), only_the_first=False)

    def _leave(self, key: QueueKey, turn: Turn) -> None:
        turns = self._queues[key]
        del turns[turn]
        if turns:
            next(iter(turns.values())).set()
        else:
            del self._queues[key]
