"""The provider for `local:` models. It starts the worker on demand, and stops it when idle."""

import asyncio
import itertools
import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.types import (
    Delta,
    Done,
    Request,
    Text,
    Traits,
    Usage,
    Wait,
    Waiting,
    template_messages,
)
from mercury_bot.settings.schema import ModelSettings
from mercury_bot.util.processes import start_worker

HEARTBEAT_SECONDS = 0.25
# The context is small, because a CPU takes minutes to process a longer prompt.
CONTEXT_TOKENS = 4096
OUTPUT_TOKENS = 512
TINY_PARAMETERS = 500_000_000


class WorkerClient:
    """Starts the worker process and exchanges JSON lines with it, each tagged with its job's number."""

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


class LocalProvider:
    def __init__(self, name: str, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        self._name = name
        self._settings = settings
        self._environ = environ
        self._output_tokens = settings.max_output_tokens or OUTPUT_TOKENS
        self._worker: WorkerClient | None = None
        self._users = 0
        self._unloading: asyncio.TimerHandle | None = None

    async def prepare(self) -> AsyncGenerator[Waiting | Traits]:
        async with self._running() as worker, aclosing(worker.request({"describe": True})) as replies:
            async for reply in replies:
                if isinstance(reply, Waiting):
                    yield reply
                else:
                    context = min(self._settings.context_tokens or CONTEXT_TOKENS, reply["context_tokens"])
                    yield Traits(
                        context,
                        self._output_tokens,
                        reply["calls_tools"],
                        is_tiny=reply["size"] < TINY_PARAMETERS,
                        is_small=self._settings.is_small(reply["size"]),
                    )

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        job = {
            "messages": template_messages(request),
            "tools": [tool.as_function for tool in request.tools],
            "max_tokens": self._output_tokens,
            "start": request.answer_start,
        }
        start = request.answer_start
        async with self._running() as worker, aclosing(worker.request(job)) as replies:
            async for reply in replies:
                if isinstance(reply, Waiting):
                    yield reply
                elif start and reply.get("text"):
                    yield Text(f"{start} {reply['text'].lstrip()}")
                    start = ""
                elif "text" in reply:
                    yield Text(reply["text"]) if reply["text"] else Waiting()
                else:
                    yield Done((), Usage(reply["input_tokens"], reply["output_tokens"]), reply["truncated"])

    async def check(self) -> None:
        if self._worker and self._worker.failure:
            raise ModelError(Fault.UNAVAILABLE)

    async def close(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        if self._worker:
            self._worker.stop()
            await self._worker.ended

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[WorkerClient]:
        if self._unloading:
            self._unloading.cancel()
        if self._worker is None or not self._worker.usable:
            self._worker = WorkerClient(self._name, self._environ)
        self._users += 1
        try:
            yield self._worker
        finally:
            self._users -= 1
            if not self._users:
                delay = self._settings.unload_after_ms / 1000
                self._unloading = asyncio.get_running_loop().call_later(delay, self._worker.stop)
