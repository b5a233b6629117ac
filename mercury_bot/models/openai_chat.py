"""Writes requests and reads replies for the Chat Completions API, with other vendors' reasoning fields."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mercury_bot.models.errors import Fault, ModelError, from_stream
from mercury_bot.models.reasoning_replay import start_of_turn
from mercury_bot.models.server_quirks import Flags
from mercury_bot.models.tool_calls import sanitized_json, short_id, tool_call
from mercury_bot.models.types import Delta, Done, Message, Request, Text, Thought, Usage, Waiting

ROUTE = "chat/completions"

NO_USAGE = "no stream_options"
NO_EFFORT = "no reasoning effort"
EFFORT_NONE = "reasoning_effort none"
NEW_LIMIT = "max_completion_tokens"
ALWAYS_REASONING = "reasoning_content on every answer"
NO_REASONING = "no reasoning sent back"
SHORT_IDS = "call ids of nine characters"
SIGNED_CALLS = "a thought signature on calls"
SIGNED_DETAILS = "a thought signature in reasoning_details"

# Google documents this signature for a call that Gemini did not write.
NO_SIGNATURE = "skip_thought_signature_validator"
_REFUSALS = ("content_filter", "safety", "prohibited_content", "sensitive")


def body(model: str, request: Request, limit: int | None, flags: Flags) -> dict[str, Any]:
    messages = [{"role": "system", "content": request.system}, *_messages(request, flags)]
    wire: dict[str, Any] = {"model": model, "messages": messages, "stream": True}
    if NO_USAGE not in flags:
        wire["stream_options"] = {"include_usage": True}
    if request.tools:
        wire["tools"] = [tool.as_function for tool in request.tools]
    if request.tools and EFFORT_NONE in flags:
        wire["reasoning_effort"] = "none"
    elif request.effort and NO_EFFORT not in flags:
        wire["reasoning_effort"] = request.effort
    if limit:
        wire["max_completion_tokens" if NEW_LIMIT in flags else "max_tokens"] = limit
    return wire


def _messages(request: Request, flags: Flags) -> list[dict[str, Any]]:
    messages, question = request.messages, start_of_turn(request.messages)
    wires = [_message(message, short_id if SHORT_IDS in flags else str) for message in messages]
    sent: set[str] = set()
    # Only the newest copy of a reasoning is sent. A confirmed call repeats it, and a repeat may be refused.
    for index in reversed(range(len(messages)) if NO_REASONING not in flags else ()):
        message, wire, is_current = messages[index], wires[index], index > question
        if message.role != "assistant":
            continue
        replay = message.replay or (message.calls[0].replay if message.calls else {})
        reasoning = replay.get("reasoning_content", "")
        if (request.tools or message.calls) and (reasoning or ALWAYS_REASONING in flags):
            wire["reasoning_content"] = reasoning
        details = _details(message, replay, is_current)
        if details and (key := json.dumps(replay["reasoning_details"])) not in sent:
            wire["reasoning_details"] = details
            sent.add(key)
        if message.calls:
            _sign(wire, message, replay, flags if is_current else frozenset())
    return wires


def _message(message: Message, id_of: Callable[[str], str]) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": image.url}} for image in message.images]
        wire["content"] = [*images, {"type": "text", "text": message.content}]
    if message.answers:
        wire["tool_call_id"] = id_of(message.answers.id)
    for call in message.calls:
        function = {"name": call.name, "arguments": call.arguments_json}
        wire.setdefault("tool_calls", []).append(
            {"id": id_of(call.id), "type": "function", "function": function}
        )
    return wire


def _details(message: Message, replay: Mapping[str, Any], is_current: bool) -> list[dict[str, Any]]:
    """Returns OpenRouter's `reasoning_details`, updating call ids, which change when a call is confirmed."""
    renamed = dict(zip(replay.get("call_ids", ()), (call.id for call in message.calls), strict=False))
    kept = []
    for detail in replay.get("reasoning_details", ()):
        is_claudes = str(detail.get("format")).startswith("anthropic")
        is_unsigned = detail.get("type") == "reasoning.text" and not detail.get("signature")
        # Claude refuses unsigned reasoning, and its blocks from earlier turns may belong to an older prompt.
        if not (is_claudes and (is_unsigned or not is_current)):
            kept.append(detail | {"id": renamed[detail["id"]]} if detail.get("id") in renamed else detail)
    return kept


