"""Turning what a model wrote into a tool call that is safe to store and to send back."""

import json
import secrets
from collections.abc import Mapping
from typing import Any

from mercury_bot.models.types import ToolCall
from mercury_bot.text import mend


def new_call_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def tool_call(
    call_id: str | None, name: str | None, arguments: object, replay: Mapping[str, Any] | None = None
) -> ToolCall:
    """`arguments` is JSON text or an already parsed value."""
    return ToolCall(mend(call_id or new_call_id()), mend(name or "unnamed"), _parse(arguments), replay or {})


def _parse(arguments: object) -> dict[str, Any] | None:
    try:
        if isinstance(arguments, str):
            arguments = json.loads(arguments.strip() or "{}")
        mended = _mended({} if arguments is None else arguments)
        json.dumps(mended, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return mended if isinstance(mended, dict) else None


def _mended(value: Any) -> Any:
    match value:
        case str():
            return mend(value)
        case list():
            return [_mended(item) for item in value]
        case dict():
            return {mend(key): _mended(item) for key, item in value.items()}
    return value
