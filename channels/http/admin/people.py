"""Routes to list, invite, change, offboard and erase people."""

import asyncio
from typing import Any

from aiohttp import web

from mercury_bot.channel import admin

from .. import inputs
from ..api_call import ApiCall
from ..responses import ApiError, ok
from .guard import for_admins, time_json

routes = web.RouteTableDef()


@routes.get("/admin/people")
@for_admins
async def list_people(_call: ApiCall, me: admin.Admin) -> web.Response:
    people = [_person_json(each) for each in await admin.people.everyone(me)]
    return ok(people=people, rolesInUse=await admin.roles.in_use(me))


@routes.patch("/admin/people")
@for_admins
async def change(call: ApiCall, me: admin.Admin) -> web.Response:
    account, body = inputs.required_query(call.request, "account"), await inputs.json_object(call.request)
    disabled, roles = body.get("disabled"), _roles(body)
    if not isinstance(disabled, bool | None) or (disabled is None and roles is None):
        raise ApiError(400, "give disabled, true or false, or roles, a list of names")
    await admin.people.change(me, account, disabled, roles)
    return ok()


@routes.delete("/admin/people")
@for_admins
async def erase(call: ApiCall, me: admin.Admin) -> web.Response:
    await asyncio.shield(admin.people.erase(me, inputs.required_query(call.request, "account")))
    return ok()


@routes.post("/admin/invites")
@for_admins
async def invite(call: ApiCall, me: admin.Admin) -> web.Response:
    body = await inputs.json_object(call.request) if call.request.body_exists else {}
    address, roles = call.mercury.sign_ins.address, _roles(body) or ()
    if account := inputs.string(body, "account"):
        made = await admin.people.let_in(me, address, account.strip(), roles)
    else:
        made = await admin.people.invite(me, address, inputs.string(body, "name") or "", roles)
    return ok(account=made.account, url=made.url, expiresAt=time_json(made.expires_at))


@routes.post("/admin/offboard")
@for_admins
async def offboard(call: ApiCall, me: admin.Admin) -> web.Response:
    account = inputs.required_query(call.request, "account")
    scheduled = [
        {
            "id": each.id,
            "recipient": each.recipient.id,
            "recipientName": each.recipient.name,
            "prompt": each.is_prompt,
            "dueAt": time_json(each.schedule.due_at),
            "cron": each.schedule.cron,
        }
        for each in await admin.people.offboard(me, account)
    ]
    return ok(scheduled=scheduled, exportCommand=admin.people.export_command(account))


def _roles(body: dict[str, Any]) -> list[str] | None:
    roles = body.get("roles")
    if roles is None or (isinstance(roles, list) and all(isinstance(each, str) for each in roles)):
        return roles
    raise ApiError(400, "roles must be a list of names")


def _person_json(listed: admin.people.Listed) -> dict[str, object]:
    return {
        "accounts": listed.person.accounts,
        "name": listed.name or None,
        "roles": listed.roles,
        "fixedRoles": sorted(listed.fixed_roles),
        "lastSeen": time_json(listed.person.last_seen_at),
        "disabled": listed.person.disabled,
        "invitationOpen": listed.awaits_sign_in,
    }
