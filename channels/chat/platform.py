"""Defines `Platform`, which a chat adapter implements, and the events, messages and errors it uses."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import BinaryIO, Literal, Protocol

from aiohttp import web

from mercury_bot.channel import ChatRoom, Client, Mention, Reminder, Span, Standing, UserError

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
class Post:
    """A message in a chat's history, or one that is replied to."""

    id: str
    key: str
    """The `key` that it has, or would have, as an `Incoming`."""
    at: int
    speaker: str
    text: str
    link: str = ""
    account: str = ""
    """It is empty for a bot."""
    files: tuple[SharedFile, ...] = ()
    is_own: bool = False
    is_withheld: bool = False
    """True if the platform left out its content. `Platform.withheld_problem` says why."""
    replies: Place | None = None
    """The thread that it started."""
    thread_state: str = ""
    """It changes when a reply is added to that thread, or deleted."""


@dataclass(frozen=True)
class Page:
    """The result of one request for history."""

    posts: Sequence[Post]
    """They are in order, oldest first."""
    cursor: str = ""
    """Asks for the next page, if there is one."""
    goes_forward: bool = False
    """True if the next page has newer messages, not older ones."""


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
    event: Literal["joined", "pane_opened", "summarise"] | None = None
    """Set if Mercury was added to the room, its pane was opened, or its shortcut was used on a message."""
    message_id: str = ""
    gathered_ids: tuple[str, ...] = ()
    """The ids of the later messages that were gathered into this one."""
    is_a_bare_word: bool = False
    """True if `text` is a command that was typed as one plain word, which people also say to each other."""
    sent_at: int = 0
    is_cut: bool = False
    """True if the text has the longest length that the app allows, so that it may end in mid-word."""
    handle: str = ""
    """The sender's user name, on a platform whose mentions carry nothing else."""
    room_name: str = ""
    mentions: tuple[Mention, ...] = ()
    """The people whom the sender mentioned, besides Mercury."""
    replied: Post | None = None
    """The message that this one replies to, or the part of it that is quoted."""
    is_under_own_post: bool = False
    """True if Mercury started the thread, which then counts as joined."""

    @property
    def thread(self) -> str | None:
        """The thread or topic that the message is in. `place.thread` may be one that the reply will start."""
        return None if self.place.thread == self.message_id else self.place.thread

    @property
    def addresses_another(self) -> bool:
        """True if it starts with someone's mention, or replies to someone else."""
        starts_with_a_mention = any(self.text.startswith(f"@{each.name}") for each in self.mentions)
        replied = self.replied
        return starts_with_a_mention or bool(
            replied and not replied.is_own and replied.account != self.account
        )


@dataclass(frozen=True)
class Sender:
    name: str
    client: Client
    room_is_ours: bool = False
    listed_here: bool = False
    """True if the operator lets everyone in this room talk to Mercury, though only in this room."""
    first_chat: str | None = None
    """The id under which the room's data is kept, on a platform that can change a room's id."""
    room_name: str = ""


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


class CannotRead(Undeliverable):
    """History is refused for a reason that the person is told, with its fix."""

    def __init__(self, message: str, /, **values: object) -> None:
        self.problem = UserError(message, **values)
        super().__init__(str(self.problem))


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
    serves_history = True
    withheld_problem = ""
    """An untranslated catalog string that says why some messages come without their content."""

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
    async def share(self, place: Place, name: str, content: bytes, nonce: str) -> None:
        """Posts a file in a room. A PNG file shows as a picture."""

    @abstractmethod
    async def show_busy(self, place: Place, status: str) -> None:
        """Shows a typing indicator or a status. It is called every few seconds during a turn."""

    @abstractmethod
    def pace(self, place: Place) -> tuple[str, float]:
        """Returns the key of the rate limit that previews count against, and the seconds between two."""

    @abstractmethod
    async def history(self, place: Place, span: Span, cursor: str, limit: int) -> Page:
        """Makes one request for the messages of a room or thread. `limit` is how many are still wanted."""

    @abstractmethod
    async def rooms(self) -> list[ChatRoom]:
        """Returns the rooms that Mercury knows of."""

    @abstractmethod
    async def is_member(self, account: str, room: ChatRoom, to_post: bool) -> bool:
        """Says whether the account may now read the room, or post in it. The answer must not be cached."""

    async def first_post(self, thread: Place) -> Post | None:
        """Returns the message with which a thread starts."""
        return None

    async def is_public(self, room: ChatRoom) -> bool:
        """Says whether every member of the team may read the room's history now."""
        return False

    async def is_guest(self, account: str) -> bool:
        return False

    async def people_called(self, name: str) -> list[Mention]:
        """Returns people who may have this name, on a platform that can search for them."""
        return []

    async def with_names(self, texts: Sequence[str]) -> list[str]:
        """Puts names in place of ids, on a platform whose messages have only those."""
        return list(texts)

    def command_prefix(self, incoming: Incoming) -> str:
        """Returns what is typed before a command's name, where this event happened."""
        return "/"

    async def suggest(self, place: Place, prompts: Sequence[str]) -> None:  # noqa: B027 - optional
        """Shows prompts to start with, in the pane that was opened."""

    def add_routes(self, app: web.Application, receiver: Receiver) -> None:  # noqa: B027 - optional
        """Adds the HTTP routes through which the platform delivers events, if it needs any."""

    async def download(self, file: SharedFile, max_bytes: int) -> BinaryIO:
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
