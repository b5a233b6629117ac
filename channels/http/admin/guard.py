"""The check that every admin route makes first, and what their responses share."""

from collections.abc import Awaitable, Callable
from functools import wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import NoSuchSource, NotAnAdmin, admin, clock

from .. import inputs
from ..api_call import ApiCall, signed_in
from ..responses import NO_STORE, ApiError, download_headers


def for_admins(handler: Callable[[ApiCall, admin.Admin], Awaitable[web.StreamResponse]]) -> Handler:
    @signed_in
    @wraps(handler)
    async def guarded(call: ApiCall) -> web.StreamResponse:
        with call.user_errors_as(400):
            try:
                response = await handler(call, admin.Admin(call.mercury, call.caller))
            except (NotAnAdmin, admin.NotFound, NoSuchSource) as problem:
                status = 403 if isinstance(problem, NotAnAdmin) else 404
                raise call.error(status, problem.said_in(call.caller.catalog)) from None
        if not response.prepared:
            response.headers.update(NO_STORE)
        return response

    return guarded


def query(call: ApiCall, name: str) -> str:
    return inputs.valid_text(name, call.request.query.get(name, "").strip())


def wants_csv(call: ApiCall) -> bool:
    if (wanted := query(call, "format")) not in ("", "json", "csv"):
        raise ApiError(400, "invalid format: it is json or csv")
    return wanted == "csv"


def csv_headers(file_name: str) -> dict[str, str]:
    return download_headers(file_name) | {"Content-Type": "text/csv; charset=utf-8"}


def time_json(moment: int | None) -> str | None:
    return clock.iso(moment) if moment else None
