"""The grammar of time expressions: rules for clock times, days, durations and repeats.

Each rule is a pattern over the word classes of `words/en.toml`, and a function that interprets a match or
returns None to reject it. Where several rules match, the longest wins, then the first.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from mercury_bot.reminders.time_spec import Clock, Date, Duration, TimeSpec
from mercury_bot.reminders.vocabulary import Vocabulary
from mercury_bot.reminders.zone_names import zone_of_offset

WORKING_DAYS = frozenset(range(5))
_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
_ENGLISH_AT = ("at", "@")
_TWELVE_HOURS = ("en", "es")
"""In these languages, many people write "3:30" for the afternoon."""

_END = r"(?![\w%]|'s\b|-[^\W\d]|[:.,/]\d)"
"""A match must end at the end of a word, so that "Monday's", "midnight-blue" and "1.2.3" give no time."""

NUMBER = r"(?:\d\d?|{number})"
_AT = r"(?P<at>{at} )?"
_HOUR = rf"(?P<hour>{NUMBER})"
_MARK = r"(?: ?(?P<mark>h|{hour_mark})| (?P<oclock>{oclock}))?"
_DIGITS = (
    r"(?P<hour>\d\d?)(?P<separator>[:.h])(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    rf"(?:(?! {{zone_before}} ){_MARK})?"
)
_HALF = r"(?: ?(?P<half>[ap])\.? ?m\.?)?"
_SHARP = r"(?:-?ish| {sharp})?"
_MINUTES = rf"(?:(?P<fraction>{{fraction}})|(?P<minute>{NUMBER})(?P<unit> {{unit}})?)"
_ON = r"(?:{on} |{the} )?"
_NTH = r"(?P<day>\d\d?|{nth})(?P<ordinal>{ordinal})?"
_YEAR = r"(?:,? (?:{of} )?(?P<year>20\d\d))?"
_ONE_DAY = r"(?:(?:{weekday_plural}|{weekday}|{short_weekday}\.?)(?!\w))"
_DAYS = rf"(?P<days>{_ONE_DAY}(?:(?: ?[,/-] ?|,? (?:{{and}}|{{through}}) (?:{{on}} )?){_ONE_DAY}){{0,6}})"
_TERM = (
    r"(?:(?:(?P<digits>\d{1,6}(?:[.,]\d\d?)?)|(?P<words>{amount}|{number}))"
    r"(?: {and} (?P<before>{fraction}))?[\s-]*)?"
    r"(?P<unit>{unit}|(?<=[\d\s]){short_unit})(?![^\W\d])"
    r"(?:(?P<minutes>\d\d)(?! ?(?:{unit}|{short_unit})\b)"
    r"| {and} (?P<after>{fraction})\b(?! (?:{amount} )?{unit}))?"
)
_SHIFT = r"(?:\d{1,6} ?|{amount} |{number} |{few} )?{unit} {shifted}"
_ANY_TERM = re.sub(r"\?P<\w+>", "?:", _TERM)
_TERMS = rf"(?P<terms>{_ANY_TERM}(?:[,.]? ?(?:{{and}} )?(?=\d|{{amount}}|{{number}}){_ANY_TERM}){{0,3}})"


@dataclass(frozen=True)
class RuleMatch:
    """A rule's match in the folded text, with helpers that look up the meaning of its groups."""

    match: re.Match[str]
    text: str
    vocabulary: Vocabulary

    def __getitem__(self, group: str) -> str:
        return self.match.groupdict().get(group) or ""

    def meaning(self, group: str, kind: str = "") -> str:
        return self.vocabulary.meaning(kind or group, self[group])

    def number(self, group: str, kind: str = "number") -> int:
        said = self[group] or "0"
        return int(said if said.isdecimal() else self.meaning(group, kind))


Interpreter = Callable[[RuleMatch], TimeSpec | None]
RULES: list[tuple[str, Interpreter, bool]] = []


