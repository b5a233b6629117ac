"""Reading the wiki as the caller sees it."""

from dataclasses import asdict

from aiohttp import web

from mercury_bot.channel import NoSuchPage, TurnContext, UserError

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
    try:
        return ok(content=await context.wiki.read(inputs.required_query(call.request, "path")))
    except NoSuchPage:
        raise ApiError(404, "not found") from None
    except UserError as problem:
        raise call.refusal(422, problem) from None


@routes.post("/wiki/write")
@with_context
async def write(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    path, content = inputs.string(body, "path"), body.get("content")
    if not (path and isinstance(content, str)):
        raise ApiError(400, "missing path or content")
    try:
        await context.wiki.write_note(inputs.valid_text("path", path), inputs.valid_text("content", content))
    except UserError as problem:
        raise call.refusal(400, problem) from None
    return ok()


@routes.get("/wiki/grep")
@with_context
async def grep(call: ApiCall, context: TurnContext) -> web.Response:
    try:
        found = await context.wiki.grep(inputs.required_query(call.request, "pattern"))
    except UserError as problem:
        raise call.refusal(400, problem) from None
    caveats = {"truncated": found.truncated, "unreadable": found.unreadable}
    return ok(matches=[asdict(match) for match in found.matches], **{k: v for k, v in caveats.items() if v})
