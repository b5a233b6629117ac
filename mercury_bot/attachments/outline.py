"""Writes the short form of a long file, which the model keeps in view."""

import re
from collections.abc import Sequence

from mercury_bot.attachments.parts import Table
from mercury_bot.util.text import excerpt, paragraphs, shorten

POSITION = r"\[(?:Page \d+|Slide \d+|Sheet .*|Attached: .*)\]"
_LANDMARK = re.compile(rf"(?m)^(?:(#{{1,6}}) +(.+)|({POSITION}))")
TABLE_START = "SQL table "
MOST_HEADINGS = 30
START_CHARS = 400
FIRST_ROWS, ROW_CHARS, MOST_SHEETS = 8, 200, 8
MOST_TABLE_CHARS = 6000


def outline_of(text: str, has_tables: bool) -> str:
    """Returns the start of each sheet or, for other text, its start and its main headings."""
    if has_tables:
        starts = [found.start() for found in re.finditer(r"(?m)^\[Sheet .*\]$", text)][:MOST_SHEETS] or [0]
        ends = [*starts[1:], len(text)]
        heads = (text[at : min(end, at + 20_000)].split("\n") for at, end in zip(starts, ends, strict=True))
        rows = ([shorten(line, ROW_CHARS) for line in head if line.strip(" ,;\t")] for head in heads)
        return paragraphs(*("\n".join(each[:FIRST_ROWS] + ["…"] * (len(each) > FIRST_ROWS)) for each in rows))
    headings, position = [], ""
    for found in _LANDMARK.finditer(text):
        position = found[3] or position
        headings += [(len(found[1]), f"- {excerpt(found[2], 70)} {position}".rstrip())] if found[1] else []
    depth = max(
        (n for n in range(1, 7) if sum(level <= n for level, _ in headings) <= MOST_HEADINGS), default=0
    )
    depth = max(depth, min((level for level, _ in headings), default=0))
    main = [line for level, line in headings if level <= depth]
    listed = "\n".join(main[:: len(main) // (MOST_HEADINGS + 1) + 1])
    last = f"It goes up to {position}." if position else ""
    return paragraphs(f"It starts: {excerpt(text, START_CHARS)}", listed and f"Headings:\n{listed}", last)


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def described(tables: Sequence[Table]) -> str:
    lines = []
    for table in tables:
        columns = (
            f"{sql_name(each.name)} {each.type.partition('(')[0]}"
            + (f" (in {each.unit})" if each.unit else "")
            for each in table.columns
        )
        lines.append(f"{TABLE_START}{sql_name(table.name)}, {table.rows} rows: {', '.join(columns)}")
    return shorten("\n".join(lines), MOST_TABLE_CHARS)
