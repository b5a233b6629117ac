"""Running a worker once. It is killed when its time is up or its turn is stopped."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping

from mercury_bot.attachments.flaws import Flaw, Unreadable

PARSING_SECONDS = 30
# What Python needs to start. A parser of strangers' files is given no keys.
_HARMLESS = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")


async def parse(job: str, argument: object, content: bytes) -> bytes:
    """Runs one of the jobs in `workers/parser.py`."""
    environ = {name: os.environ[name] for name in _HARMLESS if name in os.environ}
    try:
        async with asyncio.timeout(PARSING_SECONDS):
            output = await run("parser", [job, str(argument)], content, environ, DEVNULL)
    except TimeoutError:
        raise Unreadable(Flaw.TOO_DEMANDING) from None
    if output is None:
        raise Unreadable(Flaw.CORRUPT)
    flaw, _, result = output.partition(b"\n")
    if flaw:
        raise Unreadable(Flaw[flaw.decode()])
    return result


async def run(
    worker: str, arguments: list[str], content: bytes, environ: Mapping[str, str], stderr: int | None = None
) -> bytes | None:
    """Its output, or None if it failed."""
    # -P keeps the working folder's files from being imported.
    command = sys.executable, "-P", "-m", f"mercury_bot.attachments.workers.{worker}", *arguments
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=stderr, env=environ
    )
    try:
        output, _ = await process.communicate(content)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return None if process.returncode else output
