"""Finds the time expressions in a message, and groups adjacent ones into spans. This is blocking code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from babel import Locale

from mercury_bot.i18n import UserError
from mercury_bot.reminders import errors
from mercury_bot.reminders.grammar import RULES, RuleMatch
from mercury_bot.reminders.resolver import Hint
from mercury_bot.reminders.time_spec import TimeSpec
from mercury_bot.reminders.vocabulary import Vocabulary, fold, vocabularies_for
from mercury_bot.reminders.zone_names import match_zone
from mercury_bot.util.text import normalized

_WORD_START = re.compile(r"(?<![\w/@#])(?<!\w[:.+-])[\w@+]")
QUOTED = re.compile(r'["“„«][^"“”„«»]+["”“»]')
_T_BEFORE_AM_OR_PM = re.compile(r"(?<=-\d\d)t(?=\d\d?[:\d]{0,6}\s*[ap]\.?m\b)")
_COLON = re.compile(r":(?!\S)")
_OPENING = r"(?:{opening},? ){0,3}(?:{filler} )?"
TOKEN_GAP = r"[\s,()]*(?:- |{of} )?"
AFTER_TIME = r"(?:[)\]]?[,.;!]?)(?: -(?!\S))? ?(?:{filler} (?=\S))?"


@dataclass(frozen=True)
class Token:
    start: int
    end: int
    when: TimeSpec
    is_weak: bool = False
    """True if the words are often ordinary text, as in "sun cream", "morning run" and "daily stand-up"."""


@dataclass(frozen=True)
class Span:
    """Time expressions that are next to each other, such as "tomorrow" and "at 9"."""

    tokens: list[Token]

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end


class ScannedMessage:
    def __init__(self, text: str, folded: str, vocabulary: Vocabulary) -> None:
        self.text, self.folded, self.vocabulary = text, folded, vocabulary
        self.start = self.skip(_OPENING, 0)
        self.tokens = _tokenize(text, folded, vocabulary)

    @classmethod
    def in_best_language(cls, said: str, locale: Locale) -> "ScannedMessage":
        """Scans in the language that matches most, since people do not always write in their chosen one."""
        text = normalized("NFC", said).strip()
        folded = QUOTED.sub(lambda quoted: "\ufffc" * len(quoted[0]), fold(text))  # quoted text is no time
        folded = _T_BEFORE_AM_OR_PM.sub(" ", folded)
        readings = (cls(text, folded, each) for each in vocabularies_for(folded, locale.language))
        return max(readings, key=cls._coverage)

    def _coverage(self) -> tuple[int, int]:
        return self.head.end if self.head else 0, sum(span.end - span.start for span in self.spans)

    def hint_in(self, text: str) -> Hint | None:
        if self.pattern(r"{morning_hint}\b").match(text):
            return "morning"
        if self.pattern(r"\b(?:{morning_hint}|{early_hint})\b").search(text):
            return "maybe early"
        # "Team dinner" is in the evening, but "book dinner" and "shop for dinner" need not be.
        found = self.pattern(r"\b(?:{evening_hint}\b|(?P<other>{clause} .*|{topic} \w+))").finditer(text)
        return "maybe evening" if any(not each["other"] for each in found) else None

    @cached_property
    def spans(self) -> list[Span]:
        groups: list[list[Token]] = []
        for token in self.tokens:
            if groups and self.pattern(TOKEN_GAP).fullmatch(self.folded, groups[-1][-1].end, token.start):
                groups[-1].append(token)
            else:
                groups.append([token])
        return [Span(tokens) for group in groups if (tokens := self._trimmed(group))]

    @cached_property
    def head(self) -> Span | None:
        """Returns the span at the start of the message, if there is one."""
        if self.spans and self.spans[0].start <= self.skip(r"(?:{time_lead} )?", self.start):
            return self.spans[0]
        return None

    def _trimmed(self, tokens: list[Token]) -> list[Token]:
        """Drops the tokens at either end that more likely belong to the reminder's text."""
        while tokens and is_bare_number(tokens[0]) and not (tokens[1:] and tokens[1].when.part_of_day):
            tokens = tokens[1:]
        while tokens and not self._may_end_a_span(tokens[-1], tokens[:-1]):
            tokens = tokens[:-1]
        return tokens

    def _may_end_a_span(self, token: Token, before: list[Token]) -> bool:
        needs_more = bool(before) and not any(each.when.is_complete for each in before)
        if is_bare_number(token):
            return needs_more
        is_complete_with_no_hour = not (
            needs_more or any(each.when.has_hour or each.when.cron for each in before)
        )
        if before and is_complete_with_no_hour and token.when == TimeSpec(zone=token.when.zone):
            return False  # in "in 20m Screen time", the last words are no time zone
        if not token.is_weak or needs_more or (token.start <= self.start and token.when.every == "hour"):
            return True
        return bool(self.pattern(r"\W*$| ?:| {filler} ").match(self.folded, token.end))

    def time_of(self, spans: list[Span]) -> TimeSpec:
        when = TimeSpec()
        for token in (token for span in spans for token in span.tokens):
            if not (merged := when.merged(token.when)):
                is_a_repeat = when.repeats and token.when.repeats
                raise errors.cannot_repeat() if is_a_repeat else self.unclear(token.start, token.end)
            when = merged
        return when

    def is_topic(self, start: int) -> bool:
        return bool(self.pattern(r"(?<!\w){topic} $").search(self.folded[max(0, start - 20) : start]))

    def is_last(self, end: int) -> bool:
        return bool(self.pattern(r"[\s,.;!?)]*(?:{opening}[.!]?)?$").match(self.folded, end))

    def unclear(self, start: int, end: int) -> UserError:
        if colon := _COLON.search(self.folded, start):  # advice to add a colon would not help
            return errors.not_a_time(self.text[self.start : colon.start()])
        return errors.time_or_text(self.text[start:end])

    def pattern(self, template: str) -> re.Pattern[str]:
        return self.vocabulary.pattern(template)

    def skip(self, template: str, position: int) -> int:
        found = self.pattern(template).match(self.folded, position)
        return found.end() if found else position


def is_bare_number(token: Token) -> bool:
    return bool(token.when.clock and token.when.clock.is_bare)


def _tokenize(text: str, folded: str, vocabulary: Vocabulary) -> list[Token]:
    """Returns the grammar's longest matches from left to right, with no overlap."""
    tokens: list[Token] = []
    for word in _WORD_START.finditer(folded):
        if not tokens or word.start() >= tokens[-1].end:
            matches = _tokens_at(word.start(), text, folded, vocabulary)
            if longest := max(matches, key=lambda token: token.end, default=None):
                tokens.append(longest)
    return tokens


def _tokens_at(start: int, text: str, folded: str, vocabulary: Vocabulary) -> Iterator[Token]:
    for template, meaning, is_weak in RULES:
        match = vocabulary.pattern(template).match(folded, start)
        if match and (when := meaning(RuleMatch(match, text, vocabulary))):
            yield Token(start, match.end(), when, is_weak or vocabulary.has("weak", match[0]))
    if found := match_zone(text, folded, start, vocabulary):
        yield Token(start, found.end, TimeSpec(zone=found.zone), found.is_weak)
