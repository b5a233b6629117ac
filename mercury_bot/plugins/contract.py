"""What a plugin is."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources.abc import Traversable
from typing import Any

from mercury_bot.auth.oauth import OAuth
from mercury_bot.confirmations import Confirmed, Consent
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.i18n import UserError
from mercury_bot.memory import Visit
from mercury_bot.models import ToolSpec
from mercury_bot.people import Caller, Directory
from mercury_bot.plugins.skills import Skill
from mercury_bot.wiki import Wiki

API_VERSION = 1


class ToolError(UserError):
    """A failure to tell of. Any other exception is logged and hidden."""


class LoginRejected(Exception):
    """The service refused `access_token`, and did nothing. Mercury gets another and calls again."""


@dataclass(frozen=True)
class ToolContext:
    """Everything that a tool may touch, bound to one turn."""

    caller: Caller
    wiki: Wiki
    sites: AllowedSites
    skills: Mapping[str, Skill]
    access_token: str | None = field(default=None, repr=False)
    """The person's, in a plugin that has a `login`."""
    confirmed: Confirmed | None = None
    """Set when the person was asked, and agreed."""
    visit: Visit | None = field(default=None, repr=False)
    """For the memory tools. It is no part of the plugin API."""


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
    consent: Callable[[ToolContext, Mapping[str, Any]], Awaitable[Consent | None]] | None = None
    """Says what to ask before this call may run, or None if it needs no asking. It must change nothing."""
    read_only: bool = False
    """It is safe to call again after a crash."""
    private: bool = False
    """It works on the person's own data, so it is not offered in a room."""
    attended: bool = False
    """It needs the person to be there, so it is not offered to a scheduled prompt or a crewmate."""

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)


@dataclass(frozen=True)
class Plugin:
    name: str
    tools: Sequence[Tool] = ()
    locales: Traversable | None = None
    api_version: int = API_VERSION
    role: str | None = None
    """Only its holders are offered the plugin. For one that acts with Mercury's own credentials."""
    login: OAuth | None = None
    """For a plugin that acts as the person."""
    skills: Traversable | None = None
    directory: Directory | None = None