def rule(*templates: str, is_weak: bool = False) -> Callable[[Interpreter], Interpreter]:
    def register(meaning: Interpreter) -> Interpreter:
        RULES.extend((f"(?:{template}){_END}", meaning, is_weak) for template in templates)
        return meaning

    return register


# Clock times


@rule(
    _AT + _DIGITS + _HALF + _SHARP,
    _AT + _DIGITS,
    r"(?P<at>{at} )(?P<hour>\d\d?)(?P<separator>[,h])(?P<minute>[0-5][05])(?:min|m| ?h)?",
    rf"{_AT}(?P<hour>\d\d?)(?P<minute>\d\d)(?= ?[ap]m){_HALF}",
    rf"{_AT}{_HOUR}{_MARK}{_HALF}{_SHARP}",
    rf"{_AT}{_HOUR}{_MARK}",
    rf"{_AT}{_HOUR}{_MARK} (?P<minute>15|30|45|\d\d(?= ?[ap]m|:|$)|{{number}})(?! {{unit}}\b){_HALF}",
    rf"{_AT}(?:{_HOUR}|(?P<noon>{{noon}})){_MARK} (?:{{plus}}|(?P<minus>{{minus}})) {_MINUTES}{_HALF}",
    rf"{_AT}(?:{_MINUTES} (?:{{past}}|(?P<minus>{{to}})) )?(?:(?P<before_hour>{{before_hour}}) ?)?"
    rf"(?:{_HOUR}|(?P<noon>{{noon}}))(?:(?P<mark> {{hour_mark}})| {{oclock}})?{_HALF}",
)
def _clock(found: RuleMatch) -> TimeSpec | None:
    if _only_looks_like_a_clock(found):
        return None
    minute = int(60 * Fraction(found.meaning("fraction"))) if found["fraction"] else found.number("minute")
    minute = -minute if found["minus"] else minute
    if found["before_hour"]:
        minute += int(found.meaning("before_hour"))
    if found["noon"]:
        return TimeSpec(Clock(12, minute, has_at=True), found.meaning("noon")) if minute else None
    clock = Clock(found.number("hour"), minute, found.number("second"), has_at=bool(found["at"]))
    if found["half"]:
        # An hour such as "13pm" is made impossible, so that it is refused like "25:00".
        hour = clock.hour % 12 + 12 * (found["half"] == "p") if 1 <= clock.hour <= 12 else 99
        return TimeSpec(replace(clock, hour=hour, style="exact"))
    clock = replace(clock, is_bare=found.match[0] == found["hour"])
    if not 1 <= clock.hour <= 12:
        return TimeSpec(replace(clock, style="exact"))
    is_a_timetable = found["separator"] and not found["at"] and found.vocabulary.language not in _TWELVE_HOURS
    if found["hour"].startswith("0") or is_a_timetable:
        return TimeSpec(replace(clock, style="padded"))
    # English says "at 5:30" for the afternoon, where the other languages would write 17:30.
    is_english = found["at"].strip() in _ENGLISH_AT
    is_digits = clock.is_bare or (found["separator"] and not is_english) or (found["mark"] and not minute)
    return TimeSpec(replace(clock, style="digits") if is_digits else clock)


