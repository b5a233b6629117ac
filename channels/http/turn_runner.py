"""Runs stored turns apart from any connection, and lets any number of clients follow their streams."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from mercury_bot.channel import (
    Caller,
    Catalog,
    Delivery,
    DirectoryDown,
    Host,
    Message,
    NotAdmitted,
    Opening,
    Origin,
    Request,
    Resume,
    StoreError,
    Turn,
    TurnContext,
    TurnRefused,
    events,
)

from ..chat.attempts import MAX_FAILURES, waiting
from ..chat.event_queues import QueueRunner, TurnNotStored
from .sse import digest_of, encode_event
from .stored_turns import CHANNEL, DELIVERY_PREFIX, Content, Job, StoredTurn, StoredTurns

log = logging.getLogger(__name__)

MOST_ABANDONED = 10_000
# This is how often a stream is stored for other replicas, and how often they look for more.
SHARE_SECONDS = 0.2
SWEEP_SECONDS = 60
STORE_RETRY_SECONDS = 1
START_WAIT_SECONDS = 5
STARTED = ": started\n\n"
# The answer is among the newest messages, with at most a few of the advisor's notes or reminders after it.
MESSAGES_TO_SEARCH = 10


@dataclass
class _Running:
    """A turn that this process is running."""

    stored: StoredTurn
    turn: Turn | None = None
    seen: list[events.Event] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    is_done: bool = False
    has_grown: asyncio.Event = field(default_factory=asyncio.Event)
    stored_pieces: int = 0
    stored_chars: int = 0

    def add(self, batch: Sequence[events.Event]) -> None:
        self.pieces.append("".join(encode_event(each, with_ids=True) for each in batch))
        self.wake_followers()

    def wake_followers(self) -> None:
        self.has_grown.set()
        self.has_grown = asyncio.Event()


class TurnRunner:
    def __init__(self, host: Host, resume_max_chars: int | None) -> None:
        self.stored = StoredTurns(host.mercury)
        self._mercury = host.mercury
        self._resume_max_chars = resume_max_chars
        self._queues = QueueRunner(host, self.stored, self._handle)
        self._running: dict[int, _Running] = {}
        self._abandoned = LRUCache[int, bool](MOST_ABANDONED)
        self._has_begun_one = asyncio.Event()
        self.wake, self.stop = self._queues.wake, self._queues.stop

    async def start(self) -> None:
        self._queues.is_ready.set()
        self._queues.spawn(self._sweep())
        await self._queues.start()

    def abandon(self, turn_id: int) -> None:
        """Cancels a turn that is not detached, because its connection has closed."""
        self._abandoned[turn_id] = True
        if (running := self._running.get(turn_id)) and running.turn:
            running.turn.abandon()

    async def follow(self, turn_id: int) -> AsyncGenerator[str]:
        """Yields a turn's stream from its start. It ends early if the turn is started again, or this
        process stops; the client then asks again."""
        attempt = sent = 0
        while not self._queues.is_stopping:
            if running := self._running.get(turn_id):
                if not sent or attempt == running.stored.attempt:
                    async for frames in _frames_of(running, sent):
                        yield frames
                return
            has_begun_one = self._has_begun_one
            progress = await self.stored.progress(turn_id, sent)
            if progress and sent and progress.attempt != attempt:
                return
            if not progress or (progress.is_done and not (sent or progress.frames)):
                yield encode_event(events.Final("", interrupted=not progress))
                return
            if progress.frames:
                attempt, sent = progress.attempt, sent + len(progress.frames)
                yield progress.frames
            if progress.is_done:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(has_begun_one.wait(), SHARE_SECONDS)

    async def wait_for_start(self, context: TurnContext) -> None:
        """Returns once the conversation's oldest unfinished turn has started, so that `/stop` finds it."""
        if turn := next(
            (each for each in await self.stored.of_conversation(context) if not each.is_done), None
        ):
            with suppress(TimeoutError):
                async with asyncio.timeout(START_WAIT_SECONDS), aclosing(self.follow(turn.id)) as frames:
                    await anext(frames, None)

    async def _handle(self, job: Job) -> None:
        if not (begun := await self.stored.begin(job.id)):
            return
        stored, space, conversation = begun
        running = self._running[job.id] = _Running(stored)
        self._has_begun_one.set()
        self._has_begun_one = asyncio.Event()
        try:
            content = stored.content or Content()
            async with self._queues.attempt(job, is_repeat=stored.attempt > 1):
                ending, context = await self._run(job, running, content, space, conversation)
                await self._finish(running, content, ending, context)
        finally:
            running.is_done = True
            running.wake_followers()
            del self._running[job.id]

    async def _finish(
        self, running: _Running, content: Content, ending: events.Event, context: TurnContext | None
    ) -> None:
        """Waits out a failing database, since running the turn again could repeat its effects."""
        while True:
            try:
                ended = await _with_ending(
                    content, running.stored.message_id, [*running.seen, ending], context
                )
                await self._store_stream(running, encode_event(ending), ended)
                return running.add([ending])
            except StoreError:
                if self._queues.is_stopping:
                    raise
                await asyncio.sleep(STORE_RETRY_SECONDS)

    async def _run(
        self, job: Job, running: _Running, content: Content, space: str, conversation: str
    ) -> tuple[events.Event, TurnContext | None]:
        """Runs the turn up to its last event, which it returns with the context that it ran in."""
        mercury, stored = self._mercury, running.stored
        if job.record.is_hopeless:
            return _apology(mercury.people.locale_defaults.catalog(job.client)), None
        try:
            caller = await mercury.people.admit(job.account, job.client, job.standing)
        except NotAdmitted as refused:
            if isinstance(refused, DirectoryDown) and job.record.failures < MAX_FAILURES:
                raise
            return events.Failure(refused.said_in(refused.catalog)), None
        if caller.person.space.key != space or not stored.content:
            return events.Final("", interrupted=True), None
        origin = self._origin(job, stored, caller, conversation)
        context = await TurnContext.open(mercury, origin)
        if job.record.is_given_up:
            return _apology(caller.catalog), context
        if job.id in self._abandoned or (
            job.process and not await self._holds_its_connection(job.process, stored)
        ):
            return events.Final("", interrupted=True), context
        try:
            running.turn = mercury.turns.start(origin, self._request(stored.id, content), is_accepted=True)
        except TurnRefused as refused:
            return events.Failure(str(refused)), context
        ending = await self._relay(running, running.turn)
        if isinstance(ending, events.Failure) and ending.is_worth_another_try and not job.process:
            raise TurnNotStored("its turn could not be stored")
        return ending, context

    async def _holds_its_connection(self, process: str, stored: StoredTurn) -> bool:
        peers = self._mercury.peers
        return stored.attempt == 1 and (process == peers.process or bool(await peers.running([process])))

    async def _relay(self, running: _Running, turn: Turn) -> events.Event:
        """Passes on every event but the last, which waits until the turn's outcome is stored."""
        running.pieces.append(STARTED)
        running.wake_followers()
        sharing = asyncio.create_task(self._share(running)) if self._mercury.peers.are_replicas else None

        async def read_to_the_end() -> None:
            while batch := await turn.read():
                batch = [each for each in batch if each is not turn.ending]
                running.seen += batch
                running.add(batch)

        try:
            await read_to_the_end()
        except asyncio.CancelledError:
            # A command or a confirmed action cannot be interrupted, and its outcome must still be stored.
            turn.postpone()
            await read_to_the_end()
            if not isinstance(turn.ending, events.Final) or not self._queues.is_stopping:
                raise
        finally:
            if sharing:
                sharing.cancel()
                await asyncio.wait([sharing])
        assert turn.ending
        return turn.ending

    async def _share(self, running: _Running) -> None:
        while True:
            if running.stored_pieces < len(running.pieces):
                with suppress(StoreError):
                    await self._store_stream(running)
            await asyncio.sleep(SHARE_SECONDS)

    async def _store_stream(self, running: _Running, last: str = "", ended: Content | None = None) -> None:
        count = len(running.pieces)
        frames = "".join(running.pieces[running.stored_pieces :]) + last
        await self.stored.append(running.stored, running.stored_chars, frames, ended)
        running.stored_pieces, running.stored_chars = count, running.stored_chars + len(frames)

    def _origin(self, job: Job, stored: StoredTurn, caller: Caller, conversation: str) -> Origin:
        async def record_effects() -> None:
            if not job.had_effects:
                job.had_effects = True
                await self.stored.save(job)

        delivery = Delivery(
            DELIVERY_PREFIX + stored.message_id, stored.attempt > 1, job.had_effects, record_effects, waiting
        )
        return Origin(
            caller,
            CHANNEL,
            conversation,
            delivery=delivery,
            resume_max_chars=self._resume_max_chars,
            keeps_unread_files=True,
            scope=job.scope,
        )

    def _request(self, turn_id: int, content: Content) -> Request:
        if content.text or content.files:
            return Message(content.text, self.stored.uploads(turn_id, content.files))
        return content.decision or (Resume() if content.is_resume else Opening())

    async def _sweep(self) -> None:
        while True:
            with suppress(StoreError):
                await self.stored.delete_old()
            await asyncio.sleep(SWEEP_SECONDS)


