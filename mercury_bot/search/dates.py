"""Finds the dates in a query, such as "3 May" or "last week", and scores timestamps by how close they are."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
from babel.dates import get_month_names

from mercury_bot.search.tokenizer import STOP_WORDS, fold
from mercury_bot.search.types import Floats, Integers
from mercury_bot.util.clock import DAY, SECOND

# People often mention an event some days after it happens, and less often before it.
DAYS_AFTER = 5
DAYS_BEFORE = 1.5
MOST_DATES = 4
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|o|\.)?"
_MONTH = r"(?P<month>[01]?\d)"


@dataclass(frozen=True, slots=True)
class NamedDate:
    year: int | None
    month: int | None
    day: int | None
    written: list[str]
    """The day, month and year as they were written in the query."""


@cache
def _months() -> dict[str, int]:
    return {
        fold(name): number
        for language in STOP_WORDS
        for number, name in get_month_names("wide", locale=language).items()
    }


@cache
def _patterns() -> list[re.Pattern[str]]:
    """Returns the date patterns, most specific first. Text that one matches is hidden from the rest."""
    name = f"(?P<month>{'|'.join(_months())})"
    year = rf"(?:,? ?(?:of |de |del )?{_YEAR})"
    return [
        re.compile(rf"(?<![0-9a-z]){pattern}(?![0-9a-z])")
        for pattern in (
            rf"{_YEAR}[-/]{_MONTH}(?:[-/]{_DAY})?",
            rf"{_DAY}\.{_MONTH}\.{_YEAR}",
            rf"(?:{_YEAR} ?[年년] ?)?{_MONTH} ?[月월](?: ?{_DAY} ?[日号일])?",
            rf"{_DAY} (?:of |de )?{name}{year}?",
            rf"{name} {_DAY}{year}?",
            rf"{name}{year}",
            # A month needs a preposition here, because "may", "march" and "mais" are usually other words.
            rf"(?:in|of|during|since|last|im|seit|a|di|en|de|em) {name}",
            _YEAR,
        )
    ]


def dates_in(folded: str) -> list[NamedDate]:
    dates = []
    for pattern in _patterns():
        for found in pattern.finditer(folded):
            written = {part: text for part, text in found.groupdict().items() if text}
            parts = {part: _months().get(text) or int(text) for part, text in written.items()}
            if 1 <= parts.get("month", 1) <= 12 and 1 <= parts.get("day", 1) <= 31:
                dates.append(
                    NamedDate(parts.get("year"), parts.get("month"), parts.get("day"), [*written.values()])
                )
        folded = pattern.sub(" ", folded)
    return dates[:MOST_DATES]


def local_days(times: Integers, zone: str) -> Integers:
    """Returns the number of each timestamp's day in the zone, counted from 1970."""
    days, of_moment = np.unique(times // DAY, return_inverse=True)
    offsets = np.array(
        [[_offset(day * DAY, zone), _offset((day + 1) * DAY, zone)] for day in days.tolist()], int
    )
    at_start, at_end = offsets.reshape(-1, 2)[of_moment].T
    for index in np.flatnonzero(at_start != at_end):  # The clocks changed on that day.
        at_start[index] = _offset(int(times[index]), zone)
    local: Integers = (times + at_start) // DAY
    return local


def _offset(moment: int, zone: str) -> int:
    offset = datetime.fromtimestamp(moment / SECOND, ZoneInfo(zone)).utcoffset()
    return round(offset.total_seconds() * SECOND) if offset else 0


def date_proximity(dates: list[NamedDate], local: Integers) -> Floats:
    """Scores 1 within a named date, decaying to 0 on both sides. A date without a year matches every year."""
    near = np.zeros(len(local), np.float32)
    if not dates:
        return near
    days, of_moment = np.unique(local, return_inverse=True)
    own_years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    for date in dates:
        for years in [np.array([date.year])] if date.year else [own_years, own_years - 1]:
            month = (years - 1970) * 12 + (date.month or 1) - 1
            first = _first_day(month) + (date.day or 1) - 1
            last = first if date.day else _first_day(month + (1 if date.month else 12)) - 1
            distance = np.maximum((first - days) / DAYS_BEFORE, (days - last) / DAYS_AFTER).clip(0)
            near = np.maximum(near, np.exp(-distance)[of_moment])
    return near


def _first_day(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(int)
