"""Finds a table's header below any title and preamble."""

import re
from collections.abc import Sequence

from mercury_bot.attachments.workers.tables.rows import (
    SAMPLE_ROWS,
    Row,
    has_an_empty_row,
    usual_width,
    value_columns,
)
from mercury_bot.attachments.workers.tables.values import Cell, as_text, is_a_value, is_blank, number_in

MOST_ROWS_ABOVE = 30
LONGEST_PREAMBLE = 12
_YEAR = re.compile(r"(?:19|20)\d\d")


def header_index(rows: Sequence[Row]) -> int | None:
    """Returns the index of the first row that is wide enough and has labels over the columns of values."""
    sample = rows[:SAMPLE_ROWS]
    columns, usual = value_columns(sample), usual_width(sample[len(sample) // 3 :])
    # The corner above a column of names is often empty.
    narrowest = max(usual - bool(columns), min(2, usual))
    candidates = [
        at
        for at, row in enumerate(sample[:MOST_ROWS_ABOVE])
        if row.filled >= narrowest and _has_labels(row, columns, sample[at + 1 :])
    ]
    for at, following in zip(candidates, [*candidates[1:], None], strict=False):
        if following is None or not _is_a_preamble(sample[at : following + 1], bool(columns)):
            return at
    return None


def split_header(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Returns the labels and the rows under them. A header of two rows is joined, as in "2030 Q1"."""
    if (at := header_index(rows)) is None:
        return [], rows
    labels, below = [*map(as_text, rows[at].cells)], rows[at + 1 : at + SAMPLE_ROWS]
    width = max(len(row.cells) for row in (rows[at], *below[:3]))
    if len(set(labels) - {""}) < width - (labels[0] == ""):
        if len(below) > 1 and (columns := value_columns(below)) and _has_labels(below[0], columns, below[1:]):
            labels, at = _joined(rows[at], below[0], width), at + 1
        elif at and rows[at - 1].filled > 1 and not has_an_empty_row(rows[at - 1 : at + 1]):
            labels = _joined(rows[at - 1], rows[at], width)
    return labels, [row for row in rows[at + 1 :] if row.cells != rows[at].cells]


def _is_a_preamble(rows: Sequence[Row], has_values: bool) -> bool:
    """Tells lines such as "Customer, Acme" from a table. `rows` run from them to the next possible header."""
    first, *between, following = rows
    pairs = [row for row in between if row.filled > 1]
    is_a_table = len(pairs) >= (2 if first.filled == 2 else 1) and all(row.has_values for row in pairs)
    if is_a_table or first.cells == following.cells or len(rows) > LONGEST_PREAMBLE:
        return False
    is_narrower = all(row.filled <= 2 for row in rows[:-1]) and following.filled > first.filled
    return is_narrower or (has_values and has_an_empty_row(rows))


def _has_labels(row: Row, columns: Sequence[int], below: Sequence[Row]) -> bool:
    """A year or a date is a label if the column under it holds other values."""

    def is_a_label(at: int) -> bool:
        if not is_a_value(cell := row.cell(at)):
            return True
        under = [each.cell(at) for each in below[:10] if each.cell(at) != ""]
        return _is_a_period(cell) and 2 * sum(map(_is_a_period, under)) <= len(under)

    is_over_values = not columns or any(not is_blank(row.cell(at)) for at in columns)
    return is_over_values and all(map(is_a_label, range(len(row.cells))))


def _is_a_period(cell: Cell) -> bool:
    return bool(_YEAR.fullmatch(as_text(cell))) or (is_a_value(cell) and not number_in(cell))


def _joined(upper: Row, lower: Row, width: int) -> list[str]:
    labels, group = [], ""
    for at in range(width):
        group = as_text(upper.cell(at)) or group
        labels.append(" ".join(dict.fromkeys((group, as_text(lower.cell(at))))).strip())
    return labels
