"""What a turn tells its channel. The last event is always a `Final` or a `Failure`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mercury_bot.store.disk_folder import DiskFolder
from mercury_bot.store.files import write_atomically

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
    """An action waits for the person's word. Only they can give it."""

    id: str
    summary: str
    choices: Sequence[tuple[str, str]]
    """Each a token and its label."""


@dataclass(slots=True)
class Login:
    """For the person's eyes only."""

    service: str
    url: str


@dataclass(slots=True)
class Settled:
    """What came of a token or a decision."""

    resolved: bool
    resume: bool = False
    retry_after_seconds: int = 0
    id: str | None = None
    declined: bool = False


@dataclass(slots=True)
class Advice:
    """The advisor's note to the model, to show muted."""

    text: str


@dataclass(slots=True)
class Heard:
    """What the model will read of a recording, so that the person can see if it was misheard."""

    name: str
    text: str


@dataclass(slots=True)
class Status:
    """Why nothing is arriving yet. It is replaced by whatever comes next."""

    text: str


@dataclass(frozen=True, slots=True)
class File:
    """A file that only the person who asked may see."""

    name: str
    text: str

    def free_path_in(self, folder: Path) -> Path:
        """Returns a path with the file's name, which is numbered if that name is taken."""
        return folder / DiskFolder(folder).free_path(self.name, set())

    def save(self, path: Path) -> None:
        write_atomically(path, self.text.encode())


@dataclass(slots=True)
class Final:
    text: str
    interrupted: bool = False
    failed: bool = False
    """The text explains why a command, code or action did not go through."""
    private: bool = False
    """In a room, only the person who asked may see the text."""
    pending_note: str | None = None
    notices: Sequence[str] = ()
    """Mercury's own words, to show after the text: receipts, and news of links."""
    file: File | None = None


@dataclass(slots=True)
class Failure:
    message: str
    is_worth_another_try: bool = False
    """The store is away or full, so a channel that still holds it should try again."""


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
