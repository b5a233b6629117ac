"""Reading the wiki as the caller sees it."""

from dataclasses import asdict

from aiohttp import web

from mercury_bot.i18n import UserError
from mercury_bot.store.folder import NoSuchPage
from mercury_bot.wiki import Wiki

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in

routes = web.RouteTableDef()


@routes.get("/wiki/list")
@signed_in
async def list_pages(call: Call) -> web.Response:
    return ok(files=await _wiki(call).paths())


@routes.get("/wiki/read")
@signed_in
async def read(call: Call) -> web.Response:
    try:
        return ok(content=await _wiki(call).read(inputs.required_query(call.request, "path")))
    except NoSuchPage:
        raise Refusal(404, "not found") from None
    except UserError as problem:
        raise call.refusal(422, problem) from None


@routes.post("/wiki/write")
@signed_in
async def write(call: Call) -> web.Response:
    body = await inputs.json_object(call.request)
    path, content = inputs.string(body, "path"), body.get("content")
    if not (path and isinstance(content, str)):
        raise Refusal(400, "missing path or content")
    try:
        await _wiki(call).write_note(inputs.storable("path", path), inputs.storable("content", content))
    except UserError as problem:
        raise call.refusal(400, problem) from None
    return ok()


@routes.get("/wiki/grep")
@signed_in
async def grep(call: Call) -> web.Response:
    try:
        found = await _wiki(call).grep(inputs.required_query(call.request, "pattern"))
    except UserError as problem:
        raise call.refusal(400, problem) from None
    caveats = {"truncated": found.truncated, "unreadable": found.unreadable}
    return ok(matches=[asdict(match) for match in found.matches], **{k: v for k, v in caveats.items() if v})


def _wiki(call: Call) -> Wiki:
    return Wiki(call.mercury.vault, call.caller)
