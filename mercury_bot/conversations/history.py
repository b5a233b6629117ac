"""The history that the model reads of a conversation, and the cache of histories that are in use."""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from cachetools import LRUCache

from mercury_bot.attachments.types import Attachment
from mercury_bot.conversations.archive import Checkpoint, Entry, Transcript
from mercury_bot.conversations.citation import Citation, with_passage_ids
from mercury_bot.i18n import stamp
from mercury_bot.models import Message, estimate_tokens
from mercury_bot.models.normalize import OUTCOME_OPENING
from mercury_bot.rooms.api import ThreadReading
from mercury_bot.util.text import clip

OPENING_REQUEST = (
    "[This person has just signed in and has not written yet. In one or two sentences, greet them, "
    "say that you are Mercury, and ask what they would like to be called.]"
)
CAME_DUE = "[Something that was scheduled came due.]"
SUMMARY_FRAME = "[Summary of the earlier part of this conversation]\n{}\n[End of summary]"
# Providers limit the images and the bytes in one request.
MOST_IMAGES = 20
MOST_HISTORIES = 2000


def as_read(
    text: str, moment: int, zone: str, speaker: str | None = None, attachments: Sequence[Attachment] = ()
) -> Message:
    """Formats a person's message for the model, with its local time and, in a room, its speaker."""
    who = f" {json.dumps(speaker, ensure_ascii=False)} wrote:" if speaker else ""
    body = "\n\n".join(filter(None, (text, *(each.framed for each in attachments))))
    images = tuple(each.image for each in attachments if each.image)
    return Message("user", f"{stamp(moment, zone)}{who}\n{body}", images=images)


def as_outcome(text: str) -> Message:
    """Formats a receipt for the model. It is marked as data, because it can quote an outside service."""
    return Message("assistant", f"{OUTCOME_OPENING}{text}]")


@dataclass(frozen=True)
class Exchange:
    """A question and all that followed it. History is cut only between exchanges, so that a tool call is
    never separated from its result."""

    messages: Sequence[Message]
    through: int
    """The archive position of the exchange's last entry."""
    attached_chars: int = 0
    """The size of the attached files. It is left out of `chars` and counts only against the model's window.
    Otherwise a long file would be dropped whenever the history is rebuilt."""
    cited: Sequence[str] = ()
    """The ids of the passages that the stored answer cites."""

    @cached_property
    def tokens(self) -> int:
        return sum(message.tokens for message in self.messages)

    @cached_property
    def chars(self) -> int:
        return sum(len(message.content) for message in self.messages) - self.attached_chars

    @property
    def is_answered_by_code(self) -> bool:
        answers = self.messages[1:]
        return bool(answers) and all(message.content.startswith(OUTCOME_OPENING) for message in answers)

    def clipped(self, size: "Size", limit: int) -> "Exchange":
        """Returns only the question and the answer, without tool calls, shortened to fit `limit`."""
        answer = "\n\n".join(m.content for m in self.messages if m.role == "assistant" and m.content)
        whole = [self.messages[0], *([Message("assistant", answer)] if answer else [])]
        longest = max(len(message.content) for message in whole)
        while True:
            cut = Exchange([Message(m.role, clip(m.content, longest)) for m in whole], self.through)
            if size(cut) <= limit or longest == 1:
                return cut
            longest = max(1, longest * 9 // 10)


Size = Callable[[Exchange], int]


@dataclass
class History:
    checkpoint: Checkpoint | None = None
    summary: str = ""
    summary_through: int = 0
    exchanges: list[Exchange] = field(default_factory=list)
    token_ceiling: int | None = None
    """A lower limit than the model's window, set once the provider has refused a request as too long."""
    has_gap: bool = False
    """True if exchanges were dropped without a summary. The next turn then rebuilds from the archive."""
    reading: ThreadReading = field(default_factory=ThreadReading)
    is_for_the_team_only: bool = False
    """True if a turn that could read what is the team's has added to it, perhaps in a tool's result."""
    passages: set[str] = field(default_factory=set)
    """The ids of the passages that the model has been given since the history was built."""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.summary) + sum(exchange.tokens for exchange in self.exchanges)

    @property
    def last_exchange(self) -> str:
        """The text of the last exchange without its time stamp, or else the summary."""
        messages = (message for exchange in self.exchanges[-1:] for message in exchange.messages)
        texts = (m.content.partition("\n")[2] if m.role == "user" else m.content for m in messages)
        return " ".join(texts) or self.summary

    @property
    def has_tool_results(self) -> bool:
        return any(message.role == "tool" for exchange in self.exchanges for message in exchange.messages)

    def mentions(self, text: str) -> bool:
        return any(text in message.content for exchange in self.exchanges for message in exchange.messages)

    def messages(self, current: Iterable[Message], first: Iterable[Message] = ()) -> list[Message]:
        """Returns the messages to send. Neighbours with one role are joined, because many chat templates
        require that roles alternate."""
        summary = [Message("user", SUMMARY_FRAME.format(self.summary))] if self.summary else []
        joined: list[Message] = []
        every = (*first, *summary, *(m for exchange in self.exchanges for m in exchange.messages), *current)
        for role, neighbours in groupby(every, attrgetter("role")):
            run = list(neighbours)
            joined += run if role == "tool" or len(run) == 1 else [_as_one(run)]
        count = 0
        for index in reversed(range(len(joined))):
            if (count := count + len(joined[index].images)) > MOST_IMAGES:
                joined[index] = joined[index].without_images()
        return joined


