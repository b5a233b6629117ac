"""Running the parser once. It is killed when its time is up or its turn is stopped."""

import asyncio
import os

from mercury_bot.attachments.flaws import Flaw, Unreadable
from mercury_bot.util.processes import output_of

PARSER = "mercury_bot.attachments.workers.parser"
PARSING_SECONDS = 30
# What Python needs to start. A parser of strangers' files is given no keys.
_HARMLESS = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")


async def parse(job: str, argument: object, content: bytes) -> bytes:
    """Runs one of the jobs in `workers/parser.py`."""
    environ = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    try:
        async with asyncio.timeout(PARSING_SECONDS):
            output = await output_of(PARSER, job, str(argument), content=content, environ=environ)
    except TimeoutError:
        raise Unreadable(Flaw.TOO_DEMANDING) from None
    if output is None:
        raise Unreadable(Flaw.CORRUPT)
    flaw, _, result = output.partition(b"\n")
    if flaw:
        raise Unreadable(Flaw[flaw.decode()])
    return result
