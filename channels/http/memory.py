"""The caller's memory: searching it, opening a record, adding a fact, and reading all of it."""

from collections.abc import Awaitable, Callable
from functools import wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.commands.data import EXPORT_NAME
from mercury_bot.i18n import UserError
from mercury_bot.memory import Visit, recall
from mercury_bot.memory import records as provenance
from mercury_bot.memory import saving as saving
from mercury_bot.memory.access import MemoryOff
from mercury_bot.memory.footnotes import Footnotes
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.pages import layout
from mercury_bot.memory.records import FactRecord, PageRecord, Record, SessionRecord, open_record, title_of
from mercury_bot.memory.transfer.exporting import export
from mercury_bot.util import clock

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in

MOST_HITS = 100

routes = web.RouteTableDef()


def at_memory(handler: Callable[[Call, Visit], Awaitable[web.StreamResponse]]) -> Handler:
    @signed_in
    @wraps(handler)
    async def guarded(call: Call) -> web.StreamResponse:
        try:
            response = await handler(call, await call.visit())
            if not response.prepared:
                await call.caller.verify()  # a search can wait long for the embedder before it reads
            return response
        except saving.Conflict as conflict:
            record = {"id": conflict.record.id, "text": conflict.record.text}
            raise Refusal(
                409, conflict.said_in(call.caller.catalog), call.translated, conflict=record
            ) from None
        except UserError as problem:
            status = (
                404
                if isinstance(problem, saving.NoSuchRecord)
                else 409
                if isinstance(problem, MemoryOff)
                else 400
            )
            raise call.refusal(status, problem) from None

    return guarded


@routes.get("/memory/search")
@at_memory
async def search(call: Call, visit: Visit) -> web.Response:
    query, limit = inputs.required_query(call.request, "q"), inputs.limit(call.request, recall.USUAL_POINTERS)
    found = await recall.search(visit, query, limit)
    pointers = [
        {
            "id": each.record.id,
            "kind": each.record.kind,
            "title": title_of(each.record.text),
            "reasons": each.reasons,
        }
        for each in found.pointers
    ]
    return ok(pointers=pointers, more=found.is_cut, byMeaning=found.by_meaning)


@routes.get("/memory/record")
@at_memory
async def read(call: Call, visit: Visit) -> web.Response:
    record = await open_record(visit, inputs.required_query(call.request, "id"))
    fields = described(visit, record)
    if isinstance(record, FactRecord):
        fields["sourceWords"] = [_said(each) for each in await provenance.source_words(visit, record.fact)]
        fields["earlier"] = [
            {"id": each.id, "text": each.text, "timestamp": clock.iso(each.at)}
            for each in await provenance.earlier_wordings(visit, record.fact)
        ]
    return call.translated_ok(record=fields)


@routes.post("/memory/facts")
@at_memory
async def add(call: Call, visit: Visit) -> web.Response:
    body = await inputs.json_object(call.request)
    if not (text := inputs.string(body, "text")):
        raise Refusal(400, "missing text")
    fact = await saving.retain_one(
        visit,
        saving.Wording(inputs.storable("text", text), is_vouched_for=body.get("keepBoth") is True),
        pin=body.get("pin") is True,
    )
    response = call.translated_ok(id=fact.id, notices=visit.take_receipts())
    response.set_status(201)
    return response


@routes.get("/conversations/search")
@at_memory
async def search_conversations(call: Call, visit: Visit) -> web.Response:
    query, limit = inputs.required_query(call.request, "q"), min(inputs.limit(call.request, 10), MOST_HITS)
    found, by_meaning = await visit.memory.verbatim.search(
        query, limit, call.caller.catalog.language, recall.PATIENCE_SECONDS
    )
    return ok(hits=[_said(each) for each in found], byMeaning=by_meaning)


@routes.get("/export")
@at_memory
async def download(call: Call, visit: Visit) -> web.StreamResponse:
    headers = {"Content-Disposition": f'attachment; filename="{EXPORT_NAME}"', "Cache-Control": "no-store"}
    response = web.StreamResponse(headers=headers | {"Content-Type": "application/jsonl; charset=utf-8"})
    await response.prepare(call.request)
    async for lines in export(visit.memory, call.caller.person, []):
        await response.write(lines.encode())
    return response


def _said(said: StoredMessage) -> dict[str, object]:
    return {
        "conversationId": said.conversation,
        "channel": said.channel,
        "position": said.position,
        "role": said.role,
        "speaker": said.speaker,
        "content": said.content,
        "timestamp": clock.iso(said.at),
    }


def described(visit: Visit, record: Record) -> dict[str, object]:
    common = {"id": record.id, "kind": record.kind, "text": record.text}
    if isinstance(record, PageRecord):
        return {
            **common,
            "facts": [described(visit, each) for each in record.facts],
            "otherParts": record.other_parts,
        }
    footnotes = Footnotes(visit.caller.catalog, visit.caller.time_zone).of(record)
    return {
        **common,
        "footnotes": footnotes,
        **(_fact(record) if isinstance(record, FactRecord) else _session(record)),
    }


def _fact(record: FactRecord) -> dict[str, object]:
    fact, use = record.fact, record.use
    resting = {layout.PENDING: "pending", layout.ARCHIVE: "archived"}.get(fact.shelf, "live")
    return {
        "timestamp": clock.iso(fact.at),
        "state": fact.end or resting,
        "pinned": fact.is_pinned,
        "grade": fact.grade,
        "page": layout.page_id(fact.page),
        "staleSince": None if record.stale_since is None else clock.iso(record.stale_since),
        "session": record.session,
        "ruling": record.ruling,
        "replaces": record.replaces,
        "replacedBy": record.replaced_by,
        "counts": {"offered": use.offered, "opened": use.opened, "cited": use.cited},
    }


def _session(record: SessionRecord) -> dict[str, object]:
    entry = record.entry
    return {
        "timestamp": clock.iso(entry.ended),
        "started": clock.iso(entry.started),
        "ending": entry.ending,
        "models": entry.model_names,
        "summary": entry.summary,
        "note": entry.note or None,
    }
