"""Fires reminders and scheduled prompts. Claiming one and handing it over are a single transaction."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy import Connection

from mercury_bot.conversations import Archive, Entry
from mercury_bot.i18n import N_
from mercury_bot.people import Audience, Caller, Client, IdentityChanged, NotAdmitted, People, Standing
from mercury_bot.people.admission import DirectoryDown
from mercury_bot.reminders import Reminder, formatting, rows
from mercury_bot.turn.context import Services, TurnContext
from mercury_bot.turn.events import Failure, Final
from mercury_bot.turn.pipeline import Pipeline
from mercury_bot.turn.request import Origin, ScheduledPrompt
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import escape_markdown, paragraphs

log = logging.getLogger(__name__)

POLL_SECONDS = 2
RETRY_AFTER = 15 * clock.SECOND

Deliverer = Callable[[Reminder], Awaitable[None]]
"""Claims and delivers a due reminder. If it does not claim the reminder, it is called again."""


class Scheduler:
    def __init__(self, services: Services, people: People, turns: Pipeline) -> None:
        self.deliverers: dict[str, Deliverer] = {}
        """The deliverer of each channel. A reminder for another channel waits for a process that runs it."""
        self._services = services
        self._people = people
        self._turns = turns
        self._failures = RateLimit(1, RETRY_AFTER)
        self._watching: asyncio.Task[None] | None = None
        self._prompts: set[asyncio.Task[None]] = set()

    def start(self, *channels: str) -> None:
        """Starts polling. `channels` get reminders in their transcripts; chats add their own deliverers."""
        self.deliverers |= dict.fromkeys(channels, self._deliver_to_transcript)
        self._watching = asyncio.create_task(self._watch())

    async def stop(self) -> None:
        """Stops claiming reminders. Prompts that are already running end as other turns do."""
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])

    async def finish_prompts(self) -> None:
        await asyncio.gather(*self._prompts)

    async def fire_due(self) -> None:
        for reminder in await self._services.database.read(rows.due, list(self.deliverers)):
            if self._failures.seconds_to_wait(reminder.key):
                continue
            try:
                await self.deliverers[reminder.channel](reminder)
            except Exception as error:
                log.warning("Reminder %s could not be fired; trying again: %r", reminder.id, error)
                self._failures.count(reminder.key)

    async def drop(self, reminder: Reminder) -> None:
        """Claims a reminder that cannot be delivered, so that it is not tried again."""
        if await self._services.database.write(rows.claim, reminder):
            await self.report_undelivered(reminder)

    async def cancel(self, reminder: Reminder) -> None:
        await self._services.database.write(rows.remove, reminder)

    async def report_undelivered(self, reminder: Reminder) -> None:
        """Tells whoever set a reminder for others that it did not arrive."""
        if reminder.author:
            message = N_("I could not reach {name} with this: {text}")
            await self._services.notifier.tell(
                reminder.author, message, name=reminder.recipient, text=reminder.text
            )

    async def announce(self, reminder: Reminder, caller: Caller, conversation: str, is_repeat: bool) -> str:
        """Returns the text for a chat to post, and adds it to the transcript so that the model
        knows of it."""
        entry = await _announcement(reminder, caller)
        if not is_repeat:
            archive = Archive(Audience(caller), reminder.channel, self._services.settings.records.are_kept)
            await archive.transcript(conversation).append(entry)
        return entry.content

    async def _watch(self) -> None:
        # The table is polled, because another process may add a reminder and the wall clock may jump.
        while True:
            try:
                await self.fire_due()
            except Exception:
                log.exception("Reminders could not be read")
            await asyncio.sleep(POLL_SECONDS)

    async def _deliver_to_transcript(self, reminder: Reminder) -> None:
        client = Client((reminder.language,), reminder.time_zone)
        standing = None if reminder.channel == rows.WEB else Standing.SIGNED_IN
        try:
            caller = await self._people.admit(reminder.account, client, standing)
        except DirectoryDown:
            raise
        except NotAdmitted:
            await self.drop(reminder)
            return
        entry = await _announcement(reminder, caller)
        archive = Archive(Audience(caller), reminder.channel)

        def work(connection: Connection) -> str | None:
            if not rows.claim(connection, reminder):
                return None
            conversation = rows.conversation_of(connection, reminder)
            archive.transcript(conversation).add(connection, entry)
            return conversation

        if (conversation := await caller.database.write(work)) and reminder.is_prompt:
            origin = Origin(caller, reminder.channel, conversation)
            self._prompts.add(task := asyncio.create_task(self._run(origin, reminder.text)))
            task.add_done_callback(self._prompts.discard)

    async def _run(self, origin: Origin, text: str) -> None:
        """Runs a scheduled prompt. Nobody is listening, so failures and notices are added to the
        transcript."""

        async def record(words: str) -> None:
            with suppress(IdentityChanged):
                await (await TurnContext.open(self._services, origin)).record(words)

        try:
            async for event in self._turns.start(origin, ScheduledPrompt(text)):
                if isinstance(event, Failure):
                    await record(f"⚠️ {escape_markdown(event.message)}")
                elif isinstance(event, Final) and event.notices:
                    await record(paragraphs(*event.notices))
        except Exception:
            log.exception("A scheduled prompt failed")


async def _announcement(reminder: Reminder, caller: Caller) -> Entry:
    speaker = caller.room.speaker if caller.room else None
    text = await asyncio.to_thread(formatting.announcement, reminder, caller.catalog, speaker)
    return Entry(
        "assistant", escape_markdown(text), clock.now(), time_zone=caller.time_zone, delivery=reminder.key
    )
