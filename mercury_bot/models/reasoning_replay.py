"""Ensures that reasoning is sent back only to the model that wrote it, since others may refuse it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mercury_bot.models.tool_calls import short_id
from mercury_bot.models.types import Done, Message, ToolCall

AUTHOR = "model"
# Anthropic restricts the characters of a call id, and OpenAI restricts its length.
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def tag_with_model(model: str, done: Done) -> Done:
    if not (done.calls or done.replay):
        return done
    calls = [replace(call, replay={**call.replay, AUTHOR: model}) for call in done.calls]
    return replace(done, calls=calls, replay={**done.replay, AUTHOR: model} if done.replay else {})


def without_foreign_reasoning(model: str, messages: Sequence[Message]) -> list[Message]:
    def is_foreign(replay: Mapping[str, Any]) -> bool:
        return bool(replay) and replay.get(AUTHOR) != model

    def own(message: Message) -> Message:
        if message.answers and is_foreign(message.answers.replay):
            return replace(message, answers=_portable(message.answers))
        if is_foreign(message.replay) or any(is_foreign(call.replay) for call in message.calls):
            return replace(message, calls=[_portable(call) for call in message.calls], replay={})
        return message

    return [own(message) for message in messages]


def without_reasoning(messages: Sequence[Message]) -> list[Message]:
    def bare(call: ToolCall) -> ToolCall:
        return replace(call, replay={AUTHOR: call.replay[AUTHOR]} if AUTHOR in call.replay else {})

    return [replace(each, calls=[*map(bare, each.calls)] or each.calls, replay={}) for each in messages]


def start_of_turn(messages: Sequence[Message]) -> int:
    """Returns the index of the last user message. The messages after it are the current tool loop."""
    return max(index for index, message in enumerate(messages) if message.role == "user")


def _portable(call: ToolCall) -> ToolCall:
    call_id = call.id if _PORTABLE_ID.fullmatch(call.id) else short_id(call.id)
    return ToolCall(call_id, call.name, call.arguments)
