"""Reads the audit log, with the names of those who are in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from mercury_bot.admin.context import Admin
from mercury_bot.admin.names import Named, Names
from mercury_bot.i18n import N_
from mercury_bot.knowledge import sources
from mercury_bot.people import audit, rows
from mercury_bot.people.audit import Action
from mercury_bot.util import clock
from mercury_bot.util.spreadsheet import as_csv
from mercury_bot.util.text import BLANK

LABELS = {
    Action.SIGNED_IN: N_("Signed in"),
    Action.SIGNED_OUT: N_("Revoked a sign-in"),
    Action.MADE_TOKEN: N_("Made a token"),
    Action.INVITED: N_("Invited"),
    Action.LINKED: N_("Linked accounts"),
    Action.UNLINKED: N_("Unlinked an account"),
    Action.SET_ROLES: N_("Set roles"),
    Action.DISABLED: N_("Switched access off"),
    Action.ENABLED: N_("Switched access on"),
    Action.OFFBOARDED: N_("Offboarded"),
    Action.CONFIRMED: N_("Confirmed an action"),
    Action.EXPORTED: N_("Exported data"),
    Action.ERASED: N_("Erased data"),
    Action.ADDED_SOURCE: N_("Added a source"),
    Action.CHANGED_SOURCE: N_("Changed a source"),
    Action.REMOVED_SOURCE: N_("Removed a source"),
    Action.GRANTED_SOURCE: N_("Granted a source"),
    Action.REVOKED_SOURCE: N_("Withdrew a source"),
    Action.REVIEWED: N_("Reviewed a note"),
    Action.SET_BUDGET: N_("Set a budget"),
    Action.CHANGED_SETTINGS: N_("Changed settings"),
}
CSV_HEADER = ("id", "time", "actor", "actor_name", "action", "subject", "subject_name", "detail")


@dataclass(frozen=True)
class Line:
    id: int
    created_at: int
    actor: Named
    action: str
    subject: Named
    detail: str

    @property
    def label(self) -> str:
        """The action in words, as a catalog's source string."""
        return LABELS[Action(self.action)]


async def newest(
    admin: Admin, limit: int | None, before: int | None = None, account: str = "", action: str = ""
) -> list[Line]:
    """`account` keeps the entries by or about any account of that person."""

    def work(connection: Connection) -> list[Line]:
        names, person = Names(connection), rows.find(connection, account)
        accounts = person.accounts if person else [account] if account else None
        roles_now = {each.name: each.role for each in sources.every(connection)}
        return [
            Line(
                each.id,
                each.created_at,
                names.of(each.actor),
                each.action,
                names.of(each.subject),
                BLANK if _names_a_hidden_source(each, admin, roles_now) else each.detail,
            )
            for each in audit.newest(connection, limit, before, accounts, action)
        ]

    return await admin.database.read(work)


def csv_of(lines: Iterable[Line], with_header: bool) -> str:
    cells = (
        (
            e.id,
            clock.iso(e.created_at),
            e.actor.id,
            e.actor.name,
            e.action,
            e.subject.id,
            e.subject.name,
            e.detail,
        )
        for e in lines
    )
    return as_csv([CSV_HEADER, *cells] if with_header else cells)


def _names_a_hidden_source(entry: audit.Entry, admin: Admin, roles_now: Mapping[str, str | None]) -> bool:
    """Even an admin is not shown a source whose role they lack: the one that it had then, or has now."""
    if not (admin.caller and entry.action.startswith("source.")):
        return False
    name, _, role_then = entry.detail.partition(" (")
    return any(role and role not in admin.caller.roles for role in (role_then[:-1], roles_now.get(name)))
