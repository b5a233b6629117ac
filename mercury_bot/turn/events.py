"""The events that a turn sends to its channel. The last one is always a `Final` or a `Failure`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mercury_bot.attachments.types import MadeFile
from mercury_bot.conversations import Citation
from mercury_bot.models import Usage
from mercury_bot.store.disk_vault import DiskFolder

Outcome = Literal["success", "failed", "pending"]


@dataclass(slots=True)
class Reasoning:
    chunk: str
    id: str


@dataclass(slots=True)
class ReasoningEnd:
    id: str
    failed: bool


@dataclass(slots=True)
class Text:
    chunk: str


@dataclass(slots=True)
class ToolStart:
    call_id: str
    name: str
    label: str
    detail: str | None = None


@dataclass(slots=True)
class ToolFinish:
    call_id: str
    outcome: Outcome


@dataclass(slots=True)
class Pending:
    """An action is waiting for the person to confirm or decline it."""

    id: str
    summary: str
    choices: Sequence[tuple[str, str]]
    """The token and the label of each choice."""
    is_offer: bool = False
    """If true, it comes beside an answer, and a bare "yes" as the next message accepts it."""


@dataclass(slots=True)
class Login:
    """A sign-in link, which must be shown only to the person who asked."""

    service: str
    url: str


@dataclass(slots=True)
class Settled:
    """Reports whether a token or a decision matched a pending action, and what was done with it."""

    resolved: bool
    resume: bool = False
    retry_after_seconds: int = 0
    id: str | None = None
    declined: bool = False


@dataclass(slots=True)
class Advice:
    """The advisor's note to the model, which a channel shows in a muted style."""

    text: str


@dataclass(slots=True)
class Heard:
    """A recording's transcript as the model will read it, so that the person can see if it was misheard."""

    name: str
    text: str


@dataclass(slots=True)
class Status:
    """Says why nothing is arriving yet. The next event replaces it."""

    text: str


@dataclass(frozen=True, slots=True)
class File:
    """A file that must be sent only to the person who asked."""

    name: str
    text: str

    @property
    def content(self) -> bytes:
        return self.text.encode()


def free_path(folder: Path, name: str) -> Path:
    """Returns a path with that name, which is numbered if the name is taken."""
    return folder / DiskFolder(folder).free_path(name, set())


@dataclass(slots=True)
class Final:
    text: str
    interrupted: bool = False
    failed: bool = False
    """If true, the text explains why a command, a link code or an action failed."""
    private: bool = False
    """If true, only the person who asked may see the text in a room."""
    pending_note: str | None = None
    notices: Sequence[str] = ()
    """Lines written by code, to show after the text: receipts, and news of linked accounts."""
    file: File | None = None
    files: Sequence[MadeFile] = ()
    """The charts and files that were made for the answer. They are for everyone who reads it."""
    sources: Sequence[Citation] = ()
    """What the numbers in the text stand for. Each was checked by code."""
    is_silent: bool = False
    """If true, the message was not meant for Mercury, and nothing is to be posted."""
    is_over_budget: bool = False
    """If true, the text says which budget is spent."""
    is_truncated: bool = False
    usage: Usage = field(default_factory=Usage)
    """The tokens of the calls that wrote the answer."""

    @property
    def footer(self) -> list[str]:
        """The Markdown that a channel shows after the text: the sources, and then the notices."""
        return [*filter(None, ["  \n".join(each.markdown for each in self.sources)]), *self.notices]


@dataclass(slots=True)
class Failure:
    message: str
    is_worth_another_try: bool = False
    """If true, the store is down or full, so a channel that still has the message should try again."""


Ending = Final | Failure
Event = (
    Reasoning
    | ReasoningEnd
    | Text
    | ToolStart
    | ToolFinish
    | Pending
    | Login
    | Settled
    | Advice
    | Heard
    | Status
    | Final
    | Failure
)
