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
from mercury_bot.knowledge.sources import UPLOADS, Source
from mercury_bot.settings import Settings
from mercury_bot.store import Transactions
from mercury_bot.util import long_work
from mercury_bot.util.http_responses import LONGEST_URL
from mercury_bot.util.text import excerpt, sanitize

log = logging.getLogger(__name__)

MOST_DOCUMENTS = 200_000
LONGEST_PATH_BYTES = 2000
LONGEST_TITLE = 200
# A batch is one run of the parser.
BATCH_FILES, BATCH_BYTES = 400, 2**20
STEP_STATES = 20

_EXPLANATIONS = EXPLANATIONS | {
    FileProblem.UNKNOWN_KIND: N_("“{name}” is not a kind of document that I can read."),
    FileProblem.TOO_DEMANDING: N_("“{name}” is too long, or takes too much memory or time to open."),
}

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
        self, database: Transactions, settings: Settings, source: Source, progress: Callable[[int], None]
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

    async def run(self, list_documents: Lister, address: str) -> SyncReport:
        self._stored = await self._database.read(documents.stored, self._source.id)
        versions = {path: each.version for path, each in self._stored.items()}
        request = SyncRequest(address, versions, self._max_bytes)
        async with aclosing(self._listed(list_documents, request)) as listed:
            async for document in listed:
                await self._take(document)
        await self._write()
        if isinstance(self._report.problem, AccessWithdrawn):
            await self._delete([*(await self._database.read(documents.stored, self._source.id))])
        elif self._source.kind != UPLOADS and not self._report.problem:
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
            self._report.problem = explained(error, self._source)

    async def _take(self, document: SourceDocument) -> None:
        known = self._stored.get(document.path)
        if known and document.version and known.version == document.version:
            self._report.unchanged += 1
            return
        try:
            content = await document.read()
        except Exception as error:
            self._report.failed += 1
            self._states.append(NewState(document.path, "", explained(error, self._source)))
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
        changes = [
            self._change(d, digest, parsed.get(d.path, FileProblem.TOO_LARGE)) for (d, _), digest in files
        ]
        new = [each for each in changes if isinstance(each, NewContent)]
        states += [each for each in changes if isinstance(each, NewState)]
        if new:
            await documents.replace(self._database, self._source, new)
        for start in range(0, len(states), STEP_STATES):
            await self._database.write(
                documents.set_states, self._source, states[start : start + STEP_STATES]
            )
            await long_work.rest()
        self._progress(len(self._seen))

    def _change(
        self, document: SourceDocument, digest: str, result: Parsed | FileProblem | None
    ) -> NewContent | NewState:
        if isinstance(result, Parsed):
            self._report.read += 1
            return NewContent(document, digest, result)
        self._report.failed += 1
        name, megabytes = document.path.rpartition("/")[2], self._settings.knowledge.max_megabytes
        problem = UserError(
            _EXPLANATIONS[result or FileProblem.TOO_DEMANDING], name=name, megabytes=megabytes
        )
        # The earlier text stays if the machine may only have been busy, or if Mercury has the only copy.
        if result is None or self._source.kind == UPLOADS:
            return NewState(document.path, "", problem)
        # These files are tried again, because the operator may install Tesseract or raise the limit.
        is_retried = result in (FileProblem.NO_OCR, FileProblem.TOO_LARGE)
        return NewContent(replace(document, version="") if is_retried else document, digest, problem)

    async def _delete(self, paths: list[str]) -> None:
        for start in range(0, len(paths), BATCH_FILES):
            await documents.replace(self._database, self._source, (), paths[start : start + BATCH_FILES])
        self._report.deleted = len(paths)


def explained(error: Exception, source: Source) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return UserError(N_("It cannot be read: {reason}"), reason=error.strerror)
    log.error("The source %s failed", source.name, exc_info=error)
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
