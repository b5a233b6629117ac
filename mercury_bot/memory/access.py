"""One person at their space's memory, for one turn, command or request."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory.pages import Fact, Source, counters
from mercury_bot.memory.sessions import session_rows
from mercury_bot.memory.sessions.session_rows import Happening, Session
from mercury_bot.memory.store import MemoryStore, MemoryStores
from mercury_bot.models import Model, Traits, Waiting
from mercury_bot.models.usage import Purpose, UsageAccount
from mercury_bot.people import Caller
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.util import clock
from mercury_bot.wiki import Wiki


class MemoryOff(UserError):
    def __init__(self) -> None:
        super().__init__(N_("Memory is off here. To turn it on, send /config memory.enabled on"))


class NotYours(UserError):
    pass


@dataclass
class Visit:
    caller: Caller
    memory: MemoryStore
    settings: MemorySettings
    model: Model
    """The conversation's. `charged` gives it for a call."""
    choices: dict[str, Any]
    """What the person has set with `/config` and `/submodels`."""
    transcript: Transcript | None = None
    session: Session | None = None
    advised_at: int | None = None
    began_at: int = field(default_factory=clock.now)
    has_a_new_model: bool = False
    address: str = ""
    """How a chat finds this place again."""
    is_scheduled: bool = False
    typed: str = ""
    """The message that is being answered. Nothing else can ask for a change."""
    sources: tuple[Source, ...] = ()
    """Where `typed` is in the archive, then any message that it points back to."""
    receipts: list[str] = field(default_factory=list)
    """What the person is told by the code that did it."""
    opened: set[str] = field(default_factory=set)
    cited: set[str] = field(default_factory=set)

    @classmethod
    async def begin(
        cls, memories: MemoryStores, caller: Caller, transcript: Transcript | None = None
    ) -> "Visit":
        memory = memories.of_caller(caller)

        def work(connection: Connection) -> "Visit":
            state, row = (
                counters.state_of(connection, memory.space),
                transcript and transcript.find(connection),
            )
            caller.identity.conversation_id = row.id if row else None
            model = memories.models.picked(row.model if row else None) or memories.models.default
            session = session_rows.open_at(connection, transcript.address) if transcript else None
            return cls(
                caller,
                memory,
                memory.settings_with(state),
                model,
                state.settings,
                transcript,
                session,
                row.advised_at if row else None,
            )

        return await memory.database.read(work)

    async def refresh(self) -> None:
        """`Caller.refresh`. After a link, the memory and the conversation are those of the joined person."""
        caller = self.caller
        await caller.refresh()
        if caller.space != self.memory.space:
            self.memory = self.memory.shared.of_caller(caller)
            self.transcript = self.transcript and self.transcript.in_space(caller.space)

    async def traits(self, waiting: Callable[[Waiting], None]) -> Traits:
        if traits := self.model.known_traits:
            return traits
        traits = await self.model.traits(waiting)
        await self.refresh()  # a first download takes minutes, in which the directory may change
        return traits

    @property
    def session_id(self) -> str | None:
        return self.session.id if self.session else None

    @property
    def speaker(self) -> str | None:
        return self.caller.room.speaker if self.caller.room else None

    @property
    def wiki(self) -> Wiki:
        return Wiki(self.memory.vault, self.caller)

    def tab(self, purpose: Purpose) -> UsageAccount:
        """The person's, in a room too."""
        return UsageAccount(self.memory.shared.meter, self.caller.person.space, purpose, self.caller.verify)

    def charged(self, purpose: Purpose) -> Model:
        return self.model.charging(self.tab(purpose))

    def require_memory(self) -> None:
        if not self.settings.enabled:
            raise MemoryOff

    def require_admin_in_a_room(self) -> None:
        if not self.caller.may_change():
            raise NotYours(N_("In a room, only an admin may do that."))

    def require_author(self, fact: Fact, *others: str | None) -> None:
        if not self.caller.may_change(fact.by, *others):
            raise NotYours(N_("Only the person who saved {id}, or an admin, may do that."), id=fact.id)

    def resume(self, sources: Iterable[Iterable[int]]) -> None:
        """With the `sources` that a confirmation kept."""
        self.sources = tuple(Source(*each) for each in sources)

    def take_receipts(self) -> list[str]:
        receipts, self.receipts = self.receipts, []
        return receipts

    async def note(self, kind: Happening, values: Iterable[str]) -> None:
        """For the session's ledger entry."""
        if self.session and (values := list(values)):
            await self.memory.database.write(session_rows.note, self.session.id, kind, values)
