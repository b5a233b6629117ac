"""SQL for people and their accounts."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, insert, select, text, update

from mercury_bot.store import Space, locks
from mercury_bot.store.tables import accounts, link_notices, people, spaces
from mercury_bot.util import clock, versions

SETTINGS = ("name", "language", "time_zone")


@dataclass(frozen=True, slots=True)
class Person:
    """A person as stored. The name, language and time zone are None until the person sets them."""

    id: str
    name: str | None
    language: str | None
    time_zone: str | None
    directory_id: str | None
    disabled: bool
    accounts: tuple[str, ...]
    listed_accounts: frozenset[str]
    accounts_with_notices: frozenset[str]
    last_seen_at: int | None = None
    invited_accounts: frozenset[str] = frozenset()
    given_roles: frozenset[str] = frozenset()
    """The roles that an admin gave to any of the accounts."""
    groups: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each OIDC account, the groups that give it a role, with the time at which each was last shown."""

    @property
    def space(self) -> Space:
        return Space.of_person(self.id)

    @property
    def settings_text(self) -> str:
        """The settings as one text, from which their version is made."""
        return json.dumps(self.settings)

    @property
    def settings(self) -> dict[str, str | None]:
        return {name: getattr(self, name) for name in SETTINGS}


class _Account(NamedTuple):
    id: str
    listed: bool
    invited: bool
    roles: list[str] | None
    groups: dict[str, int] | None
    has_notices: bool


_OF_THE_PERSON = ("id", *SETTINGS, "directory_id", "disabled", "last_seen_at")
_EVERYONE = (
    select(
        *(people.c[name] for name in _OF_THE_PERSON),
        *(accounts.c[name] for name in _Account._fields[:-1]),
        exists().where(link_notices.c.account == accounts.c.id),
    )
    .select_from(people.outerjoin(accounts))
    .order_by(people.c.created_at, people.c.id, accounts.c.created_at, accounts.c.id)
)
_own = accounts.alias()
_BY_ACCOUNT = _EVERYONE.where(
    people.c.id == select(_own.c.person_id).where(_own.c.id == bindparam("account")).scalar_subquery()
)


def find(connection: Connection, account: str) -> Person | None:
    return next(iter(_people(connection.execute(_BY_ACCOUNT, {"account": account}))), None)


def lock(connection: Connection, *accounts: str) -> None:
    """Makes a write that holds `INSTANCE` wait for these people's writes, and keeps out further ones."""
    found = (find(connection, account) for account in accounts)
    locks.take(connection, {person.space.key for person in found if person})


def find_by(connection: Connection, **column: str) -> Person | None:
    matching = (people.c[name] == value for name, value in column.items())
    return next(iter(_people(connection.execute(_EVERYONE.where(*matching)))), None)


def everyone(connection: Connection) -> list[Person]:
    return _people(connection.execute(_EVERYONE))


def find_or_add(connection: Connection, account: str) -> Person:
    if known := find(connection, account):
        return known
    attach(connection, account, add_person(connection))
    return find_or_add(connection, account)


def add_person(connection: Connection, **values: object) -> str:
    person_id = secrets.token_hex(8)
    connection.execute(insert(people), {"id": person_id, "created_at": clock.now(), **values})
    connection.execute(insert(spaces), {"key": Space.of_person(person_id).key})
    return person_id


def ensure_space(connection: Connection, space: Space) -> None:
    connection.execute(
        text("INSERT INTO spaces (key) VALUES (:key) ON CONFLICT DO NOTHING"), {"key": space.key}
    )


def attach(connection: Connection, account: str, person_id: str) -> None:
    """Gives the account to this person, creating it if it is new. No data moves with it."""
    move = update(accounts).where(accounts.c.id == account).values(person_id=person_id)
    if not connection.execute(move).rowcount:
        connection.execute(
            insert(accounts), {"id": account, "person_id": person_id, "created_at": clock.now()}
        )


def change_account(connection: Connection, account: str, **values: object) -> None:
    connection.execute(update(accounts).where(accounts.c.id == account).values(values))


def hand_over(connection: Connection, account: str, person_id: str) -> None:
    """Like `attach`, for an account that is now someone else's, and so loses all that it was granted."""
    attach(connection, account, person_id)
    change_account(connection, account, listed=False, invited=False, roles=None, groups=None)


def change(connection: Connection, person_id: str, **values: object) -> None:
    if values:
        connection.execute(update(people).where(people.c.id == person_id).values(values))


def save(
    connection: Connection, account: str, values: dict[str, Any], expected: versions.Expected = None
) -> Person:
    person = find_or_add(connection, account)
    versions.require(expected, person.settings_text)
    change(connection, person.id, **values)
    return find_or_add(connection, account)


def _people(rows: Iterable[Row[Any]]) -> list[Person]:
    return [_person(list(group)) for _, group in groupby(rows, key=itemgetter(0))]


def _person(rows: Sequence[Sequence[Any]]) -> Person:
    """Every transaction checks a person, so columns are read by position, which is much faster."""
    person_id, name, language, time_zone, directory_id, disabled, last_seen_at, *_ = rows[0]
    own = [each for row in rows if (each := _Account(*row[len(_OF_THE_PERSON) :])).id]
    return Person(
        *(person_id, name, language, time_zone, directory_id, disabled),
        accounts=tuple([each.id for each in own]),
        listed_accounts=frozenset([each.id for each in own if each.listed]),
        accounts_with_notices=frozenset([each.id for each in own if each.has_notices]),
        last_seen_at=last_seen_at,
        invited_accounts=frozenset([each.id for each in own if each.invited]),
        given_roles=frozenset([role for each in own for role in each.roles or ()]),
        groups={each.id: each.groups for each in own if each.groups},
    )
