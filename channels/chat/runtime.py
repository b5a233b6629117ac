"""The life of a chat event: store it, acknowledge it, answer it in order, store the reply, deliver it."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import Field

from mercury_bot.channel import (
    ChannelOff,
    ConfigError,
    Credential,
    DirectoryDown,
    Host,
    Reminder,
    Section,
    StoreError,
    Table,
    clock,
    mend,
)

from .answering import Answerer, TurnNotStored
from .delivery import Courier
from .intake import Intake
from .mailbox import Job, Mailbox, at_address
from .pacing import Pacer
from .platform import Incoming, Platform, Undeliverable, Unreachable

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 10
# Nothing marks an album's last part, so it has ended when none came for this long.
ALBUM_SECONDS = 1.0
ORPHAN_SECONDS = 3
# Through an outage of the database, whoever listens goes on, to tell people why they get no answer.
# After this long, a platform that keeps its events is left to do so.
LISTENING_OUTAGE_SECONDS = 600
# An answer goes on through a quick restart.
ANSWERING_OUTAGE_SECONDS = 5
STORE_RETRY_SECONDS = 4


class Taken(Exception):
    """Another replica is at work on it."""


class ChatSettings(Table):
    pace: Annotated[float, Field(ge=0)] = 1
    """Scales the pauses between previews and between retries."""
    bot_token: Credential | None = None


SettingsT = TypeVar("SettingsT", bound=ChatSettings)


def settings_to_run(section: Section, table: type[SettingsT]) -> SettingsT:
    """A channel with no token is off, unless it was declared, which is then a mistake."""
    settings, name = section.read(table), section.path[-1]
    if settings.bot_token:
        return settings
    if section.values:
        raise ConfigError(f"channels.{name} needs a bot_token, or {name.upper()}_BOT_TOKEN.")
    raise ChannelOff


class Runtime:
    def __init__(self, host: Host, platform: Platform, settings: ChatSettings) -> None:
        self._mercury = mercury = host.mercury
        self._drain = host.drain
        self._platform = platform
        self._pace = settings.pace
        self._mailbox = Mailbox(mercury.database, mercury.sealer, platform.name)
        self._pacer = pacer = Pacer(platform, settings.pace)
        self._answerer = Answerer(mercury, platform, self._mailbox, pacer)
        self._courier = Courier(platform, self._mailbox, pacer)
        self._intake = Intake(mercury, platform, self._mailbox, pacer, self._spawn)
        self._online = asyncio.Event()
        self._lanes: dict[str, asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = False
        self.cursors, self.set_cursor = self._mailbox.cursors, self._mailbox.set_cursor

    async def start(self) -> None:
        self.connected(False)
        self._spawn(self._stay_connected())
        for lane in await self._mailbox.lanes():
            self._wake(lane)
        if self._mercury.peers.are_replicas:
            self._spawn(self._adopt_orphans())

    async def stop(self) -> None:
        """Whatever is unanswered stays in the inbox for the next start."""
        self._stopping = self._intake.is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def connected(self, is_connected: bool = True) -> None:
        if is_connected and not self._mercury.channels_connected.get(self._platform.name):
            log.info("%s is connected.", self._platform.name)
        self._mercury.channels_connected[self._platform.name] = is_connected
        if is_connected:
            self._online.set()

    def alone(self, platform_keeps_events: bool = True) -> AbstractAsyncContextManager[None]:
        outage_seconds = LISTENING_OUTAGE_SECONDS if platform_keeps_events else math.inf
        return self._mercury.peers.lock(f"{self._platform.name}/listening", self.connected, outage_seconds)

    async def receive(
        self, incoming: Incoming, acknowledge: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        incoming = replace(incoming, text=mend(incoming.text), name=mend(incoming.name))
        invoked = self._mercury.commands.match(incoming.text)
        is_urgent = incoming.press or (invoked and invoked[0].jumps_the_queue)
        lane = incoming.key if is_urgent else incoming.conversation
        # Any part of an album may turn out to hold the mention.
        is_kept = incoming.is_addressed or incoming.is_in_thread or incoming.album or incoming.moved_to
        try:
            if is_kept:
                await self._intake.store(incoming, lane)
            if incoming.place.is_room and not incoming.interaction:
                await self._mercury.linking.void_codes_in(incoming.text)
            if acknowledge:
                await acknowledge()
        except OverflowError:
            log.warning("%s: too many messages wait in %s; one was dropped.", self._platform.name, lane)
        finally:
            if is_kept:
                self._wake(lane)

    def tell(self, accounts: Sequence[str]) -> None:
        """Has the news that waits for these accounts delivered now, not with their next answer."""

        async def post(account: str) -> None:
            try:
                place = await self._platform.direct_chat(account)
            except (Unreachable, Undeliverable):
                return
            await self.receive(
                Incoming(f"notice/{account}/{clock.now()}", account, place, account, is_notice=True)
            )

        for account in accounts:
            if account.startswith(f"{self._platform.name}:"):
                self._spawn(post(account))

    async def carry(self, reminder: Reminder) -> None:
        """It stays unclaimed during an outage, so that a recurring one does not pile up."""
        if not self._mercury.channels_connected.get(self._platform.name):
            return
        if reminder.address:
            there = at_address(reminder.address)
        else:
            try:
                place = await self._platform.direct_chat(reminder.account)
            except Undeliverable as error:
                log.warning("A reminder for %s could not be delivered: %s", reminder.account, error)
                await self._mercury.scheduler.drop(reminder)
                return
            there = Incoming("", reminder.account, place, place.chat)
        due = replace(there, key=reminder.key, language=reminder.language, is_notice=True, reminder=reminder)
        if await self._mailbox.claim(reminder, due):
            self._wake(due.key)

    async def _stay_connected(self) -> None:
        backoff = self._pacer.backoff()
        while True:
            longest_pause = math.inf
            try:
                await self._platform.listen(self)
            except (Unreachable, Undeliverable, StoreError) as error:
                log.error("%s is not connected: %s", self._platform.name, error)
                longest_pause = _longest_pause_after(error)
            except Exception:
                log.exception("%s failed", self._platform.name)
            self.connected(False)
            await backoff.wait(longest_pause)

    async def _adopt_orphans(self) -> None:
        """Takes up what a replica left in the inbox when it stopped."""
        while True:
            await asyncio.sleep(ORPHAN_SECONDS * self._pace or 0.01)
            with suppress(StoreError):
                for lane in await self._mailbox.lanes():
                    if lane not in self._lanes:
                        self._wake(lane)

    def _wake(self, lane: str) -> None:
        if lane not in self._lanes:
            self._lanes[lane] = asyncio.Event()
            self._spawn(self._work(lane))
        self._lanes[lane].set()

    async def _work(self, lane: str) -> None:
        await self._online.wait()
        woken, backoff = self._lanes[lane], self._pacer.backoff()
        while woken.is_set():
            woken.clear()
            longest_pause, name = math.inf, f"{self._platform.name}/lane/{lane}"
            try:
                async with self._mercury.peers.lock(name, _give_way, ANSWERING_OUTAGE_SECONDS):
                    with self._drain.delaying_stop():
                        await self._empty(lane)
                continue
            except Taken:  # it goes on to the lane's end; should it just miss this event, that is an orphan
                continue
            except StoreError as error:
                log.error("%s: a message waits for the database: %s", self._platform.name, error)
                longest_pause = _longest_pause_after(error)
            except Exception:
                log.exception("%s: a message could not be handled; trying again", self._platform.name)
            woken.set()
            await backoff.wait(longest_pause)
        del self._lanes[lane]

    async def _empty(self, lane: str) -> None:
        while not self._drain.has_begun and (found := await self._mailbox.next_in(lane)):
            row_id, job = found
            if not job:
                log.error("%s: a waiting message was sealed with another secret key.", self._platform.name)
            else:
                try:
                    await self._handle(job)
                except StoreError:
                    if not job.delivered:
                        self._intake.explain_the_wait(job.incoming)
                    raise
            await self._mailbox.finish(row_id)

    async def _handle(self, job: Job) -> None:
        job.attempts += 1
        if job.attempts > MOST_ATTEMPTS + 1:
            log.error("%s: giving up on %s.", self._platform.name, job.incoming.key)
            return
        await self._mailbox.save(job)
        if job.reply is None and job.incoming.album:
            is_growing = True
            while is_growing:
                await asyncio.sleep(ALBUM_SECONDS)
                is_growing = await self._mailbox.gather_album(job)
            if not job.incoming.is_addressed:
                return
        if job.reply is None:
            answer = self._answerer.apology if job.attempts > MOST_ATTEMPTS else self._answerer.reply_to
            try:
                job.reply = await answer(job)
            except DirectoryDown:  # a reminder waits for as long as that lasts
                await self._mailbox.save(replace(job, attempts=job.attempts - 1))
                raise
            await self._mailbox.save(job)
        await self._courier.deliver(job)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        if self._stopping:
            work.close()
            return
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _longest_pause_after(error: Exception) -> float:
    """Asking the database again costs nothing, but another turn costs a call to the model."""
    is_cheap = isinstance(error, StoreError) and not isinstance(error, TurnNotStored)
    return STORE_RETRY_SECONDS if is_cheap else math.inf


def _give_way() -> None:
    raise Taken


@asynccontextmanager
async def running(host: Host, platform: Platform, settings: ChatSettings) -> AsyncIterator[Runtime]:
    runtime = Runtime(host, platform, settings)
    host.mercury.people.vouchers[platform.name] = platform.standing
    host.mercury.linking.listeners.append(runtime.tell)
    host.mercury.scheduler.carriers[platform.name] = runtime.carry
    # Before the turns are interrupted, so that nobody is answered with "shutting down".
    host.web.on_shutdown.insert(0, lambda _app: runtime.stop())
    # After every channel is set up, since any of them may have to vouch for an account.
    host.web.on_startup.append(lambda _app: runtime.start())
    try:
        yield runtime
    finally:
        await runtime.stop()
        await platform.close()
