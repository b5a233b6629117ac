"""Starts, continues and ends sessions. `handoff.py` writes what an ended session leaves behind."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection, update

from mercury_bot.conversations import Checkpoint
from mercury_bot.memory import maintenance
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.pages import SessionEnd, counters, new_key
from mercury_bot.memory.sessions import session_rows
from mercury_bot.memory.sessions.handoff import FollowUp, HandoffWriter, write_entry
from mercury_bot.memory.sessions.session_rows import Session
from mercury_bot.memory.store import MemoryStores
from mercury_bot.store import Peers, Space, StoreError
from mercury_bot.store.tables import sessions
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit

log = logging.getLogger(__name__)

LONGEST_PAUSE = clock.MINUTE
SHORTEST_PAUSE = 50
NOTE_TIMEOUT_SECONDS = 10
HANDOFFS_AT_ONCE = 2
# Each try costs model calls, and while the disk is full every one fails.
NOTE_TRIES_AN_HOUR = 2


class Sessions:
    def __init__(self, stores: MemoryStores, peers: Peers) -> None:
        self._stores = stores
        self._database = stores.database
        self._idle_timeout = stores.settings.session.idle_timeout_ms
        self._peers = peers
        self._process = peers.process
        self._busy: Counter[str] = Counter()
        self._writers: dict[str, tuple[HandoffWriter, asyncio.Task[None]]] = {}
        self._slots = asyncio.Semaphore(HANDOFFS_AT_ONCE)
        self._tries = RateLimit(NOTE_TRIES_AN_HOUR, clock.HOUR)
        self._wake_up = asyncio.Event()
        self._writes_notes = False
        self._watching: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Ends the sessions that a crash cut short, and starts watching for sessions that fall idle."""
        self._writes_notes = True
        self._watching = asyncio.create_task(self._watch(await self.sweep()))

    async def join(
        self, memory: MemoryAccess, model: str, before: Checkpoint | None, conversation: str | None
    ) -> bool:
        """Continues the conversation's session or starts one. Returns True if its model has changed."""
        session = memory.session
        if session and (ending := self._end_reason(session, memory, before)):
            await self.end(memory, ending, before)
            session = None
        if session:
            memory.session = replace(session, process=self._process, model=model)
            if memory.session != session:
                await memory.store.database.write(_take_over, memory.session)
            return session.model != model
        if memory.settings.enabled:
            last = await memory.store.read(lambda cache: cache.lineage.refresh().last_number)
            memory.session = await memory.store.database.write(
                self._begin, memory, model, before, conversation, last
            )
        return False

    @contextmanager
    def in_use(self, memory: MemoryAccess) -> Iterator[None]:
        """Keeps the session from being ended as idle while a turn runs, however long that takes."""
        self._busy[session_id := memory.session_id or ""] += 1
        try:
            yield
        finally:
            self._busy -= Counter([session_id])
            if self._idle_timeout < LONGEST_PAUSE:
                self._wake_up.set()

    async def end(self, memory: MemoryAccess, ending: SessionEnd, before: Checkpoint | None = None) -> None:
        if session := memory.session:
            memory.session = None
            await self._end(session, ending, before.position if before else None)

    async def wait_for_notes(self, space: Space) -> None:
        """Waits briefly for notes that are being written, so that a new session can read the last one's."""
        pending = [writer.note_written for writer, _ in self._writers.values() if writer.store.space == space]
        if pending:
            await asyncio.wait(pending, timeout=NOTE_TIMEOUT_SECONDS)

    async def close(self) -> None:
        """Cancels the background work. Unfinished notes resume at the next start, or in another process."""
        tasks = [*filter(None, [self._watching]), *(task for _, task in self._writers.values())]
        self._writes_notes = False
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(StoreError):
            await self._database.change(
                update(sessions).where(sessions.c.process == self._process).values(process=None)
            )

    def _end_reason(
        self, session: Session, memory: MemoryAccess, before: Checkpoint | None
    ) -> SessionEnd | None:
        if not memory.settings.enabled:
            return SessionEnd.OFF
        if before and before.fresh_after > session.after:
            return SessionEnd.NEW
        return SessionEnd.IDLE if session.last_at + self._idle_timeout <= clock.now() else None

    def _begin(
        self,
        connection: Connection,
        memory: MemoryAccess,
        model: str,
        before: Checkpoint | None,
        conversation: str | None,
        last_number: int,
    ) -> Session | None:
        space = memory.store.space
        if memory.transcript and (
            begun_elsewhere := session_rows.open_at(connection, memory.transcript.address)
        ):
            return begun_elsewhere
        number = max(last_number, counters.state_of(connection, space).last_session) + 1
        if self._stores.settings.records.are_kept:
            counters.set_state(connection, space, last_session=number)
        row = {
            "id": (session_id := new_key()),
            "space": space.key,
            "conversation_id": before and before.conversation_id,
            "number": number,
            "session_key": memory.caller.session_key(conversation),
            "started_at": clock.now(),
            "after": before.position if before else 0,
            "model": model,
            "process": self._process,
        }
        session_rows.add(connection, row)
        session_rows.add_events(connection, session_id, "model", [model])
        return session_rows.find(connection, session_id)

    async def _end(self, session: Session, ending: SessionEnd, through: int | None = None) -> None:
        store = self._stores.of(Space(session.space))
        try:
            match await write_entry(store, session, ending, through, self._process):
                case FollowUp.HANDOFF:
                    self._start_handoff(session)
                case FollowUp.MAINTENANCE:
                    await maintenance.maintain_if_due(store)
        # One space's broken pages must stop neither a turn nor the server's start.
        except Exception as error:
            log.error("A session's end could not be written: %s", error)

    def _start_handoff(self, session: Session) -> None:
        if self._writes_notes and not (
            session.id in self._writers or self._tries.seconds_to_wait(session.id)
        ):
            self._tries.count(session.id)
            writer = HandoffWriter(self._stores.of(Space(session.space)), session)
            task = asyncio.create_task(writer.run(self._slots))
            self._writers[session.id] = writer, task
            task.add_done_callback(lambda _: self._writers.pop(session.id))

    async def _watch(self, pause: int) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause / clock.SECOND):
                    await self._wake_up.wait()
            self._wake_up.clear()
            try:
                pause = await self.sweep()
            except Exception:
                log.exception("Idle sessions could not be closed")
                pause = LONGEST_PAUSE

    async def sweep(self) -> int:
        """Ends idle and crashed sessions. Returns the milliseconds to wait before the next sweep."""
        others = await self._database.read(session_rows.processes) - {self._process}
        crashed = others - await self._peers.running(others)
        idle_since = clock.now() - self._idle_timeout
        for session in await self._database.read(session_rows.due_to_end, self._process, crashed, idle_since):
            if session.id in self._busy:
                continue
            if session.through is not None:
                self._start_handoff(session)
            else:
                await self._end(session, SessionEnd.CRASH if session.process in crashed else SessionEnd.IDLE)
        last_at = await self._database.read(session_rows.next_to_idle, self._process, idle_since)
        left = LONGEST_PAUSE if last_at is None else last_at + self._idle_timeout - clock.now()
        return min(LONGEST_PAUSE, max(left, SHORTEST_PAUSE))


def _take_over(connection: Connection, now: Session) -> None:
    session_rows.change(connection, now.id, process=now.process, model=now.model)
    last = {name for name, _ in session_rows.events_of(connection, now.id, "model")[-1:]}
    session_rows.add_events(connection, now.id, "model", {now.model} - last)
