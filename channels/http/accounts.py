"""The caller's linked accounts, and the sites that they have always allowed."""

from aiohttp import web

from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.i18n import UserError
from mercury_bot.linking.codes import NotYours
from mercury_bot.util import clock

from . import inputs
from .replies import Refusal, ok
from .surface import Call, signed_in

routes = web.RouteTableDef()


@routes.post("/link")
@signed_in
async def link(call: Call) -> web.Response:
    issued = await call.mercury.linking.issue(call.caller)
    links = {channel: link.format(issued.code) for channel, link in call.mercury.linking.deep_links.items()}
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
@signed_in
async def unlink(call: Call) -> web.Response:
    account = inputs.required_query(call.request, "id")
    try:
        left, took_data = await call.mercury.linking.unlink(call.caller.person, account, call.caller)
    except NotYours:
        raise Refusal(404, "no such account") from None
    except UserError as problem:
        raise call.refusal(409, problem) from None
    return ok(unlinked=left, dataReturned=took_data)


@routes.get("/sites")
@signed_in
async def sites(call: Call) -> web.Response:
    return ok(sites=await AllowedSites(call.caller).all())


@routes.delete("/sites")
@signed_in
async def revoke(call: Call) -> web.Response:
    host = inputs.required_query(call.request, "host")
    if not await AllowedSites(call.caller).revoke(host):
        raise Refusal(404, "no such site")
    return ok()
