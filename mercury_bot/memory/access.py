"""One caller's access to a space's memory: its settings, the open session, and what they may change."""

from collections.abc import Iterable
from typing import Self

from sqlalchemy import Connection

from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.pages import Fact, Source, counters
from mercury_bot.memory.sessions import session_rows
from mercury_bot.memory.sessions.session_rows import EventKind
from mercury_bot.memory.store import MemoryStore, MemoryStores
from mercury_bot.models import Request
from mercury_bot.people import Audience, audit
from mercury_bot.wiki import Wiki


class MemoryOff(UserError):
    def __init__(self) -> None:
        super().__init__(N_("Memory is off here. To turn it on, send /config memory.enabled on"))


class NotYours(UserError):
    pass


class MemoryAccess:
    """It lasts for one turn or request. The functions of this package take it as their first argument."""

    action_prefix = ""
    """It goes before the name of each action that is proposed, so that its confirmation opens this memory."""
    team: "MemoryAccess | None" = None
    """The team's memory, if it holds anything and this audience may read it."""
    home: "MemoryAccess | None" = None
    """On the team's memory, the memory of the person or room from which it was opened."""

    def __init__(
        self, connection: Connection, stores: MemoryStores, audience: Audience, transcript: Transcript | None
    ) -> None:
        self.audience = audience
        self.caller = audience.caller
        self.transcript = transcript
        self._store = stores.for_audience(audience)
        state = counters.state_of(connection, audience.space)
        self.settings = self._store.settings_with(state)
        self.overrides = state.settings
        """The settings that were changed for this space with `/config` and `/submodels`."""
        self.session = session_rows.open_at(connection, transcript.address) if transcript else None
        self.typed = ""
        """The message that is being answered. Only its words can ask for a change to memory."""
        self.sources: tuple[Source, ...] = ()
        """The archive position of `typed`, followed by that of any earlier message that it refers to."""
        self.receipts: list[str] = []
        """Lines written by code that tell the person what was done, whatever the model says."""
        self.opened: set[str] = set()
        self.cited: set[str] = set()

    @classmethod
    async def open(cls, stores: MemoryStores, audience: Audience) -> Self:
        """Opens memory outside a conversation, as the operator's import does."""
        return await audience.database.read(cls, stores, audience, None)

    @property
    def store(self) -> MemoryStore:
        """The store of the audience's current space, which changes if the person is linked to another."""
        if self._store.space != self.audience.space:
            self._store = self._store.parent.for_audience(self.audience)
        return self._store

    @property
    def session_id(self) -> str | None:
        return self.session.id if self.session else None

    @property
    def speaker(self) -> str | None:
        return self.caller.room.speaker if self.caller.room else None

    @property
    def wiki(self) -> Wiki:
        return Wiki(self.store.vault, self.audience)

    def require_memory(self) -> None:
        if not self.settings.enabled:
            raise MemoryOff

    def require_writer(self, pin: bool = False) -> None:
        self.require_memory()

    def require_admin_in_a_room(self) -> None:
        if not self.caller.may_change():
            raise NotYours(N_("In a room, only an admin may do that."))

    def require_author(self, fact: Fact, *others: str | None) -> None:
        if not self.caller.may_change(fact.by, *others):
            raise NotYours(N_("Only the person who saved {id}, or an admin, may do that."), id=fact.id)

    async def previous_message(self) -> str | None:
        """Returns the message that the person typed before this one, and adds it to `sources`."""
        if not (self.transcript and self.sources):
            return None
        asking = self.sources[0]
        if not (earlier := await self.transcript.last_typed_by(self.caller.account, asking.position)):
            return None
        self.sources = asking, asking._replace(position=earlier[0])
        return earlier[1]

    def restore_sources(self, sources: Iterable[Iterable[int]]) -> None:
        """Puts back the `sources` that were stored with a confirmation."""
        self.sources = tuple(Source(*each) for each in sources)

    async def mark_outdated(self, request: Request) -> Request:
        history_of = self.caller.identity.conversation_id if len(request.messages) > 1 else None
        if self.settings.enabled:
            request = await self.store.mark_outdated(request, self.typed, history_of)
        return await self.team.store.mark_outdated(request, self.typed, history_of) if self.team else request

    def take_receipts(self) -> list[str]:
        receipts = self.receipts.copy()
        self.receipts.clear()  # The team's memory may share the list.
        return receipts

    def record_in_audit_log(self, connection: Connection, action: audit.Action, detail: str = "") -> None:
        audit.record(connection, self.caller.account, action, audit.subject_for(self.audience.space), detail)

    async def log_event(self, kind: EventKind, values: Iterable[str]) -> None:
        """Records something for the ledger entry that is written when the session ends."""
        if self.session and (values := list(values)):
            await self.store.database.write(session_rows.add_events, self.session.id, kind, values)
