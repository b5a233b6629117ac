"""Finds the tables on a sheet, and writes each with typed columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from mercury_bot.attachments.parts import Column, Table, UniqueNames
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document
from mercury_bot.attachments.workers.tables import values
from mercury_bot.attachments.workers.tables.headers import header_index, split_header
from mercury_bot.attachments.workers.tables.rows import SAMPLE_ROWS, Row, filled_rows, value_columns
from mercury_bot.attachments.workers.tables.totals import without_totals
from mercury_bot.attachments.workers.tables.values import Cell, as_text, is_blank
from mercury_bot.util.text import excerpt

MOST_TABLES = 200


def add_tables(
    document: Document, stem: str, sheets: Mapping[str, list[list[Cell]]], decimal_mark: str = ""
) -> None:
    """`decimal_mark` is assumed where no cell proves which one is used."""
    found = []
    for sheet, cells in sheets.items():
        own = [table for side in _side_by_side(filled_rows(cells)) for table in _one_under_another(side)]
        starts = ", ".join(str(rows[0].number) for rows in own[:10])
        document.note(About.SEVERAL_TABLES, len(own) > 1, rows=starts)
        found += [(sheet, rows) for rows in own]
    document.note(About.CUT, len(found) > MOST_TABLES)
    names = UniqueNames()
    for sheet, rows in found[:MOST_TABLES]:
        name = names.take(stem if len(found) == 1 or not sheet else f"{stem}_{sheet}")
        _add_table(part := Document(), name, sheet, rows, decimal_mark)
        document.tables += part.tables
        for each in part.remarks:
            document.note(each.about, **each.values, **{"sheet": sheet} if len(sheets) > 1 else {})


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """An empty column parts two tables if the right one starts with names, and repeats a label or has
    another height. Otherwise it is only a gap."""
    sample = rows[:SAMPLE_ROWS]
    used = sorted({at for row in sample for at, cell in enumerate(row.cells) if cell != ""})
    gap = next((right for left, right in pairwise(used[1:-1]) if right > left + 1), 0)
    if not gap or gap in (numeric := value_columns(sample)) or max(numeric, default=0) < gap:
        return [rows]
    left, right = (
        [Row(row.number, row.cells[part]) for row in rows if any(cell != "" for cell in row.cells[part])]
        for part in (slice(gap), slice(gap, None))
    )
    labels = [set(split_header(each[:SAMPLE_ROWS])[0]) - {""} for each in (left, right)]
    is_another = labels[0] & labels[1] or left[-1].number != right[-1].number
    return [left, right] if is_another else [rows]


def _one_under_another(rows: list[Row]) -> Iterator[list[Row]]:
    start, header = 0, header_index(rows)
    for at, (before, row) in enumerate(pairwise(rows), 1):
        follows_a_gap = header is not None and at > start + header + 1 and row.number > before.number + 1
        if follows_a_gap and _starts_a_table(rows[at : at + 3], rows[start + (header or 0)]):
            yield rows[start:at]
            start, header = at, header_index(rows[at : at + SAMPLE_ROWS])
    if rows:
        yield rows[start:]


def _starts_a_table(rows: Sequence[Row], earlier_header: Row) -> bool:
    """A row that has "pending" for its figure is all words too, so a header needs some other sign."""
    has_a_title = rows[0].filled == 1
    if len(rows := rows[has_a_title:]) < 2 or rows[0].cells == earlier_header.cells:
        return False
    header, first = rows[:2]
    is_words = not header.has_values and not any(map(is_blank, filter(None, header.cells)))
    has_a_sign = (
        has_a_title or header.filled != earlier_header.filled or {*header.cells} & {*earlier_header.cells}
    )
    return bool(is_words and first.has_values and header.filled >= max(2, first.filled) and has_a_sign)


def _add_table(document: Document, name: str, sheet: str, rows: list[Row], decimal_mark: str) -> None:
    labels, body = split_header(rows)
    sample = [cell for row in body[: 10 * SAMPLE_ROWS] for cell in row.cells]
    mark = values.decimal_mark_in(sample) or decimal_mark
    document.note(About.NO_HEADER, not labels)
    body = without_totals(document, body, mark or ".")
    long = next((row for row in body if any(cell != "" for cell in row.cells[len(labels) :])), None)
    if long and labels and not sheet:
        document.note(About.TOO_MANY_CELLS, row=long.number)
    width = max((len(labels), *(len(row.cells) for row in body)))
    labels += [""] * (width - len(labels))
    columns, cells, names = [], [], UniqueNames()
    for at, label in enumerate(labels):
        own = [row.cell(at) for row in body]
        if not label and own.count("") == len(own):
            continue
        typed, label = values.typed(own, mark), names.take(label or f"column{at + 1}")
        if typed.doubt:
            value, items = excerpt(as_text(own[typed.at]), 40), ", ".join(typed.units[:5])
            document.note(typed.doubt, column=label, row=body[typed.at].number, value=value, items=items)
        columns.append(Column(label, typed.type, typed.unit))
        cells.append(typed.cells)
    lines = "".join("\t".join(row) + "\n" for row in zip(*cells, strict=True))
    document.tables.append((Table(name, sheet, columns, len(body)), lines))
