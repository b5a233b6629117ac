"""Decides whether an authenticated account may use Mercury, and which person it belongs to."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from sqlalchemy import Connection, delete

from mercury_bot.i18n import N_, Catalogs
from mercury_bot.people import audit, rows
from mercury_bot.people.caller import Caller, Client, LocaleDefaults, Room
from mercury_bot.people.identity import SWITCHED_OFF, NotAdmitted
from mercury_bot.people.roles import ADMIN, are_groups_stored, fixed_roles, store_groups
from mercury_bot.people.rows import Person
from mercury_bot.settings import Settings
from mercury_bot.settings.schema import AuthSettings, ListedPerson
from mercury_bot.store import Database, Vault
from mercury_bot.store.tables import sign_ins

log = logging.getLogger(__name__)
DIRECTORY_TIMEOUT_SECONDS = 5
DIRECTORY_LOOKUPS_AT_ONCE = 8
_STRANGER = N_("I don't know you yet. Ask the operator to add your account, {account}.")

Merge = Callable[[Connection, Vault, Person, Person, str], object]
"""Moves one person's data to another. It is passed in, because `linking/` sits above this package."""


@dataclass(frozen=True)
class Member:
    """A person as the team's directory lists them."""

    id: str
    """An id that never changes. Accounts with the same id are one person."""
    roles: Sequence[str] = ()


class Standing(Enum):
    """What an account's own channel says about whether to admit it."""

    LISTED = auto()
    """The operator has listed the account, or its guild."""
    SIGNED_IN = auto()
    """The account is authenticated, and is admitted unless a directory says otherwise."""
    GUEST = auto()
    """The account is admitted like one that is signed in, but is not a member of the team."""
    STRANGER = auto()


_OF_A_MEMBER = (Standing.LISTED, Standing.SIGNED_IN)


class Directory(Protocol):
    async def find(self, account: str) -> Member | None:
        """Returns None for a stranger, and raises if it cannot tell. It is called on every request."""


class StaticDirectory:
    """The directory of the people who are listed in the settings."""

    def __init__(self, people: Iterable[ListedPerson]) -> None:
        self._members = {
            account: Member(person.id, person.roles) for person in people for account in person.identities
        }

    async def find(self, account: str) -> Member | None:
        return self._members.get(account)


class Stranger(NotAdmitted):
    pass


class DirectoryDown(NotAdmitted):
    reason = "unavailable"

    def __init__(self) -> None:
        super().__init__(N_("I cannot check who you are right now. Try again in a moment."))


