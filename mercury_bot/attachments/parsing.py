"""Detects a file's format from its first bytes, and runs the parser process on it with a time limit."""

import asyncio
import os
import re

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.util.processes import run_worker

_IMAGE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL)
_SOUND = re.compile(
    rb"(?P<ogg>OggS\0)|(?P<wav>RIFF....WAVE)|(?P<flac>fLaC)|(?P<mp3>ID3[\2-\4]|\xff[\xe3\xf2\xf3\xfa\xfb])"
    rb"|(?P<m4a>....ftyp)|(?P<webm>\x1a\x45\xdf\xa3)",
    re.DOTALL,
)
_ALSO_FOR_VIDEO = ("m4a", "webm")
PARSER = "mercury_bot.attachments.workers.parser"
PARSING_SECONDS = 30
# The parser handles untrusted files, so it gets only the variables that Python needs to start.
_INHERITED_VARIABLES = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")


def is_image(content: bytes) -> bool:
    return bool(_IMAGE.match(content))


def sound_format(content: bytes, media_type: str) -> str | None:
    """Returns the audio format, under a name that FFmpeg and transcription endpoints know, or None."""
    found = match.lastgroup if (match := _SOUND.match(content)) else None
    is_called_sound = media_type.startswith("audio/") or content[8:11] == b"M4A"
    return found if is_called_sound or found not in _ALSO_FOR_VIDEO else None


async def parse(job: str, argument: object, content: bytes) -> bytes:
    """Runs a job of `workers/parser.py`. The process is killed on timeout or when the turn is stopped."""
    environ = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    try:
        async with asyncio.timeout(PARSING_SECONDS):
            output = await run_worker(PARSER, job, str(argument), content=content, environ=environ)
    except TimeoutError:
        raise UnreadableFile(FileProblem.TOO_DEMANDING) from None
    if output is None:
        raise UnreadableFile(FileProblem.CORRUPT)
    problem, _, result = output.partition(b"\n")
    if problem:
        raise UnreadableFile(FileProblem[problem.decode()])
    return result
