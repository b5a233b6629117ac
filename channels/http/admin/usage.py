"""Routes to read usage and cost, and to read and set budgets."""

from datetime import date
from typing import cast, get_args

from aiohttp import web

from mercury_bot.channel import BYTE_ORDER_MARK, admin

from .. import inputs
from ..api_call import ApiCall
from ..responses import ApiError, ok
from .guard import csv_headers, for_admins, query, wants_csv

routes = web.RouteTableDef()


@routes.get("/admin/usage")
@for_admins
async def report(call: ApiCall, me: admin.Admin) -> web.Response:
    if (by := query(call, "by") or "person") not in get_args(admin.usage.Grouping):
        raise ApiError(400, "invalid by: it is person, room, model or day")
    days = inputs.whole_number(call.request, "days", admin.usage.DEFAULT_DAYS)
    found = await admin.usage.report(me, cast(admin.usage.Grouping, by), days, _last_day(call))
    if wants_csv(call):
        body = (BYTE_ORDER_MARK + found.as_csv()).encode()
        return web.Response(body=body, headers=csv_headers(f"mercury-usage-by-{by}.csv"))
    rows = [
        {
            by: line.of.id or None,
            "name": line.of.name or None,
            "turns": line.turns,
            "tokens": line.tokens,
            "inputTokens": line.input_tokens,
            "outputTokens": line.output_tokens,
            "cost": line.cost,
            "unpricedTokens": line.unpriced_tokens,
        }
        for line in found.lines
    ]
    return ok(rows=rows, since=str(found.first_day), until=str(found.last_day), currency=found.currency)


@routes.get("/admin/budgets")
@for_admins
async def list_budgets(call: ApiCall, me: admin.Admin) -> web.Response:
    budgets = [
        {
            "kind": each.kind,
            "id": each.of.id or None,
            "name": each.of.name or None,
            "tokens": each.tokens,
            "spent": each.spent,
        }
        for each in await admin.usage.all_budgets(me)
    ]
    return ok(budgets=budgets, defaultDailyTokens=call.mercury.settings.usage.daily_tokens)


@routes.patch("/admin/budgets")
@for_admins
async def set_budget(call: ApiCall, me: admin.Admin) -> web.Response:
    account, room = query(call, "account"), query(call, "room")
    tokens = (await inputs.json_object(call.request)).get("tokens", "")
    if tokens is not None and type(tokens) is not int:
        raise ApiError(400, "give tokens, a whole number, or null to remove the budget")
    # An empty value must not be taken for the instance's budget.
    if (account and room) or (call.request.query and not (account or room)):
        raise ApiError(400, "give ?account or ?room, or no query for the instance's budget")
    await admin.usage.set_budget(me, tokens, account, room)
    return ok()


def _last_day(call: ApiCall) -> date | None:
    try:
        return date.fromisoformat(until) if (until := query(call, "until")) else None
    except ValueError:
        raise ApiError(400, "invalid until: write a day as 2026-01-31") from None
