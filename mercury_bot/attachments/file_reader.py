"""Downloads an uploaded file and converts it to an `Attachment`, in bounded time and memory."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from pydantic import TypeAdapter
from pydantic_core import to_json

from mercury_bot.attachments import parsing, querying
from mercury_bot.attachments.errors import EXPLANATIONS, TOO_MANY, FileProblem, UnreadableFile
from mercury_bot.attachments.parts import TEXT, Part, SpooledParts, Table
from mercury_bot.attachments.passages import Passage, best_passages
from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.remarks import About, Remark
from mercury_bot.attachments.spool import read_start, spool_of, spooled
from mercury_bot.attachments.transcription import transcriber_for
from mercury_bot.attachments.types import (
    FEWEST_IMAGE_TOKENS,
    MOST_FILES,
    MOST_IMAGE_TOKENS,
    Attachment,
    Upload,
)
from mercury_bot.i18n import Catalog
from mercury_bot.models.types import Image
from mercury_bot.settings import Settings
from mercury_bot.util.text import sanitize

FETCHING_SECONDS = 120
MOST_FILES_IN_HAND = 16
MOST_PARSERS = 2
MOST_QUERIES = 2
MOST_CHARS_ON_A_THREAD = 400_000
PIXELS_PER_TOKEN = 750
_TIFF = (b"II", b"MM")


@dataclass(frozen=True)
class _Described:
    length: int
    outline: str
    tables: list[Table]
    remarks: list[Remark]


_DESCRIBED = TypeAdapter(_Described)


class FileReader:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        """This blocks, because it checks that the transcriber's libraries are installed."""
        self.most_megabytes = settings.attachments.max_megabytes
        self.most_bytes = self.most_megabytes * 2**20
        self.most_files = MOST_FILES
        self._transcriber = transcriber_for(settings, environ)
        self._in_hand = asyncio.Semaphore(MOST_FILES_IN_HAND)
        self._parsers = asyncio.Semaphore(MOST_PARSERS)
        # Queries have their own places, so that one does not wait for someone's long scan.
        self._queries = asyncio.Semaphore(MOST_QUERIES)

    async def read(self, upload: Upload, tokens: int, has_vision: bool, language: str) -> Attachment:
        """Scales an image to fit `tokens`. A document comes as its outline and parts, not yet redacted."""
        async with self._in_hand:
            file = await self._fetch(upload)
            start = await asyncio.to_thread(read_start, file, 16)
            if parsing.is_image(start):
                return await self._picture(upload.name, file, start, tokens * has_vision, language)
            if sound_format := parsing.sound_format(start, upload.media_type):
                if not self._transcriber:
                    raise UnreadableFile(FileProblem.CANNOT_HEAR)
                if not (transcript := (await self._transcriber.transcribe(file, sound_format)).strip()):
                    raise UnreadableFile(FileProblem.NO_SPEECH)
                return Attachment(upload.name, "voice", sanitize(transcript))
            return await self._document(upload.name, file, language)

    async def search(self, query: str, parts: AsyncIterator[str], length: int) -> list[Passage]:
        """A long text is searched in a worker, since a thread would hold up the server's other work."""
        if length <= MOST_CHARS_ON_A_THREAD:
            return await asyncio.to_thread(best_passages, query, [part async for part in parts])

        async def lines() -> AsyncIterator[bytes]:
            yield Part(TEXT, query).line()
            async for part in parts:
                yield Part(TEXT, part).line()

        async with self._queries:
            found = await parsing.parse_to_bytes(await spooled(lines()), "search")
        return [Passage(*each) for each in json.loads(found)]

    async def query(
        self,
        sql: str,
        tables: Sequence[querying.TableSource],
        time_zone: str,
        most_rows: int,
        most_chars: int,
    ) -> Result:
        async with self._queries:
            return await querying.run_query(sql, tables, time_zone, most_rows, most_chars)

    async def write(self, result: Result, job: str, *arguments: str) -> bytes:
        """Returns the rows as a file. `job` is "csv", "xlsx" or "chart"."""
        async with self._queries:
            rows = await asyncio.to_thread(lambda: spool_of(to_json(result)))
            return await parsing.parse_to_bytes(rows, job, *arguments)

    def explain(self, problem: FileProblem, name: str, catalog: Catalog) -> str:
        """Returns the message that tells a person why the file `name` cannot be read."""
        return catalog.say(EXPLANATIONS[problem], name=name, megabytes=self.most_megabytes)

    def explain_too_many(self, catalog: Catalog) -> str:
        return catalog.say(TOO_MANY, limit=self.most_files)

    async def _fetch(self, upload: Upload) -> BinaryIO:
        if upload.size > self.most_bytes:
            raise UnreadableFile(FileProblem.TOO_LARGE)
        try:
            async with asyncio.timeout(FETCHING_SECONDS):
                return await upload.fetch(self.most_bytes)
        except TimeoutError:
            raise UnreadableFile(FileProblem.NOT_FETCHED) from None

    async def _document(self, name: str, file: BinaryIO, language: str) -> Attachment:
        async with self._parsers:
            output = await parsing.parse(file, "document", name, language)
        found = _DESCRIBED.validate_json(await asyncio.to_thread(output.readline))
        parts = SpooledParts(output, await asyncio.to_thread(output.tell))
        return Attachment(
            name, "document", found.outline, None, found.length, found.tables, parts, found.remarks
        )

    async def _picture(
        self, name: str, file: BinaryIO, start: bytes, tokens: int, language: str
    ) -> Attachment:
        """Without `tokens`, the model cannot see, and gets the words in the picture. A TIFF file is often
        a scan of several pages, so it is read both ways."""
        read = Attachment(name, "image")
        if not tokens or start.startswith(_TIFF):
            try:
                read = await self._document(name, file, language)
            except UnreadableFile as unreadable:
                if unreadable.problem not in (FileProblem.NO_TEXT, FileProblem.NO_OCR):
                    raise
                if not tokens:
                    raise UnreadableFile(FileProblem.CANNOT_SEE) from None
        if not tokens:
            return replace(read, remarks=[*read.remarks, Remark(About.ONLY_WORDS)])
        tokens = max(FEWEST_IMAGE_TOKENS, min(tokens, MOST_IMAGE_TOKENS))
        async with self._parsers:
            jpeg = await parsing.parse_to_bytes(file, "image", str(tokens * PIXELS_PER_TOKEN))
        return replace(read, image=Image(jpeg, tokens))
