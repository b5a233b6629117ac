"""Who an account is for the length of one request or turn, and whether that still holds.

Another request, replica or the command line may link, unlink, erase or disable a person at any moment.
So every transaction made for a caller starts with `Identity.check`, and cannot overlap such a change.
"""

from sqlalchemy import Connection, select

from mercury_bot.i18n import N_, Catalog, UserError
from mercury_bot.people import rows
from mercury_bot.people.rows import Person
from mercury_bot.store import Space
from mercury_bot.store.tables import conversations, link_sides

SWITCHED_OFF = N_("The operator has switched off your access.")


class NotAdmitted(UserError):
    reason = "unknown"
    catalog: Catalog
    """The language to refuse in, set by `People.admit`."""


class IdentityChanged(NotAdmitted):
    reason = "unavailable"

    def __init__(self) -> None:
        super().__init__(
            N_("Your accounts changed while I was working, so I stopped. Check what was done, and ask again.")
        )


class Identity:
    def __init__(self, account: str, person: Person, room: Space | None) -> None:
        self.person = person
        self.conversation_id: int | None = None
        """The conversation that the turn is in, once it is known."""
        self.holds_tool_results = False
        """The model's context has tool results, which may come from any of the person's data."""
        self._account = account
        self._room = room

    @property
    def space(self) -> Space:
        return self._room or self.person.space

    def check(self, connection: Connection) -> None:
        """Raises `NotAdmitted` unless the work may go on. Brings `person` up to date if it may."""
        current = self._find(connection)
        if current.id != self.person.id and not self._was_linked_into(connection, current):
            raise IdentityChanged
        has_lost_an_account = not set(self.person.accounts) <= set(current.accounts)
        if has_lost_an_account and self._may_hold_what_left(connection, current):
            raise IdentityChanged
        self.person = current

    def reload(self, connection: Connection) -> None:
        """Becomes whoever the account is now. Only for work that holds nothing of who it was."""
        self.person = self._find(connection)
        self.conversation_id = None

    def _find(self, connection: Connection) -> Person:
        if not (current := rows.find(connection, self._account)):
            raise IdentityChanged
        if current.disabled:
            raise NotAdmitted(SWITCHED_OFF)
        return current

    def _was_linked_into(self, connection: Connection, current: Person) -> bool:
        """A link gives all of one person's data to the other, so the work can follow it there."""
        claimants = select(link_sides.c.accounts).filter_by(person_id=current.id, claimed=True)
        was_a_claimant = any(self._account in accounts for accounts in connection.scalars(claimants))
        return was_a_claimant and not self.person.space.exists(connection)

    def _may_hold_what_left(self, connection: Connection, current: Person) -> bool:
        """An account that is unlinked can take data with it, including this conversation."""
        if self.holds_tool_results or self.conversation_id is None:
            return self.holds_tool_results
        owner: str | None = connection.scalar(
            select(conversations.c.space).filter_by(id=self.conversation_id)
        )
        return owner != (self._room or current.space).key
