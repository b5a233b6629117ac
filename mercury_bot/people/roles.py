"""Works out a person's roles, which come from an admin, the settings, the directory and OIDC groups."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.people import audit, rows
from mercury_bot.people.rows import Person
from mercury_bot.settings import Settings
from mercury_bot.util import clock

ADMIN = "admin"
LONGEST_ROLE = 100
# An issuer cannot be asked about a person who only uses a chat app, so its word must not hold for ever.
GROUPS_LAST = 30 * clock.DAY
GROUPS_RENEWED_AFTER = clock.HOUR


def valid_role(role: str) -> str:
    if not (0 < len(role := role.strip()) <= LONGEST_ROLE and role.isprintable()):
        raise UserError(N_("That is not the name of a role."))
    return role


def fixed_roles(person: Person, from_directory: Iterable[str], settings: Settings) -> frozenset[str]:
    """Returns the roles that an admin did not give, and so cannot take away."""
    roles = set(from_directory)
    if not set(person.accounts).isdisjoint(settings.access.admins):
        roles.add(ADMIN)
    for account, shown_at in person.groups.items():
        current = [group for group, at in shown_at.items() if clock.now() - at < GROUPS_LAST]
        roles |= _roles_of_groups(account, current, settings)
    return frozenset(roles)


def are_groups_stored(person: Person, account: str, groups: Collection[str]) -> bool:
    stored = person.groups.get(account, {})
    return set(stored) == set(groups) and all(
        clock.now() - at < GROUPS_RENEWED_AFTER for at in stored.values()
    )


def store_groups(connection: Connection, account: str, groups: Collection[str], settings: Settings) -> Person:
    before = rows.find_or_add(connection, account).groups.get(account, {})
    rows.change_account(connection, account, groups=dict.fromkeys(groups, clock.now()) or None)
    if (roles := _roles_of_groups(account, groups, settings)) != _roles_of_groups(account, before, settings):
        audit.record(connection, audit.ISSUER, audit.Action.SET_ROLES, account, ", ".join(sorted(roles)))
    return rows.find_or_add(connection, account)


def _roles_of_groups(account: str, groups: Collection[str], settings: Settings) -> set[str]:
    issuer = settings.auth.issuer_of(account)
    mapping = issuer.roles if issuer else {}
    return {role for role, holders in mapping.items() if any(group in holders for group in groups)}
