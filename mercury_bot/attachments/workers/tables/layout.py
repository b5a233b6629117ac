"""Finds the tables among a sheet's rows: past titles and empty rows, and without their totals and notes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import multimode
from typing import NamedTuple

from mercury_bot.attachments.parts import Column, Table
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, as_ranges
from mercury_bot.attachments.workers.tables import values
from mercury_bot.attachments.workers.tables.values import Cell, as_text, is_a_value, is_blank, number_in
from mercury_bot.util.text import excerpt

MOST_ROWS_ABOVE_A_HEADER = 30
SAMPLE_ROWS = 200
MOST_TABLES = 200
ROUNDING = Decimal("0.011")
_TOTAL_WORD = (
    r"(?:grand |sub[- ]?)?total(?:s|e|es|i)?|sum|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt|gesamtergebnis"
    r"|sous-total|somme|suma|soma|totaal|итого|всего|合計|合计|小計|总计"
)
_IS_A_TOTAL = re.compile(rf"(?i)(?:{_TOTAL_WORD}|average|mean|durchschnitt|moyenne|promedio)\W*")
_NAMES_A_TOTAL = re.compile(rf"(?i)\b(?:{_TOTAL_WORD})\b")
_YEAR = re.compile(r"(?:19|20)\d\d")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\u200e\u200f")


class Row(NamedTuple):
    number: int
    """Its number in the file, from 1."""
    cells: list[Cell]

    def cell(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_values(self) -> bool:
        return any(map(is_a_value, self.cells))


def add_tables(
    document: Document, stem: str, sheets: Mapping[str, list[list[Cell]]], decimal_mark: str = ""
) -> None:
    """`decimal_mark` is assumed where no cell proves which one is used."""
    found = [(sheet, rows) for sheet, cells in sheets.items() for rows in _separate_tables(_cleaned(cells))]
    names = _unique([stem if len(found) == 1 or not sheet else f"{stem}_{sheet}" for sheet, _ in found])
    for name, (sheet, rows) in zip(names[:MOST_TABLES], found, strict=False):
        _add_table(document, name, sheet, rows, decimal_mark)


def _cleaned(rows: list[list[Cell]]) -> list[Row]:
    for cells in rows:
        cells[:] = [_tidy(cell) if isinstance(cell, str) else cell for cell in cells]
        while cells and cells[-1] == "":
            cells.pop()
    return [Row(number, cells) for number, cells in enumerate(rows, 1) if cells]


def _tidy(cell: str) -> str:
    return " ".join((cell if cell.isascii() else cell.translate(_INVISIBLE)).split())


def _separate_tables(rows: list[Row]) -> Iterator[list[Row]]:
    """Another table begins where an empty row is followed by a different header, with values under it."""
    start, header = 0, _header_of(rows)
    for at, (before, row) in enumerate(pairwise(rows), 1):
        if header is None or at <= start + header + 1 or row.number == before.number + 1:
            continue
        first, second, *_ = (*rows[at + (row.filled == 1) : at + 3], row, row)
        is_a_header = first.filled >= max(2, second.filled) and second.has_values and not first.has_values
        has_gaps = any(map(is_blank, filter(None, first.cells)))
        if is_a_header and not has_gaps and first.cells != rows[start + header].cells:
            yield rows[start:at]
            start, header = at, _header_of(rows[at : at + SAMPLE_ROWS])
    if rows:
        yield rows[start:]


def _usual_width(rows: Sequence[Row]) -> int:
    return max(multimode(row.filled for row in rows), default=0)


def _value_columns(rows: Sequence[Row]) -> list[int]:
    filled, with_values = Counter[int](), Counter[int]()
    for row in rows:
        filled.update(at for at, cell in enumerate(row.cells) if not is_blank(cell))
        with_values.update(at for at, cell in enumerate(row.cells) if is_a_value(cell))
    return [at for at, count in with_values.items() if 2 * count >= filled[at]]


def _header_of(rows: Sequence[Row]) -> int | None:
    """Returns the index of the first row that is wide enough and has labels over the columns of values."""
    sample = rows[:SAMPLE_ROWS]
    usual, columns = _usual_width(sample[len(sample) // 3 :]), _value_columns(sample)
    fitting = [
        at
        for at, row in enumerate(sample[:MOST_ROWS_ABOVE_A_HEADER])
        if row.filled >= max(usual - bool(columns), min(2, usual)) and _labels(row, columns, sample[at + 1 :])
    ]
    for at in fitting:
        # A line such as "Customer, Acme" above the table looks like a header too.
        later = [each for each in fitting if each > at and (columns or each == at + 1)][:1]
        is_set_apart = later and rows[later[0]].number - rows[at].number > later[0] - at
        is_preamble = later and later[0] - at < 10 and all(e.filled <= 2 for e in rows[at : later[0]])
        if not (is_preamble and (rows[later[0]].filled > rows[at].filled or (columns and is_set_apart))):
            return at
    return None


def _labels(row: Row, columns: Sequence[int], below: Sequence[Row]) -> bool:
    """A year or a date is a label if the column under it holds other values."""

    def is_a_period(cell: Cell) -> bool:
        return bool(_YEAR.fullmatch(as_text(cell))) or (is_a_value(cell) and not number_in(cell))

    def is_a_label(at: int) -> bool:
        under = [each.cell(at) for each in below[:5] if each.cell(at) != ""]
        return not is_a_value(row.cell(at)) or (
            is_a_period(row.cell(at)) and not any(map(is_a_period, under))
        )

    is_over_values = not columns or any(not is_blank(row.cell(at)) for at in columns)
    return is_over_values and all(map(is_a_label, range(len(row.cells))))


def _split_header(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Returns the labels and the rows under them. A header of two rows is joined, as in "2030 Q1"."""
    if (at := _header_of(rows)) is None:
        return [], rows
    labels, sample = [*map(as_text, rows[at].cells)], rows[at + 1 : at + SAMPLE_ROWS]
    width, upper = max(len(row.cells) for row in (rows[at], *sample[:3])), None
    if len(set(labels) - {""}) < width - (labels[0] == ""):
        if (
            len(sample) > 1
            and (columns := _value_columns(sample))
            and _labels(sample[0], columns, sample[1:])
        ):
            upper, at = rows[at], at + 1
        elif at and rows[at - 1].filled > 1 and rows[at - 1].number + 1 == rows[at].number:
            upper = rows[at - 1]
    if upper:
        groups = [as_text(upper.cell(each)) for each in range(width)]
        for each in range(1, width):
            groups[each] = groups[each] or groups[each - 1]
        own = (as_text(rows[at].cell(each)) for each in range(width))
        labels = [" ".join(dict.fromkeys(pair)).strip() for pair in zip(groups, own, strict=True)]
    return labels, [row for row in rows[at + 1 :] if row.cells != rows[at].cells]


