"""Looking over the caller's memory, and changing it with no asking words: they act themselves."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict

from aiohttp import web
from pydantic.alias_generators import to_camel

from mercury_bot.memory import Visit, graph, space_settings
from mercury_bot.memory import saving as saving
from mercury_bot.memory.maintenance import maintain
from mercury_bot.memory.overview import Overview, overview
from mercury_bot.memory.pages import Fact, layout
from mercury_bot.memory.records import title_of
from mercury_bot.util import clock

from . import inputs
from .memory import at_memory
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
    "pending": lambda seen: _fact_rows(seen, seen.on(layout.PENDING)),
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
@at_memory
async def summary(call: Call, visit: Visit) -> web.Response:
    seen, vectors = await overview(visit), call.mercury.vectors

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
        folder=visit.memory.folder_name,
        sections=await asyncio.to_thread(sections),
        stale=len(seen.stale),
        archived=len(seen.on(layout.ARCHIVE)),
        history=seen.history,
        pinnedChars=seen.pinned_chars,
        maintainedAt=clock.iso(seen.maintained_at) if seen.maintained_at else None,
        unreadable=seen.unreadable,
        byMeaning=not (vectors.is_off or vectors.problem),
    )


@routes.get("/memory/list")
@at_memory
async def section(call: Call, visit: Visit) -> web.Response:
    if not (rows := SECTIONS.get(name := inputs.required_query(call.request, "section"))):
        raise Refusal(400, f"unknown section: {name}")
    seen = await overview(visit)
    return await asyncio.to_thread(lambda: ok(rows=rows(seen)))


@routes.patch("/memory/facts")
@at_memory
async def change(call: Call, visit: Visit) -> web.Response:
    fact_id, body = inputs.required_query(call.request, "id"), await inputs.json_object(call.request)
    text, pinned = inputs.string(body, "text"), body.get("pinned")
    if text and pinned is None:
        new = saving.Wording(inputs.storable("text", text), is_vouched_for=body.get("keepBoth") is True)
        fact = await saving.correct(visit, fact_id, new)
    elif isinstance(pinned, bool) and not text:
        fact = await saving.set_pinned(visit, fact_id, pinned)
    else:
        raise Refusal(400, "give either text or pinned")
    return call.translated_ok(id=fact.id, notices=visit.take_receipts())


@routes.delete("/memory/facts")
@at_memory
async def retire(call: Call, visit: Visit) -> web.Response:
    fact = await saving.retract(visit, inputs.required_query(call.request, "id"))
    return call.translated_ok(id=fact.id, notices=visit.take_receipts())


@routes.post("/memory/maintenance")
@at_memory
async def run_maintenance(_call: Call, visit: Visit) -> web.Response:
    visit.require_memory()
    return ok(**asdict(await maintain(visit.memory)))


@routes.get("/memory/graph")
@at_memory
async def draw(call: Call, visit: Visit) -> web.Response:
    return call.translated_ok(graph=await graph.graph_of(visit))


@routes.get("/memory/graph.html")
@at_memory
async def download(call: Call, visit: Visit) -> web.Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{graph.FILE_NAME}"',
        "Cache-Control": "no-store",
    }
    return web.Response(
        text=await graph.graph_page(visit), content_type="text/html", headers=headers | call.translated
    )


@routes.get("/memory/settings")
@at_memory
async def settings(_call: Call, visit: Visit) -> web.Response:
    return _settings(visit)


@routes.patch("/memory/settings")
@at_memory
async def change_settings(call: Call, visit: Visit) -> web.Response:
    body = await inputs.json_object(call.request)
    await space_settings.change_settings(
        visit, {n: body[to_camel(n)] for n in space_settings.NAMES if to_camel(n) in body}
    )
    return _settings(visit)


def _settings(visit: Visit) -> web.Response:
    return ok(settings={to_camel(name): getattr(visit.settings, name) for name in space_settings.NAMES})
