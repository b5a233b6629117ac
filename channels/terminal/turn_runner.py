"""Runs turns for the person at the terminal, and implements `mercury run`."""

import asyncio
import os
import signal
import sys
from contextlib import suppress

from babel.localtime import get_localzone
from typer import Exit

from mercury_bot.channel import (
    Caller,
    Client,
    Mercury,
    Message,
    NotAdmitted,
    Origin,
    Request,
    TurnContext,
    TurnRefused,
    events,
    load_config,
    open_mercury,
)

from .views import MarkdownView, PlainView

CHANNEL = "terminal"
FAILED = 1


class TurnRunner:
    def __init__(
        self,
        mercury: Mercury,
        account: str | None,
        conversation: str | None,
        is_one_shot: bool = False,
        advise: bool = False,
    ) -> None:
        self._is_one_shot = is_one_shot
        self._advise = advise
        self._mercury = mercury
        self._account = account or mercury.settings.auth.owner
        self._conversation = conversation
        self._client = _local_client()

    async def caller(self) -> Caller:
        """Admits the person again each time, since their settings and access can change elsewhere."""
        try:
            return await self._mercury.people.admit(self._account, self._client)
        except NotAdmitted as refused:
            print(refused.said_in(refused.catalog), file=sys.stderr)
            raise Exit(FAILED) from None

    async def context(self) -> TurnContext:
        return await TurnContext.open(self._mercury, await self._origin())

    async def _origin(self) -> Origin:
        return Origin(
            await self.caller(), CHANNEL, self._conversation, headless=self._is_one_shot, advise=self._advise
        )

    async def send(self, view: PlainView | MarkdownView, request: Request) -> int:
        """Runs a turn and returns an exit status. Ctrl-C stops the answer, and SIGTERM also exits."""
        try:
            turn = self._mercury.turns.start(await self._origin(), request)
        except TurnRefused as refused:
            view.show(events.Failure(str(refused)))
            return FAILED
        loop, signals = asyncio.get_running_loop(), []

        def stop(number: int, _frame: object) -> None:
            signals.append(number)
            loop.call_soon_threadsafe(turn.stop)

        handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            async for event in turn:
                view.show(event)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            turn.abandon()
        if signal.SIGTERM in signals:
            raise Exit(128 + signal.SIGTERM)
        if not isinstance(event, events.Final) or event.failed:
            return FAILED
        return 128 + signal.SIGINT if event.interrupted else 0


def _local_client() -> Client:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    language = next(filter(None, names), "").partition(".")[0].replace("_", "-")
    zone = None
    with suppress(LookupError, ValueError):
        zone = getattr(get_localzone(), "key", None)
    # Servers are usually set to UTC, which says nothing about the person's time zone.
    return Client((language,), None if zone in ("UTC", "Etc/UTC") else zone)


async def answer_once(account: str | None, conversation: str | None, message: str, advise: bool) -> int:
    """Prints only the answer on standard output, and everything else on standard error."""
    async with open_mercury(load_config(os.environ)) as mercury:
        runner = TurnRunner(mercury, account, conversation, is_one_shot=True, advise=advise)
        catalog = (await runner.caller()).catalog
        if mercury.settings.model.is_starter and mercury.needs_the_model(message):
            print(mercury.starter_hint(catalog), file=sys.stderr)
        if advise and not (await runner.context()).models.advisor(is_forced=True):
            hint = catalog.say("The advisor stays silent: it has no model, or its master switch is off.")
            print(hint, file=sys.stderr)
        return await runner.send(PlainView(catalog), Message(message))
