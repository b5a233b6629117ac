"""What a channel hands to the pipeline: a request, and where it comes from."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from mercury_bot.attachments.types import Upload
from mercury_bot.auth.api_tokens import Scope
from mercury_bot.confirmations import Decision
from mercury_bot.people import Caller
from mercury_bot.rooms import ChatTurn


@dataclass(frozen=True)
class Message:
    """What a person typed. It may turn out to be a command, a link code or a confirmation token."""

    text: str
    files: Sequence[Upload] = ()


@dataclass(frozen=True)
class Opening:
    """Mercury speaks first, to ask for a name."""


@dataclass(frozen=True)
class Resume:
    """Asks the model to continue from the result that an earlier `Decision` deferred."""


@dataclass(frozen=True)
class ScheduledPrompt:
    """A prompt that has come due. Nobody typed it now, so it is never read as a command or a consent."""

    text: str


@dataclass(frozen=True)
class ToolRequest:
    """Another program calls one of `direct_tools`."""

    name: str
    arguments: Mapping[str, Any]


Request = Message | Opening | Decision | Resume | ScheduledPrompt | ToolRequest


@dataclass(frozen=True)
class EarlierMessage:
    role: Literal["user", "assistant", "notice"]
    """A notice is what code wrote, such as a receipt, a list of sources or the result of a client's tool."""
    text: str
    files: Sequence[Upload] = ()


@dataclass(frozen=True)
class ClientHistory:
    """The conversation so far, from a client that keeps it and sends it with every request."""

    instructions: str = ""
    messages: Sequence[EarlierMessage] = ()


@dataclass(frozen=True)
class Delivery:
    """Identifies a message that a chat hands over again if the process dies before the reply is stored."""

    key: str
    is_repeat: bool
    had_effects: bool
    """True if an earlier attempt began something that must not be done twice."""
    record_effects: Callable[[], Awaitable[None]]
    waiting: Callable[[], AbstractAsyncContextManager[None]] = nullcontext
    """Marks a wait, so that a death of the process during it does not count against the message."""

    async def is_first_effect(self) -> bool:
        """Records that this attempt is about to have an effect. Returns False if an earlier one got
        this far."""
        await self.record_effects()
        return not self.had_effects


@dataclass(frozen=True)
class Origin:
    caller: Caller
    channel: str
    conversation: str | None
    """A turn without a conversation leaves no transcript."""
    address: str = ""
    """The data that a chat needs to post in this place again, as a reminder does."""
    delivery: Delivery | None = None
    resume_max_chars: int | None = None
    """Overrides `session.resume_max_chars` for this channel."""
    keeps_unread_files: bool = False
    """If true, a message is stored even if none of its files can be read, as no chat app shows it."""
    headless: bool = False
    """If true, the session ends with the answer, and leaves no note."""
    advise: bool = False
    """If true, the advisor is on for this turn, and writes a note at its start."""
    chat: ChatTurn | None = None
    scope: Scope | None = None
    """It is set if the request came with a named API token."""
    history: ClientHistory | None = None
    """It takes the place of a transcript."""

    @property
    def is_read_only(self) -> bool:
        return self.scope == "read"

    @property
    def has_text_from_the_client(self) -> bool:
        return bool(self.history and (self.history.instructions or self.history.messages))

    async def is_first_effect(self) -> bool:
        return await self.delivery.is_first_effect() if self.delivery else True

    def waiting(self) -> AbstractAsyncContextManager[None]:
        return self.delivery.waiting() if self.delivery else nullcontext()
