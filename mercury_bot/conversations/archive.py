"""Stores every message of every conversation in SQL, word for word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, and_, bindparam, exists, func, insert, select, tuple_, update

from mercury_bot.attachments import rows as attachment_rows
from mercury_bot.attachments.types import Attachment
from mercury_bot.conversations.citation import Citation
from mercury_bot.people import Audience
from mercury_bot.store.space import ERASED
from mercury_bot.store.tables import attachments, conversations, messages
from mercury_bot.util.text import shorten

PREVIEW_CHARS = 120
TAIL_BATCH = 100
MOST_DELIVERIES = 2000
CONVERSATION_KEY = re.compile(r"[A-Za-z0-9_-]{1,128}")
"""The conversation names that an HTTP client may choose. Chat platforms have their own."""


@dataclass(frozen=True)
class Entry:
    role: Literal["user", "assistant"]
    content: str
    created_at: int
    account: str | None = None
    time_zone: str | None = None
    interrupted: bool = False
    refused: bool = False
    opening: bool = False
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    speaker: str | None = None
    delivery: str | None = None
    """The key of the chat event that brought a question, or of the reminder that this entry announces."""
    citations: Sequence[Citation] = ()
    attachments: Sequence[Attachment] = ()

    @property
    def starts_an_exchange(self) -> bool:
        return self.role == "user" or self.opening or self.delivery is not None


class Checkpoint(NamedTuple):
    """A conversation's state at one moment. A cached history is valid only for the one it was built at."""

    conversation_id: int
    position: int
    fresh_after: int
    revision: int = 0

    @property
    def previous(self) -> "Checkpoint":
        return self._replace(position=self.position - 1)

    def follows(self, earlier: "Checkpoint | None") -> bool:
        """Returns False if another process wrote to the conversation between `earlier` and this state."""
        return earlier in (self, self.previous) if earlier else self.position == 1


class Page(NamedTuple):
    title: str | None
    entries: list[tuple[int, Entry]]
    next_position: int | None
    revision: int = 0


class Tail(NamedTuple):
    summary: str
    summary_through: int
    entries: list[tuple[int, Entry]]


@dataclass(frozen=True)
class Listing:
    key: str
    title: str | None
    last_at: int
    preview: str
    row_id: int
    first_words: str | None


_ENTRY = [messages.c[field.name] for field in fields(Entry) if field.name != "attachments"]
_NAMED = and_(
    conversations.c.space == bindparam("in_space"),
    conversations.c.channel == bindparam("in_channel"),
    conversations.c.key == bindparam("named"),
)
# These statements are built once, because every turn runs them.
_ADVANCE = (
    update(conversations)
    .values(length=conversations.c.length + 1, last_at=bindparam("at"))
    .returning(
        conversations.c.id, conversations.c.length, conversations.c.fresh_after, conversations.c.revision
    )
)
_ADVANCE_BY_NAME = _ADVANCE.where(_NAMED)
_ADVANCE_BY_ID = _ADVANCE.where(
    conversations.c.id == bindparam("row_id"), conversations.c.space != ERASED.key
)
_FIND = select(conversations).where(_NAMED)
_ADD_MESSAGE = insert(messages).returning(messages.c.id)
_SPAN = (
    select(messages.c.position, exists().where(attachments.c.message_id == messages.c.id), *_ENTRY)
    .where(messages.c.conversation_id == bindparam("row_id"))
    .where(messages.c.position > bindparam("after"), messages.c.position <= bindparam("last"))
    .order_by(messages.c.position.desc())
    .limit(TAIL_BATCH)
)


class Archive:
    """One space's conversations on one channel. Without `keeps_text`, messages are counted, not stored."""

    def __init__(self, audience: Audience, channel: str, keeps_text: bool = True) -> None:
        self._keeps_text = keeps_text
        self._audience = audience
        self._channel = channel

    def transcript(self, key: str) -> "Transcript":
        return Transcript(self._audience, self._channel, key, self._keeps_text)

    async def newest(self, limit: int, before: tuple[int, ...] | None = None) -> list[Listing]:
        """Lists conversations, newest first. `before` is the `(last_at, row_id)` that ended the last page."""
        c, stored = conversations.c, messages.alias()
        last = (
            select(func.max(stored.c.position))
            .where(stored.c.conversation_id == c.id)
            .correlate(conversations)
            .scalar_subquery()
        )
        file = select(attachments.c.name).where(attachments.c.message_id == stored.c.id).correlate(stored)
        words = func.nullif(func.substr(stored.c.content, 1, PREVIEW_CHARS + 1), "")
        first = select(func.coalesce(words, file.limit(1).scalar_subquery())).correlate(conversations)
        first = first.where(stored.c.conversation_id == c.id, stored.c.role == "user")
        first = first.order_by(stored.c.position)
        query = (
            select(c.key, c.title, c.last_at, func.substr(messages.c.content, 1, PREVIEW_CHARS + 1), c.id)
            .add_columns(first.limit(1).scalar_subquery())
            .join_from(
                conversations, messages, and_(messages.c.conversation_id == c.id, messages.c.position == last)
            )
            .where(c.space == self._audience.space.key, c.channel == self._channel)
            .order_by(c.last_at.desc(), c.id.desc())
            .limit(limit)
        )
        if before:
            query = query.where(tuple_(c.last_at, c.id) < before)
        rows = await self._audience.database.read(lambda connection: connection.execute(query).all())
        return [
            Listing(
                key, title, at, shorten(text, PREVIEW_CHARS), row_id, start and shorten(start, PREVIEW_CHARS)
            )
            for key, title, at, text, row_id, start in rows
        ]


