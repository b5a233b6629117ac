"""Writes rows as a CSV file or a workbook, in which no text can run as a formula."""

import io
import re
from contextlib import suppress
from datetime import datetime, time
from functools import cache

import xlsxwriter

from mercury_bot.attachments.query_result import ColumnKind, Result
from mercury_bot.attachments.workers.tables.values import decimal_mark_in, number_in
from mercury_bot.util import spreadsheet

_ISO_DATE = re.compile(r"(?:19|[2-9]\d)\d\d-\d\d-\d\d(?:[ T][\d:.]+)?")
# A spreadsheet would round a longer figure.
MOST_DIGITS = 15
WIDEST_COLUMN = 60


def as_csv(result: Result) -> bytes:
    return (spreadsheet.BYTE_ORDER_MARK + spreadsheet.as_csv(result.with_header, number_in)).encode()


def as_xlsx(result: Result) -> bytes:
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file := io.BytesIO(), options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        style = cache(lambda shown_as: book.add_format({"num_format": shown_as}))
        sheet.freeze_panes(1, 0)
        for left, (label, *own) in enumerate(zip(*result.with_header, strict=True)):
            cells, kind = [each or "" for each in own], result.kinds[left]
            mark = (kind == "written" and decimal_mark_in(cells)) or "."
            sheet.write_string(0, left, label or "", bold)
            sheet.set_column(left, left, min(WIDEST_COLUMN, 3 + max(map(len, (label or "", *cells[:200])))))
            for top, cell in enumerate(cells, 1):
                if typed := _typed(cell, kind, mark):
                    sheet.write(top, left, typed[0], style(typed[1]))
                elif cell:
                    sheet.write_string(top, left, cell)
    return file.getvalue()


def _typed(cell: str, kind: ColumnKind, mark: str) -> tuple[float | datetime, str] | None:
    """Returns the cell's value and its format, unless it is text."""
    if kind in ("date", "written") and _ISO_DATE.fullmatch(cell):
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return moment, "yyyy-mm-dd" if moment.time() == time() else "yyyy-mm-dd hh:mm"
    if kind not in ("number", "written") or not (number := number_in(cell)):
        return None
    if (value := number.value(mark)) is None or value.adjusted() >= MOST_DIGITS:
        return None
    decimals = len(f"{value:f}".partition(".")[2])
    digits = f"0.{'0' * decimals}".rstrip(".")
    if number.unit == "%":
        return float(value / 100), f"{digits}%"
    if number.unit:
        return float(value), f'#,##{digits} "{number.unit}"'
    return float(value), digits if 0 < decimals <= 2 else "General"
