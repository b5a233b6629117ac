"""Turns every failure into an error in OpenAI's shape."""

import logging
from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import AccessRefused, OutOfScope, StoreError, TooLong, TooMany, TurnRefused

log = logging.getLogger(__name__)

# OpenAI's libraries repeat a request that gets 429 or 5xx, unless they are told not to.
NO_RETRY = {"x-should-retry": "false"}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class OpenAiError(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        *,
        code: str | None = None,
        param: str | None = None,
        kind: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        kind = kind or _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}
        self.status = status
        self.headers = headers


@web.middleware
async def failures_in_openai_shape(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as failure:
        error = _as_openai_error(failure)
        return web.json_response(error.body, status=error.status, headers=error.headers)


def _as_openai_error(failure: Exception) -> OpenAiError:
    match failure:
        case OpenAiError():
            return failure
        case AccessRefused(status=status):
            code = "invalid_api_key" if status == 401 else failure.reason
            return OpenAiError(status, str(failure), code=code, headers=failure.headers)
        case TooMany():
            wait = {"Retry-After": str(failure.retry_after_seconds)}
            return OpenAiError(429, str(failure), code="rate_limit_exceeded", headers=wait)
        case OutOfScope():
            return OpenAiError(403, str(failure), code="scope")
        case TurnRefused():
            code = "context_length_exceeded" if isinstance(failure, TooLong) else None
            return OpenAiError(400, str(failure), code=code, param="messages")
        case web.HTTPRequestEntityTooLarge():
            return OpenAiError(413, failure.text or failure.reason, code="request_too_large")
        case web.HTTPError():
            allow = {"Allow": failure.headers["Allow"]} if "Allow" in failure.headers else None
            message = f"{failure.reason}. Mercury serves POST /v1/chat/completions and GET /v1/models."
            return OpenAiError(failure.status, message, headers=allow)
        case web.RequestPayloadError():
            return OpenAiError(400, "The body cannot be read.")
        case StoreError():
            log.error("The database failed: %s", failure)
            return OpenAiError(503, "The database is unavailable.", code="unavailable")
    log.error("A request to the OpenAI-compatible endpoint failed", exc_info=failure)
    return OpenAiError(500, "Internal error.", headers=NO_RETRY)
