"""The routes that run a turn and stream its events, or follow one that is running."""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from aiohttp import web

from mercury_bot.channel import (
    CONVERSATION_KEY,
    Decision,
    Message,
    NotAdmitted,
    Opening,
    Request,
    Resume,
    StoreError,
    Turn,
    bearer_token,
)

from . import inputs
from .api_call import ApiCall, signed_in
from .confirmations import decision_by_id
from .file_uploads import posted_form
from .responses import ApiError
from .sse import KEEP_ALIVE, encode_event
from .stored_turns import Content, Job, StoredFile

KEEP_ALIVE_SECONDS = 10.0
VERIFY_EVERY_SECONDS = 1
STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache, no-transform",
    "X-Accel-Buffering": "no",
}

routes = web.RouteTableDef()


@routes.post("/turn")
@signed_in
async def post_turn(call: ApiCall) -> web.StreamResponse:
    body = await inputs.json_object(call.request)
    conversation, request = _request(body)
    return await _answer(call, conversation, request, body.get("messageId"), body.get("detach") is True)


@routes.post("/turn/files")
@signed_in
async def post_turn_with_files(call: ApiCall) -> web.StreamResponse:
    async with posted_form(call) as (fields, files):
        if not files:
            raise ApiError(400, "missing file")
        conversation = inputs.conversation_id(inputs.string(fields, "conversationId"))
        # A browser turns each line break of a form's field into CRLF.
        text = inputs.valid_text("text", inputs.string(fields, "text") or "").replace("\r\n", "\n")
        is_detached = fields.get("detach") == "true"
        return await _answer(call, conversation, Message(text, files), fields.get("messageId"), is_detached)


@routes.get("/turn/events", allow_head=False)
@signed_in
async def follow_turn(call: ApiCall) -> web.StreamResponse:
    conversation = inputs.required_conversation_id(inputs.required_query(call.request, "conversationId"))
    message_id = _message_id(call.request.query.get("messageId") or None)
    turns = await call.state.turns.stored.of_conversation(await call.context(conversation), message_id)
    if not (found := next((each for each in turns if message_id or not each.is_done), None)):
        return web.Response(status=204)
    return await _stream(call, _stored_frames(call, found.id))


def _request(body: Mapping[str, Any]) -> tuple[str | None, Request]:
    text, conversation = inputs.string(body, "text"), inputs.string(body, "conversationId")
    opening, resume, decision = body.get("opening") is True, body.get("resume") is True, body.get("decision")
    if opening and not conversation:
        raise ApiError(400, "an opening needs a conversationId")
    if resume and not conversation:
        raise ApiError(400, "a resumed turn needs a conversationId")
    if not (text or opening or resume or isinstance(decision, dict)):
        raise ApiError(400, "missing text")
    conversation = inputs.conversation_id(conversation)
    if text:  # Text takes priority over the flags, so that a message is never dropped.
        return conversation, Message(inputs.valid_text("text", text))
    if isinstance(decision, dict):
        return conversation, decision_by_id(inputs.required_string(decision, "id"), decision)
    return conversation, Resume() if resume else Opening()


def _message_id(value: object) -> str | None:
    if value is None or (isinstance(value, str) and CONVERSATION_KEY.fullmatch(value)):
        return value
    raise ApiError(400, "invalid messageId")


async def _answer(
    call: ApiCall, conversation: str | None, request: Request, given_id: object, is_detached: bool
) -> web.StreamResponse:
    if conversation and isinstance(request, Message) and request.text.lower().split() == ["/stop"]:
        await call.state.turns.wait_for_start(await call.context(conversation))
    if not ((message_id := _message_id(given_id)) or is_detached):
        turn = call.start(conversation, request)
        try:
            return await _stream(call, _frames(turn))
        finally:
            turn.abandon()
    if not conversation:
        raise ApiError(400, "messageId and detach need a conversationId")
    if message_id and call.scope:
        message_id = _only_for(bearer_token(call.request), message_id)
    # A client that leaves now must not leave a turn that is stored but that nobody starts.
    turn_id, is_new = await asyncio.shield(
        _store(call, conversation, request, message_id or secrets.token_hex(12), is_detached)
    )
    try:
        return await _stream(call, _stored_frames(call, turn_id))
    finally:
        if is_new and not is_detached:
            call.state.turns.abandon(turn_id)


def _only_for(token: str, message_id: str) -> str:
    """An API token has ids of its own, so that it cannot repeat a browser's turn to read the links in it."""
    return hashlib.sha256(f"{token} {message_id}".encode()).hexdigest()


async def _store(
    call: ApiCall, conversation: str, request: Request, message_id: str, is_detached: bool
) -> tuple[int, bool]:
    """Returns the turn's id, and whether it is new."""
    runner, caller, context = call.state.turns, call.caller, await call.context(conversation)
    if known := await runner.stored.of_conversation(context, message_id):
        return known[0].id, False
    uploads = request.files if isinstance(request, Message) else ()
    content = Content(
        request.text if isinstance(request, Message) else "",
        [StoredFile(each.name, each.media_type, each.size) for each in uploads],
        request if isinstance(request, Decision) else None,
        isinstance(request, Resume),
    )
    process = None if is_detached else call.mercury.peers.process
    job = Job(caller.account, caller.client, call.standing, process, scope=call.scope)
    files, is_urgent = [await each.fetch(each.size) for each in uploads], call.is_urgent(request)
    with call.refusals_as_errors(request):
        call.mercury.turns.accept(caller, request)
        turn_id, queue = await runner.stored.add(
            context, message_id, job, content, files, is_detached and not is_urgent
        )
    if queue:
        runner.wake(queue)
    return turn_id, queue is not None


async def _frames(turn: Turn) -> AsyncIterator[str]:
    while events := await turn.read():
        yield "".join(map(encode_event, events))


async def _stored_frames(call: ApiCall, turn_id: int) -> AsyncIterator[str]:
    """The follower may be another account than the one that asked, so it is verified as the turn goes on."""
    verify_at = monotonic() + VERIFY_EVERY_SECONDS
    with suppress(NotAdmitted, StoreError):
        async for frames in call.state.turns.follow(turn_id):
            if monotonic() >= verify_at:
                await call.caller.verify()
                verify_at = monotonic() + VERIFY_EVERY_SECONDS
            yield frames


async def _stream(call: ApiCall, frames: AsyncIterator[str]) -> web.StreamResponse:
    response = web.StreamResponse(headers=STREAM_HEADERS | call.language_header)
    with suppress(ConnectionError):
        await response.prepare(call.request)
        keeping_alive = asyncio.create_task(_keep_alive(response))
        try:
            async for each in frames:
                await response.write(each.encode())
        finally:
            keeping_alive.cancel()
    return response


async def _keep_alive(response: web.StreamResponse) -> None:
    """Writes a comment at a fixed interval, which is cheaper than resetting a timer for every token."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await response.write(KEEP_ALIVE.encode())
