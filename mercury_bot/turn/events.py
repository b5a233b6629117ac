"""What a turn tells its channel. The last event is always a `Final` or a `Failure`."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["success", "failed"]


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
class Status:
    """Why nothing is arriving yet. It is replaced by whatever comes next."""

    text: str


@dataclass(slots=True)
class Final:
    text: str
    interrupted: bool = False


@dataclass(slots=True)
class Failure:
    message: str


Event = Reasoning | ReasoningEnd | Text | ToolStart | ToolFinish | Status | Final | Failure