def _only_looks_like_a_clock(found: RuleMatch) -> bool:
    vocabulary, match = found.vocabulary, found.match
    hour, minute = found["hour"], found["minute"]
    if found["half"] == "a" and "de" in vocabulary.languages and re.search(r"\sam$", match[0]):
        # In German, "9:00 am Bahnhof" is a time and a place.
        following = found.text[match.end() :].lstrip()[:1]
        is_german = vocabulary.language == "de" or following.isdigit() or found["mark"]
        if following.isupper() or (following and is_german):
            return True
    # "Every day at 9,15" lists two hours.
    if found["separator"] == "," and found["at"].strip() in _ENGLISH_AT:
        return True
    if found["unit"] and found.meaning("unit") != "minute":
        return True
    if vocabulary.has("article", hour) and not found["mark"]:
        return True
    if match[0] == found["at"] + hour:  # reject "two things" and "alle 2 Wochen"
        is_an_amount = vocabulary.pattern(r" (?!{zone_before} ){unit}\b").match(match.string, match.end())
        return bool(is_an_amount) or not (found["at"] or hour.isdecimal())
    if found["minus"] in ("to", "till"):  # "9 to 5" and "nine till five" are ranges, unlike "ten to five"
        return not found["unit"] and (minute.isdecimal() or found.number("minute") % 5 != 0)
    if not minute or found["unit"] or found["separator"]:
        return False
    between = match.string[match.end("hour") : match.start("minute")]
    if minute.isdecimal():  # in "at 9 15 push-ups", 15 is a count
        return between.isspace() and not (found["half"] or match.string[match.end() :][:1] in ("", ":"))
    # The number is a count in "um 9 Uhr ein Brot", "at 9 ten push-ups" and "at nine five things".
    is_unlinked = between.isspace() and (hour.isdecimal() or minute == "five")
    return is_unlinked or found.number("minute") % 5 != 0


@rule(
    r"(?P<date>\d{4}-\d\d-\d\d)(?P<t>t| )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,]\d{1,9})?)?(?: ?(?P<offset>z|[+-]\d\d(?::?\d\d)?))?"
    r"(?! ?(?:[ap]\.?m|h|{hour_mark})\b)",
    r"(?P<date>\d{8})(?P<t>t)(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?P<offset>z|[+-]\d{4})?",
    r"(?P<date>\d{4}-\d\d-\d\d)(?P<t>t)(?P<hour>\d\d)",
    r"(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<offset>z|\+\d\d:\d\d)",
)
def _iso(found: RuleMatch) -> TimeSpec | None:
    if found["offset"].startswith("-") and found["t"] != "t" and not found["second"]:
        return None  # "9:00-10:00" is more likely a range
    digits = found["date"].replace("-", "")
    hour = found.number("hour")
    return TimeSpec(
        Clock(hour, found.number("minute"), found.number("second"), "padded" if 1 <= hour <= 12 else "exact"),
        date=Date(int(digits[6:]), int(digits[4:6]), int(digits[:4]), is_iso=True) if digits else None,
        zone=zone_of_offset(found["offset"].upper()) if found["offset"] else None,
    )


# Days


@rule(r"(?P<on>{on} )?(?P<days_ahead>{days_ahead})(?: (?P<part>{part}))?")
def _days_ahead(found: RuleMatch) -> TimeSpec:
    # "Am Morgen" is a part of the day.
    if found["on"] and not found["part"] and found.vocabulary.has("part", found["days_ahead"]):
        return TimeSpec(part_of_day=found.meaning("days_ahead", "part"))
    part = found.meaning("part") if found["part"] else None
    return TimeSpec(days_ahead=int(found.meaning("days_ahead")), part_of_day=part)


@rule(
    r"(?:(?P<on>{on}) )?(?:(?P<this>{this}) |(?P<next>{next}) )?(?P<weekday>{weekday})"
    r"(?: (?P<then>{next})(?! {unit}))?(?: ?(?P<part>{part}))?",
    r"(?:{on} |(?P<this>{this}) |(?P<next>{next}) )(?P<short>{short_weekday})\.?",
)
@rule(r"(?P<short>{short_weekday})\.?", is_weak=True)
def _weekday(found: RuleMatch) -> TimeSpec:
    day = found.meaning("weekday") if found["weekday"] else found.meaning("short", "short_weekday")
    when = TimeSpec(
        weekdays=frozenset({int(day)}), part_of_day=found.meaning("part") if found["part"] else None
    )
    if found["next"] or found["then"]:
        return replace(when, which_weekday="next")
    if found["this"]:
        return replace(when, which_weekday="this")
    return replace(when, which_weekday="habitual") if found.vocabulary.has("habitual", found["on"]) else when


