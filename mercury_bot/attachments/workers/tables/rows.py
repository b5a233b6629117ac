"""A sheet's rows, without the empty ones and with tidy cells."""

from collections import Counter
from collections.abc import Sequence
from statistics import multimode
from typing import NamedTuple

from mercury_bot.attachments.workers.tables.values import Cell, is_a_value, is_blank

SAMPLE_ROWS = 200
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


def filled_rows(rows: list[list[Cell]]) -> list[Row]:
    for cells in rows:
        cells[:] = [_tidy(cell) if isinstance(cell, str) else cell for cell in cells]
        while cells and cells[-1] == "":
            cells.pop()
    return [Row(number, cells) for number, cells in enumerate(rows, 1) if cells]


def _tidy(cell: str) -> str:
    return " ".join((cell if cell.isascii() else cell.translate(_INVISIBLE)).split())


def has_an_empty_row(rows: Sequence[Row]) -> bool:
    return rows[-1].number - rows[0].number >= len(rows)


def usual_width(rows: Sequence[Row]) -> int:
    return max(multimode(row.filled for row in rows[:SAMPLE_ROWS]), default=0)


def value_columns(rows: Sequence[Row]) -> list[int]:
    """Returns the columns that hold mostly numbers or dates."""
    filled, with_values = Counter[int](), Counter[int]()
    for row in rows[:SAMPLE_ROWS]:
        filled.update(at for at, cell in enumerate(row.cells) if not is_blank(cell))
        with_values.update(at for at, cell in enumerate(row.cells) if is_a_value(cell))
    return [at for at, count in with_values.items() if 2 * count >= filled[at]]
