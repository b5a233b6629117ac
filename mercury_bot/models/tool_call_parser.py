"""Parses tool calls that a model wrote as text, in the JSON, XML and Python notations of open models."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mercury_bot.models.tool_calls import (
    PARSE_ERRORS,
    broken_call,
    literal_value,
    python_expression,
    tool_call,
)
from mercury_bot.models.types import ToolCall, ToolSpec

MOST_CALLS = 32
LONGEST_CALL_CHARS = 100_000

NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "action", "recipient_name")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "params", "input", "tool_input", "action_input")
WRAPPER_KEYS = ("function", "function_call", "tool_call", "tool_calls", "tool_use", "tool_uses", "tool")
THOUGHT_KEYS = ("thought", "thoughts", "thinking", "reasoning")
LABEL_KEYS = ("type", "id", "call_id", "index", "role", "content")
NAMESPACE = r"(?:functions\.|default_api\.)"
TAG = (
    r"<(?:\w{1,12}:|\uff5cDSML\uff5c)?"
    r"(?i:(?:tool_?calls?|tool_use|tool_code|(?:start_)?function_?calls?)>"
    r'|(?:invoke|tool_call) name=")'
    r"|<function[= ]|\[TOOL_(?:CALLS|REQUEST)\]|(?<!\w)functools(?=\[)"
    r"|<[|\uff5c](?:tool[_▁]call|python_tag)|(?:<\|start\|>assistant)?<\|channel\|>commentary to="
)

# This matches the tags, code fences and punctuation before, between and after calls.
_DELIMITERS = re.compile(
    r"(?:[\s,;)\]]|```\w*|`|\[/?(?:END_)?TOOL_\w+\]|functools|\[(?=\s*[A-Za-z_])|print\(|Action:|call:"
    r'|<(?:[^<>\s]{0,12})(?:invoke|function|tool|tool_call)(?:=| name=)"?'
    r"|<\|start\|>assistant|commentary to=|function(?=<)"
    r"|<[^<>]{1,40}>)*+"
)
_NAME = re.compile(rf"{NAMESPACE}?([A-Za-z_][\w-]{{0,63}})")
_BEFORE_ARGUMENTS = re.compile(
    r'(?:[\s":>]|\d|\[ARGS\]|\[CALL_ID\]\w+|Action Input|```|json|<[|\uff5c][^<>]{1,40}>)*+'
)
_PARAMETER = re.compile(
    r'\s*+(?:<[^<>\s]{0,12}parameter(?:=| name=)"?([^"<>]{1,100})[^<>]{0,40}>'
    r"|<arg_key>([^<>]{1,100})</arg_key>\s*+<arg_value>)"
    r"(.*?)(?:</[^<>\s]{0,12}(?:parameter|arg_value)>|\Z)",
    re.S,
)
_OPENING_TAG = re.compile(r"\s*+<([\w-]{1,64})>")
_BRACKET_OR_STRING = re.compile(r"""[][{}()]|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?""", re.S)
_NAME_IN_BROKEN_JSON = re.compile(rf"""(?:{"|".join(NAME_KEYS)})["']?\s*+:\s*+["']{NAMESPACE}?([\w-]+)""")
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}


def read_calls(text: str, tools: Mapping[str, ToolSpec], tagged: bool) -> tuple[list[ToolCall], str]:
    """Returns the calls at the start of `text`, and the rest. A malformed call has no arguments."""
    calls: list[ToolCall] = []
    end, head = 0, text[:LONGEST_CALL_CHARS]
    for _ in range(MOST_CALLS):
        at = _skip(_DELIMITERS, head, end)
        if (tag := _OPENING_TAG.match(head, end)) and tag[1] in tools:
            inside, stop = _element(head, tag)
            found = [tool_call(None, tag[1], _children(inside) or inside)]
        elif head.startswith(("{", "["), at):
            stop = _end_of_brackets(head, at)
            found = _from_json(head[at:stop], tools)
        elif (name := _NAME.match(head, at)) and (tagged or name[1] in tools):
            arguments, stop = _arguments_after(head, name.end(), tools.get(name[1]))
            found = [] if arguments is None else [tool_call(None, name[1], arguments)]
        else:
            break
        if not found:
            break
        calls, end = calls + found, stop
    return calls[:MOST_CALLS], text[end:]


