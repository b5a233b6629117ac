"""Connects to the search worker of an index folder, and starts that process if it is not running."""

import asyncio
import itertools
import json
import secrets
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from mercury_bot.search.index_folder import IndexFolder, digest
from mercury_bot.search.types import ChromaOutage, Unavailable
from mercury_bot.util.processes import start_detached_worker

LONGEST_LINE_BYTES = 2**26
START_SECONDS = 60
HANDSHAKE_SECONDS = 10
POLL_SECONDS = 0.02
CLOSE_SECONDS = 10
WORKER = "mercury_bot.search.worker.server"
WORKER_ENVIRON = {
    "TOKENIZERS_PARALLELISM": "false",
    # These clear the heap, because Chroma writes uninitialised buffers to disk that may hold someone's text.
    "MALLOC_PERTURB_": "255",  # This is for glibc.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",  # It does not clear the blocks in its per-thread cache.
    "MallocScribble": "1",  # This is for macOS.
}


class WorkerEnded(Unavailable):
    """The worker exited, as it does when idle. The job can be retried with a new worker."""


class WorkerClient:
    """Exchanges messages with the worker. Each is one line of JSON, tagged with its job's number."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._job_numbers = itertools.count()
        self._replies: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._listening = asyncio.create_task(self._listen(reader))

    @classmethod
    async def open(cls, folder: IndexFolder, environ: Mapping[str, str]) -> Self:
        process: subprocess.Popen[bytes] | None = None
        try:
            async with asyncio.timeout(START_SECONDS):
                while not (streams := await _connect(folder)):
                    if process and process.returncode:
                        raise Unavailable(f"the search worker ended with status {process.returncode}")
                    # A worker exits with status 0 if another one holds the folder's lock.
                    if process is None or process.returncode == 0:
                        process = await asyncio.to_thread(_spawn, folder, environ)
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            raise Unavailable("the search worker did not start in time") from None
        except OSError as error:
            raise Unavailable(f"the search worker cannot start: {error.strerror}") from error
        return cls(*streams)

    @property
    def is_open(self) -> bool:
        return not self._listening.done()

    async def request(self, job: Mapping[str, Any]) -> dict[str, Any]:
        if not self.is_open:
            raise WorkerEnded("the search worker ended")
        number = next(self._job_numbers)
        self._replies[number] = asyncio.get_running_loop().create_future()
        self._writer.write(json.dumps({"job": number, **job}).encode() + b"\n")
        try:
            reply = await self._replies[number]
        finally:
            del self._replies[number]
        if "problem" in reply:
            raise (ChromaOutage if reply.get("is_outage") else Unavailable)(reply["problem"])
        return reply

    async def close(self) -> None:
        """Disconnects, and waits for the worker to close its end. It exits if it has no other client."""
        with suppress(OSError, RuntimeError):
            self._writer.write_eof()
        await asyncio.wait([self._listening], timeout=CLOSE_SECONDS)
        self._listening.cancel()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(OSError, ValueError):
                async for line in reader:
                    reply = json.loads(line)
                    if (waiting := self._replies.get(reply["job"])) and not waiting.done():
                        waiting.set_result(reply)
        finally:
            self._writer.close()
            for waiting in self._replies.values():
                if not waiting.done():
                    waiting.set_exception(WorkerEnded("the search worker ended"))


async def _connect(folder: IndexFolder) -> tuple[asyncio.StreamReader, asyncio.StreamWriter] | None:
    """Connects and authenticates both ends, because another program may be using a dead worker's port."""
    try:
        address = json.loads(await asyncio.to_thread(folder.address.read_bytes))
        secret = address["secret"]
        reader, writer = await asyncio.open_connection("127.0.0.1", address["port"], limit=LONGEST_LINE_BYTES)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    is_worker = False
    try:
        with suppress(OSError, ValueError):
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                writer.write(f"{digest(secret, 'client')}\n".encode())
                answer = await reader.readline()
            is_worker = secrets.compare_digest(answer.strip(), digest(secret, "worker").encode())
    finally:
        if not is_worker:
            writer.close()
    return (reader, writer) if is_worker else None


def _spawn(folder: IndexFolder, environ: Mapping[str, str]) -> subprocess.Popen[bytes]:
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return start_detached_worker(WORKER, str(folder.path.absolute()), environ={**environ, **WORKER_ENVIRON})
