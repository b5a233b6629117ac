"""What a channel hands to the pipeline."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from mercury_bot.attachments.types import Attachment, Upload
from mercury_bot.confirmations import Decision
from mercury_bot.people import Caller
from mercury_bot.util.text import flaw

MAX_TEXT_CHARS = 100_000


class TurnRefused(Exception):
    """The turn never started. The message says why, in the person's language."""


class TooLong(TurnRefused):
    pass


class TooMany(TurnRefused):
    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


@dataclass(frozen=True)
class Delivery:
    """For a channel that hands a message over again if the process died before the reply was stored."""

    key: str
    is_repeat: bool
    had_effects: bool
    """An earlier try began something that must not be done twice."""
    note_effects: Callable[[], Awaitable[None]]

    async def first_effect(self) -> bool:
        """False if an earlier try got this far. Otherwise it is now on disk that this one did."""
        await self.note_effects()
        return not self.had_effects


@dataclass(frozen=True)
class Inbound:
    caller: Caller
    channel: str
    conversation: str | None
    """None makes the turn ephemeral: it leaves no transcript."""
    text: str = ""
    opening: bool = False
    """Mercury speaks first, to ask for a name."""
    resume: bool = False
    """The model answers to the result of an action that was confirmed."""
    decision: Decision | None = None
    """A button's press, where a typed token would be `text`. A result for the model waits for `resume`."""
    pressed: Decision | None = None
    """The same, but the model answers to its result at once."""
    headless: bool = False
    """Its session ends with the answer, and leaves no note."""
    advise: bool = False
    """The advisor is on for this turn, and writes at its start."""
    delivery: Delivery | None = None
    resume_max_chars: int | None = None
    address: str = ""
    """How a chat finds this place again, for a reminder."""
    scheduled: bool = False
    """`text` is a scheduled prompt. Nobody typed it now, so it is never intercepted and asks for nothing."""
    files: Sequence[Upload] = ()
    attachments: Sequence[Attachment] = ()
    """What the pipeline has read of `files`. A channel leaves it empty."""

    async def is_first_effect(self) -> bool:
        return await self.delivery.first_effect() if self.delivery else True

    def check(self) -> None:
        if len(self.text) > MAX_TEXT_CHARS:
            raise TooLong(
                self.caller.say(
                    "That message is too long. The limit is {limit} characters.", limit=MAX_TEXT_CHARS
                )
            )
        if flaw(self.text):
            raise TurnRefused(
                self.caller.say(
                    "That message is not valid text: it holds a NUL character or a lone surrogate."
                )
            )
