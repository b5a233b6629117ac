"""`Models`: the model that answers in a conversation, and the side models of its console and advisor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Row, update

from mercury_bot.conversations import Entry
from mercury_bot.i18n import N_, UserError
from mercury_bot.memory import Memory
from mercury_bot.memory.sessions import session_rows
from mercury_bot.memory.space_settings import DEFAULT
from mercury_bot.models import Model, Traits, Waiting
from mercury_bot.models.catalogue import Catalogue, ModelListing
from mercury_bot.models.usage import Payer, Purpose, Report, UsageAccount, UsageMeter
from mercury_bot.store.tables import conversations
from mercury_bot.util import clock
from mercury_bot.util.text import escape_markdown, shorten

Side = Literal["console", "advisor"]


@dataclass(frozen=True)
class SideModel:
    model: Model | None
    effort: str | None
    is_locked: bool
    """True if the operator has pinned the model, so that only its effort can be changed."""


class Models:
    SIDES: tuple[Side, ...] = ("console", "advisor")

    def __init__(
        self, catalogue: Catalogue, meter: UsageMeter, memory: Memory, conversation: Row[Any] | None
    ) -> None:
        self.current = catalogue.picked(conversation.model if conversation else None) or catalogue.default
        """The model chosen for this conversation. Call it through `metered`, so that usage is recorded."""
        self.advised_at: int | None = conversation.advised_at if conversation else None
        """The time when the advisor was turned on here or last wrote. It is None while the advisor is off."""
        self.is_new = False
        """True if the session ran on another model before this turn."""
        self._catalogue = catalogue
        self._meter = meter
        self._memory = memory
        self._caller = caller = memory.caller
        room = memory.audience.space if caller.room else None
        self._payer = Payer(caller.person.space, room, caller.database)

    def metered(self, purpose: Purpose) -> Model:
        return self._bound(self.current, purpose)

    async def traits(self, on_wait: Callable[[Waiting], None]) -> Traits:
        if traits := self.current.known_traits:
            return traits
        traits = await self.current.traits(on_wait)
        await self._caller.refresh()  # A download takes minutes, in which the caller's access may change.
        return traits

    async def usage(self) -> Report:
        return await self._meter.report(self._caller.person.space)

    async def listed(self) -> list[ModelListing]:
        return await self._catalogue.listed()

    async def switch(self, typed: str) -> str:
        """Switches the conversation to the model with this name or number. Returns the receipt."""
        name = (await self._selectable(typed)).name
        say = self._caller.say
        transcript = self._memory.transcript
        if name == self.current.name:
            return say("This conversation already runs on {model}.", model=escape_markdown(name))
        await self._update_conversation(model=name)
        receipt = "`/model` " + say("This conversation now runs on {model}.", model=escape_markdown(name))
        assert transcript
        # `refused` keeps the entry out of what any model reads.
        await transcript.append(Entry("assistant", receipt, clock.now(), refused=True, speaker="model"))
        return receipt

    async def used_in_session(self) -> list[tuple[str, int]]:
        """Returns each model of the open session, oldest first, with the time at which it took over."""
        return await self._caller.database.read(
            session_rows.events_of, self._memory.session_id or "", "model"
        )

    def side(self, side: Side) -> SideModel:
        """Returns the model that the operator pinned, or else the one the person picked. Neither has a
        default."""
        overrides = self._memory.overrides
        pin, pick = getattr(self._memory.store.parent.settings.model, side), overrides.get(f"{side}_model")
        model = self._catalogue.get(pin) if pin else self._catalogue.picked(pick)
        effort = overrides.get(f"{side}_effort") if model and model.name == pick else None
        return SideModel(model and self._bound(model, Purpose(side), effort), effort, bool(pin))

    async def pick_side(self, side: Side, typed: str, effort: str = "") -> None:
        """Sets the console's or advisor's model. `typed` is a model's name or number, or `none`."""
        now = self.side(side)
        pinned = now.model.name if now.is_locked and now.model else None
        if pinned and pinned not in (typed, self._catalogue.find(typed)):
            raise UserError(N_("The operator has pinned that model, so only its effort can change."))
        if typed.lower() in ("none", "off", DEFAULT):
            return await self._memory.change_settings({f"{side}_model": DEFAULT, f"{side}_effort": DEFAULT})
        listed = await (self._catalogue.describe(pinned) if pinned else self._selectable(typed))
        if effort not in ("", DEFAULT, *listed.efforts):
            raise UserError(
                N_("The efforts of that model are: {efforts}."), efforts=", ".join((DEFAULT, *listed.efforts))
            )
        await self._memory.change_settings(
            {f"{side}_model": listed.name, f"{side}_effort": effort or DEFAULT}
        )

    def advisor(self, is_forced: bool = False) -> Model | None:
        """Returns the advisor's model, if the advisor is on in this conversation and in the space's
        settings."""
        is_on = (is_forced or self.advised_at is not None) and self._memory.settings.advisor
        return self.side("advisor").model if is_on else None

    async def set_advised(self, is_on: bool) -> None:
        """Turns the advisor on or off in this conversation. Its interval starts now."""
        self.advised_at = clock.now() if is_on else None
        await self._update_conversation(advised_at=self.advised_at)

    def _bound(self, model: Model, purpose: Purpose, effort: str | None = None) -> Model:
        """Bills usage to the speaker, even in a room, and marks the outdated facts in every request."""
        self._payer.space = self._caller.person.space  # A turn follows its person through a link.
        account = UsageAccount(self._meter, self._payer, purpose)
        return model.with_account(account, effort).with_preparation(self._memory.mark_outdated)

    async def _selectable(self, typed: str) -> ModelListing:
        if not (name := self._catalogue.find(typed)):
            raise UserError(
                N_("“{value}” is not one of the models. Send /model for the list."), value=shorten(typed, 60)
            )
        if (listed := await self._catalogue.describe(name)).why_unavailable:
            raise UserError(listed.why_unavailable)
        return listed

    async def _update_conversation(self, **values: Any) -> None:
        if not (transcript := self._memory.transcript):
            raise UserError(N_("That needs a conversation that is kept."))

        def work(connection: Connection) -> None:
            row = transcript.create(connection, clock.now())
            connection.execute(update(conversations).where(conversations.c.id == row.id).values(values))
            if "model" in values:
                session_rows.add_events(connection, self._memory.session_id, "model", [values["model"]])

        await self._caller.database.write(work)