def _as_one(messages: Sequence[Message]) -> Message:
    images = tuple(image for message in messages for image in message.images)
    content = "\n\n".join(message.content for message in messages)
    return replace(messages[-1], content=content, images=images[-MOST_IMAGES:])


def exchanges_of(entries: Iterable[tuple[int, Entry]]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    messages: list[Message] = []  # These are the messages of the last exchange.
    for position, entry in entries:
        if entry.refused:
            continue
        if entry.starts_an_exchange:
            text = entry.content if entry.role == "user" else OPENING_REQUEST if entry.opening else CAME_DUE
            asked = as_read(
                text, entry.created_at, entry.time_zone or "UTC", entry.speaker, entry.attachments
            )
            messages = [asked]
            exchanges.append(Exchange(messages, position, sum(len(each.text) for each in entry.attachments)))
        if entry.role == "assistant" and exchanges:
            text = with_passage_ids(entry.content, entry.citations)
            messages.append(Message("assistant", text) if entry.model else as_outcome(text))
            cited = (*exchanges[-1].cited, *(each.id for each in entry.citations))
            exchanges[-1] = replace(exchanges[-1], through=position, cited=cited)
    return exchanges


def newest_within(exchanges: Sequence[Exchange], size: Size, limit: int) -> list[Exchange]:
    count = used = 0
    for exchange in reversed(exchanges):
        used += size(exchange)
        if used > limit:
            break
        count += 1
    return list(exchanges[len(exchanges) - count :])


class HistoryCache:
    """Keeps the histories that are in use until they fall idle. Each can be rebuilt from the archive."""

    def __init__(self, idle_timeout_ms: int) -> None:
        self._idle_seconds = idle_timeout_ms / 1000
        self._cached: LRUCache[tuple[str, ...], tuple[History, asyncio.TimerHandle]] = LRUCache(
            MOST_HISTORIES
        )

    def __len__(self) -> int:
        return len(self._cached)

    def take(self, transcript: Transcript, checkpoint: Checkpoint) -> History | None:
        """Removes the cached history, and returns it if it ends exactly at `checkpoint`."""
        history = self._remove(transcript.address)
        return history if history and history.checkpoint == checkpoint else None

    def keep(self, transcript: Transcript, history: History) -> None:
        self._remove(transcript.address)
        if history.has_gap:
            return
        if len(self._cached) == MOST_HISTORIES:
            _, (_, oldest_timer) = self._cached.popitem()
            oldest_timer.cancel()
        timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._remove, transcript.address)
        self._cached[transcript.address] = history, timer

    def extend(
        self,
        transcript: Transcript,
        history: History,
        end: Checkpoint,
        messages: Sequence[Message],
        cited: Sequence[Citation] = (),
    ) -> None:
        """Advances the history to `end`, adds any messages as one exchange, and caches it again."""
        history.checkpoint = end
        if messages:
            history.exchanges.append(Exchange(messages, end.position, cited=[each.id for each in cited]))
        self.keep(transcript, history)

    def forget(self, transcript: Transcript) -> None:
        self._remove(transcript.address)

    def _remove(self, address: tuple[str, ...]) -> History | None:
        if address not in self._cached:
            return None
        history, timer = self._cached.pop(address)
        timer.cancel()
        return history
