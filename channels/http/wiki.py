"""Routes to list, read and search the wiki pages that the caller may see, and to change their notes."""

from contextlib import suppress
from dataclasses import asdict

from aiohttp import web

from mercury_bot.channel import Found, NoSuchPage, TurnContext

from . import inputs
from .api_call import ApiCall, with_context
from .queued_routes import queued
from .responses import NO_STORE, ApiError, etag_header, ok

routes = web.RouteTableDef()


@routes.get("/wiki/list")
@with_context
async def list_pages(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(files=await context.wiki.paths())


@routes.get("/wiki/read")
@with_context
async def read(call: ApiCall, context: TurnContext) -> web.Response:
    with call.user_errors_as(422), suppress(NoSuchPage):
        content = await context.wiki.read(inputs.required_query(call.request, "path"))
        return ok(etag_header(content) | NO_STORE, content=content)
    raise ApiError(404, "not found")


@routes.post("/wiki/write")
@with_context
async def write(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    path, content = inputs.string(body, "path"), body.get("content")
    if not (path and isinstance(content, str)):
        raise ApiError(400, "missing path or content")
    path, content = inputs.valid_text("path", path), inputs.valid_text("content", content)
    with call.user_errors_as(400):
        await context.wiki.write_note(path, content, inputs.expected_versions(call.request))
        return ok(etag_header(await context.wiki.read(path)))


@routes.post("/wiki/rename")
@with_context
async def rename(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    with call.user_errors_as(400), suppress(NoSuchPage):
        await context.wiki.rename_note(
            inputs.required_string(body, "from"), inputs.required_string(body, "to")
        )
        return ok()
    raise ApiError(404, "not found")


@routes.post("/wiki/share")
@with_context
async def share(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    path, to = (
        inputs.required_string(body, "from"),
        inputs.required_string(body, "to").removeprefix("curated/"),
    )
    with call.user_errors_as(400), suppress(NoSuchPage):
        content = await context.wiki.read(path)
        if await context.wiki.check_curated(to) and body.get("replace") is not True:
            raise call.error(409, call.caller.say("The team has a page with that name."))
        return ok(published=await context.review.share(to, content, body.get("replace") is True))
    raise ApiError(404, "not found")


@routes.delete("/wiki/page")
@with_context
async def delete(call: ApiCall, context: TurnContext) -> web.Response:
    path = inputs.required_query(call.request, "path")
    with call.user_errors_as(400), suppress(NoSuchPage):
        await context.wiki.delete_note(path, inputs.expected_versions(call.request))
        return ok()
    raise ApiError(404, "not found")


@routes.get("/wiki/grep")
@with_context
@queued
async def grep(call: ApiCall, context: TurnContext) -> web.Response:
    with call.user_errors_as(400):
        return _matches(await context.wiki.grep(inputs.required_query(call.request, "pattern")))


@routes.get("/wiki/search")
@with_context
@queued
async def search(call: ApiCall, context: TurnContext) -> web.Response:
    return _matches(await context.wiki.find(inputs.required_query(call.request, "q")))


def _matches(found: Found) -> web.Response:
    caveats = {"truncated": found.truncated, "unreadable": found.unreadable}
    return ok(matches=[asdict(match) for match in found.matches], **{k: v for k, v in caveats.items() if v})