def _apology(catalog: Catalog) -> events.Failure:
    return events.Failure(catalog.say("Something went wrong on my side. Try again."))


async def _frames_of(running: _Running, skipped_chars: int) -> AsyncIterator[str]:
    count = 0
    while count < len(running.pieces) or not running.is_done:
        has_grown, frames, count = running.has_grown, "".join(running.pieces[count:]), len(running.pieces)
        frames, skipped_chars = frames[skipped_chars:], max(0, skipped_chars - len(frames))
        if frames:
            yield frames
        elif not running.is_done:
            await has_grown.wait()


async def _with_ending(
    content: Content, message_id: str, seen: Sequence[events.Event], context: TurnContext | None
) -> Content:
    """Adds how the turn ended, and where it stands in the transcript. What that holds is not kept twice."""
    entries, digest = [], digest_of(seen)
    if context and context.transcript:
        with suppress(NotAdmitted):  # The turn may have erased the person.
            entries = (await context.transcript.page(MESSAGES_TO_SEARCH, backwards=True)).entries
    text = digest[-1]["text"]
    own = next((at for at, each in entries if each.delivery == DELIVERY_PREFIX + message_id), None)
    is_a_command = bool(content.text) and own is None
    answers = [
        at
        for at, each in entries
        if each.role == "assistant" and each.content == text and at > (own or 0)
        if not is_a_command or at == entries[-1][0]
    ]
    if answers:
        digest[-1]["text"] = ""
    position = answers[-1] if answers else own or (entries[-1][0] if entries else 0)
    asked = replace(content, text="", files=()) if own else content
    return replace(asked, events=digest, position=position, is_answer_stored=bool(answers))
