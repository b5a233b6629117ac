"""A conversation from another assistant, reduced to what Mercury keeps of it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from mercury_bot.i18n import N_
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, sanitize

Role = Literal["user", "assistant"]
ConversationId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$")]


class LeftOut(Enum):
    IMAGES = N_("Images")
    ATTACHMENTS = N_("Attachments and recordings")
    TOOLS = N_("Tool calls and their output")
    REASONING = N_("Steps of reasoning")
    HIDDEN = N_("Hidden messages and custom instructions")
    BRANCHES = N_("Messages on other branches")
    UNKNOWN = N_("Content of an unknown kind")
    ENDINGS = N_("Ends of messages over a million characters")
    EXPIRED = N_("Messages older than this server keeps")
    EMPTY = N_("Empty conversations")
    BROKEN = N_("Conversations that could not be read")
    FILES = N_("Other files in the zip")


def _storable(moment: datetime) -> datetime:
    if not 0 < clock.of(moment) < clock.LATEST:
        raise ValueError("it is out of range")
    return moment


Start = Annotated[datetime, AfterValidator(_storable)]
"""The date of a conversation, which also stands in for a message's."""


class Message(NamedTuple):
    role: Role
    text: str
    at: int


@dataclass
class Conversation:
    key: str
    title: str
    started: datetime
    messages: list[Message] = field(default_factory=list)
    left_out: Counter[LeftOut] = field(default_factory=Counter)

    def add(self, role: Role, texts: list[str], sent: datetime | None) -> None:
        """Adds a message. One without a date gets that of the message before it."""
        text = sanitize("\n\n".join(each for each in texts if each.strip()))
        at = clock.of(sent) if sent else 0
        if not 0 < at < clock.LATEST:
            at = self.messages[-1].at if self.messages else clock.of(self.started)
        if text:
            self.messages.append(Message(role, text, at))
        elif role == "user":
            # The model is shown an answer only after a question, even one that was just an image.
            self.messages.append(Message(role, BLANK, at))

    @property
    def is_empty(self) -> bool:
        return all(each.text == BLANK for each in self.messages)


def branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """Returns the ids from the root to `leaf`. A loop of parents ends the branch."""
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))
