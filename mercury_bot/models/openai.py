"""OpenAI's Chat Completions API, and every server that speaks it."""

import json
from collections.abc import AsyncGenerator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from yarl import URL

from mercury_bot.models.calls import tool_call
from mercury_bot.models.endpoint import Endpoint
from mercury_bot.models.errors import Fault, ModelError, from_response
from mercury_bot.models.types import (
    USUAL_EFFORTS,
    Delta,
    Done,
    Message,
    Request,
    Text,
    Thought,
    Traits,
    Usage,
    Waiting,
)
from mercury_bot.settings import ModelSettings
from mercury_bot.text import mend

# The API does not tell a model's window. An overflow is noticed and recovered from.
HOSTED_CONTEXT_TOKENS = 128_000
OTHER_CONTEXT_TOKENS = 32_768
RESERVED_OUTPUT_TOKENS = 8192
HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class OpenAI:
    def __init__(self, name: str, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        """Reads the system's certificates, which blocks."""
        self._name = name
        self._settings = settings
        url = URL(settings.openai_base_url or "https://api.openai.com/v1")
        headers, tls = _headers(url, settings, environ), httpx2.create_ssl_context()
        self._endpoint = Endpoint(url.with_user(None), headers, _proxy_for(url), tls)
        self._hosted = (url.host or "").endswith(("openai.com", "azure.com"))

    async def prepare(self) -> AsyncGenerator[Traits]:
        assumed = HOSTED_CONTEXT_TOKENS if self._hosted else OTHER_CONTEXT_TOKENS
        output = self._settings.max_output_tokens or RESERVED_OUTPUT_TOKENS
        context, sees = self._settings.context_tokens or assumed, self._settings.sees(reported=self._hosted)
        yield Traits(context, output, calls_tools=True, efforts=USUAL_EFFORTS, sees=sees)

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        reply = _Reply()
        async with self._endpoint.request("chat/completions", self._body(request)) as response:
            try:
                unfinished = b""
                async for received in response.content.iter_any():
                    *lines, unfinished = (unfinished + received).split(b"\n")
                    for delta in reply.read(lines):
                        yield delta
                for delta in reply.read([unfinished]):
                    yield delta
            except (aiohttp.ClientError, ValueError, TypeError, AttributeError) as error:
                if not reply.finish_reason:
                    raise ModelError(Fault.CUT, f"{type(error).__name__}: {error}") from error
        if reply.finish_reason == "content_filter":
            raise ModelError(Fault.REFUSED, "content_filter")
        if reply.finish_reason not in (None, "error"):
            yield reply.done()

    async def check(self) -> None:
        try:
            async with self._endpoint.request("models"):
                pass
        except ModelError as error:
            if error.fault is not Fault.NO_SUCH_MODEL:  # it answered, but lists no models
                raise

    async def close(self) -> None:
        await self._endpoint.close()

    def _body(self, request: Request) -> dict[str, Any]:
        body = {
            "model": self._name,
            "messages": [{"role": "system", "content": request.system}, *map(_message, request.messages)],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [tool.as_function for tool in request.tools]
        if request.effort:
            body["reasoning_effort"] = request.effort
        if limit := self._settings.max_output_tokens:
            # OpenAI's reasoning models refuse the older name; many other servers know only that one.
            body["max_completion_tokens" if self._hosted else "max_tokens"] = limit
        return body


@dataclass
class _PartialCall:
    id: str | None = None
    name: str | None = None
    arguments: list[str] = field(default_factory=list)
    replay: dict[str, Any] = field(default_factory=dict)


class _Reply:
    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._usage = Usage()
        self._calls: list[_PartialCall] = []
        self._by_index: dict[int | None, _PartialCall] = {}
        self._reasoning: list[str] = []

    def read(self, lines: list[bytes]) -> Iterator[Delta]:
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            if data == b"[DONE]":
                self.finish_reason = self.finish_reason or "stop"
            elif data and (chunk := json.loads(data.decode())):
                yield from self._read_chunk(chunk)

    def _read_chunk(self, chunk: dict[str, Any]) -> Iterator[Delta]:
        if error := chunk.get("error"):
            raise from_response(200, str(error), {})
        if usage := chunk.get("usage"):
            self._usage = Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        for choice in chunk.get("choices") or ():
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            delta = choice.get("delta") or {}
            if thought := delta.get("reasoning_content"):
                self._reasoning.append(thought)
            if thought := thought or delta.get("reasoning"):
                yield Thought(thought)
            if content := delta.get("content") or delta.get("refusal"):
                yield from _parts(content)
            for piece in delta.get("tool_calls") or ():
                self._add(piece)
                yield Waiting()

    def done(self) -> Done:
        reasoning = {"reasoning_content": mend("".join(self._reasoning))} if self._reasoning else {}
        calls = [tool_call(c.id, c.name, "".join(c.arguments), c.replay | reasoning) for c in self._calls]
        return Done(calls, self._usage, truncated=self.finish_reason == "length")

    def _add(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        call = self._by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none; a new id then starts the next.
        if call is None or (function.get("name") and call.id and piece.get("id") not in (None, "", call.id)):
            call = self._by_index[piece.get("index")] = _PartialCall()
            self._calls.append(call)
        call.id = call.id or piece.get("id")
        call.name = call.name or function.get("name")
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if signature := piece.get("extra_content"):  # Gemini's, which it requires back
            call.replay["extra_content"] = signature


def _parts(content: str | list[dict[str, Any]], kind: type[Text | Thought] = Text) -> Iterator[Delta]:
    """Mistral's reasoning models send a list of typed parts."""
    if isinstance(content, str):
        yield kind(content)
        return
    for part in content:
        yield from (
            _parts(part["thinking"], Thought) if "thinking" in part else _parts(part.get("text", ""), kind)
        )


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        urls = (f"data:image/jpeg;base64,{image.encoded}" for image in message.images)
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        wire["content"] = [*images, {"type": "text", "text": message.content}]
    if message.answers:
        wire["tool_call_id"] = message.answers.id
    for call in message.calls:
        replay = dict(call.replay)
        # DeepSeek refuses a tool call that comes back without the reasoning that led to it.
        if reasoning := replay.pop("reasoning_content", None):
            wire["reasoning_content"] = reasoning
        function = {"name": call.name, "arguments": call.arguments_json}
        wire.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function, **replay}
        )
    return wire


def _headers(url: URL, settings: ModelSettings, environ: Mapping[str, str]) -> dict[str, str]:
    """From the variables that OpenAI's own SDK reads."""
    key = settings.openai_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value() if key else 'unused'}"}
    headers |= {name: environ[each] for name, each in HEADER_VARIABLES.items() if environ.get(each)}
    custom = (line.partition(":") for line in environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers |= {name.strip().title(): value.strip() for name, colon, value in custom if colon}
    if url.user:
        headers["Authorization"] = aiohttp.encode_basic_auth(url.user, url.password or "")
    return headers


def _proxy_for(url: URL) -> str | None:
    """Looked up once, where aiohttp would do it on a thread for each request."""
    proxies = {} if proxy_bypass(url.host_port_subcomponent or "") else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