def _add_table(document: Document, name: str, sheet: str, rows: list[Row], decimal_mark: str) -> None:
    labels, body = _split_header(rows)
    mark = values.decimal_mark_in([cell for row in body[: 10 * SAMPLE_ROWS] for cell in row.cells])
    mark = mark or decimal_mark
    document.note(About.NO_HEADER, not labels)
    body = _without_totals(document, body, mark or ".")
    if not sheet and labels and (long := next((row for row in body if len(row.cells) > len(labels)), None)):
        document.note(About.TOO_MANY_CELLS, row=long.number)
    width = max((len(labels), *(len(row.cells) for row in body)))
    labels += [""] * (width - len(labels))
    used = [at for at in range(width) if labels[at] or any(row.cell(at) != "" for row in body)]
    columns, cells = [], []
    for at, label in zip(used, _unique([labels[at] or f"column{at + 1}" for at in used]), strict=True):
        typed = values.typed([row.cell(at) for row in body], mark)
        if typed.doubt:
            row, items = body[typed.at], ", ".join(typed.units[:5])
            value = excerpt(as_text(row.cell(at)), 40)
            document.note(typed.doubt, column=label, row=row.number, value=value, items=items)
        columns.append(Column(label, typed.type, typed.unit))
        cells.append(typed.cells)
    lines = "".join("\t".join(row) + "\n" for row in zip(*cells, strict=True))
    document.tables.append((Table(name, sheet, columns, len(body)), lines))


