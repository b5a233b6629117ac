"""Reads a workbook twice: as it is shown, for the text, and as it is stored, for exact sums."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import anydoc
import office_oxide
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mercury_bot.attachments.parts import Table
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, comment, shifted
from mercury_bot.attachments.workers.formats.office import mend_open_document
from mercury_bot.attachments.workers.formats.package import Package, attribute
from mercury_bot.attachments.workers.tables.headers import MOST_ROWS_ABOVE
from mercury_bot.attachments.workers.tables.layout import add_tables
from mercury_bot.attachments.workers.tables.values import number_in
from mercury_bot.util.text import paragraphs

AS_A_FRACTION = "fractions: 0.2 is 20%"
MOST_ROWS_SHOWN = 10_000
UNIT_SAMPLE_CHARS = 500_000
_SHEETS = r"xl/worksheets/[^/]+\.xml"
_WITHOUT_RESULT = rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f [^>]*/>)\s*(?:<(?:\w+:)?v ?/>|<v></v>)?\s*</(?:\w+:)?c>"
_EMPTY_ROW = re.compile(r"(?:\|\s*(?:---)?\s*)+\|")


def read_workbook(content: bytes, package: Package | None, stem: str) -> Document:
    document = Document()
    if package and package.holds(_SHEETS, _WITHOUT_RESULT):
        package = Package(content := _recalculated(content, document))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    hidden = [each.name for each in listed if each.visible != SheetVisibleEnum.Visible]
    sheets = {each.name: _values(book, each.name) for each in listed if each.name not in hidden}
    filled = [name for name, rows in sheets.items() if rows]
    long = {name for name, rows in sheets.items() if len(rows) > MOST_ROWS_SHOWN}
    add_tables(document, stem, sheets)
    del sheets, book
    short = package
    if package and long and package.names(_SHEETS):
        short = Package(content := package.rewritten(_first_rows))
    shown = _shown(_markdown(content, short), filled)
    document.tables = [
        (_with_units(document, table, shown.get(table.sheet, "")), rows) for table, rows in document.tables
    ]
    extras = _beside_the_cells(content, short)
    for name in long if short is not package else ():
        extras.setdefault(name, []).insert(
            0, f"[The rows after the first {MOST_ROWS_SHOWN} are only in SQL.]"
        )
    document.text = paragraphs(
        *(
            paragraphs(f"[Sheet {name}]", shown.get(name, ""), *extras.get(name, ()))
            for name in shown | extras
            if name not in hidden
        )
    )
    document.note(About.HIDDEN_SHEETS, hidden, items=", ".join(hidden[:10]))
    if package:
        document.note(About.PICTURES, package.has_pictures or package.names(r"xl/charts/.*|Object \d+/.*"))
        document.note(About.ERRORS, package.holds(_SHEETS, rb' t="e"'))
        document.note(About.HIDDEN_ROWS, package.holds(_SHEETS, rb'<(?:row|col) [^>]*hidden="(?:1|true)"'))
    return document


def _recalculated(content: bytes, document: Document) -> bytes:
    """A program that writes formulas often leaves their results to whoever opens the file."""
    import formualizer

    try:
        result = formualizer.recalculate_xlsx_bytes(content)
    except (OSError, ValueError, RuntimeError):
        document.note(About.FORMULAS)
        return content
    document.note(About.FORMULAS, result["summary"].get("unknown_functions"))
    return bytes(result["bytes"])


def _values(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A cell that is merged downwards labels each of its rows. A number in one counts once."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merged:
        if (
            top < len(rows)
            and left < len(rows[top])
            and not isinstance(label := rows[top][left], int | float)
        ):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = label
    return rows


def _first_rows(name: str, xml: bytes) -> bytes:
    """Showing a very long sheet takes more memory than the worker has."""
    if re.fullmatch(_SHEETS, name):
        last = next(islice(re.finditer(rb"</(\w+:)?row>", xml), MOST_ROWS_SHOWN - 1, None), None)
        if last:
            return xml[: last.end()] + xml[xml.rindex(b"</%ssheetData>" % (last[1] or b"")) :]
    return xml


def _markdown(content: bytes, package: Package | None) -> str:
    if not package:
        return anydoc.to_markdown_bytes(content)
    for root in package.xml("content.xml"):
        mend_open_document(root)
    if package.holds("xl/sharedStrings.xml", rb"vertAlign"):
        for run in (each for root in package.xml("xl/sharedStrings.xml") for each in root.iter("{*}r")):
            position, text = attribute(run.find("{*}rPr/{*}vertAlign"), "val"), run.find("{*}t")
            if position in ("superscript", "subscript") and text is not None:
                text.text = shifted(text.text or "", position == "superscript")
    return package.markdown()


def _shown(markdown: str, names: list[str]) -> dict[str, str]:
    """Returns each sheet's table without its empty rows. The library names no sheet that stands alone."""
    only, *named = re.split(r"(?m)^## (.*)\n", markdown)
    sheets = {re.sub(r"\\(.)", r"\1", name): text for name, text in zip(named[::2], named[1::2], strict=True)}
    shown = {}
    for name, text in (sheets or dict.fromkeys(names[:1], only)).items():
        if rows := [line for line in text.split("\n") if line and not _EMPTY_ROW.fullmatch(line)]:
            rule = "| --- " * (rows[0].count("|") - rows[0].count("\\|") - 1) + "|"
            shown[name] = "\n".join((rows[0], rule, *rows[1:]))
    return shown


def _with_units(document: Document, table: Table, shown: str) -> Table:
    """A stored number has no currency. Only its format has, so it is read from the column as it is shown."""
    lines = shown[:UNIT_SAMPLE_CHARS].split("\n")
    units: dict[str, list[str]] = {}
    for cells in zip_longest(*(line.split(" | ") for line in (each[2:-2] for each in lines)), fillvalue=""):
        found = sorted({number.unit for cell in cells if (number := number_in(cell.strip()))} - {""})
        units |= dict.fromkeys(cells[:MOST_ROWS_ABOVE], found) if found else {}
    columns = []
    for column in table.columns:
        own = units.get(column.name, []) if column.type != "VARCHAR" else []
        document.note(About.MIXED_UNITS, len(own) > 1, column=column.name, items=", ".join(own))
        columns.append(replace(column, unit=column.unit or " or ".join(own).replace("%", AS_A_FRACTION)))
    return replace(table, columns=columns)


def _beside_the_cells(content: bytes, package: Package | None) -> dict[str, list[str]]:
    """Returns each sheet's comments, text boxes and links."""
    if package and not package.holds(r"xl/worksheets/_rels/.*", rb"/(?:comments|hyperlink|drawing)\b"):
        return {}
    book = office_oxide.Document.from_bytes(content, "xlsx" if package else "xls").to_ir()
    extras = {}
    for sheet in book["sections"]:
        found = []
        for each in sheet.get("elements", ()):
            spans = list(_spans(each))
            text = " ".join(span["text"] for span in spans)
            if each["type"] == "endnote":
                found.append(comment(None, f"{each.get('marker') or ''} {text}").strip())
            elif each["type"] == "text_box":
                found.append(text)
            else:
                found += [f"[{span['text']}]({span['hyperlink']})" for span in spans if span.get("hyperlink")]
        if found and not sheet.get("hidden"):
            extras[sheet.get("title") or ""] = found
    return extras


def _spans(node: object) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and node.get("type") == "text":
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _spans(child)
