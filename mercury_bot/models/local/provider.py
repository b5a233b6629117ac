"""The provider for `local:` models. It starts the worker on demand, and stops it when idle."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.local.worker_client import WorkerClient
from mercury_bot.models.types import Delta, Done, Request, Text, Traits, Usage, Waiting, template_messages
from mercury_bot.settings.schema import ModelSettings

# The context is small, because a CPU takes minutes to process a longer prompt.
CONTEXT_TOKENS = 4096
OUTPUT_TOKENS = 512
TINY_PARAMETERS = 500_000_000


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
