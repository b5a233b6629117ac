"""Builds JSON responses, adds CORS headers, and turns every failure into JSON without a traceback."""

import json
import logging
import re
from collections.abc import Mapping
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import MAX_BODY_BYTES, Catalog, MadeFile, StoreError, version_of

log = logging.getLogger(__name__)

PREFLIGHT = {"Access-Control-Max-Age": "7200"}
NO_STORE = {"Cache-Control": "no-store"}
_HEADER_NAMES = re.compile(r"[\w, -]+", re.ASCII)

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ApiError(Exception):
    def __init__(
        self, status: int, error: str, headers: Mapping[str, str] | None = None, **fields: object
    ) -> None:
        super().__init__(error)
        self.response = web.json_response(
            {"ok": False, "error": error, **fields}, status=status, headers=headers, dumps=to_json
        )


def ok(headers: Mapping[str, str] | None = None, /, **fields: object) -> web.Response:
    return web.json_response({"ok": True, **fields}, headers=headers, dumps=to_json)


def download_headers(file_name: str) -> dict[str, str]:
    plain = re.sub(r"[^\w .()+-]", "_", file_name, flags=re.ASCII)
    exact = "" if plain == file_name else f"; filename*=UTF-8''{quote(file_name, safe='')}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{exact}', **NO_STORE}


def file_json(file: MadeFile) -> dict[str, str]:
    return {"id": file.id, "name": file.name, "type": file.media_type}


def etag_header(content: str) -> dict[str, str]:
    return {"ETag": f'"{version_of(content)}"'}


def language_header(catalog: Catalog) -> dict[str, str]:
    return {"Content-Language": catalog.language}


def install_middleware(app: web.Application, cors_origin: str) -> None:
    headers = {
        "Access-Control-Allow-Origin": cors_origin,
        "Access-Control-Allow-Methods": "GET, POST, PATCH, DELETE, OPTIONS",
        "Access-Control-Allow-Headers": "content-type, authorization, accept-language, x-time-zone, "
        "if-match, if-none-match",
        "Access-Control-Expose-Headers": "retry-after, www-authenticate, etag, x-should-retry",
        "X-Content-Type-Options": "nosniff",
    }

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)
        # The OpenAI and MCP libraries send headers of their own, which change from version to version.
        if _HEADER_NAMES.fullmatch(asked := request.headers.get("Access-Control-Request-Headers", "")):
            response.headers["Access-Control-Allow-Headers"] += f", {asked}"

    app.on_response_prepare.append(add_headers)
    app.middlewares.append(_failures_as_json)


@web.middleware
async def _failures_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method == "OPTIONS":
        return web.Response(status=204, headers=PREFLIGHT)
    try:
        return await handler(request)
    except ApiError as error:
        return error.response
    except web.HTTPRequestEntityTooLarge:
        return ApiError(413, f"body too large: the limit is {MAX_BODY_BYTES} bytes").response
    except web.HTTPError as error:
        allow = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        return ApiError(error.status, error.reason.lower(), allow).response
    except StoreError as error:
        log.error("The database failed: %s", error)
        return ApiError(503, "the database is unavailable", reason="unavailable").response
    except Exception:
        log.exception("%s %s failed", request.method, request.path)
        return ApiError(500, "internal error").response
