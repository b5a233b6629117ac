"""Launches worker processes, which are modules of Mercury that run in a Python process of their own."""

import os
import sys
import threading
from collections.abc import Mapping
from subprocess import DEVNULL, PIPE, Popen, run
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
    output = await _finish(process, content)
    return None if process.returncode else output


async def run_worker_on_files(
    module: str, *arguments: str, source: BinaryIO, output: BinaryIO, environ: Environ
) -> int:
    """Runs a worker from one file into another, which it rewinds. Returns the worker's exit status."""
    import asyncio

    command, env = _command(module, arguments, environ)
    await asyncio.to_thread(_rewind, source)
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdin=source, stdout=output, stderr=DEVNULL
    )
    await _finish(process, None)
    await asyncio.to_thread(_rewind, output)
    return process.returncode or 0


def _rewind(file: BinaryIO) -> None:
    # A buffered file seeks within its buffer if it can, but a worker shares the descriptor's own position.
    file.seek(0, os.SEEK_END)
    file.seek(0)


async def _finish(process: "Process", content: bytes | None) -> bytes:
    try:
        return (await process.communicate(content))[0]
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def run_worker_blocking(module: str, *arguments: str) -> None:
    """Runs a worker to its end. Raises `CalledProcessError` if it fails."""
    command, env = _command(module, arguments, None)
    run(command, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, check=True)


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
