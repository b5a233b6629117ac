"""Parses a reminder's message into its schedule and its text. This is blocking code.

`scanner` finds time expressions by the rules in `grammar`, and this module picks the reminder's own.
`ambiguity_checks` rejects it if other words could change it, and `resolver` puts it on the calendar.
"""

import re

from babel import Locale

from mercury_bot.i18n import N_, UserError
from mercury_bot.reminders import errors
from mercury_bot.reminders.ambiguity_checks import check_after, check_before, check_text
from mercury_bot.reminders.grammar import NUMBER
from mercury_bot.reminders.resolver import Hint, resolve
from mercury_bot.reminders.scanner import AFTER_TIME, QUOTED, ScannedMessage, Span, is_bare_number
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.reminders.vocabulary import fold

LONGEST_TEXT = 1000
LONGEST_TIME = 200


def parse_reminder(said: str, zone: str, locale: Locale) -> tuple[Schedule, str]:
    """Returns the schedule, and the text without the time expression."""
    if len(said) > LONGEST_TIME + LONGEST_TEXT:
        raise bad_length()
    return _parse(ScannedMessage.in_best_language(said, locale), zone)


def parse_time(said: str, zone: str, locale: Locale, text: str = "", is_24_hour: bool = False) -> Schedule:
    """Parses a time with no other words, except those of `text`, which small models repeat in the time."""
    if len(said) <= LONGEST_TIME:
        message = ScannedMessage.in_best_language(said.strip().strip("\"'“”`[]"), locale)
        text = fold(text[:LONGEST_TEXT])
        schedule, rest = _parse(message, zone, "24-hour" if is_24_hour else message.hint_in(text))
        if not rest or fold(rest).rstrip(".") in text:
            return schedule
    raise errors.not_a_time(said)


def bad_length() -> UserError:
    return UserError(N_("Say what it is about, in 1 to {limit} characters."), limit=LONGEST_TEXT)


def _parse(message: ScannedMessage, zone: str, hint: Hint | None = None) -> tuple[Schedule, str]:
    head = message.head
    if head and (first := head.tokens[0]).when.cron:
        # A cron expression gives everything but the zone, so any other time word after it is text.
        zones = [token for token in head.tokens[1:2] if token.when.zone and not token.is_weak]
        spans = [Span([first, *zones])]
        text = message.text[spans[0].end :].lstrip(":, \n")
        return resolve(message.time_of(spans), _quote(message, spans), zone), text
    if head and (colon := re.compile(r"\)?\s*:(?!\S)").match(message.folded, head.end)):
        spans, when, text = [head], message.time_of([head]), message.text[colon.end() :].strip()
    else:
        spans = [head] if head and message.time_of([head]).is_complete else _scattered_spans(message)
        when, text = message.time_of(spans), _text_without(message, spans)
        for span in spans:
            check_after(message, span, when, zone)
        check_text(message, spans, when)
    return resolve(when, _quote(message, spans), zone, hint or message.hint_in(fold(text))), text


def _scattered_spans(message: ScannedMessage) -> list[Span]:
    """Finds a time that ends the message, stands inside it, or is split around the text."""
    spans = [span for span in message.spans if span is message.head or not message.is_topic(span.start)]
    if not spans:
        raise errors.not_a_time(message.text)
    for span in spans:
        if span is message.head:
            check_after(message, span, message.time_of([span]), None)
        elif len(spans) > 2 or not _stands_alone(message, span, is_split=len(spans) > 1):
            raise message.unclear(span.start, span.end)
        else:
            check_before(message, span)
    return spans


def _stands_alone(message: ScannedMessage, span: Span, is_split: bool) -> bool:
    """Whether a span after some text is certainly a time. "Look at 3 ovens" and "John 3:16" are not."""
    when, is_last = message.time_of([span]), message.is_last(span.end)
    if all(token.is_weak for token in span.tokens):
        return False
    if not when.has_hour:
        return True
    if when.has_day or when.repeats:
        return is_last or not is_bare_number(span.tokens[-1])
    if is_split and message.pattern(r"\b{clause} ").search(message.folded, message.start, span.start):
        return False
    said = message.folded[span.start : span.end]
    if not (when.clock is None or when.clock.has_at or when.part_of_day or re.search(r"[ap]\.?m", said)):
        return False
    return is_last or (is_split and not message.pattern(rf"{{at}} {NUMBER}").fullmatch(said))


def _text_without(message: ScannedMessage, spans: list[Span]) -> str:
    parts, position = [], message.start
    for span in spans:
        if span is message.head:
            position = message.skip(AFTER_TIME, span.end)
        else:
            parts.append(message.text[position : span.start].rstrip(" \n,:-("))
            position = len(message.text) if message.is_last(span.end) else message.skip(r"\)?,?", span.end)
    text = " ".join(filter(None, (part.strip() for part in (*parts, message.text[position:]))))
    return text[1:-1] if QUOTED.fullmatch(text) else text


def _quote(message: ScannedMessage, spans: list[Span]) -> str:
    return " … ".join(message.text[span.start : span.end] for span in spans)
