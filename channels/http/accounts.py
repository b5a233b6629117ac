"""The caller's linked accounts, and the sites that they have always allowed."""

from aiohttp import web

from mercury_bot.channel import NotYours, TurnContext, UserError, clock

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in, with_context

routes = web.RouteTableDef()


@routes.post("/link")
@with_context
async def link(call: Call, context: TurnContext) -> web.Response:
    issued, links = await context.accounts.link_code()
    response = ok(
        code=issued.code, expiresAt=clock.iso(issued.expires_at), **({"links": links} if links else {})
    )
    response.headers["Cache-Control"] = "no-store"
    return response


@routes.get("/accounts")
@signed_in
async def accounts(call: Call) -> web.Response:
    caller = call.caller
    listed = [{"id": account, "current": account == caller.account} for account in caller.person.accounts]
    return ok(accounts=listed, roles=sorted(caller.roles))


@routes.delete("/accounts")
@with_context
async def unlink(call: Call, context: TurnContext) -> web.Response:
    account = inputs.required_query(call.request, "id")
    try:
        left, took_data = await context.accounts.unlink(account)
    except NotYours:
        raise Refusal(404, "no such account") from None
    except UserError as problem:
        raise call.refusal(409, problem) from None
    return ok(unlinked=left, dataReturned=took_data)


@routes.get("/sites")
@with_context
async def sites(call: Call, context: TurnContext) -> web.Response:
    return ok(sites=await context.sites.all())


@routes.delete("/sites")
@with_context
async def revoke(call: Call, context: TurnContext) -> web.Response:
    host = inputs.required_query(call.request, "host")
    if not await context.sites.revoke(host):
        raise Refusal(404, "no such site")
    return ok()