def _without_totals(document: Document, rows: list[Row], mark: str) -> list[Row]:
    """A total is known by its label and its figure. At the end of the table, either is enough."""
    usual = _usual_width(rows[:SAMPLE_ROWS])
    left_out, end = [], len(rows)
    while end > 1 and _is_a_note(rows[end - 1], usual, rows[max(0, end - 4) : end]):
        left_out.append(rows[(end := end - 1)].number)
    kept: list[Row] = []
    sums, has_warned = _Sums(mark), False
    for at, row in enumerate(rows[:end]):
        label = next(
            (cell for cell in row.cells if cell and isinstance(cell, str) and not number_in(cell)), ""
        )
        is_named, is_last = len(label) < 60 and _NAMES_A_TOTAL.search(label), at >= end - 3
        is_plain = (is_named or is_last) and _IS_A_TOTAL.fullmatch(label)
        is_sparse = row.filled < usual
        is_bare = at == end - 1 and not label and is_sparse and len(kept) > 1
        # "Total" is also a company, and "Total cereal" a product.
        may_be_one = is_plain or is_bare or (is_named and (is_sparse or usual <= 2 or at == end - 1))
        if may_be_one and (sums.are_in(row, kept) or (is_plain and is_sparse)):
            left_out.append(row.number)
            continue
        document.note(
            About.MAYBE_A_TOTAL, may_be_one and label and not has_warned, row=row.number, value=label
        )
        has_warned = has_warned or bool(may_be_one)
        kept.append(row)
    document.note(About.ROWS_LEFT_OUT, left_out, rows=as_ranges(left_out))
    return kept


def _is_a_note(row: Row, usual: int, last_rows: Sequence[Row]) -> bool:
    """A lone text at the end is a note if it is set apart, or is a sentence, and not a row with blanks."""
    if row.filled > 1 or usual < 2 or row.has_values:
        return False
    is_set_apart = last_rows[-1].number - last_rows[0].number >= len(last_rows)
    return is_set_apart or len(row.cells[-1].split()) > 2 or ":" in row.cells[-1]


class _Sums:
    """The sum of each column since the start, and since the last total."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._count = 0
        self._whole = defaultdict[int, Decimal](Decimal)
        self._at_last_total = self._whole.copy()

    def are_in(self, total: Row, rows: Sequence[Row]) -> bool:
        for row in rows[self._count :]:
            for at, figure in self._figures(row):
                self._whole[at] += figure
        self._count = len(rows)
        adds_up = any(
            abs(self._whole[at] - earlier - figure) <= ROUNDING
            for at, figure in self._figures(total)
            for earlier in (0, self._at_last_total[at])
        )
        if adds_up:
            self._at_last_total = self._whole.copy()
        return adds_up

    def _figures(self, row: Row) -> list[tuple[int, Decimal]]:
        numbers = enumerate(map(number_in, row.cells))
        return [(at, figure) for at, number in numbers if number and (figure := number.value(self._mark))]


def _unique(names: Sequence[str]) -> list[str]:
    """SQL ignores case in names."""
    taken: dict[str, str] = {}
    for name in (excerpt(each, 100) for each in names):
        number, free = 1, name
        while free.lower() in taken:
            free = f"{name}_{(number := number + 1)}"
        taken[free.lower()] = free
    return list(taken.values())