class Transcript:
    """One conversation's stored messages. Its row is created when the first entry is added."""

    def __init__(self, audience: Audience, channel: str, key: str, keeps_text: bool = True) -> None:
        self._keeps_text = keeps_text
        self.channel = channel
        self._key = key
        self._audience = audience
        self._database = audience.database

    @property
    def address(self) -> tuple[str, str, str]:
        return self._audience.space.key, self.channel, self._key

    @property
    def _name(self) -> dict[str, str]:
        return {"in_space": self._audience.space.key, "in_channel": self.channel, "named": self._key}

    async def append(self, entry: Entry) -> Checkpoint:
        return await self._database.write(self.add, entry)

    def add(self, connection: Connection, entry: Entry) -> Checkpoint:
        values = {**self._name, "at": entry.created_at}
        if not (row := connection.execute(_ADVANCE_BY_NAME, values).first()):
            self.create(connection, entry.created_at)
            row = connection.execute(_ADVANCE_BY_NAME, values).one()
        return self._add(connection, Checkpoint(*row), entry)

    def create(self, connection: Connection, at: int) -> Row[Any]:
        """Returns the conversation's row, after creating an empty one if there is none."""
        if row := self.find(connection):
            return row
        space, channel, key = self.address
        empty = {"length": 0, "last_at": at, "fresh_after": 0, "summary": "", "summary_through": 0}
        connection.execute(insert(conversations), {"space": space, "channel": channel, "key": key, **empty})
        return self.create(connection, at)

    async def answer(self, last: Checkpoint | None, entry: Entry) -> Checkpoint | None:
        """Adds `entry` after `last`, unless it has no text. Returns None if the conversation is gone."""
        if last is None:
            return await self.append(entry) if entry.content else None

        def work(connection: Connection) -> Checkpoint | None:
            if entry.interrupted:
                m = messages.c
                asked = m.conversation_id == last.conversation_id, m.position == last.position
                question = update(messages).where(*asked, m.role == "user")
                connection.execute(question.values(interrupted=True, refused=m.refused | entry.refused))
            if not entry.content:
                return last if self.find(connection) else None
            advanced = connection.execute(
                _ADVANCE_BY_ID, {"row_id": last.conversation_id, "at": entry.created_at}
            )
            return self._add(connection, Checkpoint(*row), entry) if (row := advanced.first()) else None

        return await self._database.write(work)

    async def last_typed_by(self, account: str, before: int) -> tuple[int, str] | None:
        """Returns the position and text of the account's last message before `before` and since `/new`."""
        m = messages.c
        query = (
            select(m.position, m.content)
            .join(conversations)
            .where(_NAMED, m.role == "user", m.account == account)
            .where(m.position < before, m.position > conversations.c.fresh_after)
            .order_by(m.position.desc())
            .limit(1)
        )
        row = await self._database.read(lambda connection: connection.execute(query, self._name).first())
        return row and (row.position, row.content)

    async def exchange_of(self, delivery: str) -> list[Entry]:
        """Returns the question that was stored with this delivery key and its answer, if they exist."""

        def work(connection: Connection) -> list[Entry]:
            if not (row := self.find(connection)):
                return []
            later: list[Entry] = []
            for at, has_files, *values in islice(
                _newest_first(connection, row.id, row.length, 0), TAIL_BATCH
            ):
                files = (
                    attachment_rows.whole(connection, row.id, at) if has_files and values[0] != "user" else ()
                )
                if (entry := _entry(values, files)).role == "user":
                    # A reminder may have arrived between the question and its answer.
                    answers = [each for each in later if not each.starts_an_exchange]
                    return [entry, *answers[-1:]] if entry.delivery == delivery else []
                later.append(entry)
            return []

        return await self._database.read(work)

    async def deliveries(self) -> dict[str, bool]:
        """Returns the delivery keys of the latest questions, each with whether `/new` hides it."""
        m, c = messages.c, conversations.c
        query = select(m.delivery, m.position <= c.fresh_after).join(conversations)
        query = query.where(_NAMED, m.delivery.is_not(None), m.position > c.length - MOST_DELIVERIES)
        rows = await self._database.read(lambda connection: connection.execute(query, self._name).all())
        return {key: bool(is_hidden) for key, is_hidden in rows}

    async def files(self) -> dict[int, Attachment]:
        """Returns the files that the model may open, by row id and newest first."""

        def work(connection: Connection) -> dict[int, Attachment]:
            row = self.find(connection)
            return attachment_rows.newest(connection, row.id, row.fresh_after) if row else {}

        return await self._database.read(work)

    async def mark_read(self, through: int) -> None:
        is_seen = conversations.c.unread_position <= through
        await self._change(update(conversations).where(is_seen).values(unread_position=None))

    async def title(self) -> str | None:
        row = await self._database.read(self.find)
        return row and row.title

    async def checkpoint(self) -> Checkpoint | None:
        row = await self._database.read(self.find)
        return Checkpoint(row.id, row.length, row.fresh_after, row.revision) if row else None

    async def page(self, limit: int, beyond: int | None = None, backwards: bool = False) -> Page:
        """Returns the entries after position `beyond`, or with `backwards` those before it, oldest first.

        Attachments come with only a name and a kind, and for a recording its transcript.
        """
        position = messages.c.position

        def work(connection: Connection) -> Page:
            if not (row := self.find(connection)):
                return Page(None, [], None)
            query = select(position, *_ENTRY).where(messages.c.conversation_id == row.id).limit(limit + 1)
            if beyond is not None:
                query = query.where(position < beyond if backwards else position > beyond)
            found = connection.execute(query.order_by(position.desc() if backwards else position)).all()
            shown = sorted(found[:limit], key=lambda each: each[0])
            files = attachment_rows.listed(connection, row.id, shown[0][0], shown[-1][0]) if shown else {}
            entries = [(at, _entry(values, files.get(at, ()))) for at, *values in shown]
            return Page(
                row.title, entries, found[limit - 1].position if len(found) > limit else None, row.revision
            )

        return await self._database.read(work)

    async def tail(self, chars: int, through: int | None = None) -> Tail:
        """Returns the newest entries since `/new`, oldest first. It reads back until it has `chars`
        characters and is at the start of an exchange."""

        def work(connection: Connection) -> Tail:
            if not (row := self.find(connection)):
                return Tail("", 0, [])
            newest = row.length if through is None else through
            entries, size = [], 0
            for position, has_files, *values in _newest_first(connection, row.id, newest, row.fresh_after):
                files = attachment_rows.for_the_model(connection, row.id, position) if has_files else ()
                entries.append((position, entry := _entry(values, files)))
                size += len(entry.content) + sum(each.chars for each in files)
                if size >= chars and entry.starts_an_exchange:
                    break
            return Tail(row.summary, row.summary_through, entries[::-1])

        return await self._database.read(work)

    async def save_summary(self, checkpoint: Checkpoint, summary: str, through: int) -> None:
        """Stores the summary, unless the conversation has since been deleted, revised or started afresh."""
        c = conversations.c
        same = (
            c.id == checkpoint.conversation_id,
            c.fresh_after == checkpoint.fresh_after,
            c.revision == checkpoint.revision,
        )
        if self._keeps_text:
            await self._change(
                update(conversations).where(*same).values(summary=summary, summary_through=through)
            )

    async def start_afresh(self) -> None:
        length = conversations.c.length
        await self._change(
            update(conversations).values(fresh_after=length, summary="", summary_through=length)
        )

    async def rename(self, title: str) -> bool:
        return await self._change(update(conversations).values(title=title))

    async def _change(self, statement: Any) -> bool:
        return await self._database.change(statement.where(_NAMED), self._name)

    def find(self, connection: Connection) -> Row[Any] | None:
        return connection.execute(_FIND, self._name).first()

    def _add(self, connection: Connection, checkpoint: Checkpoint, entry: Entry) -> Checkpoint:
        if self._keeps_text:
            row = {
                "conversation_id": checkpoint.conversation_id,
                "position": checkpoint.position,
                **vars(entry),
                "citations": [*map(vars, entry.citations)] or None,
            }
            del row["attachments"]
            message_id = connection.execute(_ADD_MESSAGE, row).scalar_one()
            attachment_rows.add(connection, message_id, entry.attachments)
            if entry.role == "assistant" and entry.delivery:
                unread = update(conversations).filter_by(id=checkpoint.conversation_id)
                connection.execute(unread.values(unread_position=checkpoint.position))
        return checkpoint


def _newest_first(
    connection: Connection, conversation_id: int, through: int, after: int
) -> Iterator[Sequence[Any]]:
    """Yields messages from newest to oldest, in batches, because a driver may fetch every matching row."""
    while rows := connection.execute(
        _SPAN, {"row_id": conversation_id, "after": after, "last": through}
    ).all():
        yield from rows
        through = rows[-1].position - 1


def _entry(columns: Sequence[Any], files: Sequence[Attachment]) -> Entry:
    values: list[Any] = [*columns[:-1], tuple(Citation(**each) for each in columns[-1] or ()), files]
    return Entry(*values)
