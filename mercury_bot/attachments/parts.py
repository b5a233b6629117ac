"""A long text and a table's rows are moved and stored in parts, so the server never holds them whole."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

PART_CHARS = 2**16
LONGEST_NAME = 120
TEXT = 0
"""The section that holds a file's text. Its tables follow, from 1."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """Its type in SQL."""
    unit: str = ""


@dataclass(frozen=True)
class Table:
    """Its rows are lines of cells with tabs between them. Nothing is quoted, so erasing words breaks none."""

    name: str
    sheet: str
    columns: Sequence[Column]
    rows: int


class UniqueNames:
    """Numbers a name that is taken. SQL ignores case in names."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def take(self, wanted: str) -> str:
        name = wanted = wanted[:LONGEST_NAME]
        while self._uses[name.lower()]:
            self._uses[wanted.lower()] += 1
            name = f"{wanted}_{self._uses[wanted.lower()]}"
        self._uses[name.lower()] = 1
        return name


class Part(NamedTuple):
    section: int
    text: str

    def line(self) -> bytes:
        return json.dumps(self, ensure_ascii=False).encode(errors="replace") + b"\n"


def split(section: int, text: str) -> Iterator[Part]:
    """Cuts after a line or else a word, so that a secret or a fact is whole in one part."""
    start = 0
    while start < len(text):
        end = start + PART_CHARS
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        yield Part(section, text[start:end])
        start = end


@dataclass(frozen=True)
class SpooledParts:
    """The parts in a temporary file, one to a line. Reading them blocks."""

    file: BinaryIO
    start: int = 0

    def __iter__(self) -> Iterator[Part]:
        at = self.start
        while True:
            self.file.seek(at)
            if not (line := self.file.readline()):
                return
            at += len(line)
            yield Part(*json.loads(line))


async def read_parts(parts: Iterable[Part]) -> AsyncIterator[Part]:
    """Reads each part on a thread."""
    import asyncio  # Workers import this module too, and start faster without asyncio.

    rest = iter(parts)
    while part := await asyncio.to_thread(next, rest, None):
        yield part
