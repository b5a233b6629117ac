"""The search worker's socket server. It serves all processes of one home, and exits when idle or unused."""

import asyncio
import json
import os
import secrets
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from mercury_bot.search.index_folder import IndexFolder, digest
from mercury_bot.search.types import ChromaOutage, Unavailable
from mercury_bot.search.worker.jobs import JobRunner
from mercury_bot.search.worker_client import HANDSHAKE_SECONDS, LONGEST_LINE_BYTES

FIRST_JOB_SECONDS = 5
# The worker stays at least this long, so that the jobs of one search share a process.
SHORTEST_IDLE_SECONDS = 0.2


class WorkerServer:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._secret = secrets.token_hex(32)
        self._address = b""
        self._jobs = JobRunner(folder)
        self._clients = 0
        self._running: set[asyncio.Task[None]] = set()
        self._idle_timer: asyncio.TimerHandle | None = None

    async def serve(self) -> None:
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=LONGEST_LINE_BYTES)
        port = server.sockets[0].getsockname()[1]
        self._address = json.dumps({"port": port, "secret": self._secret, "pid": os.getpid()}).encode()
        self._folder.address.write_bytes(self._address)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._exit)
        self._exit_after(FIRST_JOB_SECONDS)
        await server.serve_forever()

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError):
            proof = digest(self._secret, "client").encode() + b"\n"
            with suppress(asyncio.IncompleteReadError):
                received = await asyncio.wait_for(reader.readexactly(len(proof)), HANDSHAKE_SECONDS)
                if secrets.compare_digest(received, proof):
                    writer.write(digest(self._secret, "worker").encode() + b"\n")
                    await self._read_jobs(reader, writer)
        writer.close()

    async def _read_jobs(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        try:
            async for line in reader:
                if not self._owns_folder():
                    self._exit()
                if self._idle_timer:
                    self._idle_timer.cancel()
                self._running.add(asyncio.create_task(self._answer(json.loads(line), writer)))
        finally:
            self._clients -= 1
            if not self._clients:
                self._exit()

    async def _answer(self, job: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        try:
            reply = await self._jobs.run(job)
        except Unavailable as error:
            reply = {"problem": str(error), "is_outage": isinstance(error, ChromaOutage)}
        except Exception as error:
            # Only the error's type is reported, because a library's message may quote the user's text.
            reply = {"problem": f"the search worker failed with {type(error).__name__}"}
        writer.write(json.dumps({"job": job["job"], **reply}).encode() + b"\n")
        self._running.discard(asyncio.current_task())
        if not self._running:
            self._exit_after(max(job["idle_ms"] / 1000, SHORTEST_IDLE_SECONDS))

    def _owns_folder(self) -> bool:
        """Checks the address file. If the folder and its lock were deleted, another worker may own it."""
        try:
            return self._folder.address.read_bytes() == self._address
        except OSError:
            return False

    def _exit_after(self, seconds: float) -> None:
        self._idle_timer = asyncio.get_running_loop().call_later(seconds, self._exit)

    def _exit(self) -> NoReturn:
        """Exits once the store is between operations, without waiting for a download or a batch."""
        try:
            if self._owns_folder():
                self._folder.address.unlink()
            self._jobs.halt()
        finally:
            os._exit(0)


if __name__ == "__main__":
    os.umask(0o077)
    folder = IndexFolder(Path(sys.argv[1]))
    try:
        with FileLock(folder.lock, timeout=1):
            asyncio.run(WorkerServer(folder).serve())
    except Timeout:
        sys.exit(0)
