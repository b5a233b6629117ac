"""Finds the corrected and retired facts that a text still holds, and writes a note that says what changed.

History, summaries and session notes are never rewritten. The note goes with each request to a model instead.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from mercury_bot.memory.gist import Gist, gist_of
from mercury_bot.memory.pages import EndReason, Fact, LedgerEntry, Library
from mercury_bot.memory.pages.fact import RECORD_ID, duplicate_key
from mercury_bot.models import Message, Request
from mercury_bot.models.normalize import STAMP
from mercury_bot.search.tokenizer import word_starts
from mercury_bot.util.text import clip, paragraphs

HEADING = "[Some of this text is out of date. Memory has changed since, and what follows is current.]"
MORE = "- {} more facts have changed. Check with memory before you rely on an earlier statement."
LONGEST_NOTE = 8000
SHORTEST_EXCERPT = 60
LONGEST_OLD_TEXT, LONGEST_NEW_TEXT = 300, 1000
_OUTDATED_NOTE = re.compile(rf"{re.escape(HEADING)}(?:\n- .*)*")
_CAPITALISED = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w+")
# The rest of the system prompt is fixed text or current facts.
_SESSION_NOTE = re.compile(r"<note>.*</note>", re.DOTALL)


@dataclass(frozen=True)
class Origins:
    """Where a text comes from. Where a fact was saved, it may stand in other words or another language."""

    conversation_id: int | None = None
    messages: Collection[tuple[int, int]] = ()
    sessions: Mapping[str, LedgerEntry] = field(default_factory=dict)

    def include(self, fact: Fact, text: str) -> bool:
        if any(
            each in self.messages or each.conversation_id == self.conversation_id for each in fact.sources
        ):
            return True
        entry = self.sessions.get(fact.session or "")
        starts = (each[:SHORTEST_EXCERPT] for each in (entry.note, entry.summary)) if entry else ()
        return any(start in text and word_starts(fact.text) & word_starts(text) for start in starts if start)


@dataclass(frozen=True)
class _OutdatedFact:
    old: Fact
    new: Fact | None
    words: set[str]
    values: set[str]
    """The words that set the old fact apart: those that its correction lacks, or its numbers and names."""
    giveaways: set[str]
    """The values that are unusual enough to stand for the fact alone, as in the answer "417"."""

    @classmethod
    def of(cls, old: Fact, new: Fact | None) -> "_OutdatedFact":
        words = word_starts(old.text)
        names = word_starts(" ".join(each for each in _CAPITALISED.findall(old.text) if each[0].isupper()))
        numbers = {word for word in words if any(map(str.isdigit, word))}
        values = words - word_starts(new.text) if new else names | numbers
        is_few = new is not None and len(values) <= 2
        return cls(
            old, new, words, values, {v for v in values if len(v) > 2 and (is_few or v in names | numbers)}
        )

    def is_held_by(self, words: set[str]) -> bool:
        shared, plain = len(self.words & words) * 2, self.words - self.values
        if not self.new and len(plain & words) >= max(2, len(plain) / 2):
            return True
        if not self.values:
            return shared > len(self.words) or not self.words
        return bool(self.giveaways & words or (self.values & words and shared >= len(self.words)))

    @property
    def line(self) -> str:
        who = f" by {_quoted(self.old.speaker, LONGEST_OLD_TEXT)}" if self.old.speaker else ""
        old = f"- {_quoted(self.old.text, LONGEST_OLD_TEXT)}{who}"
        if self.new:
            return f"{old} was corrected. It is now: {_quoted(self.new.text, LONGEST_NEW_TEXT)}"
        return f"{old} was retired. Do not treat it as true."


class OutdatedFacts:
    """A snapshot of the facts that a library no longer holds as true."""

    def __init__(self, library: Library) -> None:
        self.version = library.version
        changes = list(_changes(library))
        self._live = list(library.live()) if changes else []
        current = {duplicate_key(fact.text, fact.speaker) for fact in self._live}
        changes.sort(key=lambda pair: -(pair[1] or pair[0]).at)
        self._facts = [
            _OutdatedFact.of(old, new)
            for old, new in changes
            if duplicate_key(old.text, old.speaker) not in current
        ]

    def __bool__(self) -> bool:
        return bool(self._facts)

    def note_for(self, text: str, origins: Origins) -> str:
        """Returns a note on the outdated facts in `text`, or an empty string. It errs towards listing one."""
        words, ids = word_starts(RECORD_ID.sub(" ", STAMP.sub(" ", text))), set(RECORD_ID.findall(text))
        held = (
            each
            for each in self._facts
            if each.is_held_by(words)
            or origins.include(each.old, text)
            or (each.old.end and ids & {*each.old.ids})
            if each.new or (gist_of(each.old.text), each.old.speaker) not in self._current_gists
        )
        lines, room, left_out = [], LONGEST_NOTE, 0
        for line in dict.fromkeys(each.line for each in held):
            if (room := room - len(line)) >= 0:
                lines.append(line)
            else:
                left_out += 1
        return "\n".join((HEADING, *lines, *([MORE.format(left_out)] if left_out else []))) if lines else ""

    @cached_property
    def _current_gists(self) -> set[tuple[Gist, str | None]]:
        return {(gist_of(fact.text), fact.speaker) for fact in self._live}

    def marked(self, request: Request, typed: str, origins: Origins, has_old_marks: bool) -> Request:
        """Puts the note before the last question. What the person has just `typed` is not out of date."""
        messages = [
            self._without_old_marks(each) if has_old_marks and HEADING in each.content else each
            for each in request.messages
        ]
        last = max(index for index, message in enumerate(messages) if message.role == "user")
        before, found, after = messages[last].content.rpartition(f"\n{typed}")
        texts = [
            *_SESSION_NOTE.findall(request.system),
            f"{before} {after}" if typed and found else messages[last].content,
            *(message.content for index, message in enumerate(messages) if index != last),
            *(str(call.arguments) for message in messages for call in message.calls),
        ]
        if note := self.note_for("\n".join(texts), origins):
            messages[last] = replace(messages[last], content=paragraphs(note, messages[last].content))
        return replace(request, messages=messages)

    def _without_old_marks(self, message: Message) -> Message:
        """A search result comes with its own note on outdated facts, which may since be outdated itself."""
        found = _OUTDATED_NOTE.search(message.content)
        true_lines = {each.line for each in self._facts}
        lines = [line for line in found[0].splitlines() if line in true_lines] if found else []
        rest = _OUTDATED_NOTE.sub("", message.content)
        return replace(message, content=paragraphs("\n".join((HEADING, *lines)) if lines else "", rest))


def _changes(library: Library) -> Iterator[tuple[Fact, Fact | None]]:
    """Yields each fact that is no longer true, with the fact that stands in its place now."""
    for fact in library.facts.values():
        if fact.end and not _is_only_restated(library, fact):
            yield fact, library.current(fact.key)
        for text in library.overwritten.get(fact.key, ()):
            yield replace(fact, text=text), library.current(fact.key)


def _is_only_restated(library: Library, fact: Fact) -> bool:
    seen = set()
    while fact.end is EndReason.MERGED and fact.successor in library.facts and fact.key not in seen:
        seen.add(fact.key)
        fact = library.facts[fact.successor]
    return fact.is_live


def _quoted(text: str, limit: int) -> str:
    return json.dumps(clip(text, limit), ensure_ascii=False)
