"""`GET /memory/scroll`, which pages through the caller's messages, session summaries or facts."""

from aiohttp import web

from mercury_bot.channel import Memory, clock

from . import inputs
from .api_call import ApiCall
from .memory import with_memory
from .responses import ApiError, ok

SortKey = tuple[int, int]
Point = tuple[SortKey, str, dict[str, object]]

routes = web.RouteTableDef()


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
