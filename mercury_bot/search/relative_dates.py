"""Reads "yesterday", "last week" and "three days ago" in a query, in six languages, as runs of days."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache

from babel.dates import get_day_names

from mercury_bot.search.tokenizer import STOP_WORDS, fold

Days = tuple[date, date]
"""The first and the last day of a period."""

_UNITS = {
    "day": "days?|giorn[oi]|tag(?:en)?|jours?|dias?",
    "week": "weeks?|settiman[ae]|wochen?|semaines?|semanas?",
    "month": "months?|mes[ei]|monat(?:en)?|mois|mes(?:es)?",
    "year": "years?|ann[oi]|jahr(?:en)?|an(?:nee)?s?|anos?",
}
_NUMBERS = (
    "a|one|un[aeo]?|eine[mr]|uma?",
    "two|due|zwei|deux|dos|dois|duas",
    "three|tre|drei|trois|tres",
    "four|quattro|vier|quatre|cuatro|quatro",
    "five|cinque|funf|cinq|cinco",
    "six|sei|sechs|seis",
)
_UNIT = "|".join(f"(?P<{name}>{words})" for name, words in _UNITS.items())
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_LAST = "last|previous|scors[ao]|letzte[mnrs]?|vorige[mnrs]?|vergangene[mnrs]?"
_LAST_AFTERWARDS = "scors[ao]|passat[ao]|dernier|derniere|passee?|pasad[ao]|passad[ao]"
_THIS = "this|quest[ao]?|diese[mnrs]?|cette|ce|est[ae]|nest[ae]"
# Each gives the number of days or units to go back, unless it captures a count. The first match wins.
_PHRASES = (
    (r"day before yesterday|l.altro ?ieri|vorgestern|avant.hier|anteayer|antes de ayer|anteontem", 2),
    # French "hier" is German for "here", so it is added for French queries only.
    (r"yesterday|last night|ieri|gestern|ayer|anoche|ontem", 1),
    (r"today|this (?:morning|afternoon)|oggi|stamattina|heute|aujourd.hui|ce matin|hoy|hoje", 0),
    (rf"{_COUNT} (?:{_UNIT}) (?:ago|fa|atras)", 0),
    (rf"(?:vor|il y a|hace|ha) {_COUNT} (?:{_UNIT})", 0),
    (rf"(?:{_LAST}) (?:{_UNIT})", 1),
    (rf"(?:{_UNIT}) (?:{_LAST_AFTERWARDS})", 1),
    (rf"(?:{_THIS})[ '](?:{_UNIT})", 0),
)


@cache
def weekdays() -> dict[str, int]:
    names = (get_day_names("wide", locale=language) for language in STOP_WORDS)
    return {fold(name): number for each in names for number, name in each.items()}


@cache
def _patterns(is_french: bool) -> list[tuple[re.Pattern[str], int]]:
    weekday = f"(?P<weekday>{'|'.join(weekdays())})"
    phrases = [*_PHRASES, (rf"(?:{_LAST}) {weekday}", 1), (rf"{weekday} (?:{_LAST_AFTERWARDS})", 1)]
    return [(re.compile(rf"\b(?:{each})\b"), back) for each, back in phrases + [("hier", 1)] * is_french]


def periods_in(folded: str, today: date, is_french: bool) -> tuple[list[Days], str]:
    """Returns the periods that the query names, and the query without the words that name them."""
    periods: list[Days] = []
    for pattern, back in _patterns(is_french):
        periods += _periods(pattern.finditer(folded), today, back)
        folded = pattern.sub(" ", folded)
    return periods, folded


def _periods(matches: Iterator[re.Match[str]], today: date, back: int) -> Iterator[Days]:
    for found in matches:
        parts = {name: text for name, text in found.groupdict().items() if text}
        count = _number(parts["count"]) if "count" in parts else back
        if "weekday" in parts:
            count = (today.weekday() - weekdays()[parts["weekday"]]) % 7 or 7
        if "week" in parts:
            monday = today - timedelta(days=today.weekday(), weeks=count)
            yield monday, monday + timedelta(days=6)
        elif "month" in parts:
            month = today.year * 12 + today.month - 1 - count
            yield _first_of(month), _first_of(month + 1) - timedelta(days=1)
        elif "year" in parts:
            yield date(today.year - count, 1, 1), date(today.year - count, 12, 31)
        else:
            yield today - timedelta(days=count), today - timedelta(days=count)


def _first_of(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)


def _number(word: str) -> int:
    return (
        int(word)
        if word.isdigit()
        else next(n for n, words in enumerate(_NUMBERS, 1) if re.fullmatch(words, word))
    )