@rule(
    _ON + r"(?:{this}|(?P<next>{next})) (?P<unit>{unit})",
    _ON + r"(?:{of} )?(?P<unit>{unit}) (?P<next>{next})",
)
def _week(found: RuleMatch) -> TimeSpec | None:
    unit = found.meaning("unit")
    if unit == "week":
        return TimeSpec(weeks_ahead=1 if found["next"] else 0)
    return TimeSpec(unsupported="day") if unit in ("day", "month", "year") else None


@rule(
    _ON + r"(?P<year>\d{4})(?P<iso>[-/.])(?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"{_ON}{_NTH} ?(?:{{of}} )?(?P<month>{{month}})\.?{_YEAR}",
    rf"{_ON}(?P<words>{{number}}) (?:{{of}} )?(?P<month>{{month}}){_YEAR}",
    rf"{_ON}(?P<month>{{month}})\.? (?:{{the}} )?{_NTH}(?! ?[ap]m\b){_YEAR}",
)
def _date(found: RuleMatch) -> TimeSpec:
    day = found.number("words") if found["words"] else found.number("day", "nth")
    return TimeSpec(
        date=Date(day, found.number("month", "month"), found.number("year") or None, bool(found["iso"]))
    )


@rule(
    _ON + r"(?P<first>\d\d?)(?P<separator>[/.-])(?P<second>\d\d?)(?P=separator)(?P<year>(?:20)?\d\d)",
    _ON + r"(?P<first>\d\d?)(?P<separator>\.)(?P<second>\d\d?)\.(?!$)",
    r"{on} (?P<first>\d\d?)(?P<separator>[/.])(?P<second>\d\d?)",
)
@rule(r"(?P<first>\d\d?)(?P<separator>/)(?P<second>\d\d?)", is_weak=True)
def _numeric_date(found: RuleMatch) -> TimeSpec:
    day, month = found.number("first"), found.number("second")
    year = 2000 + found.number("year") % 100 if found["year"] else None
    if found.vocabulary.language != "en" and month <= 12:
        return TimeSpec(date=Date(day, month, year))
    if month > 12:
        day, month = month, day
    return TimeSpec(date=Date(day, month, year, may_be_swapped=day <= 12 and day != month))


@rule(
    r"(?:{on}|{the}) (?P<day>\d\d?)(?P<ordinal>{ordinal})?(?! ?(?:{unit}|[ap]m|h)\b)",
    r"(?:{on}|{the}) (?P<day>{nth})",
    r"(?P<day>\d\d?)(?!\.)(?P<ordinal>{ordinal})",
    is_weak=True,
)
def _day_of_month(found: RuleMatch) -> TimeSpec | None:
    is_a_count = found.match[0].startswith("the") and found["day"].isdecimal() and not found["ordinal"]
    return None if is_a_count else TimeSpec(date=Date(found.number("day", "nth")))


@rule(r"(?:{on}|{the}) (?P<day>{number})(?:(?P<ordinal>th|s?ten)|[\s-](?P<nth>{nth}))?", is_weak=True)
def _day_of_month_in_words(found: RuleMatch) -> TimeSpec | None:
    if found.vocabulary.language in ("en", "de") and not (found["ordinal"] or found["nth"]):
        return None  # "the two reports" is a count, but "el dos" is a date
    return TimeSpec(date=Date(found.number("day") + found.number("nth", "nth")))


@rule(
    _ON + r"(?:{this} |{next} )?{vague_day}",
    r"{in} {few} {unit}",
    r"(?:{in}|{next}|" + _ON + r"{month_lead}) {month}",
    r"{in} 20\d\d",
    r"{occasion_lead} (?:{possessive} |\w+'s )?{occasion}",
    r"(?:{weekday}|{days_ahead}) {week_later}",
    rf"{{in}} (?:{NUMBER}|{{amount}}) {{weekdays}}",
)
def _vague_day(found: RuleMatch) -> TimeSpec:
    return TimeSpec(unsupported="day")


