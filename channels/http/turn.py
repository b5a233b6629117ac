"""`POST /turn`."""

import asyncio
from contextlib import suppress

from aiohttp import web

from mercury_bot.turn import Inbound

from . import inputs
from .frames import KEEP_ALIVE, frame
from .replies import Refusal
from .surface import CHANNEL, Call, signed_in

KEEP_ALIVE_SECONDS = 10.0
STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache, no-transform",
    "X-Accel-Buffering": "no",
}

routes = web.RouteTableDef()


@routes.post("/turn")
@signed_in
async def post_turn(call: Call) -> web.StreamResponse:
    return await stream(call, await _inbound(call))


async def stream(call: Call, inbound: Inbound) -> web.StreamResponse:
    turn = call.start(inbound)
    response = web.StreamResponse(headers=STREAM_HEADERS | call.translated)
    try:
        with suppress(ConnectionError):
            await response.prepare(call.request)
            keeping_alive = asyncio.create_task(_keep_alive(response))
            try:
                while events := await turn.read():
                    await response.write("".join(map(frame, events)).encode())
            finally:
                keeping_alive.cancel()
    finally:
        turn.abandon()
    return response


async def _inbound(call: Call) -> Inbound:
    body = await inputs.json_object(call.request)
    text, conversation = inputs.string(body, "text"), inputs.string(body, "conversationId")
    opening, resume = body.get("opening") is True, body.get("resume") is True
    if opening and not conversation:
        raise Refusal(400, "an opening needs a conversationId")
    if resume and not conversation:
        raise Refusal(400, "a resumed turn needs a conversationId")
    if not (text or opening or resume):
        raise Refusal(400, "missing text")
    return Inbound(
        call.caller,
        CHANNEL,
        conversation and inputs.conversation_id(conversation),
        inputs.storable("text", text or ""),
        # A flag never costs the person their message.
        opening=opening and not (text or resume),
        resume=resume and not text,
        resume_max_chars=call.surface.settings.resume_max_chars,
    )


async def _keep_alive(response: web.StreamResponse) -> None:
    """At a steady beat, which is cheaper than a timer that every token resets."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await response.write(KEEP_ALIVE.encode())
