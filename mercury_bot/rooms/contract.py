"""What the core asks of a chat app, and the messages that come back. `channels/chat/` implements it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mercury_bot.attachments.types import Upload
from mercury_bot.i18n import UserError

# The time, the quotation marks and the other text that is put around a message.
FRAME_BYTES = 40


@dataclass(frozen=True)
class Mention:
    """A person as a chat app names them. The account is empty if the app gave only a user name."""

    account: str
    name: str


@dataclass(frozen=True)
class ChatRoom:
    channel: str
    id: str
    name: str = ""
    group: str = ""
    """The id of the Discord server that contains the room."""

    @property
    def key(self) -> str:
        return f"{self.channel}-{self.id}"

    def is_called(self, name: str) -> bool:
        return _plain(name) in (_plain(self.name), _plain(self.id))


def _plain(name: str) -> str:
    """Nobody types a group's title with its spaces and emoji."""
    return "".join(filter(str.isalnum, name.casefold())) or name.strip().removeprefix("#")


@dataclass(frozen=True)
class RoomMessage:
    id: str
    key: str
    """The key under which the transcript has this message, if it started a turn."""
    at: int
    speaker: str
    text: str
    link: str = ""
    files: Sequence[Upload] = ()
    is_own: bool = False
    is_reply: bool = False
    """True if it is listed under the message that started its thread."""

    @property
    def size(self) -> int:
        parts = self.speaker, self.text, self.link, *(file.name for file in self.files)
        return FRAME_BYTES + sum(len(part.encode()) for part in parts) + 4 * self.text.count("\n")


@dataclass(frozen=True)
class Span:
    """Which messages to read. `after` and `before` are message ids, and exclude those messages."""

    after: str = ""
    before: str = ""
    since: int | None = None
    until: int | None = None


@dataclass
class Excerpt:
    """Messages of one room or thread, oldest first."""

    messages: list[RoomMessage] = field(default_factory=list)
    first: RoomMessage | None = None
    """The thread's first message, if some were left out between it and `messages`."""
    is_partial: bool = False
    more_before: str = ""
    """The id of a message before which there are more to read."""
    more_after: str = ""
    """The id of the message at which reading forward had to stop."""
    problem: UserError | None = None
    """Why some or all could not be read, with the fix if there is one."""

    @property
    def with_first(self) -> list[RoomMessage]:
        return [self.first, *self.messages] if self.first else self.messages


class Chat(Protocol):
    """One running chat app."""

    serves_history: bool
    """If false, Mercury has only the history that it was told to keep."""

    async def rooms_called(self, name: str, account: str, to_post: bool) -> list[ChatRoom]:
        """Returns the rooms of that name that the account is a member of now. A guest gets none."""

    async def people_called(self, name: str) -> list[Mention]:
        """Asks the app for people who may have that name."""

    async def is_guest(self, account: str) -> bool: ...

    async def read(self, room: ChatRoom, span: Span, query: str, max_bytes: int) -> Excerpt:
        """Returns the newest messages that fit. It checks nobody's access."""

    def address(self, room: ChatRoom, member: Mention) -> str:
        """Returns the address at which a reminder is posted in the room for this member."""


class ChatTurn(Protocol):
    """The place in a chat app where a turn was asked for."""

    room: ChatRoom | None
    is_in_thread: bool
    is_addressed: bool
    """False for a message that Mercury hears only because it is part of the thread."""
    has_several_people: bool
    mentioned: Sequence[Mention]
    read_through: str
    """The id of the last message that the turn answers, if it answers any."""

    async def replied_to(self, max_bytes: int) -> Excerpt: ...

    async def context(self, after: str, max_bytes: int) -> Excerpt:
        """Returns the thread, or else the room's last few messages, from after the message with that id."""

    async def read_thread(self, span: Span, query: str, max_bytes: int) -> Excerpt: ...

    async def set_quiet(self, is_quiet: bool) -> None: ...

    async def hide_earlier_messages(self) -> None:
        """Stops the messages so far from coming back as context, since the app keeps what Mercury erases."""
