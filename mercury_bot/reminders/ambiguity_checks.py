"""Rejects a reminder's time when other words in the message could change what it means."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from mercury_bot.reminders import errors
from mercury_bot.reminders.grammar import NUMBER
from mercury_bot.reminders.scanner import AFTER_TIME, TOKEN_GAP, ScannedMessage, Span, Token, is_bare_number
from mercury_bot.reminders.schedule import wall_clock
from mercury_bot.reminders.time_spec import TimeSpec
from mercury_bot.reminders.zone_names import place_at
from mercury_bot.util import clock

_OFFSET = r"[+-](?:0?\d|1[0-4])(?::?\d\d)?(?!\w| \d)"
_DAY_AND_MONTH = r"\d\d?[.-]\d\d?(?!\w|\.\d)"
_START_OF_A_SPAN = r"(?<![\w:.])(?:\d[\d:.]{0,4}|{number}) {and}"
_PRICE = re.compile(r"\d+\.\d\d")
_LIMIT = (
    r"\b(?:{exception}(?:\b|(?<='))"
    r"|(?:{limit}|{start}) (?:{on} |{the} )?"
    r"(?:{month}|{weekday_plural}|{weekday}|{weekends}|{vague_day})\b(?!')"
    r"|(?:{limit}|{start}) (?:\d+|{number}|{amount}|{few}|{this}|{next}) ?(?P<unit>{unit})\b"
    r"|{start} (?:{days_ahead}|(?:{the} )?\d)"
    rf"|{NUMBER} (?:{{unit}} )?{{times}}\W*$)"
)


def check_before(message: ScannedMessage, span: Span) -> None:
    """Rejects unclear words before a time: "last Friday at 9", "between 2 and 3pm", "tomorow at 9"."""
    before = message.folded[: span.start].rstrip(" ,")
    when = message.time_of([span])
    # A number before an hour may be a date, but is not in "room 12 at 15:00".
    number = r"|^\d+|\d+[./-][\d./-]*" if when.clock and when.clock.has_at else r"|\d[\d./-]*"
    number = "" if when.has_day or when.duration else number
    if found := message.pattern(rf"(?<!\w)(?:{{modifier}}|{{or}}|{{month}}{number})$").search(before):
        raise message.unclear(found.start(), span.end)
    article = "" if when.clock and when.clock.has_at else "(?: [a-z]{1,3})?"  # as in "entre las 2 y las 3"
    if found := message.pattern(rf"{_START_OF_A_SPAN}{article}$").search(before):
        raise message.unclear(found.start(), span.end)
    if (word := re.search(r"(?<!\w)\w+$", before)) and _may_be_a_time_word(message, *word.span(), when):
        raise message.unclear(word.start(), span.end)


def check_after(message: ScannedMessage, span: Span, when: TimeSpec, zone: str | None) -> None:
    """Rejects words that continue the time: "at 9 or 10", "in 1 hour 20", "9:00 in London"."""
    start = message.skip(r"[\s,]*", span.end)
    link = message.pattern(r"(?:[-/~] ?|(?:{and}|{or}|{through}|{minus}|{shifted}|{exception}) )")
    if linked := link.match(message.folded, start):
        is_a_dash = linked[0].startswith("- ") and start > span.end
        more = message.pattern(rf"(?:{{at}} )?(?:{NUMBER}(?:[ap]m)?|{{fraction}}|{{next}})\b").match(
            message.folded, linked.end()
        )
        token = next((each for each in message.tokens if each.start == linked.end()), None)
        if not is_a_dash and (more or (token and not token.is_weak)):
            raise errors.cannot_repeat() if when.repeats else message.unclear(start, len(message.text))
    if minutes := _loose_minutes(message, span, when):
        raise message.unclear(span.start, minutes.end())
    for template in _unsupported_continuations(message, when):
        if found := message.pattern(template).match(message.folded, start):
            raise errors.cannot_repeat() if when.repeats else message.unclear(start, found.end())
    word = re.compile(r"\(?(\w+)(?![\w'])").match(message.folded, start)
    if word and _may_be_a_time_word(message, *word.span(1), when):
        raise message.unclear(start, word.end())
    if zone and when.has_hour and not when.zone:
        _check_place(message, start, zone)


def _loose_minutes(message: ScannedMessage, span: Span, when: TimeSpec) -> re.Match[str] | None:
    """Finds a number after whole hours that may be their minutes: "at 9 20", "in 1 hour 5"."""
    if when.duration and when.duration.seconds and when.duration.seconds % 3600 == 0:
        found = message.pattern(r" (?:\d\d?|(?P<words>{number}))(?!\w)").match(message.folded, span.end)
        words = found and found["words"]
        is_a_count = words and int(message.vocabulary.meaning("number", words)) % 5  # "in 1 hour one pill"
        return None if is_a_count else found
    said = message.folded[span.start : span.end]
    if when.is_complete and message.pattern(r"(?:(?<![\d:.h])\d\d?(?: ?h)?|{hour_mark})$").search(said):
        return message.pattern(r" ?[:;]?\d\d(?!\w)").match(message.folded, span.end)
    return None


def _unsupported_continuations(message: ScannedMessage, when: TimeSpec) -> Iterator[str]:
    """Yields patterns for words that would add to this time but that the grammar does not support."""
    if when.has_hour:
        yield _OFFSET
    elif when.has_day and when.is_complete:
        yield r"{at} \d+"
    if _lacks_a_day(when):
        yield _DAY_AND_MONTH
        # In French, "on" is a pronoun.
        yield ("(?!on )" if message.vocabulary.language == "fr" else "") + r"{day_lead} \S+"
    if when.date and when.date.month and not when.date.year:
        yield r"20\d\d\b"
    if when.every in ("minute", "hour"):
        yield r"{at} (?::?\d|{fraction}\b)|\d\d? ?- ?\d|{during}\b"


def _check_place(message: ScannedMessage, start: int, zone: str) -> None:
    after_lead = message.skip(r"\(?(?:{place_lead} )?", start)
    # German puts the object first, and Sofia or Regina may be a person.
    if after_lead > start or message.vocabulary.language != "de" or message.text[start : start + 1].islower():
        place = place_at(message.text[after_lead:], message.vocabulary)
        if place and wall_clock(now := clock.now(), place) != wall_clock(now, zone):
            raise message.unclear(start, len(message.text))


def check_text(message: ScannedMessage, spans: list[Span], when: TimeSpec) -> None:
    """Rejects time words elsewhere in the text that could change the time."""
    used = {token for span in spans for token in span.tokens}
    span_of = {token: span for span in message.spans for token in span.tokens}
    edges = {message.start} | {message.skip(TOKEN_GAP, span.end) for span in spans}
    clause = message.pattern(r"\b{clause} ").search(message.folded, message.skip(AFTER_TIME, spans[0].end))
    for token in message.tokens:
        if token in used or is_bare_number(token) or (token not in span_of and token.start not in edges):
            continue
        span = span_of.get(token, Span([token]))
        is_in_a_clause = clause and clause.end() <= span.start and not message.is_last(span.end)
        is_about_the_text = (is_in_a_clause or message.is_topic(span.start)) and token.start not in edges
        if not is_about_the_text and _could_change(message, when, token, span):
            raise message.unclear(span.start, span.end)
    if when.repeats and _has_limit(message, spans):
        raise errors.cannot_repeat()
    last = re.search(r"(?<!\w)(\w+)[.!]?$", message.folded)
    is_unread = last and all(token.end <= last.start() for token in message.tokens)
    if last and is_unread and _lacks_a_day(when) and _resembles_a_day(message, last[1]):
        raise message.unclear(*last.span(1))


def _could_change(message: ScannedMessage, when: TimeSpec, token: Token, span: Span) -> bool:
    other = token.when
    if other.repeats:
        describes_the_text = token.is_weak and not message.is_last(token.end)
        if describes_the_text and (when.repeats or when.duration or (when.has_day and not when.weekdays)):
            return False
        return when.merged(other) != when
    if other.zone:
        has_its_own_hour = any(each.when.has_hour for each in span.tokens)
        return when.has_hour and not (when.zone or other.zone.is_own or has_its_own_hour)
    if other.has_hour:
        if _PRICE.fullmatch(message.folded, span.start, span.end):
            return False
        if when.has_hour:
            return bool(when.clock and when.clock.is_bare)
        return when.has_day or when.every is not None
    if other.has_day and _lacks_this_day(when, other):
        return True
    if not other.part_of_day or when.part_of_day:
        return False
    if when.clock:
        hour = when.clock.hour_in(other.part_of_day)
        return when.clock.style != "exact" and hour not in (when.clock.hour, None)
    return when.has_day


def _lacks_this_day(when: TimeSpec, other: TimeSpec) -> bool:
    if when.repeats:
        return bool(other.weekdays) and not when.has_day
    if when.weekdays and not (when.date or when.weeks_ahead is not None):
        return bool(other.date or other.duration or other.weeks_ahead is not None)
    if when.duration and when.has_day:
        return bool(other.weekdays) and when.duration.days % 7 == 0
    return _lacks_a_day(when)


def _has_limit(message: ScannedMessage, spans: list[Span]) -> bool:
    """Whether the text says when a repeat starts or ends, or what it skips."""
    for found in message.pattern(_LIMIT).finditer(message.folded):
        unit = message.vocabulary.meaning("unit", found["unit"]) if found["unit"] else "day"
        is_in_the_time = any(span.start <= found.start() < span.end for span in spans)
        if not is_in_the_time and unit in ("day", "week", "month", "year"):
            return True
    return False


def _may_be_a_time_word(message: ScannedMessage, start: int, end: int, when: TimeSpec) -> bool:
    """Whether a word beside an hour may be a misspelt or shortened one. "Tom" and "Eve" are names."""
    word, is_lower_case = message.folded[start:end], message.text[start:end].islower()
    lacks_its_part = when.clock and when.clock.style != "exact" and not when.part_of_day
    if lacks_its_part and is_lower_case and message.vocabulary.has("short_part", word):
        return True
    is_a_short_day = is_lower_case and message.vocabulary.has("short_day", word)
    return _lacks_a_day(when) and (is_a_short_day or _resembles_a_day(message, word))


def _resembles_a_day(message: ScannedMessage, word: str) -> bool:
    days = [*message.vocabulary.words("days_ahead"), *message.vocabulary.words("weekday")]
    return len(word) > 4 and bool(get_close_matches(word, days, cutoff=0.82))


def _lacks_a_day(when: TimeSpec) -> bool:
    return when.has_hour and not (when.has_day or when.repeats)
