"""Routes to search the caller's memory, read one record, and add a fact."""

from collections.abc import Awaitable, Callable
from functools import wraps

from aiohttp import web
from aiohttp.typedefs import Handler

from mercury_bot.channel import (
    Conflict,
    FactRecord,
    Memory,
    MemoryOff,
    NoSuchRecord,
    PageRecord,
    Record,
    SessionRecord,
    StoredMessage,
    clock,
    title_of,
)

from . import inputs
from .api_call import ApiCall, signed_in
from .queued_routes import queued
from .responses import ApiError, ok

DEFAULT_HITS, MAX_HITS = 10, 100
MAX_REPLACED = 100
MAX_POINTERS = 20
# These serve the team's memory when given one of its ids, or `team=true`.
TEAM_ROUTES = tuple(
    f"/memory/{each}" for each in ("search", "record", "mentions", "list", "facts", "facts/restore")
)

routes = web.RouteTableDef()


def with_memory(handler: Callable[[ApiCall, Memory], Awaitable[web.StreamResponse]]) -> Handler:
    """Like `signed_in`, but also passes the caller's memory, and turns its errors into responses."""

    @signed_in
    @wraps(handler)
    async def guarded(call: ApiCall) -> web.StreamResponse:
        with call.user_errors_as(400):
            try:
                own = (await call.context()).memory
                is_the_teams = inputs.flag(call.request, "team")
                memory = await (
                    own.open_team() if is_the_teams else own.holding(call.request.query.get("id", ""))
                )
                if memory.home and call.request.path not in TEAM_ROUTES:
                    raise ApiError(400, "that does not apply to the team's memory")
                response = await handler(call, memory)
            except Conflict as conflict:
                records = [{"id": each.id, "text": each.text} for each in conflict.records]
                message = conflict.said_in(call.caller.catalog)
                raise call.error(409, message, conflict=records[0], conflicts=records) from None
            except (NoSuchRecord, MemoryOff) as problem:
                status = 404 if isinstance(problem, NoSuchRecord) else 409
                raise call.error(status, problem.said_in(call.caller.catalog)) from None
            # A search can wait long for the embedder, and the caller's identity may change meanwhile.
            if not response.prepared:
                await call.caller.verify()
            return response

    return guarded


def ids_to_replace(body: dict[str, object]) -> list[str]:
    ids = body.get("replaces", [])
    if not (
        isinstance(ids, list) and len(ids) <= MAX_REPLACED and all(isinstance(each, str) for each in ids)
    ):
        raise ApiError(400, f"replaces must be a list of at most {MAX_REPLACED} ids")
    return [inputs.valid_text("replaces", each) for each in ids]


@routes.get("/memory/search")
@with_memory
@queued
async def search(call: ApiCall, memory: Memory) -> web.Response:
    query, limit = inputs.required_query(call.request, "q"), inputs.limit(call.request, DEFAULT_HITS)
    found = await memory.search(
        query, limit, most=inputs.MAX_PAGE if inputs.flag(call.request, "all") else MAX_POINTERS
    )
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
@with_memory
async def read(call: ApiCall, memory: Memory) -> web.Response:
    record = await memory.record(inputs.required_query(call.request, "id"))
    fields = _record_json(memory, record)
    if isinstance(record, FactRecord):
        fields["sourceWords"] = [_message_json(each) for each in await memory.source_messages(record.fact)]
        fields["earlier"] = [
            {"id": each.id, "text": each.text, "timestamp": clock.iso(each.at)}
            for each in await memory.earlier_wordings(record.fact)
        ]
    return call.translated_ok(record=fields)


@routes.post("/memory/facts")
@with_memory
async def add(call: ApiCall, memory: Memory) -> web.Response:
    body = await inputs.json_object(call.request)
    text = inputs.required_string(body, "text")
    fact = await memory.save(
        text, body.get("pin") is True, body.get("keepBoth") is True, ids_to_replace(body)
    )
    response = call.translated_ok(id=fact.id, notices=memory.take_receipts())
    response.set_status(201)
    return response


@routes.get("/conversations/search")
@with_memory
@queued
async def search_conversations(call: ApiCall, memory: Memory) -> web.Response:
    query, limit = inputs.required_query(call.request, "q"), inputs.limit(call.request, DEFAULT_HITS)
    found, by_meaning = await memory.search_messages(query, min(limit, MAX_HITS))
    return ok(hits=[_message_json(each) for each in found], byMeaning=by_meaning)


@routes.get("/memory/mentions")
@with_memory
@queued
async def remaining_mentions(call: ApiCall, memory: Memory) -> web.Response:
    found = await memory.remaining_mentions(inputs.required_query(call.request, "id"))
    sessions = [{"id": each.id, "timestamp": clock.iso(each.ended)} for each in found.sessions]
    return ok(messages=[*map(_message_json, found.messages)], sessions=sessions, pages=found.wiki_paths)


def _message_json(said: StoredMessage) -> dict[str, object]:
    return {
        "conversationId": said.conversation,
        "channel": said.channel,
        "position": said.position,
        "role": said.role,
        "speaker": said.speaker,
        "content": said.content,
        "timestamp": clock.iso(said.at),
    }


def _record_json(memory: Memory, record: Record) -> dict[str, object]:
    common = {"id": record.id, "kind": record.kind, "text": record.text}
    if isinstance(record, PageRecord):
        return {
            **common,
            "facts": [_record_json(memory, each) for each in record.facts],
            "otherParts": record.other_parts,
        }
    return {
        **common,
        "footnotes": memory.footnotes(record),
        **(_fact(record) if isinstance(record, FactRecord) else _session(record)),
    }


def _fact(record: FactRecord) -> dict[str, object]:
    fact, use = record.fact, record.use
    return {
        "timestamp": clock.iso(fact.at),
        "state": record.state,
        "pinned": fact.is_pinned,
        "grade": fact.grade,
        "page": record.page_id,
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
