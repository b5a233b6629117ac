"""Defines `Platform`, which a chat adapter implements, and the events, messages and errors it uses."""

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
    """The chat and thread to which a reply is sent."""

    chat: str
    thread: str | None = None
    is_room: bool = False
    reply_to: str | None = None
    asker: str | None = None
    group: str = ""
    """The id of the Discord server that contains the chat."""


@dataclass(frozen=True)
class SharedFile:
    name: str
    handle: str
    """The id or URL that `Platform.download` needs to fetch the file."""
    media_type: str = ""
    size: int = 0


@dataclass(frozen=True)
class Incoming:
    """A message, command, button press or notice, in a form that is the same for every platform."""

    key: str
    """Identifies the event, and stays the same if the platform delivers it again."""
    account: str
    place: Place
    conversation: str
    text: str = ""
    """The message or the files' caption. With neither text nor files, the kind of message is unsupported."""
    name: str = ""
    language: str = ""
    press: str | None = None
    """The payload of the button that was pressed."""
    interaction: str | None = None
    """A token or URL for answering privately. It is set for events that nobody else in the chat saw."""
    is_addressed: bool = True
    is_in_thread: bool = False
    """A message in a thread counts as addressed to Mercury if Mercury has joined that thread."""
    is_notice: bool = False
    """True if nobody sent this event: Mercury made it to deliver notices or a reminder to the account."""
    cursor: str | None = None
    """The event's position in its chat, for a platform from which missed events must be fetched."""
    reminder: Reminder | None = None
    """The reminder that has come due, if this event is a notice of one."""
    files: tuple[SharedFile, ...] = ()
    album: str | None = None
    """An id that is shared by the events which the person sent as one message."""
    moved_to: str | None = None
    """The room's new id. An event with this field reports a migration, and is not a message."""
    is_withheld: bool = False
    """True if the message addressed Mercury in a way for which the platform leaves out its text."""


@dataclass(frozen=True)
class Sender:
    name: str
    client: Client
    room_is_ours: bool = False
    listed_here: bool = False
    """True if the operator lets everyone in this room talk to Mercury, though only in this room."""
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
    """A URL that Mercury itself made, which is shown below the text."""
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
    """A temporary failure, which is retried. Its message is logged, so it must hold no credential."""


class Undeliverable(Exception):
    """A permanent failure: the bot was blocked or removed, or lacks a permission."""


class BadMarkup(Undeliverable):
    """The platform rejected the formatting, so the message is sent again as plain text."""


class MessageGone(Undeliverable):
    """The message was deleted, or can no longer be edited."""


class Receiver(Protocol):
    """The part of the `Runtime` that an adapter calls."""

    async def receive(
        self, incoming: Incoming, acknowledge: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """Returns once the event is on disk. Acknowledge it to the platform only then."""

    def connected(self, is_connected: bool = True) -> None: ...

    def listener_lock(self, platform_keeps_events: bool = True) -> AbstractAsyncContextManager[None]:
        """Waits until this replica alone may poll or hold the socket. Until then it can only send."""

    async def cursors(self) -> dict[str, str]:
        """Returns the cursor of the newest stored event of each conversation."""

    async def set_cursor(self, conversation: str, cursor: str) -> None: ...


class Platform(ABC):
    """A chat adapter. Its methods must report every failure as one of the exceptions above."""

    name: str
    dialect: Dialect

    @abstractmethod
    async def listen(self, receiver: Receiver) -> None:
        """Connects and hands over events until cancelled. It is called again after it raises."""

    @abstractmethod
    async def standing(self, account: str) -> Standing:
        """Says whether the platform and its settings let this account in."""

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
        """Sends a file that only the event's sender can see, even if they asked in a room."""

    @abstractmethod
    async def show_busy(self, place: Place, status: str) -> None:
        """Shows a typing indicator or a status. It is called every few seconds during a turn."""

    @abstractmethod
    def pace(self, place: Place) -> tuple[str, float]:
        """Returns the key of the rate limit that previews count against, and the seconds between two."""

    def add_routes(self, app: web.Application, receiver: Receiver) -> None:  # noqa: B027 - optional
        """Adds the HTTP routes through which the platform delivers events, if it needs any."""

    async def download(self, file: SharedFile, max_bytes: int) -> bytes:
        """Downloads a shared file, usually with `downloads.download`. It may also raise `UnreadableFile`."""
        raise Undeliverable("this platform has no files")

    async def send_private(self, incoming: Incoming, message: Outgoing, nonce: str) -> None:
        """Sends a message that only the event's sender can see."""
        await self.send(await self.direct_chat(incoming.account), message, nonce)

    async def show_draft(self, place: Place, part: Part | None) -> bool:
        """Shows a preview without posting a message. Returns False if the platform cannot do that there."""
        return False

    def shows_status(self, place: Place) -> bool:
        """Returns True if `show_busy` displays its text there, so that the preview can leave it out."""
        return False

    async def acknowledge(self, incoming: Incoming) -> None:  # noqa: B027 - optional
        """Tells the platform that a button press was accepted, before its action runs."""

    async def finish(self, incoming: Incoming, was_private: bool) -> None:  # noqa: B027 - optional
        """Removes any busy indicator that the event left, once the reply is delivered."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Releases the adapter's connections."""
