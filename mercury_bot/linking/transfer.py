"""How one kind of data passes from a person to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection, Table

from mercury_bot.store import Area, Space, Vault

Items = dict[str, str]
"""Things that someone holds, by what identifies each now, with the name that each should have."""


@dataclass(frozen=True)
class Transfer:
    """From one person to another, inside one transaction."""

    connection: Connection
    vault: Vault
    source: str
    target: str

    @property
    def spaces(self) -> tuple[Space, Space]:
        return Space.of_person(self.source), Space.of_person(self.target)


class Holding(Protocol):
    @property
    def place(self) -> Table | Area: ...

    def items(self, connection: Connection, vault: Vault, person_id: str) -> Items: ...

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        """Moves those of `items` that the source still has. Returns the identifiers that changed."""
