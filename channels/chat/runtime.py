"""Runs a chat channel: stores and acknowledges each event, answers in order, and delivers the reply."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace

from cachetools import TTLCache

from mercury_bot.channel import (
    CHAT_KINDS,
    Client,
    DirectoryDown,
    Host,
    RateLimit,
    Reminder,
    StoreError,
    clock,
    escape_markdown,
    sanitize,
)

from . import channel_source
from .attempts import waiting
from .config import ChatSettings
from .delivery import ReplySender
from .event_handler import EventHandler
from .event_queues import QueueRunner, max_pause_after
from .gathering import MAX_GAP, Gatherer
from .inbox import Inbox, Job, parse_address
from .markdown import render
from .platform import Incoming, Outgoing, Platform, Undeliverable, Unreachable
from .rate_limits import Throttle

log = logging.getLogger(__name__)

# During a database outage the listening replica goes on, to tell people why they get no answer.
# After this long it stops listening, if the platform itself keeps undelivered events.
LISTENING_OUTAGE_SECONDS = 600
# While the database is down, events wait in memory, and each conversation is told so now and then.
MAX_UNSTORED = 5000
UNSTORED_RETRY_SECONDS = 1
OUTAGE_NOTICE_INTERVAL = 5 * clock.MINUTE


class Runtime:
    def __init__(self, host: Host, platform: Platform, settings: ChatSettings) -> None:
        self._mercury = mercury = host.mercury
        self._platform = platform
        self._inbox = Inbox(mercury, platform.name)
        self._throttle = throttle = Throttle(platform, settings.pace)
        self._handler = EventHandler(mercury, platform, self._inbox, throttle, settings.welcome)
        self.rooms = self._handler.rooms
        self._gatherer = Gatherer(mercury, self._inbox, settings.gather_seconds)
        self._open_runs: TTLCache[tuple[str | None, ...], str] = TTLCache(
            math.inf, MAX_GAP, lambda: clock.now()
        )
        """The queue of each message that has just addressed Mercury in a room, by its place and sender."""
        self._sender = ReplySender(platform, self._inbox, throttle)
        self._unstored: list[Incoming] = []
        self._store_lock = asyncio.Lock()
        self._outage_notices = RateLimit(1, OUTAGE_NOTICE_INTERVAL)
        self._runner = QueueRunner(host, self._inbox, self._handle_or_announce_outage, settings.pace)
        self.cursors, self.set_cursor = self._inbox.cursors, self._inbox.set_cursor

    async def start(self) -> None:
        self.connected(False)
        self._runner.spawn(self._stay_connected())
        await self._runner.start()

    async def stop(self) -> None:
        await self._runner.stop()

    def connected(self, is_connected: bool = True) -> None:
        if is_connected and not self._mercury.channels_connected.get(self._platform.name):
            log.info("%s is connected.", self._platform.name)
        self._mercury.channels_connected[self._platform.name] = is_connected
        if is_connected:
            self._runner.is_ready.set()
            self._offer_channels_as_sources()

    def _offer_channels_as_sources(self) -> None:
        knowledge, name = self._mercury.knowledge, self._platform.name
        if name in CHAT_KINDS and name not in knowledge.connectors:
            days = self._mercury.settings.records.retention_days
            knowledge.connectors[name] = channel_source.connector(self._platform, days)
            knowledge.wake()

    def listener_lock(self, platform_keeps_events: bool = True) -> AbstractAsyncContextManager[None]:
        outage_seconds = LISTENING_OUTAGE_SECONDS if platform_keeps_events else math.inf
        return self._mercury.peers.lock(f"{self._platform.name}/listening", self.connected, outage_seconds)

    async def receive(
        self, incoming: Incoming, acknowledge: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        incoming = replace(incoming, text=sanitize(incoming.text), name=sanitize(incoming.name))
        is_urgent = incoming.press or self._mercury.is_urgent(incoming.text)
        queue = incoming.key if is_urgent else incoming.conversation
        # Any part of an album may turn out to hold the mention.
        is_kept = incoming.is_addressed or incoming.is_in_thread or incoming.album or incoming.moved_to
        # Only the first message of a run has the mention.
        run = incoming.place.chat, incoming.thread, incoming.account
        if incoming.message_id and not (is_urgent or incoming.is_in_thread):
            if not is_kept and (first_queue := self._open_runs.get(run)):
                queue, is_kept = first_queue, True
            if is_kept:
                self._open_runs[run] = queue
        try:
            if is_kept:
                await self._store(incoming, queue)
            if incoming.place.is_room and not incoming.interaction:
                await self._mercury.linking.void_codes_in(incoming.text)
            if acknowledge:
                await acknowledge()
        except OverflowError:
            log.warning("%s: too many messages wait in %s; one was dropped.", self._platform.name, queue)
        finally:
            if is_kept:
                self._runner.wake(queue)

    def deliver_notices(self, accounts: Sequence[str]) -> None:
        """Delivers the notices that wait for these accounts now, instead of with their next answer."""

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
                self._runner.spawn(post(account))

    async def enqueue_reminder(self, reminder: Reminder) -> None:
        """Queues a due reminder. While disconnected it stays unclaimed, so a recurring one cannot pile up."""
        if not self._mercury.channels_connected.get(self._platform.name):
            return
        if reminder.address:
            there = parse_address(reminder.address)
        else:
            try:
                place = await self._platform.direct_chat(reminder.account)
            except Undeliverable as error:
                log.warning("A reminder for %s could not be delivered: %s", reminder.account, error)
                await self._mercury.scheduler.drop(reminder)
                return
            there = Incoming("", reminder.account, place, place.chat)
        due = replace(there, key=reminder.key, language=reminder.language, is_notice=True, reminder=reminder)
        if await self._inbox.claim(reminder, due):
            self._runner.wake(due.key)

    async def _store(self, incoming: Incoming, queue: str) -> None:
        """Waits, in order, for the database. Meanwhile the event is unacknowledged, so a crash loses none."""
        if len(self._unstored) >= MAX_UNSTORED:
            raise StoreError("too many messages wait for the database")
        self._unstored.append(incoming)
        try:
            async with self._store_lock:
                while not await self._try_to_store(incoming, queue):  # noqa: ASYNC110 - it can only poll
                    await asyncio.sleep(UNSTORED_RETRY_SECONDS)
        finally:
            self._unstored.remove(incoming)

    async def _try_to_store(self, incoming: Incoming, queue: str) -> bool:
        try:
            await self._inbox.add(incoming, queue)
        except StoreError as error:
            if self._runner.is_stopping:
                raise
            log.error(
                "%s: %d messages wait for the database: %s", self._platform.name, len(self._unstored), error
            )
            for each in self._unstored:
                self._announce_outage(each)
            return False
        return True

    def _announce_outage(self, incoming: Incoming) -> None:
        async def send() -> None:
            catalog = self._mercury.people.locale_defaults.catalog(Client((incoming.language,)))
            words = catalog.say("I cannot store anything right now. I will answer as soon as I can.")
            message = Outgoing(render(escape_markdown(words), self._platform.dialect)[0])
            place = incoming.place
            await self._throttle.try_once(place, self._platform.send(place, message, f"{incoming.key}/wait"))

        is_a_message = incoming.is_addressed and not (
            incoming.is_notice or incoming.interaction or incoming.event
        )
        if is_a_message and not self._outage_notices.seconds_to_wait(incoming.conversation):
            self._outage_notices.count(incoming.conversation)
            self._runner.spawn(send())

    async def _stay_connected(self) -> None:
        backoff = self._throttle.backoff()
        while True:
            max_pause = math.inf
            try:
                await self._platform.listen(self)
            except (Unreachable, Undeliverable, StoreError) as error:
                log.error("%s is not connected: %s", self._platform.name, error)
                max_pause = max_pause_after(error)
            except Exception:
                log.exception("%s failed", self._platform.name)
            self.connected(False)
            await backoff.wait(max_pause)

    async def _handle_or_announce_outage(self, job: Job) -> None:
        try:
            await self._handle(job)
        except StoreError:
            if not job.delivered:
                self._announce_outage(job.incoming)
            raise

    async def _handle(self, job: Job) -> None:
        # A message that an earlier attempt may have stored must not change.
        if not job.attempts:
            await self._gatherer.gather(job)
        async with self._runner.attempt(job, is_repeat=job.attempts > 0):
            if job.record.is_hopeless:
                log.error("%s: giving up on %s.", self._platform.name, job.incoming.key)
                return
            job.attempts += 1
            await self._inbox.save(job)
            if job.record.is_given_up:
                await self._apologise(job)
            elif job.reply is None:
                await self._answer(job)
            async with waiting():
                await self._deliver(job)

    async def _answer(self, job: Job) -> None:
        try:
            job.reply = await self._handler.reply_to(job)
        except DirectoryDown:
            # A reminder waits until the directory is back, so this attempt and its failure do not count.
            job.attempts -= 1
            job.record.failures -= 1
            raise
        await self._inbox.save(job)

    async def _apologise(self, job: Job) -> None:
        """Puts an apology in place of whatever has not been delivered."""
        if not job.has_apology and (job.reply is None or job.delivered < len(job.reply)):
            job.reply = [*(job.reply or [])[: job.delivered], *await self._handler.error_reply(job)]
            job.has_apology = True
            await self._inbox.save(job)

    async def _deliver(self, job: Job) -> None:
        if not await self._sender.deliver(job) and job.incoming.reminder:
            await self._mercury.scheduler.report_undelivered(job.incoming.reminder)


@asynccontextmanager
async def running(
    host: Host, create_adapter: Callable[[], Platform], settings: ChatSettings
) -> AsyncIterator[Runtime]:
    """Runs a chat channel. The adapter is created on a thread, because importing its library blocks."""
    platform = await asyncio.to_thread(create_adapter)
    runtime = Runtime(host, platform, settings)
    host.mercury.people.standing_checks[platform.name] = platform.standing
    host.mercury.chats[platform.name] = runtime.rooms
    host.mercury.linking.listeners.append(runtime.deliver_notices)
    host.mercury.scheduler.deliverers[platform.name] = runtime.enqueue_reminder
    # The channel stops before turns are interrupted, so that nobody is answered with "shutting down".
    host.web.on_shutdown.insert(0, lambda _app: runtime.stop())
    # It starts after every channel is set up, since any of them may have to vouch for an account.
    host.web.on_startup.append(lambda _app: runtime.start())
    try:
        platform.add_routes(host.web, runtime)
        yield runtime
    finally:
        await runtime.stop()
        await platform.close()
