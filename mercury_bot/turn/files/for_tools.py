"""Implements the tools' `Files`: reading and querying files, and making those that go back to the person."""

import asyncio
import csv
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.parts import TEXT, split
from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.types import MEDIA_TYPES, MOST_FILES, MOST_MADE_BYTES, Attachment, MadeFile
from mercury_bot.plugins import ToolError
from mercury_bot.turn.files.opened import OpenFiles
from mercury_bot.util.text import clip, excerpt, sanitize

MOST_ROWS_SHOWN, MOST_CHARS_SHOWN = 200, 16_000
MOST_ROWS_IN_A_FILE = 200_000
MOST_POINTS = {"bar": 60, "line": 2000, "pie": 12}
MOST_SERIES = 12
_NOT_IN_A_NAME = re.compile(r"[^\w .,()&+-]+")
SENT = "The person gets “{}” with your answer. Write no link to it."


class ToolFiles:
    def __init__(self, opened: OpenFiles) -> None:
        self.made: list[Attachment] = []
        self.opened = opened

    async def read(self, name: str, offset: int = 0, query: str = "") -> str:
        return await self.opened.read(name, offset, query)

    async def query(self, sql: str, files: Sequence[str] = ()) -> str:
        result = await self.opened.query(sql, files, MOST_ROWS_SHOWN, MOST_CHARS_SHOWN)
        more = "\n[More rows follow. Aggregate them, or use LIMIT and OFFSET.]" * result.is_cut
        return result.text + (more if result.rows or more else "\n(no rows)")

    async def chart(self, sql: str, kind: str, title: str = "", files: Sequence[str] = ()) -> str:
        result = await self.opened.query(sql, files, MOST_POINTS[kind], MOST_MADE_BYTES)
        if result.is_cut or not result.rows:
            raise ToolError(f"A {kind} chart takes 1 to {MOST_POINTS[kind]} rows. Change the query.")
        series, most = result.kinds[1:], 1 if kind == "pie" else MOST_SERIES
        if set(series) != {"number"} or len(series) > most:
            raise ToolError(
                "Select one column of labels, and then only numbers: a column for each series, "
                f"at most {most}. PIVOT makes a series of each group."
            )
        if kind == "pie" and not all(0 <= float(row[1] or "nan") < float("inf") for row in result.rows):
            raise ToolError("A pie chart takes only numbers of zero or more.")
        picture = await self._written(result, "chart", kind, sanitize(excerpt(title, 200)))
        sent = self._add(f"{title or 'chart'}.png".replace("/", "-"), picture, f"{title}\n{result.text}")
        return f"{sent} It shows:\n{clip(result.text, 2000)}"

    async def send(self, name: str, content: str = "", sql: str = "") -> str:
        ending = PurePosixPath(name).suffix.lower()
        if ending not in MEDIA_TYPES or ending == ".png":
            raise ToolError("The name must end in .md, .txt, .csv or .xlsx.")
        content, is_a_table = sanitize(content), ending in (".csv", ".xlsx")
        if bool(content.strip()) == bool(sql.strip()) or (sql.strip() and not is_a_table):
            raise ToolError("Give the content or, for a .csv or .xlsx file, sql instead.")
        if not is_a_table:
            return self._add(name, content.encode(), content)
        try:
            if content.strip():
                result = await asyncio.to_thread(Result.from_text, content)
            else:
                result = await self.opened.query(sql, (), MOST_ROWS_IN_A_FILE, MOST_MADE_BYTES)
        except csv.Error as error:
            raise ToolError("That is not a valid table: {error}", error=str(error)) from None
        if result.is_cut:
            raise ToolError(f"A file takes {MOST_ROWS_IN_A_FILE} rows and 8 MB at most.")
        text = await asyncio.to_thread(lambda: result.text)
        return f"{self._add(name, await self._written(result, ending[1:]), text)} Rows: {len(result.rows)}."

    async def _written(self, result: Result, job: str, *arguments: str) -> bytes:
        try:
            return await self.opened.context.services.files.write(result, job, *arguments)
        except UnreadableFile as failed:
            if failed.problem is FileProblem.NO_FONT:
                raise ToolError(
                    "No font here has those letters. Use Latin ones, and tell the person why."
                ) from None
            raise ToolError("That could not be drawn or written. Try simpler or fewer values.") from None

    def _add(self, name: str, content: bytes, text: str) -> str:
        """`text` is what the file says. It is kept beside it, so that it can be read and erased."""
        path = PurePosixPath(name.replace("\\", "/"))
        ending = path.suffix.lower()
        name = (_NOT_IN_A_NAME.sub("_", path.stem)[:80].strip(" .-") or "file") + ending
        others = [each for each in self.made if each.name != name]
        size = len(content) + sum(len(each.made.content) for each in others if each.made)
        if len(others) >= MOST_FILES or size > MOST_MADE_BYTES:
            raise ToolError(f"An answer has at most {MOST_FILES} files, of 8 MB together.")
        made = MadeFile.new(name, content)
        self.made = [
            *others,
            Attachment(name, "made", length=len(text), parts=[*split(TEXT, text)], made=made),
        ]
        return SENT.format(name)
