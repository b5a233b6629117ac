"""A provider refuses a whole request over one schema that it dislikes, so each is mended or rejected."""

import json
from collections.abc import Mapping
from typing import Any

LONGEST_SCHEMA_CHARS = 20_000
_ALTERNATIVES = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_ALTERNATIVES, "$schema", "enum", "not")


def portable(schema: Mapping[str, Any]) -> dict[str, Any]:
    """It may accept more than the original, which the server still enforces. Raises `ValueError`."""
    from jsonschema import Draft202012Validator, SchemaError

    if len(json.dumps(schema, allow_nan=False)) > LONGEST_SCHEMA_CHARS:
        raise ValueError(f"its schema has over {LONGEST_SCHEMA_CHARS} characters")
    try:
        mended: dict[str, Any] = _mended(dict(schema))
        # Patterns are JavaScript's, which Python cannot judge.
        Draft202012Validator.check_schema(mended, format_checker=None)
    except (SchemaError, RecursionError):
        raise ValueError("its schema is not valid JSON Schema") from None
    parts = [*(part for key in _ALTERNATIVES for part in mended.get(key, ())), mended]
    properties = {name: each for part in parts for name, each in part.get("properties", {}).items()}
    kept = {key: value for key, value in mended.items() if key not in _NOT_AT_THE_TOP}
    return kept | {"type": "object", "properties": properties}


def _mended(schema: Any) -> Any:
    if isinstance(schema, bool):
        return {}
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(items := schema.get("items"), list):  # a tuple, as older drafts wrote it
        schema["items"] = {"anyOf": items} if items else {}
    kinds = schema.get("type")
    if "items" in schema or "array" in (kinds if isinstance(kinds, list) else [kinds]):
        schema["items"] = _mended(schema.get("items", {}))
    for key, value in schema.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            schema[key] = {name: _mended(each) for name, each in value.items()}
        elif key in (*_ALTERNATIVES, "prefixItems") and isinstance(value, list):
            schema[key] = [_mended(each) for each in value]
        elif key == "additionalProperties" and isinstance(value, dict):
            schema[key] = _mended(value)
    return schema
