from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choice:
    key: str
    label: str


@dataclass(frozen=True)
class Consent:
    """What a tool asks before it runs. `summary` and the labels are plain text, already translated."""

    summary: str
    choices: Sequence[Choice] = ()
    staged: Any = None
    """JSON for the tool to get back, so that it acts on exactly what was shown."""
    resume: bool = False
    """The result goes back to the model, not to the person."""


@dataclass(frozen=True)
class Confirmed:
    choice: str
    """The chosen key; empty for a plain confirmation."""
    staged: Any


@dataclass(frozen=True)
class Action:
    """A call, frozen when it was staged."""

    tool: str
    arguments: Mapping[str, Any]
    staged: Any = None
    resume: bool = False
    replay: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """A person's word on an action, named by a choice's token, or by its id and a choice's index."""

    token: str | None = None
    id: str | None = None
    choice: int = 0
    decline: bool = False
    defers_result: bool = False
    """A result that is meant for the model is stored until a `Resume` request asks for the answer."""
