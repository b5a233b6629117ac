"""Routes to export the caller's data as JSON Lines, and to import that, or chats from ChatGPT or Claude."""

import asyncio
import io
import json
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from aiohttp import web

from mercury_bot.channel import CHUNK_BYTES, Memory, StoreError, UnreadableFile, UserError, spooled

from . import inputs
from .api_call import ApiCall
from .memory import with_memory
from .responses import ApiError, download_headers
from .turn import STREAM_HEADERS

log = logging.getLogger(__name__)

MAX_IMPORT_MEGABYTES = 64
MAX_CHATS_MEGABYTES = 10_240
MOST_IMPORTS_AT_ONCE = 4
MOST_PROBLEMS_LISTED = 50
RETRY_SECONDS = "60"
PROGRESS_SECONDS = 0.5

Progress = Callable[[str, int, int], None]
Report = dict[str, object]

routes = web.RouteTableDef()


@routes.get("/export")
@with_memory
async def download(call: ApiCall, memory: Memory) -> web.StreamResponse:
    headers = download_headers(memory.EXPORT_FILE) | {"Content-Type": "application/jsonl; charset=utf-8"}
    response = web.StreamResponse(headers=headers)
    await response.prepare(call.request)
    async for lines in memory.export([]):
        await response.write(lines.encode())
    return response


@routes.post("/import")
@with_memory
async def upload(call: ApiCall, memory: Memory) -> web.StreamResponse:
    importing, person_id = call.state.importing, call.caller.person.id
    if person_id in importing:
        raise call.error(409, call.caller.say("An import is under way. Wait until it has finished."))
    importing.add(person_id)
    try:
        start = await _start_of_body(call)
        has_chats = memory.is_chat_export(start)
        if has_chats and len(importing) > MOST_IMPORTS_AT_ONCE:
            busy = call.caller.say("Too many files are waiting to be read. Try again in a moment.")
            raise ApiError(429, busy, call.language_header | {"Retry-After": RETRY_SECONDS})
        file = await _spooled_body(call, start, MAX_CHATS_MEGABYTES if has_chats else MAX_IMPORT_MEGABYTES)
        run = partial(_import_chats if has_chats else _import_lines, memory, file)
        try:
            if inputs.flag(call.request, "progress"):
                return await _with_progress(call, run)
            return call.translated_ok(**await run(lambda *_: None))
        finally:
            await asyncio.to_thread(file.close)  # Freeing gigabytes of disk takes a while.
    finally:
        importing.discard(person_id)


async def _start_of_body(call: ApiCall) -> bytes:
    try:
        return await call.request.content.readexactly(CHUNK_BYTES)
    except asyncio.IncompleteReadError as short:
        return short.partial


async def _spooled_body(call: ApiCall, start: bytes, megabytes: int) -> BinaryIO:
    async def chunks() -> AsyncIterator[bytes]:
        yield start
        async for chunk in call.request.content.iter_any():
            yield chunk

    with suppress(UnreadableFile):
        if (call.request.content_length or 0) <= megabytes * 2**20:
            file = await spooled(chunks(), megabytes * 2**20)
            await asyncio.to_thread(file.seek, 0)
            return file
    message = call.caller.say(
        "That file is larger than {limit} MB. Split it, or ask the operator to import it.", limit=megabytes
    )
    raise call.error(413, message)


async def _import_lines(memory: Memory, file: BinaryIO, progress: Progress) -> Report:
    report = await memory.import_lines(io.TextIOWrapper(file, "utf-8-sig", "surrogateescape"), progress)
    problems = [{"line": line, "reason": reason} for line, reason in sorted(report.errors.items())]
    return {
        "added": report.added.total(),
        "known": report.known,
        "skipped": len(problems),
        "problems": problems[:MOST_PROBLEMS_LISTED],
    }


async def _import_chats(memory: Memory, file: BinaryIO, progress: Progress) -> Report:
    report = await memory.import_chats(file, progress)
    return {
        "added": report.messages,
        "known": report.known,
        "skipped": report.skipped,
        "problems": [{"line": number, "reason": reason} for number, reason in report.problems],
        "conversations": report.conversations,
        "leftOut": [
            {"kind": kind.name.lower(), "label": memory.caller.say(kind.value), "count": count}
            for kind, count in report.kinds_left_out
        ],
    }


async def _with_progress(
    call: ApiCall, run: Callable[[Progress], Coroutine[None, None, Report]]
) -> web.StreamResponse:
    """Sends `progress` events, and then `final` with the report, or `error`."""
    response = web.StreamResponse(headers=STREAM_HEADERS | call.language_header)
    await response.prepare(call.request)
    latest = {"done": 0, "total": 0}

    async def send(event: str, data: Mapping[str, object]) -> None:
        await response.write(f"event: {event}\ndata: {json.dumps(data)}\n\n".encode())

    task = asyncio.create_task(run(lambda _stage, done, total: latest.update(done=done, total=total)))
    try:
        while not task.done():
            await asyncio.wait([task], timeout=PROGRESS_SECONDS)
            await send("progress", latest)
        await send("final", task.result())
    except UserError as problem:
        await send("error", {"message": problem.said_in(call.caller.catalog)})
    except StoreError as error:
        log.error("The database failed: %s", error)
        message = call.caller.say("Mercury cannot reach its database. Try again in a moment.")
        await send("error", {"message": message})
    except ConnectionError:
        pass  # The client has left. Repeating the import finishes it.
    finally:
        task.cancel()
    return response
