"""Every kind of data that a person holds, and what linking two people does with it.

A new table that points to a person or a space, or a new area of the vault, joins `HOLDINGS`.
A test fails until it does.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from sqlalchemy import Column, Connection, Table, bindparam, delete, select, update

from mercury_bot.linking.owned_memory import AlongWithFacts, Facts, Ledger, Sessions, SpaceSettings
from mercury_bot.linking.transfer import Holding, Items, Transfer
from mercury_bot.memory.pages import Lineage
from mercury_bot.store import Area, Space, Vault, tables

LONGEST_CONVERSATION_KEY = 128


def _holder(column: Column[Any], person_id: str) -> str:
    return Space.of_person(person_id).key if column.references(tables.spaces.c.key) else person_id


@dataclass(frozen=True)
class Rows:
    """Rows that simply change hands."""

    holder: Column[Any]

    @property
    def place(self) -> Table:
        return self.holder.table

    def items(self, connection: Connection, vault: Vault, person_id: str) -> Items:
        (key,) = self.place.primary_key
        return {str(each): "" for each in connection.scalars(select(key).where(self._of(person_id)))}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        (key,) = self.place.primary_key
        statement = update(self.place).where(self._of(transfer.source), key == bindparam("moved"))
        if items:
            transfer.connection.execute(
                statement.values({self.holder: _holder(self.holder, transfer.target)}),
                [{"moved": key.type.python_type(each)} for each in items],
            )
        return {}

    def _of(self, person_id: str) -> Any:
        return self.holder == _holder(self.holder, person_id)


@dataclass(frozen=True)
class Dropped:
    """Authority that one person gave, which must not pass to whoever they are linked with."""

    holder: Column[Any]

    @property
    def place(self) -> Table:
        return self.holder.table

    def items(self, connection: Connection, vault: Vault, person_id: str) -> Items:
        return {}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        return {}

    def drop(self, connection: Connection, person_id: str) -> None:
        connection.execute(delete(self.place).where(self.holder == _holder(self.holder, person_id)))


class Conversations:
    """One whose id is taken gets a number."""

    place = tables.conversations

    def items(self, connection: Connection, vault: Vault, person_id: str) -> Items:
        return {str(row.id): row.key for row in self._of(connection, person_id)}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, target = transfer.connection, Space.of_person(transfer.target).key
        taken = {(row.channel, row.key) for row in self._of(connection, transfer.target)}
        moving = [row for row in self._of(connection, transfer.source) if str(row.id) in items]
        # Those whose ids are free go first, so that no new id takes one of theirs.
        for row in sorted(moving, key=lambda row: (row.channel, items[str(row.id)]) in taken):
            key = next(key for key in _numbered(items[str(row.id)]) if (row.channel, key) not in taken)
            taken.add((row.channel, key))
            connection.execute(
                update(self.place).where(self.place.c.id == row.id).values(space=target, key=key)
            )
        return {}

    def _of(self, connection: Connection, person_id: str) -> Any:
        c = self.place.c
        return connection.execute(
            select(c.id, c.channel, c.key).where(c.space == Space.of_person(person_id).key)
        )


def _numbered(key: str) -> Iterator[str]:
    yield key
    for number in count(2):
        yield f"{key[: LONGEST_CONVERSATION_KEY - len(str(number)) - 1]}-{number}"


@dataclass(frozen=True)
class Files:
    """One whose path is taken gets a number."""

    place: Area

    def items(self, connection: Connection, vault: Vault, person_id: str) -> Items:
        return {path: path for path in vault.folder(Space.of_person(person_id), self.place).files()}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        vault = transfer.vault
        source, target = (vault.folder(space, self.place) for space in transfer.spaces)
        return vault.promise_moves(transfer.connection, source, target, items)


# The names are stored with each link, so they never change.
HOLDINGS: dict[str, Holding] = {
    "conversations": Conversations(),
    "tool_log": Rows(tables.tool_log.c.space),
    "curated_pages": Rows(tables.curated_pages.c.author),
    "wiki": Files(Area.WIKI),
    "versions": Files(Area.VERSIONS),
    "library": Facts(Area.LIBRARY),
    "fact_uses": AlongWithFacts(),
    "journal": Facts(Area.JOURNAL),
    "lineage": Ledger(),
    "sessions": Sessions(),
    "space_settings": SpaceSettings(),
    "usage": Rows(tables.usage.c.space),
    "reminders": Rows(tables.reminders.c.space),
    "confirmations": Dropped(tables.confirmations.c.person_id),
    "allowed_sites": Dropped(tables.allowed_sites.c.space),
    "logins": Dropped(tables.logins.c.person_id),
    "login_attempts": Dropped(tables.login_attempts.c.person_id),
    "link_codes": Dropped(tables.link_codes.c.person_id),
}


def with_later_traces(
    connection: Connection, vault: Vault, person_id: str, brought: dict[str, Items]
) -> dict[str, Items]:
    """What was brought, with the versions of its notes and the calls and sessions of its conversations."""
    versions = {}
    for path in vault.folder(Space.of_person(person_id), Area.VERSIONS).files():
        note, _, number = path.rpartition(".")
        if note in brought["wiki"]:
            versions[path] = f"{brought['wiki'][note]}.{number}"
    log = tables.tool_log.c
    calls = connection.execute(
        select(log.id, log.conversation_id).where(log.space == Space.of_person(person_id).key)
    )
    logged = {str(call.id): "" for call in calls if str(call.conversation_id) in brought["conversations"]}
    entries = Lineage(vault.folder(Space.of_person(person_id), Area.LINEAGE)).refresh().entries
    ended = {
        key: "" for key, each in entries.items() if str(each.conversation_id) in brought["conversations"]
    }
    later = {"versions": versions, "tool_log": logged, "lineage": ended}
    return brought | {name: items | brought.get(name, {}) for name, items in later.items()}
