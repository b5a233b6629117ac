"""`POST /turn` and `POST /turn/files`, which run a turn and stream its events."""

import asyncio
from contextlib import suppress

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from mercury_bot.channel import (
    MAX_BODY_BYTES,
    FileProblem,
    Message,
    Opening,
    Request,
    Resume,
    Upload,
    sanitize,
)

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
# A request stays in memory until its turn ends, so its total size is limited to this many full-size files.
MAX_FULL_SIZE_FILES = 3
MAX_FIELDS = 10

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


@routes.post("/turn/files")
@signed_in
async def post_turn_with_files(call: ApiCall) -> web.StreamResponse:
    try:
        fields, files = await _form(call)
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
        raise ApiError(400, "body must be multipart/form-data, with text in UTF-8") from None
    if not files:
        raise ApiError(400, "missing file")
    conversation = inputs.conversation_id(inputs.string(fields, "conversationId"))
    # A browser turns each line break of a form's field into CRLF.
    text = inputs.valid_text("text", inputs.string(fields, "text") or "").replace("\r\n", "\n")
    return await stream(call, conversation, Message(text, files))


async def _form(call: ApiCall) -> tuple[dict[str, str], list[Upload]]:
    if call.request.content_type != "multipart/form-data":
        raise ValueError
    fields: list[tuple[str, str]] = []
    files: list[Upload] = []
    async for part in await call.request.multipart():
        if not isinstance(part, BodyPartReader) or len(fields) > MAX_FIELDS:
            raise ValueError
        if part.name == "file":
            files.append(await _file(call, part, files))
        elif (value := await _read(part, MAX_BODY_BYTES)) is None:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, 0)
        else:
            fields.append((part.name or "", value.decode()))
    return dict(fields), files


async def _file(call: ApiCall, part: BodyPartReader, earlier: list[Upload]) -> Upload:
    reader, catalog, name = call.mercury.files, call.caller.catalog, sanitize(part.filename or "file")
    if len(earlier) == reader.most_files:
        raise call.error(413, reader.explain_too_many(catalog))
    if (content := await _read(part, reader.most_bytes)) is None:
        raise call.error(413, reader.explain(FileProblem.TOO_LARGE, name, catalog))
    if len(content) + sum(each.size for each in earlier) > MAX_FULL_SIZE_FILES * reader.most_bytes:
        raise call.error(413, catalog.say("Those files are too large together. Send fewer at a time."))

    async def fetch(_max_bytes: int) -> bytes:
        return content

    return Upload(name, fetch, part.headers.get("Content-Type", ""), len(content))


async def _read(part: BodyPartReader, max_bytes: int) -> bytes | None:
    """Returns the part's content, or None if it is longer than `max_bytes`."""
    content = bytearray()
    while not part.at_eof():
        content += await part.read_chunk(2**16)
        if len(content) > max_bytes:
            return None
    return bytes(content)
