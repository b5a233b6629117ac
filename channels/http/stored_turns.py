"""Stores the turns that have a `messageId`: their place in the inbox, their files and their event stream."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, islice
from typing import Any, BinaryIO, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from mercury_bot.channel import (
    CHUNK_BYTES,
    Client,
    Decision,
    Mercury,
    Scope,
    Standing,
    TurnContext,
    Upload,
    chat_events,
    clock,
    conversations,
    http_turn_parts,
    http_turns,
    new_spool,
    queue_is_full,
)

from ..chat.attempts import Record
from ..chat.event_queues import KEPT_FOR, StoredEvents

CHANNEL = "http"
DELIVERY_PREFIX = "http/"
MOST_LISTED = 100
FIRST_WORDS_CHARS = 120
MOST_PIECES, PIECES_AT_ONCE = 100_000, 32
FILE, STREAM = "file", "stream"
_FREE_OF_DATA = ("type", "message", "interrupted", "failed")
_turns, _parts = http_turns.c, http_turn_parts.c


@dataclass
class Job:
    """Whom to run a turn for. What they asked is stored with the conversation, and erased with it."""

    account: str
    client: Client
    standing: Standing | None
    process: str | None
    """For a turn that is not detached, the process that holds its connection."""
    had_effects: bool = False
    id: int = 0
    record: Record = field(default_factory=Record)
    scope: Scope | None = None


@dataclass(frozen=True)
class StoredFile:
    name: str
    media_type: str
    size: int


@dataclass(frozen=True)
class Content:
    """What was asked: a text with files, a decision, a resumption, or else an opening. Then how it ended."""

    text: str = ""
    files: Sequence[StoredFile] = ()
    decision: Decision | None = None
    is_resume: bool = False
    events: Sequence[dict[str, Any]] = field(default_factory=list)
    position: int = 0
    """The position of the answer in the transcript or, if that has none, of the message before the turn."""
    is_answer_stored: bool = False

    @property
    def first_words(self) -> str:
        return self.text[:FIRST_WORDS_CHARS] or next((each.name for each in self.files), "")

    def without_text(self) -> "Content":
        """Keeps only how the turn ended and where it stands in the transcript."""
        ending = {name: value for name, value in self.events[-1].items() if name in _FREE_OF_DATA}
        return replace(self, text="", files=(), events=[ending | {"text": ""}])


class StoredTurn(NamedTuple):
    id: int
    message_id: str
    attempt: int
    is_done: bool
    content: Content | None
    """It is None once something in the space has been erased."""
    revision: int = 0
    """The conversation's revision when this attempt began."""


class Progress(NamedTuple):
    attempt: int
    is_done: bool
    frames: str


_CONTENT = TypeAdapter(Content)


