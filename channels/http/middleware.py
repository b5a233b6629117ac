"""What every response gets: CORS headers, and failures as JSON with no traceback."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import MAX_BODY_BYTES, StoreError

from .replies import Refusal

log = logging.getLogger(__name__)

PREFLIGHT = {"Access-Control-Max-Age": "7200"}


def install_middleware(app: web.Application, cors_origin: str) -> None:
    headers = {
        "Access-Control-Allow-Origin": cors_origin,
        "Access-Control-Allow-Methods": "GET, POST, PATCH, DELETE, OPTIONS",
        "Access-Control-Allow-Headers": "content-type, authorization, accept-language, x-time-zone",
        "Access-Control-Expose-Headers": "retry-after, www-authenticate",
        "X-Content-Type-Options": "nosniff",
    }

    async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app.on_response_prepare.append(add_headers)
    app.middlewares.append(_failures_as_json)


@web.middleware
async def _failures_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method == "OPTIONS":
        return web.Response(status=204, headers=PREFLIGHT)
    try:
        return await handler(request)
    except Refusal as refusal:
        return refusal.response
    except web.HTTPRequestEntityTooLarge:
        return Refusal(413, f"body too large: the limit is {MAX_BODY_BYTES} bytes").response
    except web.HTTPError as error:
        allow = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        return Refusal(error.status, error.reason.lower(), allow).response
    except StoreError as error:
        log.error("The database failed: %s", error)
        return Refusal(503, "the database is unavailable", reason="unavailable").response
    except Exception:
        log.exception("%s %s failed", request.method, request.path)
        return Refusal(500, "internal error").response
