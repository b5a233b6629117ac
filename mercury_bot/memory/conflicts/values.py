"""Reads names, places, numbers, dates and times as values, and decides whether two values can be equal."""

import re
from typing import Literal, NamedTuple

from mercury_bot.memory.conflicts.clause_structure import Phrase
from mercury_bot.memory.conflicts.lexicon import family_of, lexicon
from mercury_bot.memory.conflicts.tokens import COMMON_NOUNS, NUMBERS, Token, has

# A quantity is a measure, such as "minutes", and each possible reading of its number ("3 pm" is "15").
Quantity = tuple[str, frozenset[str]]
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MINUTES = {"minute": 1, "hour": 60, "day": 1440, "week": 10080}
_THOUSANDS = re.compile(r"\d{1,3}(?:[.,]\d{3})+")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)|(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_TIME = re.compile(r"(\d\d?)[:h.](\d\d)")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_PLAIN = re.compile(r"\d{1,12}(?:\.\d{1,6})?")
_BOUNDARY = Token("stop", "", "")


class Value(NamedTuple):
    words: frozenset[str]
    # Examples of each sort, in order: "Paris" (listed), "Acme", "on GitHub", "acme", "room 4", "the drawer".
    sort: Literal["place", "name", "platform", "bare", "numbered", "thing"] = "thing"
    place: str = ""

    @property
    def named(self) -> bool:
        return self.sort in ("place", "name", "platform")

    def extended(self, more: "Value") -> "Value":
        """Adds an "of" phrase: "the office of Marta" is one value, and "the south of France" is France."""
        return more if more.place and self.sort == "thing" else self._replace(words=self.words | more.words)


def value_of(words: list[Token], phrase: Phrase, language: str) -> Value:
    proper = [word for word in words if word.capital and word.kind not in ("slight", "attribute")]
    place = next((word.sense for word in words if word.kind == "place"), "")
    if place and (language == "de" or all(word.kind == "place" for word in proper)):
        return Value(lexicon().places[place], "place", place)
    if has(words, "label"):
        return Value(frozenset(word.sense for word in words), "numbered")
    # German gives every noun a capital.
    if language == "de" and (phrase.article or has(proper, "word", "choice")):
        proper = [word for word in proper if word.kind == "code" or word.word.isupper()]
    if proper:
        name = frozenset(word.sense if word.kind == "choice" else word.word for word in proper)
        return Value(name, "platform" if phrase.preposition == "on" else "name")
    if not phrase.article and all(word.kind == "unknown" for word in words):
        return Value(frozenset(word.word for word in words), "bare")
    return Value(frozenset(word.sense for word in words))


def differ(first: list[Value], second: list[Value]) -> bool:
    """Whether the values conflict, which they do when neither list is contained in the other."""
    return not (_fits(first, second) or _fits(second, first))


def _fits(few: list[Value], many: list[Value]) -> bool:
    return all(any(_agree(one, other) for other in many) for one in set(few).difference(many))


def _agree(one: Value, other: Value) -> bool:
    if one.words <= other.words or other.words <= one.words:
        return True
    if one.sort == other.sort == "numbered":
        # Numbers of different things do not conflict: room 4 may be on floor 2.
        return all(word.isdigit() for word in one.words & other.words)
    return _may_contain(one, other) or _may_contain(other, one)


def _may_contain(outer: Value, inner: Value) -> bool:
    if not outer.place:
        return False
    known = lexicon()
    if not inner.place:
        return inner.sort in ("thing", "numbered", "platform") or outer.place in known.areas
    return outer.place in known.regions and inner.place not in known.areas and bool(outer.words & inner.words)


def with_digits(tokens: list[Token]) -> list[Token]:
    """Joins "twenty five" and "treinta y dos" into one number, and drops the separators of "1,000"."""
    joined: list[Token] = []
    for token in tokens:
        if token.kind == "number":
            digits = re.sub("[.,]", "", token.sense) if _THOUSANDS.fullmatch(token.sense) else token.sense
            token = Token("number", digits.replace(",", "."), token.word)
        elif token.kind == "numeral":
            back = 2 if len(joined) > 1 and joined[-1].sense == "and" else 1
            if joined and (total := _joined(joined[-back], int(token.sense))):
                del joined[-back:]
                token = token._replace(sense=str(total))
        joined.append(token)
    return joined


def _joined(left: Token, right: int) -> int | None:
    if left.kind not in ("number", "numeral") or not _PLAIN.fullmatch(left.sense):
        return None
    value = float(left.sense)
    if right in (100, 1000, 1_000_000) and value < right:
        return round(value * right)
    return int(value) + right if left.kind == "numeral" and value % 10 == 0 and right < value else None


def split_quantities(tokens: list[Token], language: str) -> tuple[list[Quantity], list[Token]]:
    """Returns the quantities, and the tokens without their units. Numbers stay, to mark their positions."""
    quantities: list[Quantity] = []
    unit_at: set[int] = set()
    padded = [_BOUNDARY, _BOUNDARY, *tokens, _BOUNDARY, _BOUNDARY]
    for at, token in enumerate(tokens):
        if token.kind not in NUMBERS:
            continue
        before, after = padded[at : at + 2], padded[at + 3 : at + 5]
        unit = (
            after[0] if after[0].kind == "unit" else before[1] if before[1].word in ("$", "€", "£") else None
        )
        if unit:
            unit_at.add(at + 1 if unit is after[0] else at - 1)
        quantities += _quantities_of(token, unit.sense if unit else "", before, after, language)
    return quantities, [
        token for at, token in enumerate(tokens) if at not in unit_at and token.kind != "clock"
    ]


def _quantities_of(
    token: Token, unit: str, before: list[Token], after: list[Token], language: str
) -> list[Quantity]:
    number = token.sense.rstrip(".")
    if date := _DATE.fullmatch(number):
        return _date(date, language)
    clock = {one.sense for one in (before[1], *after) if one.kind == "clock"}
    introduced = before[1].kind == "prep" or (before[0].kind == "prep" and before[1].kind == "the")
    at_hour = introduced and "at" in (before[0].sense, before[1].sense) and language != "en"
    if number.isdigit() and len(number) <= 2 and not unit and not clock and _beside_month(before, after):
        return [("day", frozenset({str(int(number))}))]
    bare = (
        not unit
        and after[0].kind in ("stop", "prep", "choice", "and", "if", "unit")
        and token.kind != "ordinal"
    )
    if (clock or re.search("[:h]", number) or (introduced and bare) or (at_hour and unit == "hour")) and (
        readings := _times_of_day(number, clock)
    ):
        return [("number", readings)]
    if unit in _MINUTES and _PLAIN.fullmatch(number):
        return [("minutes", frozenset({f"{float(number) * _MINUTES[unit]:.12g}"}))]
    if not unit and _YEAR.fullmatch(token.word) and after[0].kind not in COMMON_NOUNS:
        surely = _beside_month(before, after) or before[1].sense in ("in", "since", "of")
        return [
            (measure, frozenset({number})) for measure in ("calendar year", "number")[: 1 if surely else 2]
        ]
    return [("money" if unit in ("euro", "dollar", "pound") else unit or "number", frozenset({number}))]


def _date(date: re.Match[str], language: str) -> list[Quantity]:
    year, month, day = map(int, date.group(1, 2, 3) if date[1] else date.group(6, 5, 4))
    if month > 12 or (language == "en" and not date[1] and day <= 12):
        month, day = day, month
    parts = {"calendar year": str(year), "month": _MONTHS[(month - 1) % 12], "day": str(day)}
    return [(measure, frozenset({value})) for measure, value in parts.items()]


def _beside_month(before: list[Token], after: list[Token]) -> bool:
    near = (before[1], after[1] if after[0].sense == "of" else after[0])
    return any(family_of(token.sense) == "month" for token in near)


def _times_of_day(number: str, clock: set[str]) -> frozenset[str]:
    if time := _TIME.fullmatch(number):
        hour, minute = int(time[1]), int(time[2])
    elif number.isdecimal() and len(number) <= 2:
        hour, minute = int(number) - ("half_to" in clock), 30 if clock & {"half_past", "half_to"} else 0
    else:
        return frozenset()
    if hour > 12 or number.startswith("0"):
        hours = [hour]
    else:
        hours = [hour % 12 + 12] if "pm" in clock else [hour % 12] if "am" in clock else [hour, hour + 12]
    return frozenset(f"{one}:{minute:02}" if minute else str(one) for one in hours)
