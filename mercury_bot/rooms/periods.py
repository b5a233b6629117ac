"""Reads the start and end of a period of history, in the person's zone."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from babel.dates import get_month_names

from mercury_bot.i18n import UserError
from mercury_bot.search.relative_dates import periods_in, weekdays
from mercury_bot.search.tokenizer import STOP_WORDS, fold, words_of
from mercury_bot.util import clock
from mercury_bot.util.text import excerpt

LONGEST_TEXT = 1000
_UNITS = {
    clock.MINUTE: r"m|min\w*",
    clock.HOUR: r"h|hours?|stunden?|or[ae]|heures?|horas?",
    clock.DAY: r"d|days?|tag(?:en?)?|giorn[oi]|jours?|dias?",
    7 * clock.DAY: r"w|weeks?|wochen?|settiman[ae]|semaines?|semanas?",
    31 * clock.DAY: r"months?|monat(?:en?)?|mes[ei]|mois|mes(?:es)?",
}
# "The last week" is the seven days until now, and "last week" is the week before this one.
_LENGTH = re.compile(rf"\b(?:(\d{{1,4}}) ?|past |the last |last (?=hour))({'|'.join(_UNITS.values())})\b")
_DAY_AND_MONTH = re.compile(r"\b(\d\d?)(?:st|nd|rd|th|er|\.)? (?:of |de )?([a-z]+)")
_MONTH_AND_DAY = re.compile(r"\b([a-z]+)\.? (\d\d?)(?:st|nd|rd|th)?\b")
_ISO_DAY = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_TIME_OF_DAY = re.compile(r"\b(\d\d?)(?::(\d\d) ?([ap]m)?| ?([ap]m))\b")


def period_in(text: str, zone: str, language: str) -> tuple[int, int] | None:
    """Returns the start and end of the first day or period that the text names, such as "Monday"."""
    local = ZoneInfo(zone)
    today, folded = (
        datetime.fromtimestamp(clock.now() / clock.SECOND, local).date(),
        fold(text[:LONGEST_TEXT]),
    )
    if length := _LENGTH.search(folded):
        unit = next(unit for unit, words in _UNITS.items() if re.fullmatch(words, length[2]))
        moment = clock.now() - int(length[1] or 1) * unit
        return moment, moment
    days = _days_in(folded, today, language)
    if at := _time_of_day(folded):
        moment = clock.of(datetime.combine(days[0] if days else today, at, local))
        return moment, moment
    if not days:
        return None
    start, end = (datetime.combine(day, time(), local) for day in (days[0], days[1] + timedelta(days=1)))
    return clock.of(start), clock.of(end)


def moment_of(text: str, zone: str, language: str, is_end: bool) -> int | None:
    """Reads one end of a period. A day that ends it is included."""
    if not (text := text.strip()):
        return None
    with suppress(ValueError):
        if "T" in text or " " in text:
            exact = datetime.fromisoformat(text)
            return clock.of(exact if exact.tzinfo else exact.replace(tzinfo=ZoneInfo(zone)))
    if text.lower() == "now":
        return None
    if period := period_in(text, zone, language):
        return period[is_end]
    raise UserError(f"“{excerpt(text, 60)}” is not a time. Write one like 2030-05-17, Monday or 3 hours.")


def _days_in(folded: str, today: date, language: str) -> tuple[date, date] | None:
    if written := _ISO_DAY.search(folded):
        with suppress(ValueError):
            if 1970 < (day := date.fromisoformat(written[0])).year < 9000:
                return day, day
    for number, name in (*_DAY_AND_MONTH.findall(folded), *(e[::-1] for e in _MONTH_AND_DAY.findall(folded))):
        with suppress(KeyError, ValueError):
            day = date(today.year, _months()[name], int(number))
            return (day := day if day <= today else day.replace(year=day.year - 1)), day
    with suppress(ValueError):  # Centuries ago.
        if periods := periods_in(folded, today, language == "fr")[0]:
            return periods[0]
    named = {name.removesuffix("-feira"): number for name, number in weekdays().items()}
    for word in words_of(folded):
        if word in named:
            day = today - timedelta(days=(today.weekday() - named[word]) % 7)
            return day, day
    return None


def _time_of_day(folded: str) -> time | None:
    if not (found := _TIME_OF_DAY.search(folded)):
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3] or found[4]
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    return time(hour, minute) if hour < 24 and minute < 60 else None


@cache
def _months() -> dict[str, int]:
    names = (get_month_names("wide", locale=language) for language in STOP_WORDS)
    whole = {fold(name): number for each in names for number, name in each.items()}
    return whole | {
        name.lower(): number for number, name in get_month_names("abbreviated", locale="en").items()
    }
