"""The provider for Anthropic's Messages API, with prompt caching and signed reasoning."""

import json
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import anthropic
from anthropic.types import RawMessageStreamEvent

from mercury_bot.models.errors import Fault, ModelError, from_response, from_stream
from mercury_bot.models.reasoning_replay import start_of_turn
from mercury_bot.models.server_quirks import Flags, Quirks, flags_for_error
from mercury_bot.models.tool_calls import sanitized_json, tool_call
from mercury_bot.models.types import Delta, Done, Message, Request, Text, Thought, Traits, Usage, Waiting
from mercury_bot.settings.schema import ModelSettings
from mercury_bot.util.text import sanitize

# Some models accept five times as much, but a larger context would make every turn cost more.
CONTEXT_TOKENS = 200_000
OUTPUT_TOKENS = 16_384
EFFORTS = ("low", "medium", "high", "xhigh", "max")
CACHED = {"cache_control": {"type": "ephemeral"}}
BINDING_BETA = "thinking-binding-controls-2026-08-01"

THINKS = "adaptive thinking"
NO_BINDING = "no block_binding"
NO_EFFORT = "no output_config"
NO_CACHE = "no cache_control"
NO_THINKING = "no thinking"
_ERROR_PATTERNS = {
    NO_BINDING: re.compile(r"block_binding|beta|thinking.binding", re.I),
    NO_EFFORT: re.compile(r"output_config|effort", re.I),
    NO_CACHE: re.compile(r"cache_control|prompt caching", re.I),
    NO_THINKING: re.compile(r"adaptive|thinking\W{1,4}(display|type)", re.I),
}


