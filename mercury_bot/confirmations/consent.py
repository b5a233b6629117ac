from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choice:
    key: str
    label: str


@dataclass(frozen=True)
class Consent:
    """The question that a tool asks before it runs. `summary` and the labels are translated plain text."""

    summary: str
    choices: Sequence[Choice] = ()
    staged: Any = None
    """A JSON value that the tool gets back, so that it acts on exactly what the person was shown."""
    resume: bool = False
    """If true, the tool's result goes back to the model instead of being shown to the person."""


@dataclass(frozen=True)
class Confirmed:
    choice: str
    """The key of the choice that the person made. It is empty if there were no choices."""
    staged: Any


@dataclass(frozen=True)
class Action:
    """A tool call as it was when the person was asked to confirm it."""

    tool: str
    arguments: Mapping[str, Any]
    staged: Any = None
    resume: bool = False
    replay: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """A person's answer to a pending action. It gives a token, or the action's id and a choice's index."""

    token: str | None = None
    id: str | None = None
    choice: int = 0
    decline: bool = False
    defers_result: bool = False
    """A result that is meant for the model is stored until a `Resume` request asks for the answer."""
