"""Routes to browse and edit memory and its settings. The caller acts directly, so no model is asked."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict

from aiohttp import web
from pydantic.alias_generators import to_camel

from mercury_bot.channel import LONGEST_INSTRUCTIONS, Fact, InstructionFile, Memory, Overview, clock, title_of

from . import inputs
from .api_call import ApiCall
from .memory import ids_to_replace, with_memory
from .responses import ApiError, download_headers, ok

Row = dict[str, object]
SortKey = tuple[int, int]
Point = tuple[SortKey, str, dict[str, object]]

routes = web.RouteTableDef()


def _fact_rows(overview: Overview, facts: Sequence[Fact]) -> list[Row]:
    return [
        {
            "id": fact.id,
            "title": title_of(fact.text),
            "text": fact.text,
            "timestamp": clock.iso(fact.at),
            "stale": fact.key in overview.stale,
        }
        | ({"author": fact.speaker} if fact.speaker else {})
        for fact in facts
    ]


def _session_rows(overview: Overview) -> list[Row]:
    return [
        {
            "id": each.id,
            "title": title_of(each.entry.summary),
            "timestamp": clock.iso(each.entry.ended),
            "started": clock.iso(each.entry.started),
            "models": each.entry.model_names,
            "hasNote": bool(each.entry.note),
        }
        for each in overview.sessions
    ]


def _file_rows(files: Sequence[InstructionFile]) -> list[Row]:
    return [
        {"title": each.path, "text": each.text, "editable": not each.is_operators, "readable": not each.error}
        for each in files
    ]


SECTIONS: dict[str, Callable[[Overview], list[Row]]] = {
    "facts": lambda overview: _fact_rows(overview, overview.facts),
    "pins": lambda overview: _fact_rows(overview, overview.pins),
    "pending": lambda overview: _fact_rows(overview, overview.pending),
    "retired": lambda overview: _fact_rows(overview, overview.retired),
    "topics": lambda overview: [
        {
            "id": page,
            "title": page.removeprefix("doc:"),
            "timestamp": clock.iso(facts[0].at),
            "count": len(facts),
        }
        for page, facts in overview.topics.items()
    ],
    "lineage": _session_rows,
    "journal": lambda overview: [
        {"title": line.text, "timestamp": clock.iso(line.at)} for line in overview.journal
    ],
    "files": lambda overview: _file_rows(overview.files),
}


@routes.get("/memory")
@with_memory
async def summary(call: ApiCall, memory: Memory) -> web.Response:
    await memory.number_new_facts()
    overview, embeddings = await memory.overview(), call.mercury.embeddings

    def sections() -> dict[str, Row]:
        listed = {name: rows(overview) for name, rows in SECTIONS.items()}
        return {
            name: {
                "count": len(rows),
                "newest": max((str(row.get("timestamp", "")) for row in rows), default="") or None,
            }
            for name, rows in listed.items()
        }

    return ok(
        folder=memory.store.folder_name,
        sections=await asyncio.to_thread(sections),
        stale=len(overview.stale),
        archived=len(overview.archived),
        history=overview.history,
        pinnedChars=overview.pinned_chars,
        maintainedAt=clock.iso(overview.maintained_at) if overview.maintained_at else None,
        unreadable=overview.unreadable,
        byMeaning=not (embeddings.is_off or embeddings.problem),
    )


@routes.get("/memory/list")
@with_memory
async def section(call: ApiCall, memory: Memory) -> web.Response:
    if not (rows := SECTIONS.get(name := inputs.required_query(call.request, "section"))):
        raise ApiError(400, f"unknown section: {name}")
    overview = await memory.overview()
    return await asyncio.to_thread(lambda: ok(rows=rows(overview)))


@routes.get("/instructions")
@with_memory
async def instructions(_call: ApiCall, memory: Memory) -> web.Response:
    files = await memory.instruction_files()
    rows = [row | {"isCut": each.is_cut} for row, each in zip(_file_rows(files), files, strict=True)]
    return ok(rows=rows, limit=LONGEST_INSTRUCTIONS)


@routes.patch("/memory/facts")
@with_memory
async def change(call: ApiCall, memory: Memory) -> web.Response:
    fact_id, body = inputs.required_query(call.request, "id"), await inputs.json_object(call.request)
    text, pinned, keep_both = inputs.string(body, "text"), body.get("pinned"), body.get("keepBoth") is True
    if text and pinned is None:
        replaces = [fact_id, *ids_to_replace(body)]
        fact = await memory.save(inputs.valid_text("text", text), keep_both=keep_both, replaces=replaces)
    elif isinstance(pinned, bool) and not text:
        fact = await memory.set_pinned(fact_id, pinned)
    else:
        raise ApiError(400, "give either text or pinned")
    return call.translated_ok(id=fact.id, notices=memory.take_receipts())


@routes.delete("/memory/facts")
@with_memory
async def retire(call: ApiCall, memory: Memory) -> web.Response:
    fact = await memory.retract(inputs.required_query(call.request, "id"))
    return call.translated_ok(id=fact.id, notices=memory.take_receipts())


@routes.post("/memory/facts/restore")
@with_memory
async def restore(call: ApiCall, memory: Memory) -> web.Response:
    fact_id, body = inputs.required_query(call.request, "id"), await inputs.json_object(call.request)
    fact = await memory.restore(fact_id, body.get("keepBoth") is True)
    return call.translated_ok(id=fact.id, notices=memory.take_receipts())


@routes.post("/memory/maintenance")
@with_memory
async def run_maintenance(_call: ApiCall, memory: Memory) -> web.Response:
    return ok(**asdict(await memory.maintain()))


@routes.get("/memory/graph")
@with_memory
async def graph(call: ApiCall, memory: Memory) -> web.Response:
    return call.translated_ok(graph=await memory.graph())


@routes.get("/memory/graph.html")
@with_memory
async def download(call: ApiCall, memory: Memory) -> web.Response:
    headers = download_headers(memory.GRAPH_FILE) | call.language_header
    return web.Response(text=await memory.graph_page(), content_type="text/html", headers=headers)


@routes.get("/memory/settings")
@with_memory
async def settings(_call: ApiCall, memory: Memory) -> web.Response:
    return _settings(memory)


@routes.patch("/memory/settings")
@with_memory
async def change_settings(call: ApiCall, memory: Memory) -> web.Response:
    body = await inputs.json_object(call.request)
    await memory.change_settings({n: body[to_camel(n)] for n in memory.SETTINGS if to_camel(n) in body})
    return _settings(memory)


def _settings(memory: Memory) -> web.Response:
    return ok(settings={to_camel(name): getattr(memory.settings, name) for name in memory.SETTINGS})


@routes.get("/memory/scroll")
@with_memory
async def scroll(call: ApiCall, memory: Memory) -> web.Response:
    name, settings = inputs.required_query(call.request, "collection"), call.state.settings
    if name not in (settings.verbatim_collection, settings.episodic_collection, settings.facts_collection):
        raise ApiError(400, f"unknown collection: {name}")
    limit, after = inputs.limit(call.request, 50), inputs.offset(call.request, 2)
    if name == settings.verbatim_collection:
        points = await _messages(memory, limit + 1, after or (0, 0))
    elif not memory.settings.enabled:
        points = []
    else:
        points = await (_summaries if name == settings.episodic_collection else _facts)(memory)
        points = sorted((point for point in points if point[0] > (after or ())), key=lambda point: point[0])
    user_id = call.caller.account.partition(":")[2]
    return ok(
        points=[
            {"id": point_id, "payload": {"userId": user_id, **payload}}
            for _, point_id, payload in points[:limit]
        ],
        nextOffset=inputs.cursor(*points[limit - 1][0]) if len(points) > limit else None,
    )


async def _messages(memory: Memory, limit: int, after: tuple[int, ...]) -> list[Point]:
    return [
        (
            (each.conversation_id, each.position),
            f"{each.conversation_id}.{each.position}",
            {
                "sessionKey": memory.caller.session_key(each.conversation),
                "role": each.role,
                "content": each.content,
                "timestamp": clock.iso(each.at),
            },
        )
        for each in await memory.store.messages.page(limit, after)
    ]


async def _summaries(memory: Memory) -> list[Point]:
    return [
        (
            (entry.ended, int(entry.key, 16)),
            entry.id,
            {"sessionKey": entry.session_key, "summary": entry.summary, "timestamp": clock.iso(entry.ended)},
        )
        for entry in await memory.ended_sessions()
        if entry.summary
    ]


async def _facts(memory: Memory) -> list[Point]:
    return [
        (
            (fact.at, int(fact.key, 16)),
            fact.id,
            {"topic": fact.topic, "value": fact.text, "timestamp": clock.iso(fact.at)},
        )
        for fact in await memory.live_facts()
    ]
