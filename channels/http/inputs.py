"""Reads and validates bodies and queries. The error texts are part of the API, so they stay English."""

import base64
import json
import re
import struct
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from mercury_bot.channel import ABSENT, CONVERSATION_KEY, MAX_BODY_BYTES, find_unstorable

from .responses import ApiError

MAX_PAGE = 1000
_WHOLE_NUMBER = re.compile(r"0*([1-9][0-9]*)")


async def json_object(request: web.Request, error: str = "body must be JSON") -> dict[str, Any]:
    """Returns the body as a dict. JSON that is not an object counts as an empty one."""
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
    try:
        body = json.loads(await request.read())
    except (ValueError, RecursionError, web.RequestPayloadError):
        raise ApiError(400, error) from None
    return body if isinstance(body, dict) else {}


def string(body: Mapping[str, Any], name: str) -> str | None:
    """Returns None if the field is absent, blank or not a string."""
    value = body.get(name)
    return value if isinstance(value, str) and value.strip() else None


def valid_text(name: str, value: str) -> str:
    if found := find_unstorable(value):
        raise ApiError(400, f"{name} holds {found}")
    return value


def required_string(body: dict[str, Any], name: str) -> str:
    if not (value := string(body, name)):
        raise ApiError(400, f"missing {name}")
    return valid_text(name, value)


def required_query(request: web.Request, name: str) -> str:
    value = request.query.get(name, "")
    if not value.strip():
        raise ApiError(400, f"missing ?{name}")
    return value


def conversation_id(value: str | None) -> str | None:
    """Validates and trims a conversation's id. A missing one is returned as it is."""
    return value and required_conversation_id(value)


def required_conversation_id(value: str) -> str:
    if not CONVERSATION_KEY.fullmatch(value.strip()):
        raise ApiError(400, "invalid conversationId")
    return value.strip()


def whole_number(request: web.Request, name: str, default: int) -> int:
    if not (value := request.query.get(name)):
        return default
    if not (number := _WHOLE_NUMBER.fullmatch(value)):
        raise ApiError(400, f"invalid {name}: it must be a whole number, 1 or more")
    return int(number[1][:9])


def limit(request: web.Request, default: int) -> int:
    return min(whole_number(request, "limit", default), MAX_PAGE)


def cursor(*numbers: int) -> str:
    return base64.urlsafe_b64encode(struct.pack(f">{len(numbers)}Q", *numbers)).decode().rstrip("=")


def offset(request: web.Request, size: int) -> tuple[int, ...] | None:
    """Decodes the `offset` parameter into the `size` numbers from which `cursor` made it."""
    if not (value := request.query.get("offset")):
        return None
    try:
        numbers = struct.unpack(f">{size}Q", base64.urlsafe_b64decode(value + "=="))
    except (ValueError, struct.error):
        numbers = ()
    if not numbers or cursor(*numbers) != value or max(numbers) >= 2**48:
        raise ApiError(400, "invalid offset: pass the nextOffset of the previous page")
    return numbers


def expected_versions(request: web.Request) -> list[str] | None:
    """Reads `If-Match`, or `If-None-Match: *` for a write that must replace nothing."""
    if request.if_match is not None:
        # A proxy that compresses responses marks their tags as weak, so weak ones count too.
        return [tag.value for tag in request.if_match]
    return [ABSENT] if request.headers.get("If-None-Match", "").strip() == "*" else None


def flag(request: web.Request, name: str) -> bool:
    return request.query.get(name) == "true"
