"""Routes to list, read, rename and delete the caller's conversations."""

from aiohttp import web

from mercury_bot.channel import Entry, TurnContext, clock, one_line

from . import inputs
from .api_call import ApiCall, signed_in, with_context
from .responses import ApiError, ok

MAX_TITLE_CHARS = 100

routes = web.RouteTableDef()


@routes.get("/conversation")
@with_context
async def read(call: ApiCall, context: TurnContext) -> web.Response:
    transcript, limit = context.archive.transcript(_id(call)), inputs.limit(call.request, 200)
    (beyond,) = inputs.offset(call.request, 1) or (None,)
    backwards = call.request.query.get("from") == "end"
    page = await transcript.page(limit, beyond, backwards)
    return ok(
        title=page.title,
        messages=[_message(entry) | ({"position": at} if backwards else {}) for at, entry in page.entries],
        nextOffset=page.next_position and inputs.cursor(page.next_position),
    )


@routes.patch("/conversation")
@with_context
async def rename(call: ApiCall, context: TurnContext) -> web.Response:
    transcript = context.archive.transcript(_id(call))
    title = one_line(inputs.string(await inputs.json_object(call.request), "title") or "")
    if not 1 <= len(title) <= MAX_TITLE_CHARS:
        raise ApiError(400, f"title must be 1 to {MAX_TITLE_CHARS} characters")
    if not await transcript.rename(inputs.valid_text("title", title)):
        raise ApiError(404, "no such conversation")
    return ok(title=title)


@routes.delete("/conversation")
@signed_in
async def delete(call: ApiCall) -> web.Response:
    if not await (await call.context(_id(call))).delete_conversation():
        raise ApiError(404, "no such conversation")
    return ok()


@routes.get("/conversations")
@with_context
async def newest(call: ApiCall, context: TurnContext) -> web.Response:
    limit = inputs.limit(call.request, 50)
    found = await context.archive.newest(limit + 1, inputs.offset(call.request, 2))
    last = found[limit - 1] if len(found) > limit else None
    return ok(
        conversations=[
            {
                "conversationId": each.key,
                "title": each.title,
                "lastTimestamp": clock.iso(each.last_at),
                "preview": each.preview,
                "firstWords": each.first_words,
            }
            for each in found[:limit]
        ],
        nextOffset=last and inputs.cursor(last.last_at, last.row_id),
    )


def _id(call: ApiCall) -> str:
    return inputs.required_conversation_id(inputs.required_query(call.request, "id"))


def _message(entry: Entry) -> dict[str, object]:
    message: dict[str, object] = {
        "role": entry.role,
        "content": entry.content,
        "timestamp": clock.iso(entry.created_at),
    }
    if entry.role == "assistant" and entry.speaker in ("advisor", "model"):
        message["aside"] = entry.speaker
    if entry.attachments:
        message["attachments"] = [
            {"name": each.name, "kind": each.kind} | ({"transcript": each.text} if each.text else {})
            for each in entry.attachments
        ]
    return {**message, "interrupted": True} if entry.interrupted else message
