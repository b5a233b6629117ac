"""Defines a slash command and its context, and matches a message to a command."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mercury_bot.confirmations import Proposal
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.api import Knowledge
from mercury_bot.knowledge.review import Review
from mercury_bot.memory import Memory
from mercury_bot.people import Caller
from mercury_bot.plugins.accounts_api import Accounts
from mercury_bot.plugins.models_api import Models
from mercury_bot.reminders import Reminders
from mercury_bot.rooms import Rooms
from mercury_bot.wiki import Wiki

_INVOCATION = re.compile(r"/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s+(.*))?", re.DOTALL)


class Health(NamedTuple):
    model_answers: bool
    prompt_has_rules: bool
    searches_by_meaning: bool
    mcp_servers: dict[str, bool]
    """Whether each MCP server that the caller may use is up."""


class Context(Protocol):
    """The part of the turn's context that a command may use."""

    caller: Caller
    commands: "Commands"
    memory: Memory
    models: Models
    rooms: Rooms

    @property
    def accounts(self) -> Accounts: ...

    @property
    def knowledge(self) -> Knowledge: ...

    @property
    def review(self) -> Review: ...

    @property
    def reminders(self) -> Reminders: ...

    @property
    def sites(self) -> AllowedSites: ...

    @property
    def wiki(self) -> Wiki: ...

    async def start_afresh(self) -> None: ...

    async def keep_room_history(self, is_on: bool) -> None: ...

    async def stop_answer(self) -> bool: ...

    async def decline_all(self) -> list[str]: ...

    async def system_prompt(self) -> str: ...

    async def health(self) -> Health: ...


class Download(NamedTuple):
    """A reply that comes with a file, which only the caller gets."""

    text: str
    name: str
    content: str


class SignInLink(NamedTuple):
    """A reply with a secret address, which only the caller sees."""

    text: str
    url: str


class ConsoleQuestion(NamedTuple):
    """A reply that the console's model is to write, in answer to this question."""

    question: str


Reply = str | ConsoleQuestion | Download | SignInLink | Proposal


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    """The command's line in `/help` and in the chats' menus, as an untranslated catalog string."""
    run: Callable[[Context, str], Awaitable[Reply]]
    jumps_the_queue: bool = False
    """If true, the command runs at once, even while an answer is being written."""
    is_private: bool = False
    """If true, only the caller sees the reply in a room."""
    takes_argument: bool = True
    """If false, the command followed by more words ("/help me write a letter") is an ordinary message."""
    is_rate_limited: bool = False
    """If true, the command counts towards the rate limit even though it jumps the queue."""
    group: str = ""
    """The command's heading in `/help`, as an untranslated catalog string."""
    role: str | None = None


class Commands:
    """A registry of commands. If two have the same name, the later one is used."""

    def __init__(self, commands: Iterable[Command]) -> None:
        self._all = list(commands)
        self._by_name = {command.name: command for command in self._all}
        self._has_roles = any(command.role for command in self._all)

    def __iter__(self) -> Iterator[Command]:
        return iter(self._by_name.values())

    def for_roles(self, roles: Collection[str] = ()) -> "Commands":
        """Returns the commands that a person with these roles may use."""
        return Commands(c for c in self._all if not c.role or c.role in roles) if self._has_roles else self

    def match(self, text: str) -> tuple[Command, str] | None:
        """Returns the command and its argument. "/tmp is full" is a message, but "/hlep" alone is a typo."""
        if not (found := _INVOCATION.fullmatch(text.strip())):
            return None
        if found[1].lower() == "ask" and found[2]:
            return None
        if command := self._by_name.get(found[1].lower()):
            return (command, found[2] or "") if command.takes_argument or not found[2] else None
        return None if found[2] else (_UNKNOWN, found[1])


def without_ask(text: str) -> str:
    """Removes a leading `/ask`, which gets a message to Mercury in rooms where it hears only commands."""
    found = _INVOCATION.fullmatch(text.strip())
    return found[2] if found and found[1].lower() == "ask" and found[2] else text


async def _unknown(_context: Context, name: str) -> str:
    raise UserError(N_("There is no command /{name}. Send /help for the list."), name=name)


_UNKNOWN = Command("", "", _unknown)
