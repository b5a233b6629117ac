"""Reads the multipart form of `POST /turn/files`, within the limits on files."""

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from mercury_bot.channel import MAX_BODY_BYTES, FileProblem, Upload, sanitize

from .api_call import ApiCall
from .responses import ApiError

# A request stays in memory until its turn ends, so its total size is limited to this many full-size files.
MAX_FULL_SIZE_FILES = 3
MAX_FIELDS = 10


async def read_form(call: ApiCall) -> tuple[dict[str, str], list[Upload]]:
    try:
        return await _form(call)
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
        raise ApiError(400, "body must be multipart/form-data, with text in UTF-8") from None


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
    name = sanitize(part.filename or "file").replace("%22", '"')  # Browsers escape a quote this way.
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
