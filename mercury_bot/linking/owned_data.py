"""Moves a person's rows, conversations and files to another person. `merging.py` lists every kind."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

from sqlalchemy import Column, Connection, Table, bindparam, delete, select, update

from mercury_bot.linking.parsed_pages import ParsedPages
from mercury_bot.models import budgets
from mercury_bot.store import Area, Space, tables

LONGEST_CONVERSATION_KEY = 128
Items = dict[str, str]
"""Maps the current identifier of each item that a person owns to the name that it should have."""


@dataclass(frozen=True)
class Transfer:
    """A move of data from the person `source` to the person `target`, inside one transaction."""

    connection: Connection
    pages: ParsedPages
    source: str
    target: str

    @property
    def spaces(self) -> tuple[Space, Space]:
        return Space.of_person(self.source), Space.of_person(self.target)


class DataKind(Protocol):
    @property
    def storage(self) -> Table | Area: ...

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items: ...

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        """Moves those of `items` that the source still has. Returns the identifiers that changed."""


def _owner_id(column: Column[Any], person_id: str) -> str:
    return Space.of_person(person_id).key if column.references(tables.spaces.c.key) else person_id


@dataclass(frozen=True)
class Rows:
    """Rows that move by a change of their owner column."""

    owner: Column[Any]

    @property
    def storage(self) -> Table:
        return self.owner.table

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        (key,) = self.storage.primary_key
        return {str(each): "" for each in connection.scalars(select(key).where(self._of(person_id)))}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        (key,) = self.storage.primary_key
        statement = update(self.storage).where(self._of(transfer.source), key == bindparam("moved"))
        if items:
            transfer.connection.execute(
                statement.values({self.owner: _owner_id(self.owner, transfer.target)}),
                [{"moved": key.type.python_type(each)} for each in items],
            )
        return {}

    def _of(self, person_id: str) -> Any:
        return self.owner == _owner_id(self.owner, person_id)


@dataclass(frozen=True)
class Dropped:
    """Permissions and logins. They are deleted, because they must not pass to the linked person."""

    owner: Column[Any]

    @property
    def storage(self) -> Table:
        return self.owner.table

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        return {}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        return {}

    def drop(self, connection: Connection, person_id: str) -> None:
        connection.execute(delete(self.storage).where(self.owner == _owner_id(self.owner, person_id)))


class Budget:
    """A linked person has the lower of the two budgets. Undoing the link gives each their own."""

    storage = tables.budgets

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        own = [each for each in budgets.of(connection, Space.of_person(person_id)) if each.space]
        return {"daily": str(own[0].tokens)} if own else {}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, (_, target) = transfer.connection, transfer.spaces
        current = {each.space: each.tokens for each in budgets.of(connection, target)}
        for tokens in map(int, items.values()):
            budgets.save(connection, target, min(tokens, current.get(target, tokens)))
        return {}

    def restore(self, connection: Connection, space: Space, left: Items, own: Items) -> None:
        """Gives the side that stays its own budget back, if it still has the one that has left."""
        if left and any(
            each.space and str(each.tokens) == left["daily"] for each in budgets.of(connection, space)
        ):
            budgets.save(connection, space, int(own["daily"]) if own else None)


class Conversations:
    """Conversations. One whose id the target already uses gets a numeric suffix."""

    storage = tables.conversations

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        return {str(row.id): row.key for row in self._of(connection, person_id)}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, target = transfer.connection, Space.of_person(transfer.target).key
        taken = {(row.channel, row.key) for row in self._of(connection, transfer.target)}
        moving = [row for row in self._of(connection, transfer.source) if str(row.id) in items]
        # Conversations whose ids are free move first, so that no suffixed id takes one of theirs.
        places = []
        for row in sorted(moving, key=lambda row: (row.channel, items[str(row.id)]) in taken):
            key = next(key for key in _numbered(items[str(row.id)]) if (row.channel, key) not in taken)
            taken.add((row.channel, key))
            places.append({"moved": row.id, "new_key": key})
        if places:
            moved = update(self.storage).where(self.storage.c.id == bindparam("moved"))
            connection.execute(moved.values(space=target, key=bindparam("new_key")), places)
        return {}

    def _of(self, connection: Connection, person_id: str) -> Any:
        c = self.storage.c
        return connection.execute(
            select(c.id, c.channel, c.key).where(c.space == Space.of_person(person_id).key)
        )


def _numbered(key: str) -> Iterator[str]:
    yield key
    for number in count(2):
        yield f"{key[: LONGEST_CONVERSATION_KEY - len(str(number)) - 1]}-{number}"


@dataclass(frozen=True)
class Files:
    """The files of one vault area. One whose path the target already uses gets a numeric suffix."""

    storage: Area

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        return {path: path for path in pages.vault.folder(Space.of_person(person_id), self.storage).files()}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        vault = transfer.pages.vault
        source, target = (vault.folder(space, self.storage) for space in transfer.spaces)
        return vault.stage_moves(transfer.connection, source, target, items)
