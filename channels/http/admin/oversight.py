"""Routes for the audit log, for rooms and their grants, and for the instance's health."""

import asyncio
from functools import partial

from aiohttp import web

from mercury_bot.channel import BYTE_ORDER_MARK, admin

from .. import inputs
from ..api_call import ApiCall
from ..knowledge import source_json
from ..responses import ApiError, ok
from .guard import csv_headers, for_admins, query, time_json, wants_csv

DEFAULT_ENTRIES = 100
CSV_BATCH = 5000

routes = web.RouteTableDef()


@routes.get("/admin/audit")
@for_admins
async def audit_log(call: ApiCall, me: admin.Admin) -> web.StreamResponse:
    newest = partial(admin.audit_log.newest, me, account=query(call, "account"), action=query(call, "action"))
    (before,) = inputs.offset(call.request, 1) or (None,)
    if wants_csv(call):
        response = web.StreamResponse(headers=csv_headers("mercury-audit.csv"))
        await response.prepare(call.request)
        await response.write((BYTE_ORDER_MARK + admin.audit_log.csv_of([], with_header=True)).encode())
        while lines := await newest(CSV_BATCH, before):
            await response.write((await asyncio.to_thread(admin.audit_log.csv_of, lines, False)).encode())
            before = lines[-1].id
        return response
    limit = inputs.limit(call.request, DEFAULT_ENTRIES)
    lines = await newest(limit + 1, before)
    entries = [
        {
            "id": each.id,
            "timestamp": time_json(each.created_at),
            "actor": each.actor.id,
            "actorName": each.actor.name or None,
            "action": each.action,
            "label": call.caller.say(each.label),
            "subject": each.subject.id or None,
            "subjectName": each.subject.name or None,
            "detail": each.detail,
        }
        for each in lines[:limit]
    ]
    actions = {action: call.caller.say(label) for action, label in admin.audit_log.LABELS.items()}
    return call.translated_ok(
        entries=entries, actions=actions, nextOffset=inputs.cursor(lines[-2].id) if lines[limit:] else None
    )


@routes.get("/admin/rooms")
@for_admins
async def list_rooms(_call: ApiCall, me: admin.Admin) -> web.Response:
    rooms = [
        {
            "room": each.key,
            "name": each.name or None,
            "hasGuests": each.has_guests,
            "lastSeen": time_json(each.last_seen_at),
            "keepsHistory": each.keeps_history,
            "facts": each.facts,
            "sources": each.sources,
        }
        for each in await admin.rooms.every(me)
    ]
    return ok(rooms=rooms)


@routes.patch("/admin/rooms")
@for_admins
async def grant(call: ApiCall, me: admin.Admin) -> web.Response:
    room, body = inputs.required_query(call.request, "room"), await inputs.json_object(call.request)
    if not isinstance(is_granted := body.get("granted"), bool):
        raise ApiError(400, "give source, a name, and granted, true or false")
    await admin.rooms.set_granted(me, room, inputs.required_string(body, "source"), is_granted)
    return ok()


@routes.delete("/admin/rooms")
@for_admins
async def erase_room(call: ApiCall, me: admin.Admin) -> web.Response:
    await asyncio.shield(admin.rooms.erase(me, inputs.required_query(call.request, "room")))
    return ok()


@routes.get("/admin/health")
@for_admins
async def health(call: ApiCall, me: admin.Admin) -> web.Response:
    found = await admin.health.check(me)
    return call.translated_ok(
        model={"name": found.model, "reachable": found.is_model_reachable},
        vectorIndexReachable=found.is_index_reachable,
        channels=[{"name": name, "connected": is_up} for name, is_up in found.channels.items()],
        sources=[source_json(call, each, is_admin=True) for each in found.sources],
        mcpServers=[{"name": name, **state} for name, state in found.mcp_servers.items()],
    )
