"""Telling the time from the text in what a person wrote. This blocks.

`grammar` finds the pieces of a time, and `resolving` puts them on the calendar. This module decides which
pieces are the reminder's time, and refuses if words that are left in the text could change it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from babel import Locale

from mercury_bot.i18n import N_, UserError
from mercury_bot.reminders import refusals
from mercury_bot.reminders.grammar import NUMBER, Piece, pieces_of
from mercury_bot.reminders.resolving import Hint, resolve
from mercury_bot.reminders.schedule import Schedule, wall_clock
from mercury_bot.reminders.vocabulary import Vocabulary, fold, vocabularies_for
from mercury_bot.reminders.when import When
from mercury_bot.reminders.zones import place_at
from mercury_bot.util import clock
from mercury_bot.util.text import normalized

LONGEST_TEXT = 1000
LONGEST_TIME = 200

_QUOTED = re.compile(r'["“„«][^"“”„«»]+["”“»]')
_T_BEFORE_AM_OR_PM = re.compile(r"(?<=-\d\d)t(?=\d\d?[:\d]{0,6}\s*[ap]\.?m\b)")
_OFFSET = r"[+-](?:0?\d|1[0-4])(?::?\d\d)?(?!\w| \d)"
_DAY_AND_MONTH = r"\d\d?[.-]\d\d?(?!\w|\.\d)"
_START_OF_A_SPAN = r"(?<![\w:.])(?:\d[\d:.]{0,4}|{number}) {and}"
_COLON = re.compile(r":(?!\S)")
_PRICE = re.compile(r"\d+\.\d\d")
_OPENING = r"(?:{opening},? ){0,3}(?:{filler} )?"
_BETWEEN_PIECES = r"[\s,()]*(?:- |{of} )?"
_AFTER_TIME = r"(?:[)\]]?[,.;!]?)(?: -(?!\S))? ?(?:{filler} (?=\S))?"
_LIMIT = (
    r"\b(?:{exception}(?:\b|(?<='))"
    r"|(?:{limit}|{start}) (?:{on} |{the} )?"
    r"(?:{month}|{weekday_plural}|{weekday}|{weekends}|{vague_day})\b(?!')"
    r"|(?:{limit}|{start}) (?:\d+|{number}|{amount}|{few}|{this}|{next}) ?(?P<unit>{unit})\b"
    r"|{start} (?:{days_ahead}|(?:{the} )?\d)"
    rf"|{NUMBER} (?:{{unit}} )?{{times}}\W*$)"
)


def read_time(said: str, zone: str, locale: Locale) -> tuple[Schedule, str]:
    """The schedule, and the text without it."""
    if len(said) > LONGEST_TIME + LONGEST_TEXT:
        raise bad_length()
    return _Message.in_best_language(said, locale).read(zone)


def read_time_alone(
    said: str, zone: str, locale: Locale, text: str = "", is_24_hour: bool = False
) -> Schedule:
    """Nothing may be left over but words of the reminder's `text`, which small models repeat in the time."""
    if len(said) <= LONGEST_TIME:
        message, text = (
            _Message.in_best_language(said.strip().strip("\"'“”`[]"), locale),
            fold(text[:LONGEST_TEXT]),
        )
        schedule, rest = message.read(zone, "24-hour" if is_24_hour else message.hint_in(text))
        if not rest or fold(rest).rstrip(".") in text:
            return schedule
    raise refusals.not_a_time(said)


def bad_length() -> UserError:
    return UserError(N_("Say what it is about, in 1 to {limit} characters."), limit=LONGEST_TEXT)


@dataclass(frozen=True)
class _Run:
    """Pieces that stand side by side."""

    pieces: list[Piece]

    @property
    def start(self) -> int:
        return self.pieces[0].start

    @property
    def end(self) -> int:
        return self.pieces[-1].end


