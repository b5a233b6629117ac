"""Looking over the caller's memory, and changing it with no asking words: they act themselves."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict

from aiohttp import web
from pydantic.alias_generators import to_camel

from mercury_bot.channel import Fact, Memory, Overview, clock, title_of

from . import inputs
from .memory import with_memory
from .replies import Refusal, ok
from .surface import Call

Row = dict[str, object]

routes = web.RouteTableDef()


def _fact_rows(seen: Overview, facts: Sequence[Fact]) -> list[Row]:
    return [
        {
            "id": fact.id,
            "title": title_of(fact.text),
            "text": fact.text,
            "timestamp": clock.iso(fact.at),
            "stale": fact.key in seen.stale,
        }
        for fact in facts
    ]


def _session_rows(seen: Overview) -> list[Row]:
    return [
        {
            "id": each.id,
            "title": title_of(each.entry.summary),
            "timestamp": clock.iso(each.entry.ended),
            "started": clock.iso(each.entry.started),
            "models": each.entry.model_names,
            "hasNote": bool(each.entry.note),
        }
        for each in seen.sessions
    ]


SECTIONS: dict[str, Callable[[Overview], list[Row]]] = {
    "facts": lambda seen: _fact_rows(seen, seen.facts),
    "pins": lambda seen: _fact_rows(seen, seen.pins),
    "pending": lambda seen: _fact_rows(seen, seen.pending),
    "topics": lambda seen: [
        {
            "id": page,
            "title": page.removeprefix("doc:"),
            "timestamp": clock.iso(facts[0].at),
            "count": len(facts),
        }
        for page, facts in seen.topics.items()
    ],
    "lineage": _session_rows,
    "journal": lambda seen: [{"title": line.text, "timestamp": clock.iso(line.at)} for line in seen.journal],
    "files": lambda seen: [
        {"title": each.path, "text": each.text, "editable": not each.is_operators, "readable": not each.flaw}
        for each in seen.files
    ],
}


@routes.get("/memory")
@with_memory
async def summary(call: Call, memory: Memory) -> web.Response:
    seen, vectors = await memory.overview(), call.mercury.vectors

    def sections() -> dict[str, Row]:
        listed = {name: rows(seen) for name, rows in SECTIONS.items()}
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
        stale=len(seen.stale),
        archived=len(seen.archived),
        history=seen.history,
        pinnedChars=seen.pinned_chars,
        maintainedAt=clock.iso(seen.maintained_at) if seen.maintained_at else None,
        unreadable=seen.unreadable,
        byMeaning=not (vectors.is_off or vectors.problem),
    )


@routes.get("/memory/list")
@with_memory
async def section(call: Call, memory: Memory) -> web.Response:
    if not (rows := SECTIONS.get(name := inputs.required_query(call.request, "section"))):
        raise Refusal(400, f"unknown section: {name}")
    seen = await memory.overview()
    return await asyncio.to_thread(lambda: ok(rows=rows(seen)))


@routes.patch("/memory/facts")
@with_memory
async def change(call: Call, memory: Memory) -> web.Response:
    fact_id, body = inputs.required_query(call.request, "id"), await inputs.json_object(call.request)
    text, pinned = inputs.string(body, "text"), body.get("pinned")
    if text and pinned is None:
        fact = await memory.correct(fact_id, inputs.storable("text", text), body.get("keepBoth") is True)
    elif isinstance(pinned, bool) and not text:
        fact = await memory.set_pinned(fact_id, pinned)
    else:
        raise Refusal(400, "give either text or pinned")
    return call.translated_ok(id=fact.id, notices=memory.take_receipts())


@routes.delete("/memory/facts")
@with_memory
async def retire(call: Call, memory: Memory) -> web.Response:
    fact = await memory.retract(inputs.required_query(call.request, "id"))
    return call.translated_ok(id=fact.id, notices=memory.take_receipts())


@routes.post("/memory/maintenance")
@with_memory
async def run_maintenance(_call: Call, memory: Memory) -> web.Response:
    return ok(**asdict(await memory.maintain()))


@routes.get("/memory/graph")
@with_memory
async def draw(call: Call, memory: Memory) -> web.Response:
    return call.translated_ok(graph=await memory.graph())


@routes.get("/memory/graph.html")
@with_memory
async def download(call: Call, memory: Memory) -> web.Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{memory.GRAPH_FILE}"',
        "Cache-Control": "no-store",
    }
    return web.Response(
        text=await memory.graph_page(), content_type="text/html", headers=headers | call.translated
    )


@routes.get("/memory/settings")
@with_memory
async def settings(_call: Call, memory: Memory) -> web.Response:
    return _settings(memory)


@routes.patch("/memory/settings")
@with_memory
async def change_settings(call: Call, memory: Memory) -> web.Response:
    body = await inputs.json_object(call.request)
    await memory.change_settings({n: body[to_camel(n)] for n in memory.SETTINGS if to_camel(n) in body})
    return _settings(memory)


def _settings(memory: Memory) -> web.Response:
    return ok(settings={to_camel(name): getattr(memory.settings, name) for name in memory.SETTINGS})
