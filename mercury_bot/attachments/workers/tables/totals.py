"""Takes a table's totals and notes out, so that they do not count twice."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, as_ranges
from mercury_bot.attachments.workers.tables.rows import Row, has_an_empty_row, usual_width
from mercury_bot.attachments.workers.tables.values import is_a_value, number_in

ROUNDING = Decimal("0.011")
LONGEST_LABEL = 60
# Fewer rows than this often add up to the next one by chance.
FEWEST_ROWS_FOR_NO_CHANCE = 4
_TOTAL = (
    r"(?:grand |sub[- ]?)?total(?:s|e|es|i)?|sum|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt"
    r"|(?:gesamt)?ergebnis|sous-total|somme|suma|soma|totaal|итого|всего|合計|合计|小計|总计"
)
_IS_A_TOTAL = re.compile(rf"(?i)(?:{_TOTAL}|average|mean|durchschnitt|moyenne|promedio)\W*")
_NAMES_A_TOTAL = re.compile(
    rf"(?i)\b(?:{_TOTAL}|average|overall|amount due|(?:closing|opening) balance|\w*saldo|solde)\b|^all\b"
)


def without_totals(document: Document, rows: list[Row], mark: str) -> list[Row]:
    """A label alone proves nothing: "Total" is also a company. So the figures are checked too."""
    usual, left_out, end = usual_width(rows), [], len(rows)
    while end > 1 and _is_a_note(rows[max(0, end - 4) : end], usual):
        left_out.append(rows[(end := end - 1)].number)
    kept: list[Row] = []
    sums = _Sums(kept, mark)
    for at, row in enumerate(rows[:end]):
        label, is_sparse, is_last = _total_label(row), row.filled < usual, at == end - 1
        count = sums.rows_behind(row, is_sparse) if label or is_sparse or is_last else 0
        if (label and count) or (is_sparse and (count > 1 or _IS_A_TOTAL.fullmatch(label))):
            left_out.append(row.number)
            sums.start_a_group()
            continue
        is_suspect = label and (is_sparse or is_last or at == 0 or _IS_A_TOTAL.fullmatch(label))
        if row.has_values and (is_suspect or count >= FEWEST_ROWS_FOR_NO_CHANCE):
            document.note(About.MAYBE_A_TOTAL, row=row.number, value=label or next(filter(None, row.cells)))
        kept.append(row)
    document.note(About.ROWS_LEFT_OUT, left_out, rows=as_ranges(left_out))
    return kept


def _total_label(row: Row) -> str:
    texts = (cell for cell in row.cells if isinstance(cell, str) and 1 < len(cell) < LONGEST_LABEL)
    return next((each for each in texts if not each[0].isdigit() and _NAMES_A_TOTAL.search(each)), "")


def _is_a_note(last_rows: Sequence[Row], usual: int) -> bool:
    """A lone text at the end is a note if it is set apart or is a sentence, and else a row with blanks."""
    if (row := last_rows[-1]).filled > 1 or usual < 2 or is_a_value(text := row.cells[-1]):
        return False
    return has_an_empty_row(last_rows) or len(text.split()) > 2 or ":" in text


class _Sums:
    """The running sum of each column of `rows`, which may grow, and where it stood as each group began."""

    def __init__(self, rows: Sequence[Row], mark: str) -> None:
        self._rows, self._mark = rows, mark
        self._count = 0
        self._whole = defaultdict[int, Decimal](Decimal)
        self._starts = [(0, self._whole.copy())]
        self._by_sum = dict[tuple[int, Decimal], int]()

    def rows_behind(self, total: Row, is_sparse: bool) -> int:
        """Returns how many rows the figures of `total` are the sums of. In a sparse row, some are rates."""
        self._catch_up()
        counts = [self._summed_by(at, figure) for at, figure in self._figures(total)]
        return max(counts, default=0) if 2 * sum(map(bool, counts)) >= len(counts) + (not is_sparse) else 0

    def start_a_group(self) -> None:
        self._starts[1:] = [(self._count, self._whole.copy())]
        self._by_sum.update(dict.fromkeys(self._whole.items(), self._count))

    def _summed_by(self, column: int, figure: Decimal) -> int:
        before = self._whole[column] - figure
        starts = [at for at, sums in self._starts if abs(sums[column] - before) <= ROUNDING]
        return self._count - min(starts, default=self._by_sum.get((column, before), self._count))

    def _catch_up(self) -> None:
        for row in self._rows[self._count :]:
            for at, figure in self._figures(row):
                self._whole[at] += figure
        self._count = len(self._rows)

    def _figures(self, row: Row) -> list[tuple[int, Decimal]]:
        numbers = enumerate(map(number_in, row.cells))
        return [(at, figure) for at, number in numbers if number and (figure := number.value(self._mark))]
