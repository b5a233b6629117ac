"""Launches worker processes, which are modules of Mercury that run in a Python process of their own."""

import os
import sys
import threading
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from asyncio.subprocess import Process

LONGEST_LINE_BYTES = 2**22

Environ = Mapping[str, str] | None


async def start_worker(
    module: str, *arguments: str, environ: Environ = None, stderr: int | None = None
) -> "Process":
    """Starts a worker whose standard input and output are pipes to this process."""
    import asyncio  # Workers import this module too, and some start faster without asyncio.

    command, env = _command(module, arguments, environ)
    return await asyncio.create_subprocess_exec(
        *command, env=env, stdin=PIPE, stdout=PIPE, stderr=stderr, limit=LONGEST_LINE_BYTES
    )


async def run_worker(
    module: str, *arguments: str, content: bytes, environ: Environ = None, stderr: int | None = DEVNULL
) -> bytes | None:
    """Runs a worker once on `content`. Returns its output, or None if it failed. Cancelling kills it."""
    process = await start_worker(module, *arguments, environ=environ, stderr=stderr)
    try:
        output, _ = await process.communicate(content)
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return None if process.returncode else output


def start_detached_worker(module: str, *arguments: str, environ: Environ) -> Popen[bytes]:
    """Starts a worker that may outlive this process, so it shares no pipe and gets no Ctrl-C. This blocks."""
    command, env = _command(module, arguments, environ)
    # With `start_new_session`, Linux would give it an equal share of the CPU, however low its priority.
    process = Popen(command, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
    threading.Thread(target=process.wait, name="worker-reaper", daemon=True).start()
    return process


def reserve_stdout() -> BinaryIO:
    """Called in a worker: returns the stream for its results, and sends all other output to stderr."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return results


def _command(module: str, arguments: tuple[str, ...], environ: Environ) -> tuple[list[str], dict[str, str]]:
    env = {**(os.environ if environ is None else environ), "HF_HUB_DISABLE_TELEMETRY": "1"}
    # -P prevents files in the working directory from being imported.
    return [sys.executable, "-P", "-m", module, *arguments], env
