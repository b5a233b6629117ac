"""Stores actions that wait for a confirmation in SQL, so that they survive a restart and run at most once."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from mercury_bot.i18n import UserError
from mercury_bot.people import Audience
from mercury_bot.store import Database, one_time_codes
from mercury_bot.store.tables import confirmations, conversations
from mercury_bot.util import clock

LIFETIME = 5 * clock.MINUTE
OFFER_LIFETIME = clock.DAY
OFFER = "memory.offer"
"""The name of the one action that lasts a day, and that a bare "yes" can confirm."""
_c = confirmations.c
# This statement is built once, because every turn runs it.
_ACCEPTING_YES = select(_c.id, _c.channel, _c.conversation_id).where(
    _c.person_id == bindparam("person"), _c.accepts_yes, _c.expires_at > bindparam("now")
)


@dataclass(frozen=True)
class Choice:
    key: str
    label: str


@dataclass(frozen=True)
class Consent:
    """The question that a tool asks before it runs. `summary` and the labels are translated plain text."""

    summary: str
    choices: Sequence[Choice] = ()
    staged: Any = None
    """A JSON value that the tool gets back, so that it acts on exactly what the person was shown."""
    resume: bool = False
    """If true, the tool's result goes back to the model instead of being shown to the person."""


@dataclass(frozen=True)
class Proposal:
    """An action that Mercury's own code asks the person to confirm."""

    action: str
    summary: str
    staged: Any = None
    choices: Sequence[Choice] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The arguments, if the action is a tool."""


class RefusedWithProposal(UserError):
    """An error that comes with an alternative action, which the person is asked to confirm."""

    def __init__(self, message: str, proposal: Proposal) -> None:
        super().__init__(message)
        self.proposal = proposal


@dataclass(frozen=True)
class Confirmed:
    choice: str
    """The key of the choice that the person made. It is empty if there were no choices."""
    staged: Any


@dataclass(frozen=True)
class Action:
    """A tool call as it was when the person was asked to confirm it."""

    tool: str
    arguments: Mapping[str, Any]
    staged: Any = None
    resume: bool = False
    replay: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Decision:
    """A person's answer to a pending action. It gives a token, or the action's id and a choice's index."""

    token: str | None = None
    id: str | None = None
    choice: int = 0
    decline: bool = False
    defers_result: bool = False
    """A result that is meant for the model is stored until a `Resume` request asks for the answer."""


@dataclass(frozen=True)
class PendingAction:
    id: str
    channel: str
    conversation: str | None
    session_key: str
    summary: str
    labels: list[str]
    expires_at: int
    tool: str

    @property
    def is_offer(self) -> bool:
        return self.tool == OFFER


@dataclass(frozen=True)
class ConsumedAction:
    id: str
    summary: str
    action: Action
    confirmed: Confirmed


