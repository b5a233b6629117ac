"""The audit log, which says who did what and when, and never what anyone said.

An entry's `actor` is an account, or one of the names below. Its `subject` is the account or the room's
space that was acted on. Its `detail` holds only names that code or an admin chose: of a tool, role or source.
"""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, delete, insert, select, update

from mercury_bot.store import Space, StoreError, Transactions
from mercury_bot.store.tables import audit_log
from mercury_bot.util import clock

log = logging.getLogger(__name__)

# No account can have these names, since they hold no colon.
OPERATOR, DIRECTORY, ISSUER, ERASED = "operator", "directory", "issuer", "erased-"


class Action(StrEnum):
    """The values are stored, so they must never change."""

    SIGNED_IN = "sign_in"
    SIGNED_OUT = "sign_out"
    MADE_TOKEN = "token"
    INVITED = "invite"
    LINKED = "link"
    UNLINKED = "unlink"
    SET_ROLES = "roles"
    DISABLED = "disable"
    ENABLED = "enable"
    OFFBOARDED = "offboard"
    CONFIRMED = "confirm"
    EXPORTED = "export"
    ERASED = "erase"
    ADDED_SOURCE = "source.add"
    CHANGED_SOURCE = "source.change"
    REMOVED_SOURCE = "source.remove"
    GRANTED_SOURCE = "source.grant"
    REVOKED_SOURCE = "source.revoke"
    REVIEWED = "review"
    SET_BUDGET = "budget"
    CHANGED_SETTINGS = "settings"


ON_ACCESS = (
    *(Action.SIGNED_IN, Action.SIGNED_OUT, Action.MADE_TOKEN, Action.INVITED, Action.SET_ROLES),
    *(Action.DISABLED, Action.ENABLED, Action.OFFBOARDED, Action.SET_BUDGET),
)
"""These are part of a person's export. The others describe changes to the data that it holds."""


@dataclass(frozen=True)
class Entry:
    id: int
    created_at: int
    actor: str
    action: str
    subject: str
    detail: str


def record(connection: Connection, actor: str, action: Action, subject: str = "", detail: str = "") -> None:
    """Call it in the transaction that makes the change, so that neither is stored without the other."""
    entry = {"actor": actor, "action": action.value, "subject": subject, "detail": detail}
    connection.execute(insert(audit_log), {"created_at": clock.now(), **entry})


async def record_export(database: Transactions, actor: str, subject: str) -> None:
    """An export only reads, so a full disk must not keep anyone from their data."""
    try:
        await database.write(record, actor, Action.EXPORTED, subject)
    except StoreError as error:
        log.error("An export by %s could not be added to the audit log: %s", actor, error)


def subject_for(space: Space) -> str:
    """A room or the team is named by its space. A person who acts on their own data is not named twice."""
    return "" if space.is_a_person else space.key


def newest(
    connection: Connection,
    limit: int | None,
    before: int | None = None,
    accounts: Sequence[str] | None = None,
    action: str = "",
) -> list[Entry]:
    """Returns the newest entries first. `action` may also name a family, such as `source`."""
    c = audit_log.c
    query = select(audit_log).order_by(c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(c.id < before)
    if accounts is not None:
        query = query.where(c.actor.in_(accounts) | c.subject.in_(accounts))
    if action:
        query = query.where((c.action == action) | c.action.startswith(f"{action}.", autoescape=True))
    return [Entry(*row) for row in connection.execute(query)]


def anonymize(connection: Connection, accounts: Sequence[str]) -> None:
    """Replaces an erased person's accounts with one random name. What was done stays on record."""
    name = ERASED + secrets.token_hex(3)
    for column in (audit_log.c.actor, audit_log.c.subject):
        connection.execute(update(audit_log).where(column.in_(accounts)).values({column: name}))


def delete_before(connection: Connection, cutoff: int) -> None:
    connection.execute(delete(audit_log).where(audit_log.c.created_at < cutoff))
