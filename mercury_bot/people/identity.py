"""Tracks which person an account belongs to during one request or turn, and detects a change.

Another request, replica or the command line may link, unlink, erase or disable a person at any moment. So
every transaction made for a caller starts with `Identity.check`, and cannot overlap such a change.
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
    """The catalog of the language to word the refusal in. `People.admit` sets it."""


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
        """True once the model has tool results to read, which may come from any of the person's data."""
        self._account = account
        self._room = room

    @property
    def space(self) -> Space:
        return self._room or self.person.space

    def lock_names(self) -> set[str]:
        """A change of identity takes the person's lock, so their writes hold it in a room too."""
        return {self.person.space.key, self.space.key}

    def check(self, connection: Connection) -> None:
        """Raises `NotAdmitted` if the work must stop. Otherwise it brings `person` up to date."""
        current = self._find(connection)
        if current.id != self.person.id and not self._was_linked_into(connection, current):
            raise IdentityChanged
        has_lost_an_account = not set(self.person.accounts) <= set(current.accounts)
        if has_lost_an_account and self._may_hold_unlinked_data(connection, current):
            raise IdentityChanged
        self.person = current

    def reload(self, connection: Connection) -> None:
        """Switches to the account's current person. Call it only while holding none of the old one's data."""
        self.person = self._find(connection)
        self.conversation_id = None

    def _find(self, connection: Connection) -> Person:
        if not (current := rows.find(connection, self._account)):
            raise IdentityChanged
        if current.disabled:
            raise NotAdmitted(SWITCHED_OFF)
        return current

    def _was_linked_into(self, connection: Connection, current: Person) -> bool:
        """Returns whether the person was merged into `current`. Their data moved too, so work can go on."""
        claimants = select(link_sides.c.accounts).filter_by(person_id=current.id, claimed=True)
        was_a_claimant = any(self._account in accounts for accounts in connection.scalars(claimants))
        return was_a_claimant and not self.person.space.exists(connection)

    def _may_hold_unlinked_data(self, connection: Connection, current: Person) -> bool:
        """Returns whether the turn may hold data that an unlinked account took, such as this conversation."""
        if self.holds_tool_results or self.conversation_id is None:
            return self.holds_tool_results
        owner: str | None = connection.scalar(
            select(conversations.c.space).filter_by(id=self.conversation_id)
        )
        return owner != (self._room or current.space).key