class Confirmations:
    """One person's pending actions in one conversation."""

    def __init__(self, audience: Audience, channel: str, conversation: str | None) -> None:
        self._audience = audience
        self._caller = audience.caller
        self._database = audience.database
        self._channel = channel
        self._conversation = conversation

    async def stage(self, action: Action, consent: Consent) -> tuple[PendingAction, list[str]]:
        """Stores the action, and returns it with a token for each choice. Only the tokens' digests are
        stored, so they cannot be shown again."""

        def work(connection: Connection) -> tuple[PendingAction, list[str]]:
            choices = consent.choices or [Choice("", "")]
            tokens = [one_time_codes.issue(connection, groups=2) for _ in choices]
            stored = [
                asdict(c) | {"digest": one_time_codes.digest(token)}
                for c, token in zip(choices, tokens, strict=True)
            ]
            row_id = self._add(connection, consent.summary, action, stored)
            return next(_pending(row) for row in self._rows(connection) if row.id == row_id), tokens

        return await self._database.write(work)

    async def pending_anywhere(self) -> list[PendingAction]:
        return [_pending(row) for row in await self._database.read(self._rows) if row.result is None]

    async def pending_here(self) -> list[PendingAction]:
        here = (self._channel, self._conversation)
        return [each for each in await self.pending_anywhere() if (each.channel, each.conversation) == here]

    async def consume(self, decision: Decision) -> ConsumedAction | None:
        """Removes and returns the action that the decision names, which invalidates all its tokens. Returns
        None if this conversation has no such action."""

        digest = one_time_codes.digest(one_time_codes.as_typed(decision.token)) if decision.token else None

        def work(connection: Connection) -> ConsumedAction | None:
            for row in filter(self._is_here, self._rows(connection)):
                for index, choice in enumerate(row.choices):
                    if choice["digest"] == digest or (row.id, index) == (decision.id, decision.choice):
                        return _consume(connection, row, choice["key"])
            return None

        return await self._database.write(work)

    async def consume_all(self) -> list[ConsumedAction]:
        def work(connection: Connection) -> list[ConsumedAction]:
            waiting = (row for row in self._rows(connection) if self._is_here(row) and row.result is None)
            return [_consume(connection, row, "") for row in waiting]

        return await self._database.write(work)

    def latest_offer(self, connection: Connection, conversation_id: int | None) -> str | None:
        """Returns the id of the offer that the person has had here since their last message."""
        rows = connection.execute(_ACCEPTING_YES, {"person": self._caller.person.id, "now": clock.now()})
        here = (
            row.id for row in rows if (row.channel, row.conversation_id) == (self._channel, conversation_id)
        )
        # A conversation that has no row yet must not match the offers made outside any conversation.
        return next(here, None) if conversation_id or not self._conversation else None

    async def stop_accepting_yes(self, offer_id: str) -> None:
        await self._database.change(update(confirmations).filter_by(id=offer_id).values(accepts_yes=False))

    async def keep_result(self, action: Action, result: str) -> None:
        await self._database.write(self._add, "", action, [], result)

    async def take_result(self) -> tuple[Action, str] | None:
        def work(connection: Connection) -> tuple[Action, str] | None:
            for row in self._rows(connection):
                if self._is_here(row) and row.result is not None:
                    _remove(connection, row)
                    return Action(**row.action), row.result
            return None

        return await self._database.write(work)

    def _add(
        self,
        connection: Connection,
        summary: str,
        action: Action,
        choices: list[Any],
        result: str | None = None,
    ) -> str:
        now, row_id, caller = clock.now(), secrets.token_hex(12), self._caller
        connection.execute(delete(confirmations).where(confirmations.c.expires_at <= now))
        connection.execute(
            insert(confirmations).values(
                id=row_id,
                person_id=caller.person.id,
                channel=self._channel,
                conversation_id=self._audience.space.conversation_id(self._channel, self._conversation),
                session_key=caller.session_key(self._conversation),
                summary=summary,
                action=asdict(action),
                choices=choices,
                result=result,
                expires_at=now + (OFFER_LIFETIME if action.tool == OFFER else LIFETIME),
                accepts_yes=action.tool == OFFER,
            )
        )
        return row_id

    def _rows(self, connection: Connection) -> list[Row[Any]]:
        query = (
            select(confirmations, conversations.c.key.label("conversation"))
            .outerjoin(conversations)
            .where(
                confirmations.c.person_id == self._caller.person.id, confirmations.c.expires_at > clock.now()
            )
            .order_by(confirmations.c.expires_at)
        )
        return list(connection.execute(query))

    def _is_here(self, row: Row[Any]) -> bool:
        return (row.channel, row.conversation) == (self._channel, self._conversation)


async def forget_results(database: Database) -> None:
    """Deletes deferred results at start-up, since the clients that waited for them have disconnected."""
    await database.change(delete(confirmations).where(confirmations.c.result.is_not(None)))


def _consume(connection: Connection, row: Row[Any], choice: str) -> ConsumedAction:
    _remove(connection, row)
    action = Action(**row.action)
    return ConsumedAction(row.id, row.summary, action, Confirmed(choice, action.staged))


def _remove(connection: Connection, row: Row[Any]) -> None:
    connection.execute(delete(confirmations).where(confirmations.c.id == row.id))


def _pending(row: Row[Any]) -> PendingAction:
    labels = [choice["label"] for choice in row.choices]
    place = row.channel, row.conversation, row.session_key
    return PendingAction(row.id, *place, row.summary, labels, row.expires_at, row.action["tool"])
