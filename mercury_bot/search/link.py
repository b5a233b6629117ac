"""A connection to the folder's one worker process, which is started if there is none."""

import asyncio
import itertools
import json
import secrets
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from mercury_bot.search.folder import IndexFolder, digest
from mercury_bot.search.types import Outage, Unavailable
from mercury_bot.util.processes import start_detached_worker

LONGEST_LINE_BYTES = 2**26
START_SECONDS = 60
GREETING_SECONDS = 10
POLL_SECONDS = 0.02
FAREWELL_SECONDS = 10
WORKER = "mercury_bot.search.worker.server"
WORKER_ENVIRON = {
    "TOKENIZERS_PARALLELISM": "false",
    # Chroma writes buffers to disk that it never cleared, and they may last have held someone's text.
    "MALLOC_PERTURB_": "255",  # glibc
    "MallocScribble": "1",  # macOS
}


class Lost(Unavailable):
    """The worker went away, as it does when idle. A new one may do better."""


class Link:
    """One line of JSON per message, each tagged with its job's number."""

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
                    # One that finds the folder locked by another ends with status 0.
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

    async def ask(self, job: Mapping[str, Any]) -> dict[str, Any]:
        if not self.is_open:
            raise Lost("the search worker ended")
        number = next(self._job_numbers)
        self._replies[number] = asyncio.get_running_loop().create_future()
        self._writer.write(json.dumps({"job": number, **job}).encode() + b"\n")
        try:
            reply = await self._replies[number]
        finally:
            del self._replies[number]
        if "problem" in reply:
            raise (Outage if reply.get("is_outage") else Unavailable)(reply["problem"])
        return reply

    async def close(self) -> None:
        """The worker hangs up in turn, by ending if no one else is connected."""
        with suppress(OSError, RuntimeError):
            self._writer.write_eof()
        await asyncio.wait([self._listening], timeout=FAREWELL_SECONDS)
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
                    waiting.set_exception(Lost("the search worker ended"))


async def _connect(folder: IndexFolder) -> tuple[asyncio.StreamReader, asyncio.StreamWriter] | None:
    """Each end proves that it knows the secret, since a dead worker's port may be anyone's by now."""
    try:
        address = json.loads(await asyncio.to_thread(folder.address.read_bytes))
        secret = address["secret"]
        reader, writer = await asyncio.open_connection("127.0.0.1", address["port"], limit=LONGEST_LINE_BYTES)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    is_worker = False
    try:
        with suppress(OSError, ValueError):
            async with asyncio.timeout(GREETING_SECONDS):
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
