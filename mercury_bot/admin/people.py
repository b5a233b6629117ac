"""Lists, invites, disables, offboards and erases people, and gives them roles."""

import asyncio
import secrets
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete

from mercury_bot.admin.context import Admin, NotFound
from mercury_bot.admin.names import Named, Names
from mercury_bot.admin.roles import as_meant
from mercury_bot.auth import sign_ins
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.erase.erasing import erase_space
from mercury_bot.people import rows
from mercury_bot.people.audit import Action
from mercury_bot.people.caller import valid_name
from mercury_bot.people.roles import ADMIN
from mercury_bot.people.rows import Person
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.settings.fields import is_account
from mercury_bot.settings.schema import INVITED
from mercury_bot.store import Space, tables
from mercury_bot.util import clock
from mercury_bot.util.entry_points import entry_points_in
from mercury_bot.util.text import excerpt

INVITATION_DAYS = 7


@dataclass(frozen=True)
class Listed:
    person: Person
    name: str
    fixed_roles: frozenset[str]

    @property
    def roles(self) -> list[str]:
        return sorted(self.fixed_roles | self.person.given_roles)

    @property
    def awaits_sign_in(self) -> bool:
        return _awaits_sign_in(self.person)


@dataclass(frozen=True)
class Invitation:
    account: str
    url: str | None = None
    expires_at: int | None = None


@dataclass(frozen=True)
class Scheduled:
    """Something that a person set for a room or a colleague. Its text is left out, since they wrote it."""

    id: int
    recipient: Named
    is_prompt: bool
    schedule: Schedule


async def everyone(admin: Admin) -> list[Listed]:
    names = await admin.database.read(Names)
    fixed = await admin.mercury.people.fixed_roles_of(names.people)
    return [
        Listed(person, names.of(person.space.key).name, roles)
        for person, roles in zip(names.people, fixed, strict=True)
    ]


async def invite(admin: Admin, address: str | None, name: str, roles: Collection[str]) -> Invitation:
    """Creates a person, and a link to the web app at `address` that signs them in once."""
    account = f"{INVITED}:{secrets.token_hex(4)}"
    given = await as_meant(admin, roles)

    def work(connection: Connection) -> Invitation:
        rows.attach(connection, account, rows.add_person(connection, name=valid_name(name) if name else None))
        _let_in(admin, connection, account, given)
        return _new_link(connection, address, account)

    return await admin.database.write(work)


async def let_in(admin: Admin, address: str | None, account: str, roles: Collection[str]) -> Invitation:
    """Admits an account that has its own way to sign in, or replaces the link of an unused invitation.

    No other account gets a link, because whoever holds one can read that person's data.
    """
    if not (is_account(account) and await asyncio.to_thread(_has_a_provider, admin, account)):
        raise UserError(N_("Write the account as PROVIDER:ID, such as telegram:42."))
    given = await as_meant(admin, roles)

    def work(connection: Connection) -> Invitation:
        if not account.startswith(f"{INVITED}:"):
            if rows.find_or_add(connection, account).directory_id:
                raise UserError(N_("The directory decides whether that person is let in."))
            _let_in(admin, connection, account, given)
            return Invitation(account)
        if not _awaits_sign_in(find(connection, account)):
            raise UserError(N_("That invitation has been used. The operator can make a sign-in link."))
        sign_ins.revoke(connection, admin.actor, [account])
        _let_in(admin, connection, account, given)
        return _new_link(connection, address, account)

    return await admin.database.write(work)


async def change(
    admin: Admin, account: str, disabled: bool | None = None, roles: Collection[str] | None = None
) -> None:
    """Makes both changes or neither. `roles` replaces those that an admin gave."""
    if account.startswith("static:") and admin.mercury.settings.auth.can_sign_in(account):
        await admin.database.write(rows.find_or_add, account)  # Its token may not have been used yet.
    (fixed,) = await admin.mercury.people.fixed_roles_of([await admin.database.read(find, account)])
    given = None if roles is None else await as_meant(admin, roles)

    def work(connection: Connection) -> None:
        rows.lock(connection, account)
        person = find(connection, account)
        if disabled or (given is not None and ADMIN not in given | fixed):
            _refuse_oneself(admin, person)
        if given is not None:
            _give(admin, connection, person, account, given - fixed)
        if disabled is not None and disabled != person.disabled:
            rows.change(connection, person.id, disabled=disabled)
            admin.record(connection, Action.DISABLED if disabled else Action.ENABLED, account)

    await admin.database.write(work)


