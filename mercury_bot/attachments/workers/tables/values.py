"""Reads a column of cells as numbers or dates, however they are written, or says what is in doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from mercury_bot.attachments.remarks import About

Cell = Any
"""A string from a text file, or a number, date or truth value from a workbook."""

_NO_VALUE = frozenset(("", "-", "–", "—", "--", "n/a", "na", "n.a.", "null", "none", "nan", "k.a.", "n/d"))
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|RUB|TRY|ZAR|KRW|AED"
_CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₽₩₺₪]|{_CODES}|kr\.?|zł|Fr\."
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-−(])?"
    r"(?P<digits>\d(?:[\d.,' ’]{0,40}\d)?|[.,]\d{1,20})(?P<power>[eE][-+]\d\d?)?\)?"
    rf" ?(?P<after>{_CURRENCY}|%|[kmc]?[gml]|k?Wh|[KMGT]B|h|min|円|元|руб\.?)?"
    r"(?P<last>-| ?DR\.?)?(?: ?CR\.?)?\)?"
)
_WITH_MARK = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ’]\d{{2,3}})*[{group}' ’]\d{{3}})(?:[{mark}]\d+)?")
    for mark, group in ((".", ","), (",", "."))
}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("@"))} | {ord("￥"): ord("¥")}
_GROUPING = {".": str.maketrans("", "", ",' ’"), ",": str.maketrans(",", ".", ".' ’")}
# A code such as a postcode or a phone number is not a quantity.
_CODE = re.compile(r"0\d+|\+\d{8,}|\d{19,}")
_DATE = re.compile(
    r"(?P<day>\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"(?:[T ,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[AaPp][Mm])?Z?)?"
)
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_EITHER_WAY = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y")
MOST_EXACT_DECIMALS = 6
MOSTLY = 0.5


class Number(NamedTuple):
    by_mark: dict[str, Decimal]
    """Its value with each decimal mark that it could have."""
    unit: str = ""

    def value(self, mark: str) -> Decimal | None:
        """Returns None if the value depends on a mark that is not known."""
        first, *other = self.by_mark.values()
        return first if not other or other[0] == first else self.by_mark.get(mark)


@dataclass
class Typed:
    type: str
    cells: list[str]
    unit: str = ""
    doubt: About | None = None
    at: int = 0
    """The index of a cell that shows the doubt."""
    units: list[str] = field(default_factory=list)


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) < 5 and cell.lower() in _NO_VALUE


@lru_cache(maxsize=2**16, typed=True)
def number_in(cell: Cell) -> Number | None:
    if not isinstance(cell, str):
        # A spreadsheet keeps 15 digits, and the rest of a float is noise.
        return Number({".": Decimal(f"{cell:.15g}")}) if type(cell) in (int, float) else None
    cell = cell if cell.isascii() else cell.translate(_FULL_WIDTH)
    if not (found := _NUMBER.fullmatch(cell)) or _CODE.fullmatch(cell):
        return None
    digits, is_negative = found["digits"], found["open"] or found["inner"] or found["last"]
    sign = "-" if is_negative or found["sign"] not in (None, "+") else ""
    by_mark = {
        mark: Decimal(sign + digits.translate(_GROUPING[mark]) + (found["power"] or ""))
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(digits)
    }
    return Number(by_mark, found["before"] or found["after"] or "") if by_mark else None


def is_a_value(cell: Cell) -> bool:
    """A header has words, and the rows under it have values."""
    return not isinstance(cell, str) or bool(number_in(cell) or _DATE.fullmatch(cell))


def decimal_mark_in(cells: Sequence[Cell]) -> str:
    """Returns the mark that the cells prove, or nothing if they prove neither or both."""
    return _proven_mark(_numbers_in(cells))


def _numbers_in(cells: Sequence[Cell]) -> dict[Cell, Number]:
    return {cell: number for cell in set(cells) if (number := number_in(cell))}


def _proven_mark(numbers: dict[Cell, Number]) -> str:
    written = (number.by_mark for cell, number in numbers.items() if isinstance(cell, str))
    marks = {next(iter(each)) for each in written if len(each) == 1}
    return marks.pop() if len(marks) == 1 else ""


def typed(cells: Sequence[Cell], usual_mark: str) -> Typed:
    filled = [cell for cell in cells if not is_blank(cell)]
    if any(isinstance(cell, timedelta) for cell in filled):
        return replace(typed([*map(_in_hours, cells)], usual_mark), unit="hours")
    numbers = _numbers_in(filled)
    has_codes = any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in filled)
    if not has_codes and sum(cell in numbers for cell in filled) >= MOSTLY * len(filled) > 0:
        return _as_numbers(cells, numbers, _proven_mark(numbers) or usual_mark)
    if filled and all(isinstance(cell, date) or _DATE.fullmatch(str(cell)) for cell in filled):
        return _as_dates(cells, set(filled))
    return _as_text(cells)


def _in_hours(cell: Cell) -> Cell:
    """A workbook gives a duration of less than a day as a time of day."""
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
    return cell / timedelta(hours=1) if isinstance(cell, timedelta) else cell


def as_text(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _as_text(cells: Sequence[Cell], doubt: About | None = None, example: Cell = None) -> Typed:
    return Typed("VARCHAR", [*map(as_text, cells)], doubt=doubt, at=cells.index(example) if doubt else 0)


def _as_numbers(cells: Sequence[Cell], numbers: dict[Cell, Number], mark: str) -> Typed:
    values = {cell: number.value(mark) for cell, number in numbers.items()}
    if unclear := next((cell for cell in cells if values.get(cell, 0) is None), None):
        return _as_text(cells, About.AMBIGUOUS_NUMBER, unclear)
    units = Counter(number.unit for number in numbers.values() if number.unit)
    if "%" in units and any(number.value(mark) and not number.unit for number in numbers.values()):
        units["1"] += 1  # A bare 0.15 beside "15%" is not in percent.
    if len(units) > 1:
        return Typed("VARCHAR", [*map(as_text, cells)], doubt=About.MIXED_UNITS, units=sorted(units))
    written = {cell: f"{value:f}" for cell, value in values.items()}
    decimals = max(len(each.partition(".")[2]) for each in written.values())
    is_exact = decimals <= MOST_EXACT_DECIMALS and max(map(len, written.values())) <= 18 + decimals
    kind = (f"DECIMAL(38,{decimals})" if decimals else "BIGINT") if is_exact else "DOUBLE"
    odd = next((at for at, cell in enumerate(cells) if cell not in numbers and not is_blank(cell)), None)
    doubt = None if odd is None else About.NOT_NUMBERS
    return Typed(kind, [written.get(cell, "") for cell in cells], next(iter(units), ""), doubt, odd or 0)


def _as_dates(cells: Sequence[Cell], distinct: set[Cell]) -> Typed:
    readings = [{cell: _moment(cell, order) for cell in distinct} for order in (_DAY_FIRST, _MONTH_FIRST)]
    if not (possible := [each for each in readings if all(each.values())]):
        return _as_text(cells)
    if possible[0] != possible[-1]:
        unclear = next(cell for cell in cells if possible[0].get(cell) != possible[-1].get(cell))
        return _as_text(cells, About.AMBIGUOUS_DATE, unclear)
    has_times = any(each and each.time() != time() for each in possible[0].values())
    written = {cell: str(each if has_times else each.date()) for cell, each in possible[0].items() if each}
    return Typed("TIMESTAMP" if has_times else "DATE", [written.get(cell, "") for cell in cells])


def _moment(cell: Cell, order: tuple[str, ...]) -> datetime | None:
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    found = _DATE.fullmatch(cell)
    assert found
    hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
    hour = hour % 12 + 12 * (found["half"].lower() == "pm") if found["half"] else hour
    day = _day(found["day"], order)
    return (
        datetime.combine(day, time(hour, minute, second))
        if day and hour < 24 and max(minute, second) < 60
        else None
    )


@lru_cache(maxsize=2**16)
def _day(text: str, order: tuple[str, ...]) -> date | None:
    """Where dots separate the parts, the day always comes first."""
    for form in (*_EITHER_WAY, *(_DAY_FIRST if "." in text else order)):
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.split(r"[-./, ]+", text)), form).date()  # noqa: DTZ007
    return None
