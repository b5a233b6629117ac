"""People and accounts in SQL."""

import secrets
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select, update

from mercury_bot import clock
from mercury_bot.store import Space
from mercury_bot.store.tables import accounts, people, spaces


@dataclass(frozen=True, slots=True)
class Person:
    """Each setting is None until the person says."""

    id: str
    name: str | None = None
    language: str | None = None
    time_zone: str | None = None


_BY_ACCOUNT = (
    select(people.c.id, people.c.name, people.c.language, people.c.time_zone)
    .join(accounts)
    .where(accounts.c.id == bindparam("account"))
)


def find(connection: Connection, account: str) -> Person | None:
    row = connection.execute(_BY_ACCOUNT, {"account": account}).first()
    return Person(*row) if row else None


def find_or_add(connection: Connection, account: str) -> Person:
    if known := find(connection, account):
        return known
    person, now = Person(secrets.token_hex(8)), clock.now()
    connection.execute(insert(people), {"id": person.id, "created_at": now})
    connection.execute(insert(spaces), {"key": Space.of_person(person.id).key})
    connection.execute(insert(accounts), {"id": account, "person_id": person.id, "created_at": now})
    return person


def save(connection: Connection, account: str, settings: dict[str, str | None]) -> Person:
    person = find_or_add(connection, account)
    connection.execute(update(people).where(people.c.id == person.id).values(settings))
    return find_or_add(connection, account)
