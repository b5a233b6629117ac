"""`POST /turn`, which runs a turn and streams its events."""

import asyncio
from contextlib import suppress

from aiohttp import web

from mercury_bot.channel import Message, Opening, Request, Resume

from . import inputs
from .api_call import ApiCall, signed_in
from .responses import ApiError
from .sse import KEEP_ALIVE, encode_event

KEEP_ALIVE_SECONDS = 10.0
STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache, no-transform",
    "X-Accel-Buffering": "no",
}

routes = web.RouteTableDef()


@routes.post("/turn")
@signed_in
async def post_turn(call: ApiCall) -> web.StreamResponse:
    return await stream(call, *await _request(call))


async def stream(call: ApiCall, conversation: str | None, request: Request) -> web.StreamResponse:
    turn = call.start(conversation, request)
    response = web.StreamResponse(headers=STREAM_HEADERS | call.language_header)
    try:
        with suppress(ConnectionError):
            await response.prepare(call.request)
            keeping_alive = asyncio.create_task(_keep_alive(response))
            try:
                while events := await turn.read():
                    await response.write("".join(map(encode_event, events)).encode())
            finally:
                keeping_alive.cancel()
    finally:
        turn.abandon()
    return response


async def _request(call: ApiCall) -> tuple[str | None, Request]:
    body = await inputs.json_object(call.request)
    text, conversation = inputs.string(body, "text"), inputs.string(body, "conversationId")
    opening, resume = body.get("opening") is True, body.get("resume") is True
    if opening and not conversation:
        raise ApiError(400, "an opening needs a conversationId")
    if resume and not conversation:
        raise ApiError(400, "a resumed turn needs a conversationId")
    if not (text or opening or resume):
        raise ApiError(400, "missing text")
    conversation = inputs.conversation_id(conversation)
    if text:  # Text takes priority over the flags, so that a message is never dropped.
        return conversation, Message(inputs.valid_text("text", text))
    return conversation, Resume() if resume else Opening()


async def _keep_alive(response: web.StreamResponse) -> None:
    """Writes a comment at a fixed interval, which is cheaper than resetting a timer for every token."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await response.write(KEEP_ALIVE.encode())
