"""What a plugin is."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources.abc import Traversable
from typing import Any

from mercury_bot.models import ToolSpec
from mercury_bot.people import Caller

API_VERSION = 1


class ToolError(Exception):
    """A failure that the model should read. Any other exception is logged and hidden from it."""


@dataclass(frozen=True)
class ToolContext:
    """Everything that a tool may touch, bound to one turn."""

    caller: Caller


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema for the arguments."""
    run: Callable[[ToolContext, Mapping[str, Any]], Awaitable[str]]
    label: str
    """The status line that people see, as a catalog's source string."""
    detail: str | None = None
    """The argument to show beside the label."""

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)


@dataclass(frozen=True)
class Plugin:
    name: str
    tools: Sequence[Tool] = ()
    locales: Traversable | None = None
    api_version: int = API_VERSION