async def offboard(admin: Admin, account: str) -> list[Scheduled]:
    """Disables a person and revokes their tokens and logins. Returns what they had scheduled for others."""

    def work(connection: Connection) -> list[Scheduled]:
        _refuse_oneself(admin, person := find(connection, account))
        rows.lock(connection, account)
        rows.change(connection, person.id, disabled=True)
        sign_ins.revoke(connection, admin.actor, person.accounts)
        for table in (tables.logins, tables.login_attempts, tables.link_codes, tables.confirmations):
            connection.execute(delete(table).filter_by(person_id=person.id))
        admin.record(connection, Action.OFFBOARDED, account)
        return _scheduled_by(connection, person)

    return await admin.database.write(work)


async def erase(admin: Admin, account: str) -> None:
    """Needs the person to be disabled, so that no single step erases someone who is still at work."""
    if not (person := await admin.database.read(find, account)).disabled:
        raise UserError(N_("Offboard that person first."))
    await erase_space(admin.mercury.memories.of(person.space), person.id, admin.actor)


def export_command(account: str) -> str:
    """An admin may not read anyone's data, so it is the operator who exports it."""
    return f"mercury export --as {shlex.quote(account)}"


def find(connection: Connection, account: str) -> Person:
    if is_account(account) and (person := rows.find(connection, account)):
        return person
    raise NotFound(N_("Mercury has not seen {account}."), account=excerpt(account, 100))


def _has_a_provider(admin: Admin, account: str) -> bool:
    """This blocks, because it lists the installed channels."""
    channels = {*entry_points_in("mercury_bot.channels").names, *admin.mercury.people.standing_checks}
    return account.partition(":")[0] in channels or admin.mercury.settings.auth.decides_on(account)


def _awaits_sign_in(person: Person) -> bool:
    is_new = len(person.accounts) == len(person.invited_accounts) == 1 and person.last_seen_at is None
    return is_new and person.accounts[0].startswith(f"{INVITED}:")


def _let_in(admin: Admin, connection: Connection, account: str, roles: frozenset[str]) -> None:
    rows.change_account(connection, account, invited=True)
    admin.record(connection, Action.INVITED, account)
    person = find(connection, account)
    _give(admin, connection, person, account, person.given_roles | roles)


def _new_link(connection: Connection, address: str | None, account: str) -> Invitation:
    if not address:
        raise UserError(N_("Sign-in links to the web app are off here. Ask the operator to turn them on."))
    lifetime = INVITATION_DAYS * clock.DAY
    return Invitation(
        account, sign_ins.new_link(connection, address, account, lifetime), clock.now() + lifetime
    )


def _give(admin: Admin, connection: Connection, person: Person, account: str, roles: frozenset[str]) -> None:
    if roles != person.given_roles:
        for each in person.accounts:
            rows.change_account(connection, each, roles=sorted(roles) if each == account else None)
        admin.record(connection, Action.SET_ROLES, account, ", ".join(sorted(roles)))


def _refuse_oneself(admin: Admin, person: Person) -> None:
    """This keeps the last admin from leaving the instance with none."""
    if admin.actor in person.accounts:
        raise UserError(N_("You cannot take away your own access. Ask another admin."))


def _scheduled_by(connection: Connection, person: Person) -> list[Scheduled]:
    names, c = Names(connection), tables.reminders.c
    for_others = tables.reminder_authors.c.author.in_(person.accounts)
    found = reminder_rows.where(connection, for_others | c.set_by.in_(person.accounts))
    return [
        Scheduled(each.id, names.of(each.space), each.is_prompt, each.schedule)
        for each in found
        if each.author in person.accounts or (Space(each.space).is_a_room and not each.author)
    ]