class People:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        catalogs: Catalogs,
        settings: Settings,
        directory: Directory | None,
        merge: Merge,
    ) -> None:
        self.locale_defaults = LocaleDefaults(catalogs, settings.language, settings.time_zone)
        self.settings = settings
        self._database = database
        self._vault = vault
        self._directory = directory
        self._merge = merge
        self.standing_checks: dict[str, Callable[[str], Awaitable[Standing]]] = {}
        """For each account provider, the running channel's function that checks an account's standing."""
        self._listed_ids = settings.directory.people and {each.id for each in settings.directory.people}

    def caller_for(self, person: Person) -> Caller:
        """Stands for a person who is not present, to write to them in their language. It has no roles."""
        return Caller(person.accounts[0], person, frozenset(), Client(), self.locale_defaults, self._database)

    async def admit(
        self,
        account: str,
        client: Client,
        standing: Standing | None = Standing.SIGNED_IN,
        room: Room | None = None,
        groups: Collection[str] | None = None,
    ) -> Caller:
        """Admits an account that a channel has authenticated, or raises `NotAdmitted` and stores nothing.

        Pass no `standing` for a token that Mercury issued. The account's own channel is then asked for it.
        `groups` are those in the OIDC token that was just shown, if one was.
        """
        person = await self.find(account)
        try:
            if person and person.disabled:
                raise NotAdmitted(SWITCHED_OFF)
            if member := await self.member([account]):
                person = await self._sync_with_directory(account, person, member)
            elif person:
                # A linked account is admitted only while another of the person's accounts is admitted in its
                # own right.
                member = await self.member(other for other in person.accounts if other != account)
                if member and account in person.listed_accounts:
                    person, member = await self._database.write(_detach_unlisted, account), None
            to_check = [
                each for each in (person.accounts if person else ()) if each != account or not standing
            ]
            is_known = (
                member
                or (person and is_let_in_by_invitation(person, self.settings.auth))
                or self._is_admitted(standing)
            )
            if not (is_known or await self._is_any_admitted(to_check)):
                raise Stranger(_STRANGER, account=account)
            person = person or await self._database.write(rows.find_or_add, account)
            if person.disabled:
                raise NotAdmitted(SWITCHED_OFF)
        except NotAdmitted as refused:
            refused.catalog = self.locale_defaults.catalog(client, person.language if person else None)
            raise
        if groups is not None and not are_groups_stored(person, account, groups):
            person = await self._database.write(store_groups, account, groups, self.settings)

        async def readmit() -> frozenset[str]:
            return (await self.admit(account, client, standing)).roles

        roles, is_guest = self.roles(person, member), await self._is_guest(account, standing, person)
        caller = Caller(
            account, person, roles, client, self.locale_defaults, self._database, room, readmit, is_guest
        )
        if room and not await self._database.query(caller.identity.space.exists):
            await self._database.write(rows.ensure_space, caller.identity.space)
        return caller

    async def stranger(self, account: str, client: Client) -> Caller:
        """Returns a caller for an account that is not admitted. All that it may do is send a link code."""
        nobody = Person("", None, None, None, None, False, (account,), frozenset(), frozenset())
        return Caller(
            account,
            await self.find(account) or nobody,
            frozenset(),
            client,
            self.locale_defaults,
            self._database,
        )

    async def find(self, account: str) -> Person | None:
        return await self._database.query(rows.find, account)

    async def everyone(self) -> list[Person]:
        return await self._database.read(rows.everyone)

    def roles(self, person: Person, member: Member | None) -> frozenset[str]:
        return person.given_roles | fixed_roles(person, member.roles if member else (), self.settings)

    async def fixed_roles_of(self, people: Sequence[Person]) -> list[frozenset[str]]:
        """Returns each person's roles other than those that an admin gave."""
        few_at_once = asyncio.Semaphore(DIRECTORY_LOOKUPS_AT_ONCE)

        async def roles_of(person: Person) -> frozenset[str]:
            async with few_at_once:
                member = await self.member(person.accounts)
            return fixed_roles(person, member.roles if member else (), self.settings)

        return await asyncio.gather(*map(roles_of, people))

    async def admins(self) -> list[Person]:
        active = [each for each in await self.everyone() if each.accounts and not each.disabled]
        try:
            fixed = await self.fixed_roles_of(active)
        except DirectoryDown:  # Those who are admins without it can still be told.
            fixed = [fixed_roles(each, (), self.settings) for each in active]
        return [each for each, roles in zip(active, fixed, strict=True) if ADMIN in roles | each.given_roles]

    async def member(self, accounts: Iterable[str]) -> Member | None:
        """Returns the directory's entry for the first of these accounts that it lists."""
        if self._directory is None:
            return None
        try:
            async with asyncio.timeout(DIRECTORY_TIMEOUT_SECONDS):
                for account in accounts:
                    if member := await self._directory.find(account):
                        return member
        except Exception as error:
            log.error("The directory failed: %r", error)
            raise DirectoryDown from error
        return None

    def _is_admitted(self, standing: Standing | None) -> bool:
        return is_let_in_by_standing(standing, self._directory is not None, self.settings)

    async def _is_any_admitted(self, accounts: Iterable[str]) -> bool:
        """Returns whether any of the accounts is admitted in its own right. Raises `DirectoryDown` if none
        is, but one could not be checked."""
        unanswered = False
        for other in accounts:
            try:
                if self._is_admitted(await self.standing_of(other)):
                    return True
            except Exception as error:
                log.warning("%s could not be checked: %s", other, error)
                unanswered = True
        if unanswered:
            raise DirectoryDown
        return False

    async def _is_guest(self, account: str, standing: Standing | None, person: Person) -> bool:
        """A person is a guest if one of their accounts is, or cannot be checked, and none is a member's."""
        if standing in _OF_A_MEMBER:
            return False
        standings = {standing}
        for other in (each for each in person.accounts if each != account or not standing):
            try:
                standings.add(await self.standing_of(other))
            except Exception:
                standings.add(Standing.GUEST)
        return Standing.GUEST in standings and standings.isdisjoint(_OF_A_MEMBER)

    async def standing_of(self, account: str) -> Standing:
        if check := self.standing_checks.get(account.partition(":")[0]):
            return await check(account)
        return Standing.SIGNED_IN if self.settings.auth.can_sign_in(account) else Standing.STRANGER

    async def _sync_with_directory(self, account: str, person: Person | None, member: Member) -> Person:
        """Updates the stored person to agree with the directory's entry."""
        if person and person.directory_id == member.id and account in person.listed_accounts:
            return person
        # A renamed entry can be told from an account that was given to someone else only if the directory's
        # whole list of ids is known.
        belongs_to_another_entry = (
            person
            and person.directory_id
            and (not self._listed_ids or person.directory_id in self._listed_ids)
        )

        def work(connection: Connection) -> Person:
            listed = rows.find_by(connection, directory_id=member.id)
            rows.lock(connection, account, *(listed.accounts if listed else ()))
            own, listed = rows.find(connection, account), rows.find_by(connection, directory_id=member.id)
            if own and not listed and not belongs_to_another_entry:
                # The person is newly listed, or has a new id.
                rows.change(connection, own.id, directory_id=member.id)
            elif own and listed and not own.directory_id:
                self._merge(connection, self._vault, own, listed, account)
                audit.record(connection, audit.DIRECTORY, audit.Action.LINKED, account)
            else:  # The account is new or was given to someone else, so it brings no data.
                connection.execute(delete(sign_ins).where(sign_ins.c.account == account))
                person_id = listed.id if listed else rows.add_person(connection, directory_id=member.id)
                rows.hand_over(connection, account, person_id)
            rows.change_account(connection, account, listed=True)
            return rows.find_or_add(connection, account)

        return await self._vault.transact(self._database, work)


def is_let_in_by_standing(standing: Standing | None, has_directory: bool, settings: Settings) -> bool:
    is_open = not has_directory or settings.access.unknown == "allow"
    return standing is Standing.LISTED or (standing in (Standing.SIGNED_IN, Standing.GUEST) and is_open)


def is_let_in_by_invitation(person: Person, auth: AuthSettings) -> bool:
    """Once the directory has listed a person, taking them off it must shut them out. So must the removal
    of their static token or their issuer."""
    return not person.directory_id and any(
        auth.can_sign_in(account) or not auth.decides_on(account) for account in person.invited_accounts
    )


def _detach_unlisted(connection: Connection, account: str) -> Person:
    """Moves an account that the directory no longer lists to a new person, without any data."""
    rows.lock(connection, account)
    rows.hand_over(connection, account, rows.add_person(connection))
    audit.record(connection, audit.DIRECTORY, audit.Action.UNLINKED, account)
    return rows.find_or_add(connection, account)
