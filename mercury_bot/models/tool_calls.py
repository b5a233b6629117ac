"""Builds a `ToolCall` that is safe to store and to send back, from the raw output of a model."""

import ast
import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from typing import Any

from mercury_bot.models.types import ToolCall
from mercury_bot.util.text import has_long_run_of_marks, sanitize

# Mistral accepts only ids of nine letters and digits, and every other provider accepts those too.
CALL_ID_CHARS = 9
LONGEST_NAME = 64
LONGEST_LITERAL_CHARS = 20_000
PARSE_ERRORS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)


def new_call_id() -> str:
    return secrets.token_hex(CALL_ID_CHARS)[:CALL_ID_CHARS]


def short_id(call_id: str) -> str:
    """Converts a call id to the form that every provider accepts. The same id gives the same result."""
    is_short = len(call_id) == CALL_ID_CHARS and call_id.isascii() and call_id.isalnum()
    return call_id if is_short else hashlib.sha256(call_id.encode()).hexdigest()[:CALL_ID_CHARS]


def tool_call(
    call_id: str | None, name: str | None, arguments: object, replay: Mapping[str, Any] | None = None
) -> ToolCall:
    """Builds a sanitised call. `arguments` is JSON text or an already parsed value."""
    return ToolCall(sanitize(call_id or new_call_id()), _valid_name(name), _parse(arguments), replay or {})


def broken_call(name: str | None) -> ToolCall:
    """Builds a call whose arguments could not be parsed. The model gets an error as its result."""
    return ToolCall(new_call_id(), _valid_name(name), None)


def literal_value(text: str) -> Any:
    """Parses JSON, or the Python literal that some models write instead. Raises one of `PARSE_ERRORS`."""
    try:
        value = json.loads(text, strict=False)
    except ValueError:
        value = ast.literal_eval(python_expression(text.strip()))
    return sanitized_json(value)


def python_expression(text: str) -> ast.expr:
    """Parses a Python expression without running it. Raises one of `PARSE_ERRORS`."""
    # Python's parser takes quadratic time on many f-string fields, or many combining marks in a name.
    if len(text) > LONGEST_LITERAL_CHARS or has_long_run_of_marks(text):
        raise ValueError("too costly to parse")
    return ast.parse(text, mode="eval").body


def sanitized_json(value: Any) -> Any:
    """Returns the value as plain JSON whose strings are safe to store. Raises one of `PARSE_ERRORS`."""
    return _sanitized(json.loads(json.dumps(value, allow_nan=False)))


def _valid_name(name: str | None) -> str:
    """Replaces invalid characters, because providers refuse a history that has an invalid tool name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", (name or "unnamed")[:LONGEST_NAME])


def _parse(arguments: object) -> dict[str, Any] | None:
    try:
        for _ in range(2):  # Some models encode the JSON object twice.
            if isinstance(arguments, str):
                arguments = literal_value(arguments.strip() or "{}")
        parsed = sanitized_json({} if arguments is None else arguments)
    except PARSE_ERRORS:
        return None
    return parsed if isinstance(parsed, dict) else None


def _sanitized(value: Any) -> Any:
    match value:
        case str():
            return sanitize(value)
        case list():
            return [_sanitized(item) for item in value]
        case dict():
            return {sanitize(key): _sanitized(item) for key, item in value.items()}
    return value
