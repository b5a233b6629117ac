"""Running one of Mercury's modules once, in a process that is killed if the caller stops waiting."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping


async def output_of(
    module: str,
    *arguments: str,
    content: bytes,
    environ: Mapping[str, str] | None = None,
    stderr: int | None = DEVNULL,
) -> bytes | None:
    """None if it failed."""
    # -P keeps the working folder's files from being imported.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", module, *arguments, stdin=PIPE, stdout=PIPE, stderr=stderr, env=environ
    )
    try:
        output, _ = await process.communicate(content)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return None if process.returncode else output
