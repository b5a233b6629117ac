"""Brings one source's stored documents up to date with what its connector lists."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from mercury_bot.attachments.errors import EXPLANATIONS, FileProblem
from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import documents
from mercury_bot.knowledge.contract import AccessWithdrawn, SourceDocument, SyncRequest
from mercury_bot.knowledge.documents import NewContent, NewState, Stored
from mercury_bot.knowledge.parsing import File, Parsed, parse_all
from mercury_bot.knowledge.sources import Source
from mercury_bot.settings import Settings
from mercury_bot.store import Database
from mercury_bot.util.http_responses import LONGEST_URL
from mercury_bot.util.text import excerpt, sanitize

log = logging.getLogger(__name__)

MOST_DOCUMENTS = 200_000
LONGEST_PATH_BYTES = 2000
LONGEST_TITLE = 200
# A batch is one run of the parser and one transaction, which other writes have to wait for.
BATCH_FILES, BATCH_BYTES = 400, 2**20

Lister = Callable[[SyncRequest], AsyncGenerator[SourceDocument, None]]


@dataclass
class SyncReport:
    read: int = 0
    unchanged: int = 0
    deleted: int = 0
    failed: int = 0
    problem: UserError | None = None
    """Why the source could not be read to its end. It then keeps the documents that were not reached."""


class Sync:
    def __init__(
        self, database: Database, settings: Settings, source: Source, progress: Callable[[int], None]
    ) -> None:
        self._database = database
        self._settings = settings
        self._source = source
        self._progress = progress
        self._max_bytes = settings.knowledge.max_megabytes * 2**20
        self._report = SyncReport()
        self._stored: dict[str, Stored] = {}
        self._seen: set[str] = set()
        self._files: list[tuple[File, str]] = []
        self._states: list[NewState] = []

    async def run(self, list_documents: Lister, address: str, deletes_the_rest: bool = True) -> SyncReport:
        self._stored = await self._database.read(documents.stored, self._source.id)
        versions = {path: each.version for path, each in self._stored.items()}
        request = SyncRequest(address, versions, self._max_bytes)
        async with aclosing(self._listed(list_documents, request)) as listed:
            async for document in listed:
                await self._take(document)
        await self._write()
        if isinstance(self._report.problem, AccessWithdrawn):
            await self._delete([*(await self._database.read(documents.stored, self._source.id))])
        elif deletes_the_rest and not self._report.problem:
            await self._delete([path for path in self._stored if path not in self._seen])
        return self._report

    async def _listed(
        self, list_documents: Lister, request: SyncRequest
    ) -> AsyncGenerator[SourceDocument, None]:
        """Yields each path once. If the connector fails, it notes the problem and ends."""
        try:
            async with aclosing(list_documents(request)) as listed:
                async for document in listed:
                    if len(self._seen) == MOST_DOCUMENTS:
                        raise UserError(N_("A source holds at most {limit} documents."), limit=MOST_DOCUMENTS)
                    if (document := _storable(document)).path not in self._seen:
                        self._seen.add(document.path)
                        yield document
        except Exception as error:
            self._report.problem = self._explained(error)

    async def _take(self, document: SourceDocument) -> None:
        known = self._stored.get(document.path)
        if known and document.version and known.version == document.version:
            self._report.unchanged += 1
            return
        try:
            content = await document.read()
        except Exception as error:
            self._report.failed += 1
            self._states.append(NewState(document.path, "", self._explained(error)))
        else:
            digest = await asyncio.to_thread(_digest, document, content)
            if known and known.digest == digest:
                self._report.unchanged += 1
                self._states.append(NewState(document.path, document.version))
            else:
                self._files.append(((document, content), digest))
        is_full = sum(len(content) for (_, content), _ in self._files) >= BATCH_BYTES
        if is_full or len(self._files) + len(self._states) >= BATCH_FILES:
            await self._write()

    async def _write(self) -> None:
        files, states, self._files, self._states = self._files, self._states, [], []
        fitting = [file for file, _ in files if len(file[1]) <= self._max_bytes]
        results = await parse_all(fitting, self._settings.language)
        parsed = {document.path: result for (document, _), result in zip(fitting, results, strict=True)}
        new = [
            self._content(document, digest, parsed.get(document.path, FileProblem.TOO_LARGE))
            for (document, _), digest in files
        ]
        if new:
            await self._database.write(documents.replace, self._source, new)
        if states:
            await self._database.write(documents.set_states, self._source, states)
        self._progress(len(self._seen))

    def _content(self, document: SourceDocument, digest: str, result: Parsed | FileProblem) -> NewContent:
        if isinstance(result, Parsed):
            self._report.read += 1
            return NewContent(document, digest, result)
        self._report.failed += 1
        # These files are tried again, because the operator may install Tesseract or raise the limit.
        if result in (FileProblem.NO_OCR, FileProblem.TOO_LARGE):
            document = replace(document, version="")
        name, megabytes = document.path.rpartition("/")[2], self._settings.knowledge.max_megabytes
        return NewContent(document, digest, UserError(EXPLANATIONS[result], name=name, megabytes=megabytes))

    async def _delete(self, paths: list[str]) -> None:
        for start in range(0, len(paths), BATCH_FILES):
            await self._database.write(
                documents.replace, self._source, (), paths[start : start + BATCH_FILES]
            )
        self._report.deleted = len(paths)

    def _explained(self, error: Exception) -> UserError:
        if isinstance(error, UserError):
            return error
        if isinstance(error, OSError) and error.strerror:
            return UserError(N_("It cannot be read: {reason}"), reason=error.strerror)
        log.error("The source %s failed", self._source.name, exc_info=error)
        return UserError(N_("Reading it failed unexpectedly. The operator's log has the cause."))


def _storable(document: SourceDocument) -> SourceDocument:
    path = sanitize(document.path).encode()[:LONGEST_PATH_BYTES].decode(errors="ignore")
    is_a_link = document.url.startswith(("http://", "https://")) and len(document.url) <= LONGEST_URL
    return replace(
        document,
        path=path,
        version=sanitize(document.version),
        title=sanitize(excerpt(document.title, LONGEST_TITLE)),
        url=sanitize(document.url) if is_a_link else "",
    )


def _digest(document: SourceDocument, content: bytes) -> str:
    hashed = hashlib.blake2b(content, digest_size=16)
    hashed.update(repr((document.title, document.url, document.format)).encode())
    return hashed.hexdigest()
