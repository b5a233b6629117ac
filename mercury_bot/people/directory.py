"""Who belongs to the team."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from mercury_bot.settings.schema import ListedPerson

ADMIN = "admin"


@dataclass(frozen=True)
class Member:
    id: str
    """Stable. Accounts with the same id are one person."""
    roles: Sequence[str] = ()


class Standing(Enum):
    """What an account's own channel says of it."""

    LISTED = auto()
    """The operator named it, or its guild."""
    SIGNED_IN = auto()
    """It is who it claims to be, and in, unless a directory says otherwise."""
    STRANGER = auto()


class Directory(Protocol):
    async def find(self, account: str) -> Member | None:
        """None for a stranger. Raise if there is no telling. Asked on every request."""


class StaticDirectory:
    def __init__(self, people: Iterable[ListedPerson]) -> None:
        self._members = {
            account: Member(person.id, person.roles) for person in people for account in person.identities
        }

    async def find(self, account: str) -> Member | None:
        return self._members.get(account)
