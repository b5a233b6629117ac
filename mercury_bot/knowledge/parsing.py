"""Sends a batch of files to `worker.py`, and reads back their passages or the reason why there are none."""

import asyncio
import json
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mercury_bot.attachments.errors import FileProblem
from mercury_bot.attachments.parsing import PARSING_SECONDS, worker_environ
from mercury_bot.attachments.spool import new_spool
from mercury_bot.knowledge.contract import SourceDocument
from mercury_bot.knowledge.splitting import SplitPassage
from mercury_bot.search.postings import OCCURRENCE, Occurrences
from mercury_bot.util import long_work
from mercury_bot.util.processes import run_worker_on_files

WORKER = "mercury_bot.knowledge.worker"
File = tuple[SourceDocument, bytes]


@dataclass(frozen=True)
class Parsed:
    title: str
    language: str
    passages: list[SplitPassage]
    words: int
    occurrences: Occurrences


async def parse_all(files: Sequence[File], language: str) -> list[Parsed | FileProblem | None]:
    """Gives None for a file on which the worker died. Only the first is blamed, as its limits are for one."""
    results: list[Parsed | FileProblem | None] = []
    while rest := files[len(results) :]:
        results += await _parse_some(rest, language) or [None]
    return results


async def _parse_some(files: Sequence[File], language: str) -> list[Parsed | FileProblem]:
    source, output = await asyncio.to_thread(lambda: (_spooled(files), new_spool()))
    with suppress(TimeoutError):
        async with asyncio.timeout(PARSING_SECONDS):
            await run_worker_on_files(
                WORKER, language, source=source, output=output, environ=worker_environ()
            )
    return await long_work.on_thread(WORKER, _results_in, output)


def _spooled(files: Sequence[File]) -> BinaryIO:
    spool = new_spool()
    for document, content in files:
        described = json.dumps([len(content), document.path, document.format, document.title])
        spool.writelines((described.encode(), b"\n", content))
    return spool


def _results_in(output: BinaryIO) -> list[Parsed | FileProblem]:
    output.seek(0)
    return [_result(line) for line in long_work.in_steps(output) if line.endswith(b"\n")]


def _result(line: bytes) -> Parsed | FileProblem:
    found = json.loads(line)
    if "problem" in found:
        return FileProblem[found["problem"]]
    passages = [SplitPassage(**each) for each in found["passages"]]
    occurrences = np.frombuffer(b64decode(found["occurrences"]), OCCURRENCE)
    return Parsed(found["title"], found["language"], passages, found["words"], occurrences)
