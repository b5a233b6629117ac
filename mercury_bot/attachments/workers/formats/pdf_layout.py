"""Mends two things that the PDF library gets wrong: raised marks, and the rows of tables without lines."""

import re
from itertools import groupby
from statistics import median

from liteparse.types import LayoutBlock, ParsedPage, TextItem
from pypdfium2 import PdfPage, PdfTextPage, raw

from mercury_bot.attachments.workers.formats.document import markdown_table, shifted

_TABLE = re.compile(r"(?m)^\|.*\|$(?:\n\|.*\|$)+")
# These are shares of the size of the text beside a mark.
SMALLER, SHIFT = 0.85, 0.1
CONTEXT_CHARS = 12
MOST_MARKS = 200


def with_raised_marks(markdown: str, page: PdfPage) -> str:
    """Turns "7501" into "750¹" where the last digit is small and off the line."""
    letters = page.get_textpage()
    text = "".join(map(chr, (raw.FPDFText_GetUnicode(letters, at) for at in range(letters.count_chars()))))
    marks = [mark for word in _words_with_digits(text) for mark in _marks(letters, text, *word)]
    # Going backwards leaves the text before each mark as the PDF has it.
    for start, end, is_raised in reversed(marks[:MOST_MARKS]):
        before = "".join(text[max(0, start - CONTEXT_CHARS) : start].rpartition("\n")[2].split())
        context, mark = r"[\s|*_\\]*".join(map(re.escape, before)), re.escape(text[start:end])
        pattern = re.compile(rf"({context}[*_]*) ?({mark})")
        found = list(pattern.finditer(markdown))
        earlier = len(pattern.findall(text[:end])) - 1
        if before and found:
            at = found[min(max(earlier, 0), len(found) - 1)]
            markdown = f"{markdown[: at.end(1)]}{shifted(at[2], is_raised)}{markdown[at.end() :]}"
    letters.close()
    return markdown


def _words_with_digits(text: str) -> list[tuple[int, int]]:
    """Returns the span of each word with a digit, from the letter before it, as a mark may follow a gap."""
    words = (each for each in re.finditer(r"\S+", text) if any(map(str.isdigit, each[0])))
    return [(max(0, each.start() - 2), each.end()) for each in words]


def _marks(letters: PdfTextPage, text: str, start: int, end: int) -> list[tuple[int, int, bool]]:
    marks: list[tuple[int, int, bool]] = []
    base = None
    for at in range(start, end):
        if text[at].isspace():
            continue
        left, bottom, _, top = letters.get_charbox(at, loose=True)
        size, middle = top - bottom, (top + bottom) / 2
        if (
            base
            and size < SMALLER * base[0]
            and SHIFT < abs(middle - base[1]) / base[0] < 0.7
            and left > base[2]
        ):
            first = marks.pop()[0] if marks and marks[-1][1] == at else at
            marks.append((first, at + 1, middle > base[1]))
        elif size > 0:
            base = size, middle, left
    return marks


def with_rows_apart(page: ParsedPage) -> str:
    """Without lines, the library joins rows that it takes for one wrapped row. Each line becomes a row."""
    tables = [each for each in page.blocks or () if each.kind == "table"]
    layout = page.complexity and page.complexity.layout
    if (layout and layout.ruled_table_count) or len(tables) != len(_TABLE.findall(page.markdown)):
        return page.markdown
    in_order = iter(tables)
    return _TABLE.sub(lambda found: _line_by_line(next(in_order), page.text_items) or found[0], page.markdown)


def _line_by_line(table: LayoutBlock, items: list[TextItem]) -> str | None:
    rows, box = [row for row in (table.header, *(table.rows or ())) if row], table.bbox
    if not (box and rows):
        return None
    inside = [
        each
        for each in items
        if box.y <= _middle(each) <= box.y + box.height and box.x - 1 <= each.x <= box.x + box.width
    ]
    line, lines = -100.0, {}
    for each in sorted(inside, key=_middle):
        line = _middle(each) if _middle(each) - line > 0.6 * each.height else line
        lines[id(each)] = line
    boxes = [[cell.bbox for cell in column if cell.bbox] for column in zip(*rows, strict=False)]
    if len(set(lines.values())) <= len(rows) or not all(boxes):
        return None
    columns = [(median(b.x for b in column), median(b.x + b.width for b in column)) for column in boxes]
    grid = []
    for _, run in groupby(sorted(inside, key=lambda e: (lines[id(e)], e.x)), lambda e: lines[id(e)]):
        grid.append(cells := [""] * len(columns))
        for each in run:
            overlaps = [min(right, each.x + each.width) - max(left, each.x) for left, right in columns]
            cells[overlaps.index(max(overlaps))] += f" {each.text}"
    return markdown_table(grid)


def _middle(item: TextItem) -> float:
    return item.y + item.height / 2
