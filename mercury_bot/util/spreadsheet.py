"""Writes CSV in which a spreadsheet runs no cell as a formula."""

import csv
import io
from collections.abc import Callable, Iterable

BYTE_ORDER_MARK = "\ufeff"
"""At the start of a file, it tells Excel the encoding."""
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def as_csv(rows: Iterable[Iterable[object]], is_a_number: Callable[[str], object] = lambda _: False) -> str:
    """Puts an apostrophe before text that starts like a formula, unless `is_a_number` accepts it."""

    def as_text(cell: object) -> object:
        is_risky = (
            isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_START) and not is_a_number(cell)
        )
        return f"'{cell}" if is_risky else cell

    csv.writer(text := io.StringIO()).writerows(map(as_text, row) for row in rows)
    return text.getvalue()
