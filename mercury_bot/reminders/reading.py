"""Reading a time from the start of a text, in English or the person's language. This blocks."""

import re
from datetime import date, datetime, time, timedelta
from functools import cache

from babel import Locale

from mercury_bot import clock
from mercury_bot.i18n import N_, Problem
from mercury_bot.reminders.schedule import Schedule, moment_of, wall_clock
from mercury_bot.text import shorten

LONGEST_QUOTE = 60
# Each a pattern, in en, it, de, fr, es and pt. The days' names come from Babel.
_IN = "in|tra|fra|dans|en|em|daqui a"
_AT = "at|alle|um|à|a las|às"
_EVERY = "every|ogni|jeden|chaque|cada|toda|todo"
_TODAY = "today|oggi|heute|aujourd['’]hui|hoy|hoje"
_TOMORROW = "tomorrow|domani|morgen|demain|mañana|amanhã"
_DAILY = "daily|every day|ogni giorno|täglich|jeden tag|chaque jour|cada día|todo dia|todos os dias"
_WEEKDAYS = "(?:every )?weekdays?|feriali|werktags|en semaine|entre semana|dias úteis"
_MONTHLY = "monthly|ogni mese|monatlich|chaque mois|cada mes|todo mês"
_UNITS = {
    "minutes": "minut[eiao][sn]?|mins?|m",
    "hours": "hours?|hrs?|or[ae]|stunden?|heures?|horas?|h",
    "days": "days?|giorn[oi]|tag(?:en)?|jours?|d[ií]as?|d",
    "weeks": "weeks?|settiman[ae]|wochen?|semaines?|semanas?|w",
}
_SPAN = rf"(\d{{1,6}}) ?({'|'.join(_UNITS.values())})(?![^\W\d])"
_TIME = (
    rf"(?:(?:{_AT}) )?(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?::00)?|h)?(?: ?(?P<half>[ap])\.?m\.?| uhr)?"
)


def read_time(text: str, zone: str, locale: Locale) -> tuple[Schedule, str]:
    """The schedule, and the rest of the text."""
    text, days = text.strip(), _day_numbers(locale)
    day = "|".join(map(re.escape, sorted(days, key=len, reverse=True)))
    # In German, "9:00 am Bahnhof" is a time and a place.
    at = _TIME.replace("[ap]", r"(?<!\s)a|p") if locale.language == "de" else _TIME
    try:
        if found := _starts(r"cron (?P<cron>\S+(?: \S+){4})", text):
            schedule = Schedule.repeating(found["cron"], zone)
        elif found := _starts("hourly|every hour", text):
            schedule = Schedule.repeating("0 * * * *", zone)
        elif found := _starts(rf"(?:{_IN}) (?P<spans>{_SPAN}(?: ?{_SPAN}){{0,3}})", text):
            schedule = Schedule(_after(found["spans"], zone), zone)
        elif found := _starts(
            rf"(?:(?P<daily>{_DAILY})|(?P<weekdays>{_WEEKDAYS})|(?:{_MONTHLY}) (?P<nth>\d\d?)"
            rf"|(?:{_EVERY}) (?P<days>(?:{day})(?:, ?(?:{day})){{0,6}})) {at}",
            text,
        ):
            schedule = Schedule.repeating(_cron(found, days), zone)
        elif found := _starts(
            rf"(?:(?:on )?(?:(?P<today>{_TODAY})|(?P<tomorrow>{_TOMORROW})|(?P<day>{day})"
            rf"|(?P<date>\d{{4}}-\d\d-\d\d))(?: |T))?{at}",
            text,
        ):
            schedule = Schedule(_once(found, days, zone), zone)
        else:
            raise not_a_time(text)
    except (ValueError, OverflowError, KeyError):
        said = shorten(found[0].strip() if found else text, LONGEST_QUOTE)
        raise Problem(N_("There is no such date or time: “{when}”."), when=said) from None
    return schedule, text[found.end() :].strip()


def not_a_time(text: str) -> Problem:
    return Problem(
        N_(
            "I cannot read “{when}” as a time. Write one like these: in 20m, 17:30, tomorrow 9:00, "
            "2030-05-17 9:00, daily 9:00, weekdays 9:00, every monday 9:00."
        ),
        when=shorten(text, LONGEST_QUOTE),
    )


def _starts(pattern: str, text: str) -> re.Match[str] | None:
    spaced = pattern.replace(" ?", r"\s*").replace(" ", r"\s+")
    return re.match(rf"(?:{spaced})[:,]?(?:\s|$)", text, re.IGNORECASE)


@cache
def _day_numbers(locale: Locale) -> dict[str, int]:
    """Monday is 0."""
    return {
        spelling: number
        for each in (Locale("en"), locale)
        for width in ("abbreviated", "wide")
        for number, name in each.days["format"][width].items()
        for spelling in (name.lower().rstrip("."), name.lower().partition("-")[0])
    }


def _after(spans: str, zone: str) -> int:
    """Days are the calendar's, so "in 2d" keeps the time of day when the clocks change."""
    amounts = dict.fromkeys(_UNITS, 0)
    for number, word in re.findall(_SPAN, " ".join(spans.lower().split())):
        for unit, words in _UNITS.items():
            amounts[unit] += int(number) if re.fullmatch(words, word) else 0
    start = clock.now()
    if days := timedelta(days=amounts["days"], weeks=amounts["weeks"]):
        start = moment_of(wall_clock(start, zone) + days, zone)
    return start + amounts["hours"] * clock.HOUR + amounts["minutes"] * clock.MINUTE


def _time_of_day(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if half := found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    return time(hour, int(found["minute"] or 0))


def _cron(found: re.Match[str], days: dict[str, int]) -> str:
    at, weekdays = _time_of_day(found), "1-5" if found["weekdays"] else "*"
    if found["days"]:
        named = {days[name.strip().lower()] + 1 for name in found["days"].split(",")}
        weekdays = ",".join(map(str, sorted(named)))
    return f"{at.minute} {at.hour} {int(found['nth']) if found['nth'] else '*'} * {weekdays}"


def _once(found: re.Match[str], days: dict[str, int], zone: str) -> int:
    """With no date, the next time that the clock shows it."""
    if found[0].strip(" \t\n:,").isdigit():  # "3 eggs" is no time
        raise not_a_time(found.string)
    now, at = clock.now(), _time_of_day(found)
    day, step = wall_clock(now, zone).date(), 1
    if found["date"]:
        day, step = date.fromisoformat(found["date"]), 0
    elif found["today"] or found["tomorrow"]:
        day, step = day + timedelta(bool(found["tomorrow"])), 0
    elif found["day"]:
        day, step = day + timedelta((days[found["day"].lower()] - day.weekday()) % 7), 7
    moment = moment_of(datetime.combine(day, at), zone)
    return moment if moment > now else moment_of(datetime.combine(day + timedelta(step), at), zone)
