"""Routes to export the caller's data as JSON Lines, and to import such a file."""

import io

from aiohttp import web

from mercury_bot.channel import Memory

from .api_call import ApiCall
from .memory import with_memory
from .responses import download_headers

MAX_IMPORT_MEGABYTES = 64
MOST_PROBLEMS_LISTED = 50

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
async def upload(call: ApiCall, memory: Memory) -> web.Response:
    importing, person_id = call.state.importing, call.caller.person.id
    if person_id in importing:
        raise call.error(409, call.caller.say("An import is under way. Wait until it has finished."))
    importing.add(person_id)
    try:
        lines = io.TextIOWrapper(await _body(call), "utf-8-sig", "surrogateescape")
        report = await memory.import_lines(lines)
    finally:
        importing.discard(person_id)
    problems = [{"line": line, "reason": reason} for line, reason in sorted(report.errors.items())]
    return call.translated_ok(
        added=report.added.total(),
        known=report.known,
        skipped=len(problems),
        problems=problems[:MOST_PROBLEMS_LISTED],
    )


async def _body(call: ApiCall) -> io.BytesIO:
    body, limit = io.BytesIO(), MAX_IMPORT_MEGABYTES * 2**20
    async for chunk in call.request.content.iter_any():
        body.write(chunk)
        if max(body.tell(), call.request.content_length or 0) > limit:
            message = call.caller.say(
                "That file is larger than {limit} MB. Split it, or ask the operator to import it.",
                limit=MAX_IMPORT_MEGABYTES,
            )
            raise call.error(413, message)
    body.seek(0)
    return body
