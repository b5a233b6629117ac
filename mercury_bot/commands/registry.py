import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mercury_bot.auth.service_logins import Logins
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.linking.codes import Linking
from mercury_bot.memory import Visit
from mercury_bot.memory.confirmed_actions import Proposal
from mercury_bot.memory.sessions.lifecycle import Sessions
from mercury_bot.models import Model
from mercury_bot.people import Caller
from mercury_bot.plugins.mcp.servers import McpServers

_INVOCATION = re.compile(r"/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class CommandContext:
    caller: Caller
    transcript: Transcript | None
    commands: "Commands"
    stop_running_turn: Callable[[], Awaitable[bool]]
    decline_waiting_actions: Callable[[], Awaitable[list[str]]]
    linking: Linking
    logins: Logins
    sites: AllowedSites
    visit: Visit
    sessions: Sessions
    sign_ins: SignIns
    system_prompt: Callable[[], Awaitable[str]]
    mcp: McpServers


class Download(NamedTuple):
    """A reply that comes with a file."""

    text: str
    name: str
    content: str


class SignInLink(NamedTuple):
    text: str
    url: str


class ConsoleQuestion(NamedTuple):
    model: Model
    question: str


Reply = str | ConsoleQuestion | Download | SignInLink | Proposal


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    """A catalog's source string."""
    run: Callable[[CommandContext, str], Awaitable[Reply]]
    jumps_the_queue: bool = False
    is_private: bool = False
    """Its reply is not for a room to read."""
    takes_argument: bool = True
    """If not, "/help me write a letter" is a message."""
    is_rate_limited: bool = False
    """It counts as a turn although it jumps the queue."""
    group: str = ""
    """Its heading in `/help`, as a catalog's source string."""


class Commands:
    def __init__(self, commands: Iterable[Command]) -> None:
        self._by_name = {command.name: command for command in commands}

    def __iter__(self) -> Iterator[Command]:
        return iter(self._by_name.values())

    def match(self, text: str) -> tuple[Command, str] | None:
        """The command and its argument. "/tmp is full" is a message, but "/hlep" alone is a slip."""
        if not (found := _INVOCATION.fullmatch(text.strip())):
            return None
        if found[1].lower() == "ask" and found[2]:
            return None
        if command := self._by_name.get(found[1].lower()):
            return (command, found[2] or "") if command.takes_argument or not found[2] else None
        return None if found[2] else (_UNKNOWN, found[1])


def without_ask(text: str) -> str:
    """`/ask` gets a message to Mercury in rooms where it hears only commands."""
    found = _INVOCATION.fullmatch(text.strip())
    return found[2] if found and found[1].lower() == "ask" and found[2] else text


async def _unknown(context: CommandContext, name: str) -> str:
    raise UserError(N_("There is no command /{name}. Send /help for the list."), name=name)


_UNKNOWN = Command("", "", _unknown)
