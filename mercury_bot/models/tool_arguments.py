"""Converts a tool call's arguments to the types in the tool's schema, since models often get them wrong."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mercury_bot.models.tool_calls import PARSE_ERRORS, literal_value
from mercury_bot.models.tool_schemas import Schema, types_of
from mercury_bot.models.types import ToolCall, ToolSpec

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_WORDS = {"true": True, "false": False, "null": None, "none": None, "": None}
_BROKEN_LIST = re.compile(r"""\s*\[\s*["'{]""")


def coerce_arguments(call: ToolCall, tool: ToolSpec | None) -> ToolCall:
    """Converts the arguments. A value that cannot be converted is left for the tool to refuse."""
    if not tool or call.arguments is None:
        return call
    return replace(call, arguments=_read(call.arguments, tool.portable.schema, tool.portable.original_keys))


def _read(value: Any, schema: Schema, original_keys: Mapping[str, str]) -> Any:
    options = list(_options(schema))
    if types := _allowed_types(options):
        value = _converted(value, types)
    if isinstance(value, list):
        items = {"anyOf": [each["items"] for each in options if "items" in each]}
        return [_read(item, items, original_keys) for item in value] if items["anyOf"] else value
    if not isinstance(value, dict):
        return value
    required = {name for each in options for name in each.get("required", ())}
    read = {}
    for name, given in value.items():
        own = _property(options, name)
        item = _read(given, own, original_keys) if own else given
        if item is not None or name in required or _takes_null(own):
            read[original_keys.get(name, name)] = item
    return read


def _options(schema: Schema) -> Iterator[Schema]:
    if "type" in schema or "anyOf" not in schema:
        yield schema
    for each in schema.get("anyOf", ()):
        yield from _options(each)


def _allowed_types(options: list[Schema]) -> set[str]:
    """Returns the allowed JSON types, or an empty set if any type is allowed."""
    if not (options and "type" in options[0]):
        return set()
    types = {name for each in options for name in types_of(each)}
    return types | {"integer"} if "number" in types else types


def _property(options: list[Schema], name: str) -> Schema:
    named = [each["properties"][name] for each in options if name in each.get("properties", ())]
    others = [each.get("additionalProperties") for each in options]
    found = named or [each for each in others if isinstance(each, dict)]
    return {"anyOf": found} if found else {}


def _takes_null(schema: Schema) -> bool:
    types = _allowed_types(list(_options(schema)))
    return not types or "null" in types


def _converted(value: Any, types: set[str]) -> Any:
    if value is None or _JSON_TYPES[type(value)] in types:
        return value
    if isinstance(value, str):
        with suppress(*PARSE_ERRORS):
            word = value.strip().lower()
            parsed = _WORDS[word] if word in _WORDS else literal_value(value)
            if parsed is None or _JSON_TYPES[type(parsed)] in types:
                return parsed
            if isinstance(parsed, float) and parsed.is_integer() and "integer" in types:
                return int(parsed)
        return [value] if "array" in types and not _BROKEN_LIST.match(value) else value
    if isinstance(value, float) and value.is_integer() and "integer" in types:
        return int(value)
    if "string" in types and isinstance(value, int | float):
        return json.dumps(value)
    return [value] if "array" in types else value
