"""Routes to search and read the team's documents, and for admins to manage sources and review notes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial, wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import (
    Knowledge,
    NoSuchDocument,
    NoSuchSource,
    NotAnAdmin,
    Passage,
    SourceDocument,
    SourceStatus,
    TurnContext,
    Upload,
    clock,
    read_start,
)

from . import inputs
from .api_call import ApiCall, with_context
from .file_uploads import posted_form
from .queued_routes import queued
from .responses import ApiError, ok

DEFAULT_RESULTS, MAX_RESULTS = 10, 100
DEFAULT_DOCUMENTS = 200

routes = web.RouteTableDef()


def explained(handler: Callable[[ApiCall, TurnContext], Awaitable[web.Response]]) -> Handler:
    """Like `with_context`, but turns a refusal into a response."""

    @with_context
    @wraps(handler)
    async def guarded(call: ApiCall, context: TurnContext) -> web.Response:
        with call.user_errors_as(400):
            try:
                return await handler(call, context)
            except (NoSuchSource, NoSuchDocument, NotAnAdmin) as problem:
                status = 403 if isinstance(problem, NotAnAdmin) else 404
                raise call.error(status, problem.said_in(call.caller.catalog)) from None

    return guarded


@routes.get("/knowledge/search")
@explained
@queued
async def search(call: ApiCall, context: TurnContext) -> web.Response:
    query, limit = inputs.required_query(call.request, "q"), inputs.limit(call.request, DEFAULT_RESULTS)
    found = await context.knowledge.search(
        query, min(limit, MAX_RESULTS), call.request.query.get("source", "")
    )
    return ok(results=[_passage_json(each, context.knowledge) for each in found])


@routes.get("/knowledge/document")
@explained
async def read(call: ApiCall, context: TurnContext) -> web.Response:
    knowledge, (offset,) = context.knowledge, inputs.offset(call.request, 1) or (None,)
    passage = await knowledge.find(
        inputs.required_query(call.request, "id"), call.request.query.get("source", "")
    )
    part = await knowledge.part_around(passage, offset)
    return ok(
        source=passage.source,
        path=passage.path,
        title=passage.title,
        originalUrl=passage.original_url or None,
        passages=[_passage_json(each, knowledge) for each in part.passages],
        firstOffset=inputs.cursor(0) if part.passages and part.passages[0].start else None,
        nextOffset=part.next_offset and inputs.cursor(part.next_offset),
    )


@routes.get("/knowledge/sources")
@explained
async def list_sources(call: ApiCall, context: TurnContext) -> web.Response:
    is_admin = call.caller.is_admin
    return call.translated_ok(
        sources=[source_json(call, each, is_admin) for each in await context.knowledge.statuses()],
        mayManage=is_admin,
        isMember=context.audience.may_read_team,
    )


@routes.get("/knowledge/documents")
@explained
async def list_documents(call: ApiCall, context: TurnContext) -> web.Response:
    request, limit = call.request, inputs.limit(call.request, DEFAULT_DOCUMENTS)
    source, after = (
        inputs.required_query(request, "source"),
        inputs.valid_text("after", request.query.get("after", "")),
    )
    found = await context.knowledge.documents(source, inputs.flag(request, "failed"), after, limit + 1)
    listed = [
        {"path": path, "title": title, "problem": problem and problem.said_in(call.caller.catalog)}
        for path, title, problem in found[:limit]
    ]
    return call.translated_ok(documents=listed, more=len(found) > limit)


@routes.post("/knowledge/sources")
@explained
async def add_source(call: ApiCall, context: TurnContext) -> web.Response:
    management, body = context.knowledge.management, await inputs.json_object(call.request)
    address, name = inputs.required_string(body, "address"), inputs.string(body, "name") or ""
    return ok(name=(await management.add(address, name, inputs.string(body, "role"))).name)


@routes.delete("/knowledge/sources")
@explained
async def remove_source(call: ApiCall, context: TurnContext) -> web.Response:
    await context.knowledge.management.remove(inputs.required_query(call.request, "name"))
    return ok()


@routes.post("/knowledge/sync")
@explained
async def sync(call: ApiCall, context: TurnContext) -> web.Response:
    await context.knowledge.management.sync_soon(inputs.required_query(call.request, "name"))
    return ok()


@routes.post("/knowledge/uploads")
@explained
async def upload(call: ApiCall, context: TurnContext) -> web.Response:
    management = context.knowledge.management
    async with posted_form(call) as (fields, files):
        if not files:
            raise ApiError(400, "missing file")
        documents = [SourceDocument(_file_name(each), "", partial(_content, each)) for each in files]
        uploading = management.upload(
            documents, fields.get("source", ""), fields.get("role", "").strip() or None
        )
        source, report = await asyncio.shield(uploading)
    return ok(source=source.name, added=report.read + report.unchanged, failed=report.failed)


@routes.delete("/knowledge/uploads")
@explained
async def delete_upload(call: ApiCall, context: TurnContext) -> web.Response:
    management = context.knowledge.management
    source, path = (
        inputs.valid_text(name, inputs.required_query(call.request, name)) for name in ("source", "path")
    )
    await management.delete_upload(source, path)
    return ok()


@routes.get("/wiki/submissions")
@explained
async def list_submissions(_call: ApiCall, context: TurnContext) -> web.Response:
    listed = [
        {
            "id": each.id,
            "path": f"curated/{each.path}",
            "author": author,
            "content": each.content,
            "replaces": each.replaces,
            "timestamp": clock.iso(each.created_at),
        }
        for each, author in await context.review.waiting()
    ]
    return ok(submissions=listed)


@routes.post("/wiki/submissions/decide")
@explained
async def decide(call: ApiCall, context: TurnContext) -> web.Response:
    body = await inputs.json_object(call.request)
    if type(body.get("id")) is not int or not isinstance(body.get("approve"), bool):
        raise ApiError(400, "give id, a number, and approve, true or false")
    await context.review.decide(body["id"], body["approve"])
    return ok()


def _file_name(file: Upload) -> str:
    return file.name.replace("\\", "/").rpartition("/")[2] or "file"


async def _content(file: Upload) -> bytes:
    return await asyncio.to_thread(read_start, await file.fetch(file.size))


def _passage_json(passage: Passage, knowledge: Knowledge) -> dict[str, object]:
    same = ("id", "source", "path", "title", "location", "text")
    return {name: getattr(passage, name) for name in same} | {"url": passage.url(knowledge.web_app)}


def source_json(call: ApiCall, status: SourceStatus, is_admin: bool) -> dict[str, object]:
    source = status.source
    shown = {
        **{name: getattr(source, name) for name in ("name", "kind", "role", "documents", "passages")},
        "state": status.state,
        "stateLabel": call.caller.say(status.label),
        "failures": status.failures,
        "syncedAt": source.synced_at and clock.iso(source.synced_at),
        "problem": status.problem and status.problem.said_in(call.caller.catalog),
    }
    return shown | ({"address": source.address, "rooms": status.rooms} if is_admin else {})