# Parts of the day


@rule(r"{part_lead} (?P<part>{part})", r"(?P<this>{this}) (?P<part>{part})")
@rule(r"(?P<part>{part})", is_weak=True)
def _part_of_day(found: RuleMatch) -> TimeSpec:
    return TimeSpec(part_of_day=found.meaning("part"), days_ahead=0 if found["this"] else None)


@rule(
    r"(?:{at} |{part_lead} )?(?P<noon>{noon})",
    r"(?P<part_adverb>{part_adverb})",
    r"(?P<part_today>{part_today})",
    r"(?P<part_tomorrow>{part_tomorrow})",
)
def _part_of_day_in_one_word(found: RuleMatch) -> TimeSpec:
    kind = str(found.match.lastgroup)
    return TimeSpec(
        part_of_day=found.meaning(kind), days_ahead={"part_today": 0, "part_tomorrow": 1}.get(kind)
    )


# Durations


@rule(rf"(?:{{in}} |\+){_TERMS}(?: {{from_now}})?", rf"{_TERMS} {{from_now}}")
@rule(rf"^{_TERMS}", is_weak=True)
def _duration(found: RuleMatch) -> TimeSpec | None:
    amounts: dict[str, Fraction] = {}
    for match in found.vocabulary.pattern(_TERM).finditer(found["terms"]):
        term = replace(found, match=match)
        is_short = not found.vocabulary.has("unit", term["unit"])
        if not (term["digits"] or (not is_short and (term["words"] or term["after"]))):
            return None  # a unit alone counts only in "hora y media"
        unit = term.meaning("unit", "short_unit" if is_short else "unit")
        is_out_of_order = any(_UNITS.index(unit) <= _UNITS.index(earlier) for earlier in amounts)
        if is_out_of_order or (term["minutes"] and unit != "hour"):
            return TimeSpec(unsupported="shift")  # in "in 20m 5 min break", the second amount is unclear
        amounts[unit] = _amount(term)
    total = Counter(amounts)
    months, part_of_month = divmod(12 * total["year"] + total["month"], 1)
    days, part_of_day = divmod(7 * total["week"] + total["day"], 1)
    seconds = ((24 * part_of_day + total["hour"]) * 60 + total["minute"]) * 60 + total["second"]
    duration = Duration(months, days, round(seconds))
    return TimeSpec(unsupported="day") if part_of_month else TimeSpec(duration=duration)


def _amount(term: RuleMatch) -> Fraction:
    if term["words"]:
        whole = term.meaning("words", "amount" if term.vocabulary.has("amount", term["words"]) else "number")
    else:
        whole = term["digits"].replace(",", ".") or "1"
    fractions = (Fraction(term.meaning(group, "fraction")) for group in ("before", "after") if term[group])
    return Fraction(whole) + sum(fractions) + Fraction(term.number("minutes"), 60)


@rule(
    rf"(?:{{the}} )?{_SHIFT}",
    rf"{{in}} {_SHIFT}(?= (?:{{the}} )?(?:\d|{{weekday}}|{{days_ahead}}|{{noon}}|{{next}}|{{month}} \d))",
)
def _shift(found: RuleMatch) -> TimeSpec:
    return TimeSpec(unsupported="shift")


# Repeats


@rule(r"cron (?P<fields>\S+(?: \S+){3} [^\s:]+)", r"^(?=.*\*)(?P<fields>(?:[\d*,/l-]+ ){4}[\w*,/-]+)$")
def _cron(found: RuleMatch) -> TimeSpec:
    return TimeSpec(cron=found.text[slice(*found.match.span("fields"))])


