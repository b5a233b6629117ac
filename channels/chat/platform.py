"""What an adapter gives the shared runtime, and what it is asked to do."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from aiohttp import web

from mercury_bot.channel import Client, Reminder, Standing

from .markdown import Dialect, Part

UPLOAD_SECONDS = 120


@dataclass(frozen=True)
class Place:
    """Where a reply goes."""

    chat: str
    thread: str | None = None
    is_room: bool = False
    reply_to: str | None = None
    asker: str | None = None
    group: str = ""
    """The guild that the chat is in."""


@dataclass(frozen=True)
class SharedFile:
    name: str
    handle: str
    """What the platform's `download` needs to find it."""
    media_type: str = ""
    size: int = 0


@dataclass(frozen=True)
class Incoming:
    """One event, in no platform's terms."""

    key: str
    """The same however often the platform delivers the event."""
    account: str
    place: Place
    conversation: str
    text: str = ""
    """Or the caption. With no files either, it is a kind of message that is not supported."""
    name: str = ""
    language: str = ""
    press: str | None = None
    """A button's payload."""
    interaction: str | None = None
    """Lets the platform answer this event privately. Nobody else saw the event itself."""
    is_addressed: bool = True
    is_in_thread: bool = False
    """It counts as addressed if Mercury is part of that thread."""
    is_notice: bool = False
    """Not a message: Mercury has news for this account."""
    cursor: str | None = None
    """For a platform that must be asked what was missed."""
    reminder: Reminder | None = None
    """The news is that this has come due."""
    files: tuple[SharedFile, ...] = ()
    album: str | None = None
    """Shared by events that the person sent as one message."""
    moved_to: str | None = None
    """Not a message: the room has this new id."""
    is_withheld: bool = False
    """The message called Mercury in a way for which the platform leaves out its text."""


@dataclass(frozen=True)
class Sender:
    name: str
    client: Client
    room_is_ours: bool = False
    listed_here: bool = False
    """The operator lets anyone in this room talk, though not elsewhere."""
    first_chat: str | None = None
    """The id under which the room's data is kept, on a platform that can change a room's id."""


@dataclass(frozen=True)
class Button:
    label: str
    payload: str


@dataclass(frozen=True)
class Outgoing:
    part: Part
    buttons: Sequence[Button] = ()
    link: str | None = None
    """An address of Mercury's own making, to show below the text."""
    is_draft: bool = False
    as_plain: bool = False
    """The platform rejected the markup, so the plain text is sent."""

    @property
    def text(self) -> str:
        return self.part.plain if self.as_plain else self.part.markup


class RateLimitHit(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"asked to wait {seconds} s")
        self.seconds = seconds


class Unreachable(Exception):
    """Worth trying again. The message is for the log, so it holds no credential."""


class Undeliverable(Exception):
    """Not worth trying again: the bot was blocked or removed, or lacks a permission."""


class BadMarkup(Undeliverable):
    pass


class MessageGone(Undeliverable):
    pass


class Receiver(Protocol):
    async def receive(
        self, incoming: Incoming, acknowledge: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """Returns once the event is on disk. Acknowledge it to the platform only then."""

    def connected(self, is_connected: bool = True) -> None: ...

    def listener_lock(self, platform_keeps_events: bool = True) -> AbstractAsyncContextManager[None]:
        """For a poll or a socket, which one replica holds at a time. Until then this one can only send."""

    async def cursors(self) -> dict[str, str]:
        """The newest stored event's cursor, by conversation."""

    async def set_cursor(self, conversation: str, cursor: str) -> None: ...


class Platform(ABC):
    """Every failure is one of the exceptions above."""

    name: str
    dialect: Dialect

    @abstractmethod
    async def listen(self, receiver: Receiver) -> None:
        """Connects and hands over events until cancelled. It is called again after it raises."""

    @abstractmethod
    async def standing(self, account: str) -> Standing: ...

    @abstractmethod
    async def sender(self, incoming: Incoming) -> Sender: ...

    @abstractmethod
    async def direct_chat(self, account: str) -> Place: ...

    @abstractmethod
    async def send(self, place: Place, message: Outgoing, nonce: str) -> str:
        """Returns the message's id. `nonce` is the same each time this message is tried."""

    @abstractmethod
    async def edit(self, place: Place, message_id: str, message: Outgoing) -> None: ...

    @abstractmethod
    async def delete(self, place: Place, message_id: str) -> None: ...

    @abstractmethod
    async def upload(self, incoming: Incoming, name: str, content: bytes, nonce: str) -> None:
        """Sends a file for the sender's eyes only, wherever they asked for it."""

    @abstractmethod
    async def show_busy(self, place: Place, status: str) -> None:
        """Called every few seconds during a turn."""

    @abstractmethod
    def pace(self, place: Place) -> tuple[str, float]:
        """Whose budget a preview spends, and the seconds to leave between two."""

    def add_routes(self, app: web.Application, receiver: Receiver) -> None:  # noqa: B027 - optional
        """Adds the HTTP routes through which the platform delivers events, if it needs any."""

    async def download(self, file: SharedFile, max_bytes: int) -> bytes:
        """See `downloads.py`. It may also raise `Unreadable`."""
        raise Undeliverable("this platform has no files")

    async def send_private(self, incoming: Incoming, message: Outgoing, nonce: str) -> None:
        """For the sender's eyes only."""
        await self.send(await self.direct_chat(incoming.account), message, nonce)

    async def show_draft(self, place: Place, part: Part | None) -> bool:
        """Shows a preview that is no message, if the platform has such a thing there."""
        return False

    def shows_status(self, place: Place) -> bool:
        """True if `show_busy` shows its text there, so that the preview need not."""
        return False

    async def acknowledge(self, incoming: Incoming) -> None:  # noqa: B027 - optional
        """Tells a button that its press was accepted, before the action runs."""

    async def finish(self, incoming: Incoming, was_private: bool) -> None:  # noqa: B027 - optional
        """Ends whatever spinner the event left."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Releases the adapter's connections."""
