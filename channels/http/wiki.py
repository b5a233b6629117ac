"""Routes to list, read, write and search the wiki pages that the caller may see."""

from contextlib import suppress
from dataclasses import asdict

from aiohttp import web

from mercury_bot.channel import NoSuchPage, TurnContext

from . import inputs
from .api_call import ApiCall, with_context
from .responses import ApiError, ok

routes = web.RouteTableDef()


@routes.get("/wiki/list")
@with_context
async def list_pages(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(files=await context.wiki.paths())


@routes.get("/wiki/read")
@with_context
async def read(call: ApiCall, context: TurnContext) -> web.Response:
    with call.user_errors_as(422), suppress(NoSuchPage):
        return ok(content=await context.wiki.read(inputs.required_query(call.request, "path")))
    raise ApiError(404, "not found")


@routes.post("/wiki/write")
@with_context
async def write(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    path, content = inputs.string(body, "path"), body.get("content")
    if not (path and isinstance(content, str)):
        raise ApiError(400, "missing path or content")
    with call.user_errors_as(400):
        await context.wiki.write_note(inputs.valid_text("path", path), inputs.valid_text("content", content))
    return ok()


@routes.get("/wiki/grep")
@with_context
async def grep(call: ApiCall, context: TurnContext) -> web.Response:
    with call.user_errors_as(400):
        found = await context.wiki.grep(inputs.required_query(call.request, "pattern"))
    caveats = {"truncated": found.truncated, "unreadable": found.unreadable}
    return ok(matches=[asdict(match) for match in found.matches], **{k: v for k, v in caveats.items() if v})
