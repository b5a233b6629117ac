"""Writes requests and reads replies for OpenAI's Responses API, storing nothing on the server."""

import json
from collections.abc import Iterator
from typing import Any

from mercury_bot.models.errors import Fault, ModelError, from_stream
from mercury_bot.models.openai_chat import NO_EFFORT
from mercury_bot.models.server_quirks import Flags
from mercury_bot.models.tool_calls import sanitized_json, tool_call
from mercury_bot.models.types import Delta, Done, Message, Request, Text, Thought, ToolCall, Usage, Waiting

ROUTE = "responses"

NO_SUMMARY = "no reasoning.summary"
NO_INCLUDE = "no include"

FEWEST_OUTPUT_TOKENS = 16
_TEXT = ("response.output_text.delta", "response.refusal.delta")
_THOUGHT = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")

Item = dict[str, Any]


def body(model: str, request: Request, limit: int | None, flags: Flags) -> dict[str, Any]:
    wire: dict[str, Any] = {
        "model": model,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(message)],
        "stream": True,
        "store": False,
    }
    # OpenAI sends encrypted reasoning by default, but other servers must be asked.
    if NO_INCLUDE not in flags:
        wire["include"] = ["reasoning.encrypted_content"]
    if request.tools:
        # Unless `strict` is set to False, the server makes every optional argument required.
        wire["tools"] = [
            {"type": "function", **tool.as_function["function"], "strict": False} for tool in request.tools
        ]
    reasoning = {} if NO_SUMMARY in flags else {"summary": "auto"}
    if request.effort and NO_EFFORT not in flags:
        reasoning["effort"] = request.effort
    if reasoning:
        wire["reasoning"] = reasoning
    if limit:
        wire["max_output_tokens"] = max(limit, FEWEST_OUTPUT_TOKENS)
    return wire


def _items(message: Message) -> list[Item]:
    if message.answers:
        return [{"type": "function_call_output", "call_id": message.answers.id, "output": message.content}]
    if message.role == "user":
        images = [{"type": "input_image", "image_url": each.url, "detail": "auto"} for each in message.images]
        content = [*images, {"type": "input_text", "text": message.content}]
        return [{"type": "message", "role": "user", "content": content}]
    if replayed := _replayed(message):
        return replayed
    said = [{"type": "message", "role": "assistant", "content": message.content}] if message.content else []
    return [*said, *map(_call_item, message.calls)]


def _replayed(message: Message) -> list[Item]:
    """Returns the reply's original items, without calls that were not run, or [] if they do not match."""
    items, calls = [], list(message.calls)
    for item in message.replay.get("items", ()):
        if item["type"] != "function_call":
            items.append(item)
        elif calls:
            call = calls.pop(0)
            arguments = {} if call.arguments is None else {"arguments": item.get("arguments") or "{}"}
            items.append(item | _call_item(call) | arguments)
    # The server refuses reasoning that is not followed by the item that it led to.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    is_whole = message.calls or any(item["type"] == "message" for item in items)
    return items if is_whole and not calls else []


def _call_item(call: ToolCall) -> Item:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_json}


class Reply:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._response: dict[str, Any] | None = None
        self._has_thought = False

    @property
    def has_ended(self) -> bool:
        return self._response is not None

    def read(self, data: bytes) -> Iterator[Delta]:
        if data == b"[DONE]" or not (event := json.loads(data.decode())):
            return
        kind = event.get("type")
        if kind in _TEXT:
            yield Text(event["delta"])
        elif kind in _THOUGHT:
            self._has_thought = True
            yield Thought(event["delta"])
        elif kind == "response.reasoning_summary_part.added" and self._has_thought:
            yield Thought("\n\n")
        elif kind == "response.output_item.added" and event["item"].get("type") == "message":
            is_second = any(item["type"] == "message" for item in self._items)
            yield Text("\n\n") if is_second else Waiting()
        elif kind == "response.output_item.done":
            self._items.append({key: value for key, value in event["item"].items() if value is not None})
            yield Waiting()
        elif kind == "response.function_call_arguments.delta":
            yield Waiting()
        elif kind in ("response.completed", "response.incomplete"):
            self._response = event["response"]
        elif kind == "response.failed":
            raise from_stream(event["response"].get("error"))
        elif kind == "error" or event.get("error"):
            raise from_stream(event.get("error") or event)

    def done(self) -> Done | None:
        if self._response is None:
            return None
        reason = (self._response.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter":
            raise ModelError(Fault.REFUSED, reason)
        items, usage = sanitized_json(self._items), self._response.get("usage") or {}
        calls = [
            tool_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items
            if item["type"] == "function_call"
        ]
        return Done(
            calls,
            Usage(usage.get("input_tokens") or 0, usage.get("output_tokens") or 0),
            truncated=bool(reason) or self._response.get("status") == "incomplete",
            replay={"items": _self_contained(items)},
        )


def _self_contained(items: list[Item]) -> list[Item]:
    """Drops reasoning and item ids if any reasoning lacks content, since the server could not look it up."""
    kept = [i for i in items if i["type"] != "reasoning" or i.get("encrypted_content") or i.get("content")]
    if len(kept) == len(items):
        return items
    return [{key: item[key] for key in item if key != "id"} for item in kept if item["type"] != "reasoning"]
