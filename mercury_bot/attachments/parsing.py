"""Detects a file's format from its first bytes, and runs the parser process on it with a time limit."""

import asyncio
import os
import re
from typing import BinaryIO

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.spool import new_spool
from mercury_bot.util.processes import run_worker_on_files

_IMAGE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftyp(?:hei[cx]|m[is]f1|avif)",
    re.DOTALL,
)
_SOUND = re.compile(
    rb"(?P<ogg>OggS\0)|(?P<wav>RIFF....WAVE)|(?P<flac>fLaC)|(?P<mp3>ID3[\2-\4]|\xff[\xe3\xf2\xf3\xfa\xfb])"
    rb"|(?P<m4a>....ftyp)|(?P<webm>\x1a\x45\xdf\xa3)",
    re.DOTALL,
)
_ALSO_FOR_VIDEO = ("m4a", "webm")
PARSER = "mercury_bot.attachments.workers.parser"
# No scanned page is begun after this long.
OCR_SECONDS = 120
PARSING_SECONDS = OCR_SECONDS + 120
# A worker handles untrusted files, so it gets only the variables that Python and Tesseract need.
_INHERITED_VARIABLES = (
    "HOME",
    "LD_LIBRARY_PATH",
    "PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "TESSDATA_PREFIX",
    "TMPDIR",
)
# Each thread reserves memory that counts against the worker's limit.
_ONE_THREAD = ("MALLOC_ARENA_MAX", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def worker_environ() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    return inherited | dict.fromkeys(_ONE_THREAD, "1")


def is_image(content: bytes) -> bool:
    return bool(_IMAGE.match(content))


def sound_format(content: bytes, media_type: str) -> str | None:
    """Returns the audio format, under a name that FFmpeg and transcription endpoints know, or None."""
    found = match.lastgroup if (match := _SOUND.match(content)) else None
    is_called_sound = media_type.startswith("audio/") or content[8:11] == b"M4A"
    return found if is_called_sound or found not in _ALSO_FOR_VIDEO else None


async def parse(file: BinaryIO, job: str, *arguments: str) -> BinaryIO:
    """Runs a job of `workers/parser.py`, and returns a file that is open at the start of the result."""
    output = await asyncio.to_thread(new_spool)
    try:
        async with asyncio.timeout(PARSING_SECONDS):
            status = await run_worker_on_files(
                PARSER, job, *arguments, source=file, output=output, environ=worker_environ()
            )
    except TimeoutError:
        raise UnreadableFile(FileProblem.TOO_DEMANDING) from None
    if status:  # A signal ends a worker that runs out of CPU time, or of memory in a native library.
        raise UnreadableFile(FileProblem.TOO_DEMANDING if status < 0 else FileProblem.CORRUPT)
    if problem := (await asyncio.to_thread(output.readline)).strip():
        raise UnreadableFile(FileProblem[problem.decode()])
    return output


async def parse_to_bytes(file: BinaryIO, job: str, *arguments: str) -> bytes:
    return await asyncio.to_thread((await parse(file, job, *arguments)).read)
