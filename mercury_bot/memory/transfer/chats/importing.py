"""Stores an export's conversations a batch at a time. Their text is only stored, and never acted on."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import IO, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, func, select

from mercury_bot.auth.redaction import redact_all
from mercury_bot.i18n import N_, Catalog, UserError
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.transfer.chats import chatgpt, claude
from mercury_bot.memory.transfer.chats.conversation import Conversation, LeftOut
from mercury_bot.memory.transfer.chats.files import DAMAGE, Download
from mercury_bot.memory.transfer.chats.json_array import Element, elements
from mercury_bot.memory.transfer.export_format import LONGEST_MESSAGE, MessageRow
from mercury_bot.memory.transfer.importing import Progress
from mercury_bot.memory.transfer.message_batches import add_messages, in_batches
from mercury_bot.people import Audience
from mercury_bot.store.tables import messages
from mercury_bot.util import clock, long_work
from mercury_bot.util.text import excerpt, sanitize, shorten

MOST_CONVERSATIONS = 100_000
MOST_PROBLEMS = 50
LONGEST_TITLE = 100
WEB_CHANNEL = "http"


class Problem(NamedTuple):
    number: int
    """The conversation's place in the export, from 1."""
    reason: str


@dataclass
class ChatReport:
    conversations: int = 0
    """How many are new. One that has only grown adds to `messages` alone."""
    messages: int = 0
    known: int = 0
    left_out: Counter[LeftOut] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    """Why the first `MOST_PROBLEMS` conversations could not be read."""

    @property
    def skipped(self) -> int:
        return self.left_out[LeftOut.BROKEN]

    @property
    def kinds_left_out(self) -> list[tuple[LeftOut, int]]:
        return [(kind, self.left_out[kind]) for kind in LeftOut if self.left_out[kind]]


class _Row(MessageRow):
    nth: int
    """Numbers, from 1, the conversation's messages that have this role and timestamp."""


async def import_chats(
    memory: MemoryAccess, file: IO[bytes], catalog: Catalog, progress: Progress
) -> ChatReport:
    """Adds the messages that are not stored yet. Problems are reported in the language of `catalog`."""
    records, audience, report = memory.store.parent.settings.records, memory.audience, ChatReport()
    if not records.are_kept:
        raise UserError(N_("No transcripts are kept here."))
    download = await asyncio.to_thread(Download, file)
    report.left_out[LeftOut.FILES] = download.other_files
    oldest = clock.now() - records.retention_days * clock.DAY if records.retention_days else 0
    batches = in_batches(_Reader(download, report, catalog, oldest).rows())
    percent, queue = 0, f"import/{audience.space.key}"
    while batch := await long_work.on_thread(queue, lambda: next(batches, None)):
        rows = await _redacted(audience, batch)
        conversations, added = await audience.database.write(_add_new, audience, rows)
        await long_work.rest()
        report.conversations += conversations
        report.messages += added
        report.known += len(rows) - added
        if percent < (percent := min(99, 100 * download.bytes_read // download.size)):
            progress("percent imported", percent, 100)
    progress("percent imported", 100, 100)
    return report


@dataclass
class _Reader:
    """Holds one conversation at a time, and notes in the report what it leaves out. It blocks."""

    download: Download
    report: ChatReport
    catalog: Catalog
    oldest: int
    number: int = 0

    def rows(self) -> Iterator[_Row]:
        for element in long_work.in_steps(self._elements()):
            self.number += 1
            if self.number > MOST_CONVERSATIONS:
                reason = N_("An export may have {limit} conversations. This one and the rest were not read.")
                self._skip(self.catalog.say(reason, limit=MOST_CONVERSATIONS))
                return
            try:
                conversation = _read(element)
            except UserError as problem:
                self._skip(problem.said_in(self.catalog))
            else:
                yield from self._rows_of(conversation)

    def _elements(self) -> Iterator[Element]:
        for json_file in self.download.json_files:
            try:
                yield from elements(self.download.chunks(json_file))
            except DAMAGE:
                self.number += 1
                reason = N_("{name} is cut off or damaged from here on. Download it again.")
                self._skip(self.catalog.say(reason, name=json_file.name))

    def _rows_of(self, conversation: Conversation) -> Iterator[_Row]:
        left_out = self.report.left_out
        left_out.update(conversation.left_out)
        if conversation.is_empty:
            left_out[LeftOut.EMPTY] += 1
            return
        # A title is cut to its length only after redaction, so that no secret is cut in half.
        title = excerpt(sanitize(conversation.title), 5 * LONGEST_TITLE)
        seen: Counter[tuple[str, int]] = Counter()
        for role, text, at in long_work.in_steps(conversation.messages):
            if at < self.oldest:
                left_out[LeftOut.EXPIRED] += 1
                continue
            if len(text) > LONGEST_MESSAGE:
                left_out[LeftOut.ENDINGS] += 1
                text = shorten(text, LONGEST_MESSAGE - 1)
            seen[role, at] += 1
            yield _Row.model_construct(
                type="message",
                channel=WEB_CHANNEL,
                conversation_id=conversation.key,
                title=title,
                role=role,
                content=text,
                timestamp=at,
                nth=seen[role, at],
            )

    def _skip(self, reason: str) -> None:
        self.report.left_out[LeftOut.BROKEN] += 1
        if len(self.report.problems) < MOST_PROBLEMS:
            self.report.problems.append(Problem(self.number, reason))


def _read(element: Element) -> Conversation:
    try:
        match value := element.parsed():
            case {"mapping": _}:
                return chatgpt.read(value)
            case {"chat_messages": _}:
                return claude.read(value)
    except ValidationError as invalid:
        where = ".".join(map(str, invalid.errors()[0]["loc"])) or "mapping"
        raise UserError(N_("Its field {field} is missing or not valid."), field=where) from None
    raise UserError(N_("It is not a conversation from ChatGPT or Claude."))


async def _redacted(audience: Audience, rows: Sequence[_Row]) -> list[_Row]:
    texts = await redact_all(
        audience.database, [text for row in rows for text in (row.title or "", row.content)]
    )
    return [
        row.model_copy(update={"title": shorten(title, LONGEST_TITLE - 1) or None, "content": content})
        for row, title, content in zip(rows, texts[::2], texts[1::2], strict=True)
    ]


def _add_new(connection: Connection, audience: Audience, rows: Sequence[_Row]) -> tuple[int, int]:
    """Returns how many conversations and messages were new.

    A message is known by its role and time, not its text, so one that was redacted or erased stays so.
    """
    m, conversations, added = messages.c, 0, 0
    for key, of_one in groupby(rows, attrgetter("conversation_id")):
        query = select(m.role, m.created_at, func.count()).group_by(m.role, m.created_at)
        query = query.where(m.conversation_id == audience.space.conversation_id(WEB_CHANNEL, key))
        stored = {(role, at): count for role, at, count in connection.execute(query)}
        new = [row for row in of_one if row.nth > stored.get((row.role, row.timestamp), 0)]
        add_messages(connection, audience, new)
        conversations += not stored
        added += len(new)
    return conversations, added
