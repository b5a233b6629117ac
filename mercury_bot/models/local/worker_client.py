"""Starts the local model's worker process and exchanges JSON lines with it, each tagged with a job number."""

import asyncio
import itertools
import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from typing import Any

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.types import Wait, Waiting
from mercury_bot.util.processes import start_worker

HEARTBEAT_SECONDS = 0.25


class WorkerClient:
    def __init__(self, model: str, environ: Mapping[str, str]) -> None:
        self.usable = True
        self.failure: ModelError | None = None
        self._starting: Waiting | None = Waiting(Wait.LOADING)
        self._lines_received = 0
        self._job_numbers = itertools.count()
        self._replies: dict[int, asyncio.Queue[dict[str, Any] | ModelError]] = {}
        self._outbox: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self.ended = asyncio.create_task(self._run(model, environ))

    async def request(self, job: dict[str, Any]) -> AsyncGenerator[Waiting | dict[str, Any]]:
        """Yields the job's replies, and `Waiting` while the model is loading or busy with another job."""
        number = next(self._job_numbers)
        replies = self._replies[number] = asyncio.Queue()
        self._outbox.put_nowait({"job": number, **job})
        try:
            while True:
                received = self._lines_received
                try:
                    async with asyncio.timeout(HEARTBEAT_SECONDS):
                        reply = await replies.get()
                except TimeoutError:
                    if self._starting or self._lines_received > received:
                        yield self._starting or Waiting()
                    continue
                if isinstance(reply, ModelError):
                    raise reply
                yield reply
                if reply.get("last"):
                    return
        finally:
            del self._replies[number]
            self._outbox.put_nowait({"cancel": number})

    def stop(self) -> None:
        self.usable = False
        self._outbox.put_nowait(None)

    async def _run(self, model: str, environ: Mapping[str, str]) -> None:
        try:
            process = await start_worker("mercury_bot.models.local.worker", model, environ=environ)
        except OSError as error:
            self._fail(str(error))
            return
        assert process.stdin
        assert process.stdout
        sending = asyncio.create_task(self._send(process.stdin))
        async for line in process.stdout:
            self._handle_line(json.loads(line))
        sending.cancel()
        process.stdin.close()
        self._fail(f"the model's process ended with status {await process.wait()}")

    async def _send(self, stdin: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while (message := await self._outbox.get()) is not None:
                stdin.write(json.dumps(message).encode() + b"\n")
                await stdin.drain()
        stdin.close()

    def _handle_line(self, line: dict[str, Any]) -> None:
        self._lines_received += 1
        error = ModelError(Fault[line["fault"]], line["detail"]) if "fault" in line else None
        if "state" in line:
            state = Wait[line["state"]]
            self._starting = None if state is Wait.WORKING else Waiting(state, line.get("percent", 0))
        elif "job" not in line:
            self.failure = error
        elif replies := self._replies.get(line["job"]):
            replies.put_nowait(error or line)

    def _fail(self, detail: str) -> None:
        error = self.failure or ModelError(Fault.UNAVAILABLE, detail)
        if self.usable:
            self.usable, self.failure = False, error
        for replies in self._replies.values():
            replies.put_nowait(error)
