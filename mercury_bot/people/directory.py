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
    """An id that never changes. Accounts with the same id are one person."""
    roles: Sequence[str] = ()


class Standing(Enum):
    """What an account's own channel says about whether to admit it."""

    LISTED = auto()
    """The operator has listed the account, or its guild."""
    SIGNED_IN = auto()
    """The account is authenticated, and is admitted unless a directory says otherwise."""
    STRANGER = auto()


class Directory(Protocol):
    async def find(self, account: str) -> Member | None:
        """Returns None for a stranger, and raises if it cannot tell. It is called on every request."""


class StaticDirectory:
    def __init__(self, people: Iterable[ListedPerson]) -> None:
        self._members = {
            account: Member(person.id, person.roles) for person in people for account in person.identities
        }

    async def find(self, account: str) -> Member | None:
        return self._members.get(account)
