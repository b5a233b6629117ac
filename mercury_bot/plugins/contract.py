"""Defines `Plugin`, `Tool` and the `ToolContext` that a tool is given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources.abc import Traversable
from typing import Any, Protocol

from mercury_bot.auth.oauth import OAuth
from mercury_bot.auth.service_logins import Discovery
from mercury_bot.confirmations import Confirmed, Consent
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.i18n import UserError
from mercury_bot.knowledge.contract import Connector
from mercury_bot.knowledge.for_model import ToolKnowledge
from mercury_bot.knowledge.review import Review
from mercury_bot.memory.tool_api import ToolMemory
from mercury_bot.models import ToolSpec
from mercury_bot.people import Caller, Directory
from mercury_bot.plugins.commands import Command
from mercury_bot.plugins.models_api import Models
from mercury_bot.plugins.skills import Skill
from mercury_bot.reminders import Reminders
from mercury_bot.rooms import Rooms
from mercury_bot.wiki import Wiki

API_VERSION = 1
# A plugin's own tests may build a `ToolContext` without the stores that it does not use.
_LEFT_OUT: Any = None


class ToolError(UserError):
    """A failure that the model and the person are told of. Any other exception is logged and hidden."""


class LoginRejected(Exception):
    """Raise it if the service refused `access_token` and did nothing. Mercury retries with a new token."""


class Helpers(Protocol):
    """Other models that the answering model can ask."""

    async def delegate(self, task: str) -> str: ...

    async def ask_advisor(self, question: str) -> str: ...


class Files(Protocol):
    """The files that the model has been told of, and those that it makes. Each result is text for it."""

    async def read(self, name: str, offset: int = 0, query: str = "") -> str: ...

    async def query(self, sql: str, files: Sequence[str] = ()) -> str: ...

    async def chart(self, sql: str, kind: str, title: str = "", files: Sequence[str] = ()) -> str: ...

    async def send(self, name: str, content: str = "", sql: str = "") -> str: ...


@dataclass(frozen=True)
class ToolContext:
    """The part of the turn's context that a tool may use. Each store is bound to the turn's audience."""

    caller: Caller
    wiki: Wiki
    sites: AllowedSites
    skills: Mapping[str, Skill]
    access_token: str | None = field(default=None, repr=False)
    """The person's token for the service, in a plugin that has a `login`."""
    confirmed: Confirmed | None = None
    """The person's answer, if they were asked to confirm this call and agreed."""
    memory: ToolMemory = _LEFT_OUT
    models: Models = _LEFT_OUT
    reminders: Reminders = _LEFT_OUT
    receipts: list[str] = field(default_factory=list)
    """Text added here is shown to the person after the answer, whatever the model writes."""
    is_attended: bool = True
    """False for a scheduled prompt or a crewmate, when no person is there to be asked."""
    helpers: Helpers | None = None
    """The other models that this tool may ask. It is None when the tool runs after a confirmation."""
    rooms: Rooms = _LEFT_OUT
    files: Files = _LEFT_OUT
    knowledge: ToolKnowledge = _LEFT_OUT
    review: Review = _LEFT_OUT


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema for the arguments."""
    run: Callable[[ToolContext, Mapping[str, Any]], Awaitable[str]]
    label: str
    """The status line that people see while the tool runs, as an untranslated catalog string."""
    detail: str | None = None
    """The name of the argument to show beside the label."""
    consent: Callable[[ToolContext, Mapping[str, Any]], Awaitable[Consent | None]] | None = None
    """Returns what to ask before a call may run, or None to run it at once. It must change nothing."""
    read_only: bool = False
    """If true, the tool changes nothing, so it is safe to call again after a crash."""
    private: bool = False
    """If true, the tool works on the person's own data, so it is not offered in a room."""
    attended: bool = False
    """If true, the tool needs a person present, so it is not offered to a scheduled prompt or a crewmate."""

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
    """Only holders of this role are offered the plugin. Set it if the plugin has credentials of its own."""
    login: OAuth | Discovery | None = None
    """How people sign in to the service, if the plugin acts as the person."""
    skills: Traversable | None = None
    directory: Directory | None = None
    commands: Sequence[Command] = ()
    connectors: Sequence[Connector] = ()
    """New kinds of knowledge source."""
