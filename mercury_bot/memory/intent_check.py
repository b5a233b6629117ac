"""Checks that a change to memory was asked for in the person's own typed message."""

import re
from typing import NamedTuple

from mercury_bot.i18n import UserError
from mercury_bot.memory.access import MemoryAccess
from mercury_bot.memory.gist import gist_of
from mercury_bot.memory.intent import (
    asks_to_remember,
    names_a_change,
    off_the_loop,
    refers_back,
    unquoted_text,
)
from mercury_bot.memory.pages import Fact
from mercury_bot.search.tokenizer import word_starts
from mercury_bot.util.text import clip, one_line

LONGEST_QUOTE = 300
MOST_WORDS_IN_A_BARE_REQUEST = 3
_ENDS = " \t\n.!\"'“”«»„"
_OPENING_QUOTES = {*'"“«„'}
_CLAUSE_END = re.compile(r"[.!?:;,](?:\s|$)|[\n\"“”«»„>。，]|\s[-–—]\s")

_SAME_LETTERS = str.maketrans("’İı", "'ii")


class _Span(NamedTuple):
    message: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.message[self.start : self.end]


def refusal(memory: MemoryAccess, what: str, example: str) -> UserError:
    return UserError(
        f"Refused, and nothing was changed. The person's latest typed message does not ask you to "
        f"{what}. It reads: “{clip(memory.typed, LONGEST_QUOTE)}”. They can write “{example}”."
    )


class OutsideText(NamedTuple):
    """What the model has read in this conversation that the person did not write."""

    has_files_or_results: bool = False
    earlier: str = ""
    """Earlier answers, quotations and other people's messages."""


def covers(messages: list[str], texts: list[str], old: Fact | None, outside: OutsideText) -> bool:
    """Whether a request in `messages` can be taken to mean saving `texts`, in place of `old` if it is given.

    A model's own wording is trusted, unless it has read text that could have told it what to write. Then
    every word must be the person's.
    """
    own_words = unquoted_text(messages[0])
    # A quotation is what a bare request such as `Remember "…"` is about. Beside more, it is only material.
    is_bare = len(word_starts(own_words)) <= MOST_WORDS_IN_A_BARE_REQUEST
    said = gist_of(" ".join(messages if is_bare else (own_words, *messages[1:])))
    known = gist_of(old.text if old else "")
    new = [gist_of(text) for text in texts]
    added = set[str]().union(*(each.words for each in new)) - said.words - known.words
    is_an_echo = len(added & word_starts(outside.earlier)) * 2 > len(added)
    if not (outside.has_files_or_results or is_an_echo or own_words != messages[0].strip()):
        return True
    if old and not names_a_change(messages[0]):
        return False
    if old and not (known.words & said.words or any(each in messages[0] for each in old.ids)):
        return False
    return not added and all(said.is_negated or each.is_negated == known.is_negated for each in new)


async def sources_of(memory: MemoryAccess) -> list[str]:
    """Returns the typed message, followed by the earlier one that it refers to, as "pin that" does. The
    earlier one is also added to `memory.sources`."""
    earlier = await memory.previous_message() if await off_the_loop(refers_back, memory.typed) else None
    return [memory.typed] if earlier is None else [memory.typed, earlier]


def span_in(messages: list[str], text: str) -> str | None:
    """Finds `text` in the messages, ignoring case, spacing and final punctuation, and returns it as typed."""
    return found.text if (found := _find(messages, text)) else None


def rule_in(messages: list[str], text: str) -> str | None:
    """Works like `span_in`, but widens the match to whole clauses, since half of one can say the opposite."""
    if not (found := _find(messages, text)):
        return None
    message, start, end = found
    is_quoted = (
        not span_in([unquoted_text(message)], text) and message[:start].rstrip()[-1:] not in _OPENING_QUOTES
    )
    if is_quoted and not refers_back(messages[0]):
        return None
    before = _CLAUSE_END.split(message[:start])[-1]
    after = "" if found.text[-1] in ".!" else _CLAUSE_END.split(message[end:], maxsplit=1)[0]
    before, after = ("" if asks_to_remember(part) else part for part in (before, after))
    return (before + found.text + after).strip()


def _find(messages: list[str], text: str) -> _Span | None:
    wanted = _comparable(text.replace("’", "'").strip(_ENDS))
    if not 0 < len(wanted) <= max(map(len, messages)):
        return None
    # `re` searches in linear time only if a pattern starts with literal text. So the character before that
    # text is checked with a lookbehind that follows it.
    pattern = re.compile(rf"{re.escape(wanted)}(?<![a-z0-9].{{{len(wanted)}}})(?![a-z0-9])[.!]?", re.DOTALL)
    for message in messages:
        if found := pattern.search(_comparable(message)):
            first, last = (_place_in(message, found.string, at) for at in (found.start(), found.end() - 1))
            return _Span(message, first, last + 1)
    return None


def _comparable(text: str) -> str:
    """Returns the text in lower case with single spaces. Each word keeps its length."""
    return one_line(text.translate(_SAME_LETTERS).lower().replace("ς", "σ"))


def _place_in(message: str, comparable: str, at: int) -> int:
    """Converts an index into `comparable` to the index of the same character in `message`."""
    from_its_word = message.split(maxsplit=comparable.count(" ", 0, at))[-1]
    return len(message) - len(from_its_word) + at - (comparable.rfind(" ", 0, at) + 1)