class Anthropic:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        assert settings.anthropic_api_key
        self._name = name
        self._settings = settings
        self._max_tokens = settings.max_output_tokens or OUTPUT_TOKENS
        self._thinks = False
        self._quirks = Quirks(_fallback_flags)
        client = self._client = anthropic.AsyncAnthropic(
            base_url=settings.anthropic_base_url or "https://api.anthropic.com",
            api_key=settings.anthropic_api_key.get_secret_value(),
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=10),
        )
        # The SDK imports these on first use, which would otherwise block the event loop.
        self._models, self._messages = client.models, client.messages

    async def prepare(self) -> AsyncGenerator[Traits]:
        context, efforts, has_vision = CONTEXT_TOKENS, tuple[str, ...](), True
        # A gateway may serve messages without having the route that describes models.
        with _translated_errors(), suppress(anthropic.NotFoundError):
            info = await self._models.retrieve(self._name)
            context = min(context, info.max_input_tokens or context)
            self._max_tokens = min(self._max_tokens, info.max_tokens or OUTPUT_TOKENS)
            if info.capabilities and info.capabilities.image_input:
                has_vision = info.capabilities.image_input.supported
            self._thinks = bool(info.capabilities and info.capabilities.thinking.types.adaptive.supported)
            levels = getattr(info.capabilities, "effort", None)
            efforts = tuple(
                name for name in EFFORTS if getattr(getattr(levels, name, None), "supported", False)
            )
        yield Traits(
            self._settings.context_tokens or context,
            self._max_tokens,
            calls_tools=True,
            efforts=efforts,
            has_vision=self._settings.has_vision(reported=has_vision),
        )

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        async def post(body: dict[str, Any]) -> Any:
            with _translated_errors():
                return await self._messages.create(model=self._name, stream=True, **body)

        events, reply = await self._quirks.send(partial(self._body, request), post), _Reply()
        with _translated_errors(fault_if_lost=Fault.CUT):
            async with events:
                async for event in events:
                    yield reply.read(event)

    async def check(self) -> None:
        with _translated_errors(), suppress(anthropic.NotFoundError):
            await self._models.retrieve(self._name)

    async def close(self) -> None:
        await self._client.close()

    def _body(self, request: Request, flags: Flags) -> dict[str, Any]:
        cached = {} if NO_CACHE in flags else CACHED
        body: dict[str, Any] = {
            # One cache breakpoint covers the tools and the system prompt. The other is on the last message.
            "system": [{"type": "text", "text": request.system, **cached}],
            "messages": _messages(request.messages, cached),
            "max_tokens": self._max_tokens,
        }
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": sanitize(t.description), "input_schema": t.portable.schema}
                for t in request.tools
            ]
        if request.effort and NO_EFFORT not in flags:
            body["output_config"] = {"effort": request.effort}
        if (self._thinks or THINKS in flags) and NO_THINKING not in flags:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            # A thinking block is valid only after an unchanged prefix, so stale blocks are dropped.
            if NO_BINDING not in flags:
                body["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
                body["extra_headers"] = {"anthropic-beta": BINDING_BETA}
        return body


def _fallback_flags(error: ModelError, flags: Flags) -> Iterator[Flags]:
    # Behind a gateway that does not describe its models, only this error shows that the model thinks.
    if error.fault is Fault.STALE_REASONING and "bound to a different conversation" in error.reason:
        yield flags | {THINKS}
    yield from flags_for_error(_ERROR_PATTERNS, error, flags)


class _Reply:
    def __init__(self) -> None:
        self._blocks: dict[int, dict[str, Any]] = {}
        self._parts: dict[int, list[str]] = {}
        self._usage: dict[str, Any] = {}
        self._stop_reason: str | None = None

    def read(self, event: RawMessageStreamEvent) -> Delta:
        if event.type == "message_start":
            self._usage = event.message.usage.to_dict(exclude_none=True)
        elif event.type == "content_block_start":
            self._blocks[event.index], self._parts[event.index] = event.content_block.to_dict(), []
        elif event.type == "content_block_delta":
            delta, parts = event.delta, self._parts[event.index]
            if delta.type == "text_delta":
                parts.append(delta.text)
                return Text(delta.text)
            if delta.type == "thinking_delta":
                parts.append(delta.thinking)
                return Thought(delta.thinking)
            if delta.type == "input_json_delta":
                parts.append(delta.partial_json)
            elif delta.type == "signature_delta":
                self._blocks[event.index]["signature"] = delta.signature
        elif event.type == "message_delta":
            self._stop_reason = event.delta.stop_reason
            self._usage |= event.usage.to_dict(exclude_none=True)
        elif event.type == "message_stop":
            return self._done()
        return Waiting()

    def _done(self) -> Done:
        if self._stop_reason == "refusal":
            raise ModelError(Fault.REFUSED, "refusal")
        calls = []
        for index, block in self._blocks.items():
            written = "".join(self._parts[index])
            if block["type"] == "tool_use":
                calls.append(call := tool_call(block["id"], block["name"], written or block.get("input")))
                block |= {"name": call.name, "input": call.arguments or {}}
            elif block["type"] in ("text", "thinking"):
                block[block["type"]] = written
        kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        prompt = sum(self._usage.get(kind, 0) for kind in kinds)
        blocks = [each for each in self._blocks.values() if each["type"] != "text" or each["text"].strip()]
        has_thought = any(each["type"].endswith("thinking") for each in blocks)
        return Done(
            calls,
            Usage(prompt, self._usage.get("output_tokens", 0)),
            truncated=self._stop_reason in ("max_tokens", "model_context_window_exceeded"),
            replay={"blocks": sanitized_json(blocks)} if calls and has_thought else {},
        )


def _messages(messages: Sequence[Message], cached: dict[str, Any]) -> list[dict[str, Any]]:
    # Reasoning must be sent back during the current tool loop. That of earlier turns can be left out.
    question = start_of_turn(messages)
    wire: list[dict[str, Any]] = []
    for index, message in enumerate(messages):
        role = "assistant" if message.role == "assistant" else "user"
        if not wire or wire[-1]["role"] != role:
            wire.append({"role": role, "content": []})
        wire[-1]["content"] += (index > question and _replayed(message)) or _blocks(message)
    wire[-1]["content"][-1] |= cached
    return wire


def _replayed(message: Message) -> list[dict[str, Any]]:
    """Returns the reply's original blocks, without calls that were not run, or [] if they do not match."""
    blocks, calls = [], list(message.calls)
    for block in message.replay.get("blocks", ()):
        if block["type"] != "tool_use":
            blocks.append(block)
        elif calls:
            blocks.append(block | {"id": calls.pop(0).id})
    return [] if calls else blocks


def _blocks(message: Message) -> Iterator[dict[str, Any]]:
    for image in message.images:
        source = {"type": "base64", "media_type": "image/jpeg", "data": image.encoded}
        yield {"type": "image", "source": source}
    if call := message.answers:
        yield {
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": message.content,
            "is_error": message.failed,
        }
    elif message.content.strip():
        yield {"type": "text", "text": message.content}
    for call in message.calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}}


@contextmanager
def _translated_errors(fault_if_lost: Fault = Fault.UNAVAILABLE) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        if error.status_code == 200 and isinstance(error.body, dict):
            raise from_stream(error.body.get("error")) from error
        body = json.dumps(error.body) if isinstance(error.body, dict) else error.message
        raise from_response(error.status_code, body, error.response.headers) from error
    except (anthropic.APIError, ValueError) as error:
        raise ModelError(fault_if_lost, str(error.__cause__ or error)) from error
