"""Getting events into the inbox. While the database is away they wait in order, and people are told."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from mercury_bot.channel import Client, Mercury, RateLimit, StoreError, clock, literal

from .mailbox import Mailbox
from .markdown import render
from .pacing import Pacer
from .platform import Incoming, Outgoing, Platform

log = logging.getLogger(__name__)

MOST_HELD = 5000
RETRY_SECONDS = 1
TOLD_FOR = 5 * clock.MINUTE


class Intake:
    def __init__(
        self,
        mercury: Mercury,
        platform: Platform,
        mailbox: Mailbox,
        pacer: Pacer,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self.is_closed = False
        self._instance = mercury.people.instance
        self._platform = platform
        self._mailbox = mailbox
        self._pacer = pacer
        self._spawn = spawn
        self._in_order = asyncio.Lock()
        self._held: list[Incoming] = []
        self._told = RateLimit(1, TOLD_FOR)

    async def store(self, incoming: Incoming, lane: str) -> None:
        """What is held is not acknowledged, so after a crash the platform still has it."""
        if len(self._held) >= MOST_HELD:
            raise StoreError("too many messages wait for the database")
        self._held.append(incoming)
        try:
            async with self._in_order:
                while not await self._is_stored(incoming, lane):  # noqa: ASYNC110 - nothing says when
                    await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._held.remove(incoming)

    def explain_the_wait(self, incoming: Incoming) -> None:
        is_a_message = incoming.is_addressed and not (incoming.is_notice or incoming.interaction)
        if is_a_message and not self._told.seconds_to_wait(incoming.conversation):
            self._told.count(incoming.conversation)
            self._spawn(self._explain(incoming))

    async def _is_stored(self, incoming: Incoming, lane: str) -> bool:
        try:
            await self._mailbox.add(incoming, lane)
        except StoreError as error:
            if self.is_closed:
                raise
            log.error(
                "%s: %d messages wait for the database: %s", self._platform.name, len(self._held), error
            )
            for each in self._held:
                self.explain_the_wait(each)
            return False
        return True

    async def _explain(self, incoming: Incoming) -> None:
        catalog = self._instance.catalog(Client((incoming.language,)))
        words = catalog.say("I cannot store anything right now. I will answer as soon as I can.")
        message = Outgoing(render(literal(words), self._platform.dialect)[0])
        await self._pacer.try_once(
            incoming.place, self._platform.send(incoming.place, message, f"{incoming.key}/wait")
        )
