"""The provider for Ollama's native API. Its OpenAI-compatible API cannot set the context size."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from typing import Any

import aiohttp
from yarl import URL

from mercury_bot.models.errors import from_stream
from mercury_bot.models.http_client import HttpClient
from mercury_bot.models.server_quirks import Flags, Quirks, flags_for_error
from mercury_bot.models.tool_calls import tool_call
from mercury_bot.models.types import (
    USUAL_EFFORTS,
    Delta,
    Done,
    Request,
    Text,
    Thought,
    Traits,
    Usage,
    Waiting,
    template_messages,
)
from mercury_bot.settings import ConfigError
from mercury_bot.settings.schema import ModelSettings
from mercury_bot.util.text import sanitize

DEFAULT_PORT = 11434
# Ollama reserves memory for the whole context, so a model's maximum context may not fit.
CONTEXT_TOKENS = 16_384
RESERVED_OUTPUT_TOKENS = 4096
NO_EFFORT = "no think level"


def origin(host: str) -> URL:
    """Parses `OLLAMA_HOST` as Ollama's clients do: the default port applies only if there is no scheme."""
    try:
        if "://" in host:
            return URL(host)
        url = URL(f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}")
        return url.with_port(url.explicit_port or DEFAULT_PORT)
    except ValueError:
        raise ConfigError("OLLAMA_HOST: write HOST, HOST:PORT or a full http:// address.") from None


class Ollama:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._name = name
        self._settings = settings
        self._quirks = Quirks(partial(flags_for_error, {NO_EFFORT: re.compile("think", re.I)}))
        key = settings.ollama_api_key
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._http = HttpClient(origin(settings.ollama_host) / "api", headers)
        self._options = {"num_predict": settings.max_output_tokens} if settings.max_output_tokens else {}

    async def prepare(self) -> AsyncGenerator[Traits]:
        async with self._post("show", {}) as response:
            shown = await response.json(content_type=None)
        info = shown.get("model_info") or {}
        wanted = self._settings.context_tokens or CONTEXT_TOKENS
        trained = info.get(f"{info.get('general.architecture')}.context_length", wanted)
        context = self._options["num_ctx"] = min(wanted, trained)
        output = self._settings.max_output_tokens or RESERVED_OUTPUT_TOKENS
        can = shown.get("capabilities", ["tools"])
        efforts = USUAL_EFFORTS if "thinking" in can else ()
        has_vision = self._settings.has_vision(reported="vision" in can)
        is_small = self._settings.is_small(info.get("general.parameter_count"))
        yield Traits(
            context, output, "tools" in can, efforts=efforts, has_vision=has_vision, is_small=is_small
        )

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        def write(flags: Flags) -> dict[str, Any]:
            return {
                "messages": template_messages(request),
                "tools": [tool.as_function for tool in request.tools],
                "options": self._options,
                # These make Ollama fail, instead of silently dropping the start of the conversation.
                "truncate": False,
                "shift": False,
                **({"think": request.effort} if request.effort and NO_EFFORT not in flags else {}),
            }

        calls, thoughts = [], []
        async with AsyncExitStack() as stack:
            response = await self._quirks.send(
                write, lambda body: stack.enter_async_context(self._post("chat", body))
            )
            async for line in response.content:
                chunk = json.loads(line)
                if "error" in chunk:
                    raise from_stream(chunk["error"])
                message = chunk.get("message") or {}
                if thought := message.get("thinking"):
                    thoughts.append(thought)
                    yield Thought(thought)
                if text := message.get("content"):
                    yield Text(text)
                for call in message.get("tool_calls") or ():
                    function = call["function"]
                    calls.append(tool_call(call.get("id"), function.get("name"), function.get("arguments")))
                    yield Waiting()
                if chunk.get("done"):
                    usage = Usage(chunk.get("prompt_eval_count", 0), chunk.get("eval_count", 0))
                    replay = {"thinking": sanitize("".join(thoughts))} if calls and thoughts else {}
                    yield Done(calls, usage, chunk.get("done_reason") == "length", replay)

    async def check(self) -> None:
        async with self._post("show", {}):
            pass

    async def close(self) -> None:
        await self._http.close()

    def _post(self, route: str, body: dict[str, Any]) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return self._http.request(route, {"model": self._name, **body})