def _sign(wire: dict[str, Any], message: Message, replay: Mapping[str, Any], flags: Flags) -> None:
    """Adds thought signatures. Gemini refuses a step of the current turn whose first call has none."""
    for call, sent in zip(message.calls, wire["tool_calls"], strict=True):
        if signature := call.replay.get("extra_content"):
            sent["extra_content"] = signature
    first = wire["tool_calls"][0]
    if signature := replay.get("step_signature"):
        first.setdefault("extra_content", signature)
    details = wire.get("reasoning_details", [])
    if "extra_content" in first or any(each.get("data") or each.get("signature") for each in details):
        return
    if SIGNED_CALLS in flags:
        first["extra_content"] = {"google": {"thought_signature": NO_SIGNATURE}}
    if SIGNED_DETAILS in flags:
        stand_in = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": NO_SIGNATURE}
        wire["reasoning_details"] = [*details, {**stand_in, "id": first["id"], "index": 0}]


@dataclass
class _PartialCall:
    id: str | None = None
    name: str | None = None
    arguments: list[str] = field(default_factory=list)
    replay: dict[str, Any] = field(default_factory=dict)


class Reply:
    def __init__(self) -> None:
        self._finish_reason: str | None = None
        self._usage = Usage()
        self._calls: list[_PartialCall] = []
        self._by_index: dict[int | None, _PartialCall] = {}
        self._reasoning: list[str] = []
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        """Each entry is a reasoning detail and the pieces of its text."""

    @property
    def has_ended(self) -> bool:
        return self._finish_reason is not None

    def read(self, data: bytes) -> Iterator[Delta]:
        if data == b"[DONE]":
            self._finish_reason = self._finish_reason or "stop"
        elif chunk := json.loads(data.decode()):
            yield from self._read_chunk(chunk)

    def done(self) -> Done | None:
        reason = str(self._finish_reason).lower()
        if reason.startswith(_REFUSALS):
            raise ModelError(Fault.REFUSED, reason)
        if not self.has_ended or reason in ("error", "insufficient_system_resource"):
            return None
        replay = self._replay()
        # Each call carries the step's reasoning, because one that awaits confirmation is sent back alone.
        calls = [tool_call(c.id, c.name, "".join(c.arguments), replay | c.replay) for c in self._calls]
        return Done(calls, self._usage, reason == "length", replay)

    def _read_chunk(self, chunk: dict[str, Any]) -> Iterator[Delta]:
        if error := chunk.get("error"):
            raise from_stream(error)
        if usage := chunk.get("usage"):
            self._usage = Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        for choice in chunk.get("choices") or ():
            if error := choice.get("error"):
                raise from_stream(error)
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            delta = choice.get("delta") or {}
            if thought := delta.get("reasoning_content"):
                self._reasoning.append(thought)
            detailed = "".join(map(self._add_detail, delta.get("reasoning_details") or ()))
            if thought := thought or delta.get("reasoning") or detailed:
                yield Thought(thought)
            if content := delta.get("content") or delta.get("refusal"):
                yield from _parts(content)
            for piece in delta.get("tool_calls") or ():
                self._add_call(piece)
                yield Waiting()

    def _add_detail(self, piece: dict[str, Any]) -> str:
        """Records a reasoning detail and returns its text. Text pieces form one block until a signature."""
        key = _text_key(piece)
        text = (piece.get(key) or "") if key else ""
        last, parts = self._details[-1] if self._details else ({}, [])
        is_next_block = last.get("signature") and text
        if key and _text_key(last) == key and not is_next_block:
            last |= {name: value for name, value in piece.items() if value and not last.get(name)}
            parts.append(text)
        else:
            self._details.append((dict(piece), [text]))
        return text

    def _add_call(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        call = self._by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none. A new id then marks the next call.
        if call is None or (function.get("name") and call.id and piece.get("id") not in (None, "", call.id)):
            call = self._by_index[piece.get("index")] = _PartialCall()
            self._calls.append(call)
        call.id = call.id or piece.get("id")
        call.name = call.name or function.get("name")
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if signature := piece.get("extra_content"):
            call.replay["extra_content"] = sanitized_json(signature)

    def _replay(self) -> dict[str, Any]:
        replay: dict[str, Any] = {}
        if self._reasoning:
            replay["reasoning_content"] = "".join(self._reasoning)
        if self._details:
            replay["reasoning_details"] = [
                detail | {key: "".join(parts)} if (key := _text_key(detail)) else detail
                for detail, parts in self._details
            ]
            replay["call_ids"] = [call.id or "" for call in self._calls]
        if self._calls and (signature := self._calls[0].replay.get("extra_content")):
            replay["step_signature"] = signature
        return sanitized_json(replay) if replay else {}


def _text_key(detail: Mapping[str, Any]) -> str | None:
    return {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))


def _parts(content: str | list[dict[str, Any]], kind: type[Text | Thought] = Text) -> Iterator[Delta]:
    """Yields the content as deltas. Mistral's reasoning models send a list of typed parts, not a string."""
    if isinstance(content, str):
        yield kind(content)
        return
    for part in content:
        yield from (
            _parts(part["thinking"], Thought) if "thinking" in part else _parts(part.get("text", ""), kind)
        )
