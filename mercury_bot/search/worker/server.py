"""Serves every Mercury process of one home, and ends when it is idle or the last of them has gone."""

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

from mercury_bot.search.folder import IndexFolder, digest
from mercury_bot.search.link import GREETING_SECONDS, LONGEST_LINE_BYTES
from mercury_bot.search.types import Outage, Unavailable
from mercury_bot.search.worker.jobs import Jobs

FIRST_JOB_SECONDS = 5
# The jobs of one search must not each need a new process.
SHORTEST_IDLE_SECONDS = 0.2


class Server:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._secret = secrets.token_hex(32)
        self._address = b""
        self._jobs = Jobs(folder)
        self._clients = 0
        self._running: set[asyncio.Task[None]] = set()
        self._idling: asyncio.TimerHandle | None = None

    async def serve(self) -> None:
        server = await asyncio.start_server(self._meet, "127.0.0.1", 0, limit=LONGEST_LINE_BYTES)
        port = server.sockets[0].getsockname()[1]
        self._address = json.dumps({"port": port, "secret": self._secret, "pid": os.getpid()}).encode()
        self._folder.address.write_bytes(self._address)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._end)
        self._end_after(FIRST_JOB_SECONDS)
        await server.serve_forever()

    async def _meet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError):
            proof = digest(self._secret, "client").encode() + b"\n"
            with suppress(asyncio.IncompleteReadError):
                greeting = await asyncio.wait_for(reader.readexactly(len(proof)), GREETING_SECONDS)
                if secrets.compare_digest(greeting, proof):
                    writer.write(digest(self._secret, "worker").encode() + b"\n")
                    await self._attend(reader, writer)
        writer.close()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        try:
            async for line in reader:
                if not self._owns_folder():
                    self._end()
                if self._idling:
                    self._idling.cancel()
                self._running.add(asyncio.create_task(self._answer(json.loads(line), writer)))
        finally:
            self._clients -= 1
            if not self._clients:
                self._end()

    async def _answer(self, job: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        try:
            reply = await self._jobs.do(job)
        except Unavailable as error:
            reply = {"problem": str(error), "is_outage": isinstance(error, Outage)}
        except Exception as error:
            # A library's own words may quote the text that it was given.
            reply = {"problem": f"the search worker failed with {type(error).__name__}"}
        writer.write(json.dumps({"job": job["job"], **reply}).encode() + b"\n")
        self._running.discard(asyncio.current_task())
        if not self._running:
            self._end_after(max(job["idle_ms"] / 1000, SHORTEST_IDLE_SECONDS))

    def _owns_folder(self) -> bool:
        """Deleting the folder takes the lock with it, so another worker may have started."""
        try:
            return self._folder.address.read_bytes() == self._address
        except OSError:
            return False

    def _end_after(self, seconds: float) -> None:
        self._idling = asyncio.get_running_loop().call_later(seconds, self._end)

    def _end(self) -> NoReturn:
        """Does not wait for a download or a batch, only for the store to be between two steps."""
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
            asyncio.run(Server(folder).serve())
    except Timeout:
        sys.exit(0)