@rule(r"{every} (?:(?P<interval>\d{1,6}|{number}) ?)?(?P<unit>{unit}|(?<=\d){short_unit})")
def _every_unit(found: RuleMatch) -> TimeSpec:
    unit = found.meaning("unit", "unit" if found.vocabulary.has("unit", found["unit"]) else "short_unit")
    return TimeSpec(every=unit, interval=found.number("interval") if found["interval"] else None)


@rule(r"(?P<repeat>{repeat})")
@rule(r"(?P<repeat_adjective>{repeat_adjective})", is_weak=True)
def _repeat_in_one_word(found: RuleMatch) -> TimeSpec:
    return TimeSpec(every=found.meaning(str(found.match.lastgroup)))


@rule(r"{every} (?P<part>{part})")
def _every_part_of_day(found: RuleMatch) -> TimeSpec:
    return TimeSpec(every="day", part_of_day=found.meaning("part"))


@rule(
    r"(?:{every} (?P<unit>{unit})|(?P<repeat>{repeat})|(?P<repeat_adjective>{repeat_adjective})) "
    r"(?P<day>\d\d?)(?! ?(?:{month}|[ap]m)\b)",
    rf"{{every}} {_NTH} {{of}} (?:{{the}} )?(?P<unit>{{unit}})",
    r"(?P<every_nth>{every_nth}) (?P<day>\d\d?)(?= (?:{at} )?\d)",
)
def _monthly(found: RuleMatch) -> TimeSpec | None:
    units = [found.meaning(group) for group in ("unit", "repeat", "repeat_adjective") if found[group]]
    return (
        TimeSpec(every="month", date=Date(found.number("day", "nth"))) if units in ([], ["month"]) else None
    )


@rule(_ON + r"{last_day}(?= (?:{of} )?{every})")
def _last_day_of_month(found: RuleMatch) -> TimeSpec:
    return TimeSpec(date=Date(-1))


@rule(r"(?:{every} |{on} |{every_weekday} )?{weekdays}")
def _working_days(found: RuleMatch) -> TimeSpec:
    return TimeSpec(every="week", weekdays=WORKING_DAYS)


@rule(r"(?:{on} )?{weekends}")
def _weekends(found: RuleMatch) -> TimeSpec:
    return TimeSpec(every="week", weekdays=frozenset({5, 6}))


@rule(
    r"(?:(?P<every>{every}|{every_weekday}) |{on} |{range_lead} )?" + _DAYS + r"(?: (?P<part>{part}))?",
    r"(?P<every>{every}) (?P<days>{weekday})(?P<part>{part})",
)
def _weekdays(found: RuleMatch) -> TimeSpec | None:
    vocabulary, kinds = found.vocabulary, ("weekday", "short_weekday", "weekday_plural")
    days: list[int] = []
    repeats = bool(found["every"])
    each_day = rf"(?P<through>- ?|\b{{through}} (?:{{on}} )?)?\b(?P<name>{_ONE_DAY})"
    for match in vocabulary.pattern(each_day).finditer(found["days"]):
        name = match["name"].rstrip(".")
        kind = next(kind for kind in kinds if vocabulary.has(kind, name))
        day, repeats = int(vocabulary.meaning(kind, name)), repeats or kind == "weekday_plural"
        while match["through"] and days[-1] != day:
            days.append((days[-1] + 1) % 7)
        days.append(day)
    if not repeats and len(days) == 1:
        return None
    return TimeSpec(
        every="week" if repeats or set(days) == WORKING_DAYS else None,
        weekdays=frozenset(days),
        part_of_day=found.meaning("part") if found["part"] else None,
    )


@rule(
    rf"{{every}} (?:{{other}}|\d\d?\.) (?:{{unit}}|{_ONE_DAY})",
    r"{every} (?:{amount}|{few}) ?{unit}",
    rf"(?:(?:{NUMBER}|{{amount}}) )?{{odd_repeat}}(?: {{unit}})?",
)
def _unsupported_repeat(found: RuleMatch) -> TimeSpec:
    return TimeSpec(unsupported="repeat")
