"""Rewrites a tool's JSON Schema in the subset that every provider accepts.

A provider refuses a whole request if it rejects one schema. The rewritten schema may allow more than the
original, which the tool still enforces.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from mercury_bot.util.text import sanitize

Schema = dict[str, Any]

LONGEST_SCHEMA_CHARS = 20_000
MOST_SUBSCHEMAS = 2000
DEEPEST_NESTING = 32
# Nested references can grow exponentially, so fewer levels are expanded until the schema fits.
REFERENCE_DEPTHS = (8, 4, 2, 1, 0)
# llama.cpp writes a grammar rule for each repetition, and refuses a grammar with too many.
LARGEST_COUNT = 100

_TYPES = {name: name for name in ("string", "number", "integer", "boolean", "array", "object", "null")}
_TYPES |= {"str": "string", "float": "number", "int": "integer", "bool": "boolean"}
_TYPES |= {"list": "array", "dict": "object"}
_FORMATS = ("date-time", "date", "time", "duration", "email", "uri", "uuid")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_VALID_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


class UnusableSchema(ValueError):
    """The schema cannot be offered to a model. The message completes "The tool is left out: …"."""


class _TooLarge(Exception):
    pass


@dataclass(frozen=True)
class PortableSchema:
    schema: Schema
    original_keys: Mapping[str, str]
    """Maps each renamed property, under the name that the model sees, to its original name."""


def portable(schema: object) -> PortableSchema:
    """Returns the schema rewritten for all providers. Raises `UnusableSchema`."""
    if not isinstance(schema, Mapping):
        raise UnusableSchema("its schema is not a JSON object")
    if "object" not in (_types(schema, []) or ["object"]):
        raise UnusableSchema("its arguments are not an object")
    for depth in REFERENCE_DEPTHS:
        rewriter = _Rewriter(schema, depth)
        with suppress(_TooLarge):
            rewritten = _as_one_object(rewriter.rewrite(schema, (), 0))
            if len(json.dumps(rewritten, ensure_ascii=False)) <= LONGEST_SCHEMA_CHARS:
                return PortableSchema(rewritten, rewriter.original_keys)
        if not rewriter.followed_a_reference:
            break
    raise UnusableSchema(f"its schema has over {LONGEST_SCHEMA_CHARS} characters or {MOST_SUBSCHEMAS} parts")


def types_of(schema: Mapping[str, Any]) -> list[str]:
    """Returns the types that a rewritten schema declares, ignoring its `anyOf` alternatives."""
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else declared


class _Rewriter:
    """Copies a schema, keeping only known keywords that have valid values."""

    def __init__(self, root: Mapping[str, Any], reference_depth: int) -> None:
        self.original_keys: dict[str, str] = {}
        self.followed_a_reference = False
        self._root = root
        self._reference_depth = reference_depth
        self._count = 0

    def rewrite(self, node: object, references: tuple[str, ...], depth: int) -> Schema:
        """Rewrites one node. `references` lists the `$ref`s being expanded, to detect recursion."""
        self._count += 1
        if self._count > MOST_SUBSCHEMAS:
            raise _TooLarge
        if isinstance(node, str):
            node = {"type": node}
        if not isinstance(node, Mapping):
            return {}
        schema = _own_keywords(node)
        if depth < DEEPEST_NESTING:
            schema |= self._children(node, references, depth + 1)
            for part in _as_list(node.get("allOf")):
                schema = _merged(self.rewrite(part, references, depth + 1), schema)
            if isinstance(reference := node.get("$ref"), str):
                schema = _merged(self._follow(reference, references, depth + 1), schema)
        if "type" not in schema and schema.keys() & {"properties", "items"}:
            schema["type"] = "object" if "properties" in schema else "array"
        if "array" in types_of(schema):
            schema.setdefault("items", {})
        return schema

    def _children(self, node: Mapping[str, Any], references: tuple[str, ...], depth: int) -> Schema:
        def rewrite(child: object) -> Schema:
            return self.rewrite(child, references, depth)

        found: Schema = {}
        required = [name for name in _as_list(node.get("required")) if isinstance(name, str)]
        if isinstance(properties := node.get("properties"), Mapping):
            allowed = {str(name): each for name, each in properties.items() if each is not False}
            found["properties"] = {self._key(name): rewrite(each) for name, each in allowed.items()}
            # JSON Schema draft 3 marks a required property on the property itself.
            required += [
                n for n, each in allowed.items() if isinstance(each, dict) and each.get("required") is True
            ]
        if required:
            found["required"] = list(dict.fromkeys(map(self._key, required)))
        others = None if "patternProperties" in node else node.get("additionalProperties")
        if isinstance(others, bool | Mapping):
            found["additionalProperties"] = others if isinstance(others, bool) else rewrite(others)
        if positions := _as_list(node.get("prefixItems")) or _as_list(node.get("items")):
            found["items"] = _any_of([rewrite(each) for each in positions])
        elif "items" in node:
            found["items"] = rewrite(node["items"])
        if alternatives := _as_list(node.get("anyOf")) or _as_list(node.get("oneOf")):
            found["anyOf"] = [rewrite(each) for each in alternatives]
        return found

    def _follow(self, reference: str, references: tuple[str, ...], depth: int) -> Schema:
        """Expands a `$ref`. One that points outside the schema is never fetched, and allows any value."""
        self.followed_a_reference = True
        target: Any = self._root
        try:
            document, *steps = unquote(reference).split("/")
            for step in steps:
                step = step.replace("~1", "/").replace("~0", "~")
                target = target[int(step) if isinstance(target, list) else step]
        except (LookupError, TypeError, ValueError):
            return {}
        if document != "#":
            return {}
        if reference in references or len(references) >= self._reference_depth:
            return self.rewrite(target, references, DEEPEST_NESTING)
        return self.rewrite(target, (*references, reference), depth)

    def _key(self, name: str) -> str:
        """Returns a valid property name. A renamed one ends in a hash of the original, to stay unique."""
        if _VALID_KEY.fullmatch(name):
            return name
        readable = re.sub(r"[^a-zA-Z0-9_.-]+", "_", name).strip("_")[:56]
        renamed = f"{readable}_{hashlib.sha256(sanitize(name).encode()).hexdigest()[:6]}"
        self.original_keys[renamed] = name
        return renamed


def _own_keywords(node: Mapping[str, Any]) -> Schema:
    """Copies the keywords that hold no subschema, except `pattern`, whose dialect differs by provider."""
    schema: Schema = {}
    values = [node["const"]] if "const" in node else _as_list(node.get("enum"))
    if types := _types(node, values):
        schema["type"] = types[0] if len(types) == 1 else types
    if isinstance(description := node.get("description"), str):
        schema["description"] = sanitize(description)
    if values and all(map(_is_scalar, values)):
        schema["enum"] = list(dict.fromkeys(values))
    if "default" in node and _is_scalar(node["default"]):
        schema["default"] = node["default"]
    if node.get("format") in _FORMATS:
        schema["format"] = node["format"]
    for key in _COUNTS:
        if type(node.get(key)) is int and 0 <= node[key] <= LARGEST_COUNT:
            schema[key] = node[key]
    for inclusive, exclusive in _BOUNDS.items():
        if _is_number(node.get(exclusive)):
            schema[exclusive] = node[exclusive]
        elif _is_number(node.get(inclusive)):  # JSON Schema draft 4 marks a bound as exclusive with a flag.
            schema[exclusive if node.get(exclusive) is True else inclusive] = node[inclusive]
    return schema


def _types(node: Mapping[str, Any], values: list[Any]) -> list[str]:
    declared = node.get("type") or []
    names = [str(each).lower() for each in (declared if isinstance(declared, list) else [declared])]
    if "any" in names:
        return []
    if unknown := [name for name in names if name not in _TYPES]:
        raise UnusableSchema(f"its schema has the unknown type {sanitize(unknown[0][:40])!r}")
    if not names and values and all(isinstance(each, str) for each in values):
        names = ["string"]
    if names and node.get("nullable") is True:
        names.append("null")
    return list(dict.fromkeys(_TYPES[name] for name in names))


def _as_one_object(schema: Schema) -> Schema:
    """Merges top-level alternatives into one object, because providers accept only an object there."""
    choices: dict[str, list[Schema]] = {}
    for alternative in schema.get("anyOf", ()):
        for name, each in _as_one_object(alternative)["properties"].items():
            choices.setdefault(name, []).append(each)
    properties = {name: _any_of(each) for name, each in choices.items()} | schema.get("properties", {})
    kept: Schema = {key: schema[key] for key in ("description", "additionalProperties") if key in schema}
    if required := [name for name in schema.get("required", ()) if name in properties]:
        kept["required"] = required
    return {"type": "object", "properties": properties, **kept}


def _merged(first: Schema, second: Schema) -> Schema:
    """Merges two schemas. Where they disagree, the second wins."""
    merged = first | second
    if "properties" in first and "properties" in second:
        own = {name: first["properties"].get(name, {}) | each for name, each in second["properties"].items()}
        merged["properties"] = first["properties"] | own
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys((*first["required"], *second["required"])))
    if first.get("items") and not merged["items"]:
        merged["items"] = first["items"]
    return merged


def _any_of(schemas: list[Schema]) -> Schema:
    distinct = list({json.dumps(each): each for each in schemas}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def _as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_scalar(value: object) -> bool:
    is_text = isinstance(value, str) and sanitize(value) == value
    return is_text or value is None or isinstance(value, bool) or _is_number(value)
