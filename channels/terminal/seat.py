"""The person at this terminal, and how their turns run."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import Protocol

from babel.localtime import get_localzone

from mercury_bot.app import Mercury
from mercury_bot.people import Caller, Client
from mercury_bot.turn import Inbound, TurnRefused
from mercury_bot.turn.events import Event, Failure, Final

CHANNEL = "terminal"


class View(Protocol):
    def show(self, event: Event) -> None: ...


class Seat:
    def __init__(self, mercury: Mercury, account: str | None, conversation: str | None) -> None:
        self._mercury = mercury
        self._account = account or mercury.settings.auth.owner
        self._conversation = conversation
        self._client = _this_machine()

    async def caller(self) -> Caller:
        """Asked for anew each time, since settings can change on another channel."""
        return await self._mercury.people.admit(self._account, self._client)

    async def send(self, view: View, text: str = "", opening: bool = False) -> Final | Failure:
        """Ctrl-C stops the answer, not the program."""
        try:
            turn = self._mercury.turns.start(
                Inbound(await self.caller(), CHANNEL, self._conversation, text, opening)
            )
        except TurnRefused as refused:
            view.show(failure := Failure(str(refused)))
            return failure
        loop = asyncio.get_running_loop()
        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(turn.stop))
        try:
            async for event in turn:
                view.show(event)
        finally:
            signal.signal(signal.SIGINT, before)
            turn.abandon()
        assert isinstance(event, Final | Failure)
        return event


def _this_machine() -> Client:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    language = next(filter(None, names), "").partition(".")[0].replace("_", "-")
    zone = None
    with suppress(LookupError, ValueError):
        zone = getattr(get_localzone(), "key", None)
    # Servers are left on UTC, which says nothing about the person.
    return Client((language,), None if zone in ("UTC", "Etc/UTC") else zone)
