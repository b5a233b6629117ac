"""The rows that a query returned, or that a model wrote as a table."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_RULE = re.compile(r"\|?[ :|]*-[-:| ]*")
_FENCE = re.compile(r"```\w*")


@dataclass(frozen=True)
class Result:
    columns: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    are_numbers: Sequence[bool]
    is_cut: bool = False

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Reads CSV or a Markdown table."""
        lines = [
            line for line in text.strip().splitlines(keepends=True) if not _FENCE.fullmatch(line.strip())
        ]
        if len(lines) > 1 and "|" in lines[0] and _RULE.fullmatch(lines[1].strip()):
            inner = (line.strip().removeprefix("|").removesuffix("|") for line in (lines[0], *lines[2:]))
            rows = [
                [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)] for line in inner
            ]
        else:
            delimiter = max(",;\t", key="".join(lines[:1]).count)
            rows = list(csv.reader(io.StringIO("".join(lines)), delimiter=delimiter))
        width = max(map(len, rows), default=0)
        header, *body = [row + [""] * (width - len(row)) for row in rows] or [[]]
        return cls(header, body, [True] * width)

    @property
    def with_header(self) -> list[Sequence[str | None]]:
        return [self.columns, *self.rows]

    @property
    def text(self) -> str:
        return "\n".join(
            " | ".join("NULL" if cell is None else cell for cell in row) for row in self.with_header
        )