class _Message:
    def __init__(self, text: str, folded: str, vocabulary: Vocabulary) -> None:
        self.text, self.folded, self.vocabulary = text, folded, vocabulary
        self.start = self._skip(_OPENING, 0)
        self.pieces = pieces_of(text, folded, vocabulary)

    @classmethod
    def in_best_language(cls, said: str, locale: Locale) -> "_Message":
        """People do not always write in the language that they have chosen."""
        text = normalized("NFC", said).strip()
        folded = _QUOTED.sub(lambda quoted: "\ufffc" * len(quoted[0]), fold(text))  # hides it from the rules
        folded = _T_BEFORE_AM_OR_PM.sub(" ", folded)
        readings = (cls(text, folded, each) for each in vocabularies_for(folded, locale.language))
        return max(readings, key=cls._how_much_is_read)

    def _how_much_is_read(self) -> tuple[int, int]:
        return self.head.end if self.head else 0, sum(run.end - run.start for run in self.runs)

    def read(self, zone: str, hint: Hint | None = None) -> tuple[Schedule, str]:
        head = self.head
        if head and (first := head.pieces[0]).when.cron:
            # Cron says all but the zone, so any other time word after it is text.
            zones = [piece for piece in head.pieces[1:2] if piece.when.zone and not piece.is_weak]
            runs = [_Run([first, *zones])]
            return resolve(self._when(runs), self._quote(runs), zone), self.text[runs[0].end :].lstrip(
                ":, \n"
            )
        if head and (colon := re.compile(r"\)?\s*:(?!\S)").match(self.folded, head.end)):
            runs, when, text = [head], self._when([head]), self.text[colon.end() :].strip()
        else:
            runs = [head] if head and self._when([head]).is_complete else self._scattered_runs()
            when, text = self._when(runs), self._text_without(runs)
            for run in runs:
                self._check_after(run, when, zone)
            self._check_text(runs, when)
        return resolve(when, self._quote(runs), zone, hint or self.hint_in(fold(text))), text

    def hint_in(self, text: str) -> Hint | None:
        if self._pattern(r"{morning_hint}\b").match(text):
            return "morning"
        if self._pattern(r"\b(?:{morning_hint}|{early_hint})\b").search(text):
            return "maybe early"
        # "Team dinner" is in the evening, but "book dinner" and "shop for dinner" need not be.
        found = self._pattern(r"\b(?:{evening_hint}\b|(?P<other>{clause} .*|{topic} \w+))").finditer(text)
        return "maybe evening" if any(not each["other"] for each in found) else None

    # Finding the time

    @cached_property
    def runs(self) -> list[_Run]:
        groups: list[list[Piece]] = []
        for piece in self.pieces:
            if groups and self._pattern(_BETWEEN_PIECES).fullmatch(
                self.folded, groups[-1][-1].end, piece.start
            ):
                groups[-1].append(piece)
            else:
                groups.append([piece])
        return [_Run(pieces) for group in groups if (pieces := self._trimmed(group))]

    @cached_property
    def head(self) -> _Run | None:
        """The run that the message starts with."""
        if self.runs and self.runs[0].start <= self._skip(r"(?:{time_lead} )?", self.start):
            return self.runs[0]
        return None

    def _trimmed(self, pieces: list[Piece]) -> list[Piece]:
        """Without the pieces at either end that more likely belong to the text."""
        while pieces and _is_bare_number(pieces[0]) and not (pieces[1:] and pieces[1].when.part_of_day):
            pieces = pieces[1:]
        while pieces and not self._may_end_a_run(pieces[-1], pieces[:-1]):
            pieces = pieces[:-1]
        return pieces

    def _may_end_a_run(self, piece: Piece, before: list[Piece]) -> bool:
        needs_more = bool(before) and not any(each.when.is_complete for each in before)
        if _is_bare_number(piece):
            return needs_more
        is_complete_with_no_hour = not (
            needs_more or any(each.when.has_hour or each.when.cron for each in before)
        )
        if before and is_complete_with_no_hour and piece.when == When(zone=piece.when.zone):
            return False  # "in 20m Screen time"
        if not piece.is_weak or needs_more or (piece.start <= self.start and piece.when.every == "hour"):
            return True
        return bool(self._pattern(r"\W*$| ?:| {filler} ").match(self.folded, piece.end))

    def _scattered_runs(self) -> list[_Run]:
        """A time that ends the message, stands inside it, or is split around the text."""
        runs = [run for run in self.runs if run is self.head or not self._is_topic(run.start)]
        if not runs:
            raise refusals.not_a_time(self.text)
        for run in runs:
            if run is self.head:
                self._check_after(run, self._when([run]), None)
            elif len(runs) > 2 or not self._stands_alone(run, is_split=len(runs) > 1):
                raise self._doubt(run.start, run.end)
            else:
                self._check_before(run)
        return runs

    def _stands_alone(self, run: _Run, is_split: bool) -> bool:
        """Whether a run after some text is surely a time. "Look at 3 ovens" and "John 3:16" are not."""
        when, is_last = self._when([run]), self._is_last(run.end)
        if all(piece.is_weak for piece in run.pieces):
            return False
        if not when.has_hour:
            return True
        if when.has_day or when.repeats:
            return is_last or not _is_bare_number(run.pieces[-1])
        if is_split and self._pattern(r"\b{clause} ").search(self.folded, self.start, run.start):
            return False
        said = self.folded[run.start : run.end]
        if not (when.clock is None or when.clock.has_at or when.part_of_day or re.search(r"[ap]\.?m", said)):
            return False
        return is_last or (is_split and not self._pattern(rf"{{at}} {NUMBER}").fullmatch(said))

    def _when(self, runs: list[_Run]) -> When:
        when = When()
        for piece in (piece for run in runs for piece in run.pieces):
            if not (merged := when.merged(piece.when)):
                is_a_repeat = when.repeats and piece.when.repeats
                raise refusals.cannot_repeat() if is_a_repeat else self._doubt(piece.start, piece.end)
            when = merged
        return when

    # Checking what is left

    def _check_before(self, run: _Run) -> None:
        """Refuses "last Friday at 9", "the 2nd or Friday at 9", "between 2 and 3pm" and "tomorow at 9"."""
        before = self.folded[: run.start].rstrip(" ,")
        when = self._when([run])
        # A number before an hour may be a date, but is not in "room 12 at 15:00".
        number = r"|^\d+|\d+[./-][\d./-]*" if when.clock and when.clock.has_at else r"|\d[\d./-]*"
        number = "" if when.has_day or when.duration else number
        if found := self._pattern(rf"(?<!\w)(?:{{modifier}}|{{or}}|{{month}}{number})$").search(before):
            raise self._doubt(found.start(), run.end)
        article = "" if when.clock and when.clock.has_at else "(?: [a-z]{1,3})?"  # "entre las 2 y las 3"
        if found := self._pattern(rf"{_START_OF_A_SPAN}{article}$").search(before):
            raise self._doubt(found.start(), run.end)
        if (word := re.search(r"(?<!\w)\w+$", before)) and self._may_be_a_time_word(*word.span(), when):
            raise self._doubt(word.start(), run.end)

    def _check_after(self, run: _Run, when: When, zone: str | None) -> None:
        """Refuses words that go on with the time: "at 9 or 10", "in 1 hour 20", "9:00 in London"."""
        start = self._skip(r"[\s,]*", run.end)
        link = self._pattern(r"(?:[-/~] ?|(?:{and}|{or}|{through}|{minus}|{shifted}|{exception}) )")
        if linked := link.match(self.folded, start):
            is_a_dash = linked[0].startswith("- ") and start > run.end
            more = self._pattern(rf"(?:{{at}} )?(?:{NUMBER}(?:[ap]m)?|{{fraction}}|{{next}})\b").match(
                self.folded, linked.end()
            )
            piece = next((each for each in self.pieces if each.start == linked.end()), None)
            if not is_a_dash and (more or (piece and not piece.is_weak)):
                raise refusals.cannot_repeat() if when.repeats else self._doubt(start, len(self.text))
        if minutes := self._loose_minutes(run, when):
            raise self._doubt(run.start, minutes.end())
        for template in self._unread_continuations(when):
            if found := self._pattern(template).match(self.folded, start):
                raise refusals.cannot_repeat() if when.repeats else self._doubt(start, found.end())
        word = re.compile(r"\(?(\w+)(?![\w'])").match(self.folded, start)
        if word and self._may_be_a_time_word(*word.span(1), when):
            raise self._doubt(start, word.end())
        if zone and when.has_hour and not when.zone:
            self._check_place(start, zone)

    def _loose_minutes(self, run: _Run, when: When) -> re.Match[str] | None:
        """A number after whole hours, which may be their minutes: "at 9 20", "in 1 hour 5"."""
        if when.duration and when.duration.seconds and when.duration.seconds % 3600 == 0:
            found = self._pattern(r" (?:\d\d?|(?P<words>{number}))(?!\w)").match(self.folded, run.end)
            words = found and found["words"]
            is_a_count = words and int(self.vocabulary.meaning("number", words)) % 5  # "in 1 hour one pill"
            return None if is_a_count else found
        said = self.folded[run.start : run.end]
        if when.is_complete and self._pattern(r"(?:(?<![\d:.h])\d\d?(?: ?h)?|{hour_mark})$").search(said):
            return self._pattern(r" ?[:;]?\d\d(?!\w)").match(self.folded, run.end)
        return None

    def _unread_continuations(self, when: When) -> Iterator[str]:
        """Patterns for words that would add to this time, though the grammar does not read them."""
        if when.has_hour:
            yield _OFFSET
        elif when.has_day and when.is_complete:
            yield r"{at} \d+"
        if _lacks_a_day(when):
            yield _DAY_AND_MONTH
            # In French, "on" is a pronoun.
            yield ("(?!on )" if self.vocabulary.language == "fr" else "") + r"{day_lead} \S+"
        if when.date and when.date.month and not when.date.year:
            yield r"20\d\d\b"
        if when.every in ("minute", "hour"):
            yield r"{at} (?::?\d|{fraction}\b)|\d\d? ?- ?\d|{during}\b"

    def _check_place(self, start: int, zone: str) -> None:
        after_lead = self._skip(r"\(?(?:{place_lead} )?", start)
        # German puts the object first, and Sofia or Regina may be a person.
        if after_lead > start or self.vocabulary.language != "de" or self.text[start : start + 1].islower():
            place = place_at(self.text[after_lead:], self.vocabulary)
            if place and wall_clock(now := clock.now(), place) != wall_clock(now, zone):
                raise self._doubt(start, len(self.text))

    def _check_text(self, runs: list[_Run], when: When) -> None:
        """Refuses time words elsewhere in the text that could change the time."""
        used = {piece for run in runs for piece in run.pieces}
        run_of = {piece: run for run in self.runs for piece in run.pieces}
        edges = {self.start} | {self._skip(_BETWEEN_PIECES, run.end) for run in runs}
        clause = self._pattern(r"\b{clause} ").search(self.folded, self._skip(_AFTER_TIME, runs[0].end))
        for piece in self.pieces:
            if piece in used or _is_bare_number(piece) or (piece not in run_of and piece.start not in edges):
                continue
            run = run_of.get(piece, _Run([piece]))
            is_in_a_clause = clause and clause.end() <= run.start and not self._is_last(run.end)
            is_about_the_text = (is_in_a_clause or self._is_topic(run.start)) and piece.start not in edges
            if not is_about_the_text and self._could_change(when, piece, run):
                raise self._doubt(run.start, run.end)
        if when.repeats and self._has_limit(runs):
            raise refusals.cannot_repeat()
        last = re.search(r"(?<!\w)(\w+)[.!]?$", self.folded)
        is_unread = last and all(piece.end <= last.start() for piece in self.pieces)
        if last and is_unread and _lacks_a_day(when) and self._resembles_a_day(last[1]):
            raise self._doubt(*last.span(1))

    def _could_change(self, when: When, piece: Piece, run: _Run) -> bool:
        other = piece.when
        if other.repeats:
            describes_the_text = piece.is_weak and not self._is_last(piece.end)
            if describes_the_text and (when.repeats or when.duration or (when.has_day and not when.weekdays)):
                return False
            return when.merged(other) != when
        if other.zone:
            has_its_own_hour = any(each.when.has_hour for each in run.pieces)
            return when.has_hour and not (when.zone or other.zone.is_own or has_its_own_hour)
        if other.has_hour:
            if _PRICE.fullmatch(self.folded, run.start, run.end):
                return False
            if when.has_hour:
                return bool(when.clock and when.clock.is_bare)
            return when.has_day or when.every is not None
        if other.has_day and self._lacks_this_day(when, other):
            return True
        if not other.part_of_day or when.part_of_day:
            return False
        if when.clock:
            hour = when.clock.hour_in(other.part_of_day)
            return when.clock.style != "exact" and hour not in (when.clock.hour, None)
        return when.has_day

    def _lacks_this_day(self, when: When, other: When) -> bool:
        if when.repeats:
            return bool(other.weekdays) and not when.has_day
        if when.weekdays and not (when.date or when.weeks_ahead is not None):
            return bool(other.date or other.duration or other.weeks_ahead is not None)
        if when.duration and when.has_day:
            return bool(other.weekdays) and when.duration.days % 7 == 0
        return _lacks_a_day(when)

    def _has_limit(self, runs: list[_Run]) -> bool:
        """Whether the text says when a repeat starts or ends, or what it skips."""
        for found in self._pattern(_LIMIT).finditer(self.folded):
            unit = self.vocabulary.meaning("unit", found["unit"]) if found["unit"] else "day"
            is_in_the_time = any(run.start <= found.start() < run.end for run in runs)
            if not is_in_the_time and unit in ("day", "week", "month", "year"):
                return True
        return False

    def _may_be_a_time_word(self, start: int, end: int, when: When) -> bool:
        """Whether a word beside an hour may be a misspelt or shortened one. "Tom" and "Eve" are names."""
        word, is_lower_case = self.folded[start:end], self.text[start:end].islower()
        lacks_its_part = when.clock and when.clock.style != "exact" and not when.part_of_day
        if lacks_its_part and is_lower_case and self.vocabulary.has("short_part", word):
            return True
        is_a_short_day = is_lower_case and self.vocabulary.has("short_day", word)
        return _lacks_a_day(when) and (is_a_short_day or self._resembles_a_day(word))

    def _resembles_a_day(self, word: str) -> bool:
        days = [*self.vocabulary.words("days_ahead"), *self.vocabulary.words("weekday")]
        return len(word) > 4 and bool(get_close_matches(word, days, cutoff=0.82))

    def _is_topic(self, start: int) -> bool:
        return bool(self._pattern(r"(?<!\w){topic} $").search(self.folded[max(0, start - 20) : start]))

    def _is_last(self, end: int) -> bool:
        return bool(self._pattern(r"[\s,.;!?)]*(?:{opening}[.!]?)?$").match(self.folded, end))

    # Cutting the text

    def _text_without(self, runs: list[_Run]) -> str:
        parts, position = [], self.start
        for run in runs:
            if run is self.head:
                position = self._skip(_AFTER_TIME, run.end)
            else:
                parts.append(self.text[position : run.start].rstrip(" \n,:-("))
                position = len(self.text) if self._is_last(run.end) else self._skip(r"\)?,?", run.end)
        text = " ".join(filter(None, (part.strip() for part in (*parts, self.text[position:]))))
        return text[1:-1] if _QUOTED.fullmatch(text) else text

    def _quote(self, runs: list[_Run]) -> str:
        return " … ".join(self.text[run.start : run.end] for run in runs)

    def _doubt(self, start: int, end: int) -> UserError:
        if colon := _COLON.search(self.folded, start):  # the advice to write one would not help
            return refusals.not_a_time(self.text[self.start : colon.start()])
        return refusals.time_or_text(self.text[start:end])

    def _pattern(self, template: str) -> re.Pattern[str]:
        return self.vocabulary.pattern(template)

    def _skip(self, template: str, position: int) -> int:
        found = self._pattern(template).match(self.folded, position)
        return found.end() if found else position


def _lacks_a_day(when: When) -> bool:
    return when.has_hour and not (when.has_day or when.repeats)


def _is_bare_number(piece: Piece) -> bool:
    return bool(piece.when.clock and piece.when.clock.is_bare)
