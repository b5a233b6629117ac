"""Showing reminders, and the answers to scheduled prompts, above the prompt that waits for a line."""

import asyncio
from contextlib import suppress

from prompt_toolkit.application import Application, in_terminal
from rich.console import Console

from mercury_bot.channel import Caller, Mercury, NotAdmitted, Origin, TurnContext, clock

from .seat import CHANNEL
from .views import MarkdownView

POLL_SECONDS = 2
LOOK_BACK = 20


class Arrivals:
    def __init__(self, mercury: Mercury, caller: Caller, conversation: str, console: Console) -> None:
        self._mercury = mercury
        self.caller = caller
        self._conversation = conversation
        self._console = console
        self._began_at = clock.now()
        self._seen = 0

    def watch(self, prompt: Application[str]) -> None:
        """Until that prompt has its line."""
        prompt.create_background_task(self._poll())

    async def _poll(self) -> None:
        waiting_since = clock.now()
        with suppress(NotAdmitted):  # their next line says why
            while True:
                await self._show_new(self.caller, waiting_since)
                await asyncio.sleep(POLL_SECONDS)

    async def _show_new(self, caller: Caller, waiting_since: int) -> None:
        context = await TurnContext.open(self._mercury, Origin(caller, CHANNEL, None))
        transcript = context.archive.transcript(self._conversation)
        for position, entry in (await transcript.page(LOOK_BACK, backwards=True)).entries:
            # An answer from before this prompt was shown as it streamed.
            since = self._began_at if entry.delivery else waiting_since
            if position > self._seen and entry.role == "assistant" and entry.created_at > since:
                self._seen = position
                async with in_terminal():
                    with MarkdownView(self._console, caller.catalog) as view:
                        view.write(entry.content)
