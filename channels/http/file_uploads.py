"""Reads the multipart form of `POST /turn/files`, within the limits on files."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import BinaryIO
from urllib.parse import unquote

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from mercury_bot.channel import MAX_BODY_BYTES, FileProblem, UnreadableFile, Upload, sanitize, spooled

from .api_call import ApiCall
from .responses import ApiError

# A request's files stay on disk until its turn ends. Both limits count full-size files.
MAX_FULL_SIZE_FILES = 3
MAX_HELD_BY_ALL, MAX_HELD_BY_ONE = 200, 60
RETRY_SECONDS = "10"
MAX_FIELDS = 10
HELD = web.RequestKey("upload_bytes", int)


@asynccontextmanager
async def posted_form(call: ApiCall) -> AsyncIterator[tuple[dict[str, str], list[Upload]]]:
    """The files count against the limits on what is held until the block ends."""
    call.request[HELD] = 0
    try:
        try:
            form = await _form(call)
        except (ValueError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
            raise ApiError(400, "body must be multipart/form-data, with text in UTF-8") from None
        yield form
    finally:
        held = call.state.upload_bytes
        held -= Counter({call.caller.person.id: call.request[HELD]})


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
    reader, catalog = call.mercury.files, call.caller.catalog
    name = sanitize(unquote(part.filename or "file"))  # Browsers escape a quote this way, and others more.
    if len(earlier) == reader.most_files:
        raise call.error(413, reader.explain_too_many(catalog))
    held, person, size = call.state.upload_bytes, call.caller.person.id, 0

    async def chunks() -> AsyncIterator[bytes]:
        nonlocal size
        while not part.at_eof():
            size += len(chunk := await part.read_chunk(2**16))
            held[person] += len(chunk)
            call.request[HELD] += len(chunk)
            if size <= reader.most_bytes < (size + sum(each.size for each in earlier)) / MAX_FULL_SIZE_FILES:
                raise call.error(
                    413, catalog.say("Those files are too large together. Send fewer at a time.")
                )
            if (
                held[person] > MAX_HELD_BY_ONE * reader.most_bytes
                or held.total() > MAX_HELD_BY_ALL * reader.most_bytes
            ):
                busy = catalog.say("Too many files are waiting to be read. Try again in a moment.")
                raise ApiError(429, busy, call.language_header | {"Retry-After": RETRY_SECONDS})
            yield chunk

    try:
        file = await spooled(chunks(), reader.most_bytes)
    except UnreadableFile:
        raise call.error(413, reader.explain(FileProblem.TOO_LARGE, name, catalog)) from None

    async def fetch(_max_bytes: int) -> BinaryIO:
        return file

    return Upload(name, fetch, part.headers.get("Content-Type", ""), size)


async def _read(part: BodyPartReader, max_bytes: int) -> bytes | None:
    """Returns the part's content, or None if it is longer than `max_bytes`."""
    content = bytearray()
    while not part.at_eof():
        content += await part.read_chunk(2**16)
        if len(content) > max_bytes:
            return None
    return bytes(content)