def is_only_delimiters(text: str) -> bool:
    return _skip(_DELIMITERS, text[:LONGEST_CALL_CHARS], 0) == len(text)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _element(text: str, opening: re.Match[str]) -> tuple[str, int]:
    """Returns the content of an XML element, and the position where the element ends."""
    closing = f"</{opening[1]}>"
    end = text.find(closing, opening.end())
    return (text[opening.end() :], len(text)) if end < 0 else (text[opening.end() : end], end + len(closing))


def _children(text: str) -> dict[str, str]:
    children, at = {}, 0
    while opening := _OPENING_TAG.match(text, at):
        children[opening[1]], at = _element(text, opening)
    return children


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start):
        depth += (token[0][0] in "[{(") - (token[0][0] in "]})")
        if not depth:
            return token.end()
    return len(text)


def _from_json(written: str, tools: Mapping[str, ToolSpec]) -> list[ToolCall]:
    try:
        return list(_calls_in(literal_value(written), tools))
    except PARSE_ERRORS:
        name = _NAME_IN_BROKEN_JSON.search(written)
        return [broken_call(name[1])] if name else []


def _calls_in(value: object, tools: Mapping[str, ToolSpec]) -> Iterator[ToolCall]:
    if isinstance(value, list):
        for each in value[:MOST_CALLS]:
            yield from _calls_in(each, tools)
    elif isinstance(value, dict):
        if inner := _first(value, WRAPPER_KEYS, dict | list):
            yield from _calls_in(value[inner], tools)
        elif key := _first(value, NAME_KEYS, str):
            name = re.sub(f"^{NAMESPACE}", "", value[key])
            rest = {each: value[each] for each in value if each not in (key, *LABEL_KEYS, *THOUGHT_KEYS)}
            if arguments := _first(rest, ARGUMENT_KEYS, object if name in tools else dict | str | None):
                yield tool_call(None, name, rest[arguments])
            elif name in tools and rest.keys() <= tools[name].portable.schema["properties"].keys():
                yield tool_call(None, name, rest)
        elif len(value) == 1 and (only := _first(value, tuple(tools), dict)):
            yield tool_call(None, only, value[only])


def _first(value: dict[Any, Any], keys: tuple[str, ...], kind: Any) -> str | None:
    return next((key for key in keys if key in value and isinstance(value[key], kind)), None)


def _arguments_after(text: str, at: int, tool: ToolSpec | None) -> tuple[object, int]:
    """Parses JSON, Python or XML arguments. Returns them, or None if there are none, and their end."""
    if text.startswith("(", at):
        stop = _end_of_brackets(text, at)
        return _python_arguments(text[at:stop], tool), stop
    at = _skip(_BEFORE_ARGUMENTS, text, at)
    if text.startswith("{", at):
        stop = _end_of_brackets(text, at)
        return text[at:stop], stop
    arguments = {}
    while parameter := _PARAMETER.match(text, at):
        arguments[parameter[1] or parameter[2]], at = parameter[3].strip("\n"), parameter.end()
    return (arguments if arguments or text.startswith("</", at) else None), at


def _python_arguments(written: str, tool: ToolSpec | None) -> object:
    """Parses a Python call's arguments. Returns None for non-literals, and the text for bad syntax."""
    try:
        call = python_expression(f"f{written}")
    except PARSE_ERRORS:
        return written
    if not isinstance(call, ast.Call):
        return None
    try:
        values = [_constant(each) for each in call.args]
        named = {str(each.arg): _constant(each.value) for each in call.keywords}
    except PARSE_ERRORS:
        return None
    if len(values) == 1 and isinstance(values[0], dict) and not named:
        return values[0]
    return dict(zip(tool.portable.schema["properties"] if tool else (), values, strict=False)) | named


def _constant(node: ast.expr) -> object:
    if isinstance(node, ast.Name) and node.id in _JSON_CONSTANTS:
        return _JSON_CONSTANTS[node.id]
    return ast.literal_eval(node)
