"""Routes to list, read, rename and delete the caller's conversations, and to fetch the files made in them."""

from aiohttp import web

from mercury_bot.channel import Entry, Listing, TurnContext, clock, fold, long_work, one_line

from . import inputs
from .api_call import ApiCall, signed_in, with_context
from .confirmations import pending_json
from .responses import ApiError, download_headers, file_json, ok
from .stored_turns import CHANNEL, DELIVERY_PREFIX, StoredTurn

MAX_TITLE_CHARS = 100
MOST_SEARCHED = 10_000

routes = web.RouteTableDef()


@routes.get("/conversation")
@signed_in
async def read(call: ApiCall) -> web.Response:
    conversation, limit = _id(call), inputs.limit(call.request, 200)
    (beyond,) = inputs.offset(call.request, 1) or (None,)
    backwards, context = call.request.query.get("from") == "end", await call.context(conversation)
    # Turns are read first, so that the messages and confirmations hold all that a finished one has stored.
    with_turns = inputs.flag(call.request, "turns")
    turns = await call.state.turns.stored.of_conversation(context) if with_turns else []
    page = await context.archive.transcript(conversation).page(limit, beyond, backwards)
    body = {
        "title": page.title,
        "messages": [_message(entry) | ({"position": at} if backwards else {}) for at, entry in page.entries],
        "nextOffset": page.next_position and inputs.cursor(page.next_position),
    }
    if not with_turns:
        return ok(**body)
    waiting = await context.confirmations.pending_anywhere()
    pending = [
        pending_json(each) for each in waiting if (each.channel, each.conversation) == (CHANNEL, conversation)
    ]
    return ok(**body, turns=[*map(_turn, turns)], pending=pending, revision=page.revision)


@routes.get("/files")
@with_context
async def download_file(call: ApiCall, context: TurnContext) -> web.Response:
    file_id = inputs.required_query(call.request, "id")
    if not (file_id.isalnum() and (file := await context.made_file(file_id))):
        raise ApiError(404, "no such file")
    charset = "utf-8" if file.media_type.startswith("text/") else None
    headers = download_headers(file.name) | {"X-Content-Type-Options": "nosniff"}
    return web.Response(body=file.content, content_type=file.media_type, charset=charset, headers=headers)


@routes.post("/conversation/read")
@with_context
async def mark_read(call: ApiCall, context: TurnContext) -> web.Response:
    transcript = context.archive.transcript(_id(call))
    position = (await inputs.json_object(call.request)).get("position")
    if type(position) is not int or not 0 <= position < 2**31:
        raise ApiError(400, "position must be that of the last message that was seen")
    await transcript.mark_read(position)
    return ok()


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
    before, words = (
        inputs.offset(call.request, 2),
        fold(call.request.query.get("q", "")[:MAX_TITLE_CHARS]).split(),
    )
    with_turns = inputs.flag(call.request, "turns")
    unfinished = await call.state.turns.stored.unfinished(context) if with_turns else {}
    found = await context.archive.newest(MOST_SEARCHED if words else limit + 1, before)
    if words:
        found = await long_work.on_thread(f"titles/{call.caller.person.id}", _named_by, found, words)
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
        **({"answering": unfinished} if with_turns else {}),
    )


def _id(call: ApiCall) -> str:
    return inputs.required_conversation_id(inputs.required_query(call.request, "id"))


def _named_by(listed: list[Listing], words: list[str]) -> list[Listing]:
    return [each for each in long_work.in_steps(listed) if _is_named_by(each, words)]


def _is_named_by(conversation: Listing, words: list[str]) -> bool:
    name = fold(conversation.title or conversation.first_words or conversation.preview)
    return all(word in name for word in words)


def _turn(turn: StoredTurn) -> dict[str, object]:
    state = "done" if turn.is_done else "running" if turn.attempt else "waiting"
    if not (content := turn.content):
        return {"messageId": turn.message_id, "state": "done"}
    asked = {"text": content.text, "files": [each.name for each in content.files]}
    decides = {"decides": content.decision.id} if content.decision else {}
    ended = {
        "events": content.events,
        "position": content.position,
        "isAnswerStored": content.is_answer_stored,
    }
    return {
        "messageId": turn.message_id,
        "state": state,
        **asked,
        **decides,
        **(ended if turn.is_done else {}),
    }


def _message(entry: Entry) -> dict[str, object]:
    message: dict[str, object] = {
        "role": entry.role,
        "content": entry.content,
        "timestamp": clock.iso(entry.created_at),
    }
    if entry.role == "assistant" and entry.speaker in ("advisor", "model"):
        message["aside"] = entry.speaker
    if entry.delivery and entry.delivery.startswith(DELIVERY_PREFIX):
        message["messageId"] = entry.delivery.removeprefix(DELIVERY_PREFIX)
    if entry.citations:
        message["sources"] = [*map(vars, entry.citations)]
    if made := [file_json(each.made) for each in entry.attachments if each.made]:
        message["files"] = made
    if entry.attachments and entry.role == "user":
        message["attachments"] = [
            {"name": each.name, "kind": each.kind} | ({"transcript": each.text} if each.text else {})
            for each in entry.attachments
        ]
    return {**message, "interrupted": True} if entry.interrupted else message
