"""The rows that a query returned, or that a model wrote as a table."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, Self

ColumnKind = Literal["number", "date", "text", "written"]
"""In a "written" column, each cell may be a number or a date as people write them."""

_RULE = re.compile(r"(?=.*\|)[ :|]*-[-:| ]*")
_FENCE = re.compile(r"```\w*")
_BOLD = re.compile(r"\*\*(.+)\*\*")


@dataclass(frozen=True)
class Result:
    columns: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    kinds: Sequence[ColumnKind]
    is_cut: bool = False

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Reads CSV, or the Markdown table in the text. Raises `csv.Error`."""
        lines = [
            line for line in text.strip().splitlines(keepends=True) if not _FENCE.fullmatch(line.strip())
        ]
        rules = [at for at, line in enumerate(lines) if at and _RULE.fullmatch(line.strip())]
        if len(rules) > 1:
            raise csv.Error("a file holds one table")
        if rules:
            body = takewhile(lambda line: "|" in line, lines[rules[0] + 1 :])
            rows = [*map(_markdown_cells, (lines[rules[0] - 1], *body))]
        else:
            delimiter = max(",;\t", key="".join(lines[:1]).count)
            rows = list(csv.reader(io.StringIO("".join(lines)), delimiter=delimiter))
        width = max(map(len, rows), default=0)
        header, *cells = [row + [""] * (width - len(row)) for row in rows] or [[]]
        return cls(header, cells, ["written"] * width)

    @property
    def with_header(self) -> list[Sequence[str | None]]:
        return [self.columns, *self.rows]

    @property
    def text(self) -> str:
        return "\n".join(
            " | ".join("NULL" if cell is None else cell for cell in row) for row in self.with_header
        )


def _markdown_cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    return [_BOLD.sub(r"\1", cell.strip()).replace("\\|", "|") for cell in cells]