class StoredTurns(StoredEvents[Job]):
    def __init__(self, mercury: Mercury) -> None:
        super().__init__(mercury, CHANNEL, TypeAdapter(Job))
        settings = mercury.settings
        self._most_waiting = settings.turn.max_queued
        # Where no transcript is kept, a turn lasts only as long as the model's own history of it.
        self._text_kept_for = KEPT_FOR if settings.records.are_kept else settings.session.idle_timeout_ms

    async def add(
        self,
        context: TurnContext,
        message_id: str,
        job: Job,
        content: Content,
        files: Sequence[BinaryIO],
        is_ordered: bool,
    ) -> tuple[int, str | None]:
        """Returns the turn's id and its queue. The queue is None if this message id was stored before."""
        transcript = context.transcript
        assert transcript

        def work(connection: Connection) -> tuple[int, str | None]:
            conversation_id, key = transcript.create(connection, clock.now()).id, secrets.token_hex(12)
            same = select(_turns.id).filter_by(conversation_id=conversation_id, message_id=message_id)
            if turn_id := connection.scalar(same):
                return turn_id, None
            queue = str(conversation_id) if is_ordered else key
            if self._length(connection, queue) > self._most_waiting:
                raise queue_is_full(context.caller)
            turn_id = self._insert(connection, key, queue, job)
            row = {"id": turn_id, "conversation_id": conversation_id, "message_id": message_id, "attempt": 0}
            connection.execute(
                insert(http_turns), row | {"is_done": False, "content": self._seal(_CONTENT, content)}
            )
            for index, file in enumerate(files):
                file.seek(0)
                pieces = enumerate(iter(partial(file.read, CHUNK_BYTES), b""), index * MOST_PIECES)
                while batch := [self._piece(turn_id, *each) for each in islice(pieces, PIECES_AT_ONCE)]:
                    connection.execute(insert(http_turn_parts), batch)
            return turn_id, queue

        return await context.caller.database.write(work)

    async def of_conversation(self, context: TurnContext, message_id: str | None = None) -> list[StoredTurn]:
        """Returns the newest turns, oldest first, or the one with this message id."""

        def work(connection: Connection) -> list[StoredTurn]:
            if not (context.transcript and (row := context.transcript.find(connection))):
                return []
            query = select(http_turns).filter_by(conversation_id=row.id).order_by(_turns.id.desc())
            query = query.filter_by(message_id=message_id) if message_id else query.limit(MOST_LISTED)
            return [self._turn(each) for each in connection.execute(query).all()[::-1]]

        return await context.caller.database.read(work)

    async def unfinished(self, context: TurnContext) -> dict[str, str]:
        """Maps each conversation that has an unfinished turn to that turn's first words or file name."""
        query = select(conversations.c.key, _turns.content).join_from(http_turns, conversations)
        query = query.where(conversations.c.space == context.audience.space.key, ~_turns.is_done)
        rows = await context.caller.database.read(lambda c: c.execute(query.order_by(_turns.id.desc())).all())
        asked = {key: self._unseal(_CONTENT, content) or Content() for key, content in rows}
        return {key: each.first_words for key, each in asked.items()}

    async def begin(self, turn_id: int) -> tuple[StoredTurn, str, str] | None:
        """Starts another attempt. Returns the turn, its space and its conversation, or None if it is over."""

        def work(connection: Connection) -> tuple[StoredTurn, str, str] | None:
            c = conversations.c
            query = select(http_turns, c.space, c.key, c.revision).join(conversations)
            if not (row := connection.execute(query.where(_turns.id == turn_id, ~_turns.is_done)).first()):
                return None
            connection.execute(update(http_turns).filter_by(id=turn_id).values(attempt=row.attempt + 1))
            connection.execute(delete(http_turn_parts).filter_by(turn_id=turn_id, kind=STREAM))
            return (
                self._turn(row)._replace(attempt=row.attempt + 1, revision=row.revision),
                row.space,
                row.key,
            )

        return await self._locking(f"event/{turn_id}").write(work)

    def uploads(self, turn_id: int, files: Sequence[StoredFile]) -> list[Upload]:
        def upload(index: int, file: StoredFile) -> Upload:
            def read(connection: Connection) -> BinaryIO:
                copy, query = new_spool(), select(_parts.content).filter_by(turn_id=turn_id, kind=FILE)
                for number in count(index * MOST_PIECES):
                    if not (sealed := connection.scalar(query.filter_by(start=number))):
                        break
                    copy.write(base64.b64decode(self._sealer.unseal(sealed) or ""))
                return copy

            return Upload(file.name, lambda _max_bytes: self._database.read(read), file.media_type, file.size)

        return [upload(index, file) for index, file in enumerate(files)]

    async def append(self, turn: StoredTurn, start: int, frames: str, ended: Content | None = None) -> None:
        """Stores the next piece of the stream. With `ended`, it is the last, and the files are deleted."""

        def work(connection: Connection) -> None:
            # The conversation may have been erased, or another replica may have taken the turn over.
            is_ours = (_turns.id == turn.id, _turns.attempt == turn.attempt, ~_turns.is_done)
            query = select(conversations.c.revision).join(http_turns).where(*is_ours)
            revision = connection.scalar(query.with_for_update(read=True, of=conversations))
            if revision is None:
                return
            parts = delete(http_turn_parts).filter_by(turn_id=turn.id)
            # The stream may quote what was erased or unlinked while the turn ran.
            if is_outdated := revision != turn.revision:
                connection.execute(parts.filter_by(kind=STREAM))
            else:
                connection.execute(parts.filter_by(kind=STREAM, start=start))
                piece = {
                    "turn_id": turn.id,
                    "kind": STREAM,
                    "start": start,
                    "content": self._sealer.seal(frames),
                }
                connection.execute(insert(http_turn_parts), piece)
            if ended:
                connection.execute(parts.filter_by(kind=FILE))
                content = self._seal(_CONTENT, ended.without_text() if is_outdated else ended)
                connection.execute(
                    update(http_turns).filter_by(id=turn.id).values(is_done=True, content=content)
                )

        await self._locking(f"event/{turn.id}").write(work)

    async def progress(self, turn_id: int, after: int) -> Progress | None:
        """Returns the stream from character `after` on, or None if the turn is gone."""

        def work(connection: Connection) -> Progress | None:
            if not (
                row := connection.execute(
                    select(_turns.attempt, _turns.is_done).filter_by(id=turn_id)
                ).first()
            ):
                return None
            pieces = select(_parts.start, _parts.content).filter_by(turn_id=turn_id, kind=STREAM)
            begun = pieces.with_only_columns(_parts.start).where(_parts.start <= after)
            first = connection.scalar(begun.order_by(_parts.start.desc()).limit(1)) or 0
            found = connection.execute(pieces.where(_parts.start >= first).order_by(_parts.start))
            frames = "".join(self._sealer.unseal(each.content) or "" for each in found)
            return Progress(row.attempt, row.is_done, frames[after - first :])

        return await self._database.read(work)

    async def delete_old(self) -> None:
        """The ids stay for the whole time, even where the text does not, so that a repeat is still known."""
        c = chat_events.c

        def older_than(age: int) -> ColumnElement[bool]:
            return (c.channel == CHANNEL) & c.job.is_(None) & (c.created_at < clock.now() - age)

        def work(connection: Connection) -> None:
            connection.execute(delete(chat_events).where(older_than(KEPT_FOR)))
            expired = select(c.id).where(older_than(self._text_kept_for))
            connection.execute(delete(http_turn_parts).where(_parts.turn_id.in_(expired)))
            has_text = update(http_turns).where(_turns.id.in_(expired), _turns.content.is_not(None))
            connection.execute(has_text.values(content=None))

        await self._database.write(work)

    def _piece(self, turn_id: int, number: int, content: bytes) -> dict[str, object]:
        sealed = self._sealer.seal(base64.b64encode(content).decode())
        return {"turn_id": turn_id, "kind": FILE, "start": number, "content": sealed}

    def _turn(self, row: Row[Any]) -> StoredTurn:
        content = self._unseal(_CONTENT, row.content) if row.content else None
        return StoredTurn(row.id, row.message_id, row.attempt, row.is_done, content)
