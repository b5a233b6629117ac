"""Routes for the caller's own settings, linked accounts, allowed sites and logins to other services."""

import asyncio

from aiohttp import web

from mercury_bot.channel import (
    CALLBACK_PATH,
    CLIENT_DOCUMENT_PATH,
    Catalog,
    LoginFailed,
    NotYours,
    TurnContext,
    client_of,
    clock,
    current_zones,
)

from . import inputs
from .api_call import STATE, ApiCall, signed_in, with_context
from .responses import NO_STORE, ApiError, etag_header, language_header, ok

SETTING_NAMES = {"name": "name", "language": "language", "timeZone": "time_zone"}
BAD_BODY = 'the body must be {"timeZone": "<IANA name>"}'

routes = web.RouteTableDef()


@routes.post("/link")
@with_context
async def link(call: ApiCall, context: TurnContext) -> web.Response:
    issued, links = await context.accounts.link_code()
    return ok(
        NO_STORE,
        code=issued.code,
        expiresAt=clock.iso(issued.expires_at),
        **({"links": links} if links else {}),
    )


@routes.delete("/link")
@with_context
async def cancel_link(_call: ApiCall, context: TurnContext) -> web.Response:
    await context.accounts.cancel_link_code()
    return ok()


@routes.get("/time-zones")
@signed_in
async def time_zones(_call: ApiCall) -> web.Response:
    return ok(timeZones=current_zones())


@routes.get("/accounts")
@signed_in
async def accounts(call: ApiCall) -> web.Response:
    caller = call.caller
    listed = [{"id": account, "current": account == caller.account} for account in caller.person.accounts]
    return ok(accounts=listed, roles=sorted(caller.roles))


@routes.delete("/accounts")
@with_context
async def unlink(call: ApiCall, context: TurnContext) -> web.Response:
    account = inputs.required_query(call.request, "id")
    with call.user_errors_as(409):
        try:
            left, took_data = await context.accounts.unlink(account)
        except NotYours:
            raise ApiError(404, "no such account") from None
    return ok(unlinked=left, dataReturned=took_data)


@routes.get("/sites")
@with_context
async def sites(call: ApiCall, context: TurnContext) -> web.Response:
    return ok(sites=await context.sites.all())


@routes.delete("/sites")
@with_context
async def revoke(call: ApiCall, context: TurnContext) -> web.Response:
    host = inputs.required_query(call.request, "host")
    if not await context.sites.revoke(host):
        raise ApiError(404, "no such site")
    return ok()


@routes.get("/me")
@signed_in
async def read_settings(call: ApiCall) -> web.Response:
    person = call.caller.person
    settings = {field: getattr(person, setting) for field, setting in SETTING_NAMES.items()}
    return ok(etag_header(person.settings_text) | NO_STORE, **settings)


@routes.patch("/me")
@signed_in
async def change_settings(call: ApiCall) -> web.Response:
    body = await inputs.json_object(call.request, BAD_BODY)
    given = [field for field in SETTING_NAMES if field in body]
    clears_name = body.get("clearName") is True
    if not (given or clears_name) or not isinstance(body.get("timeZone", ""), str):
        raise ApiError(400, BAD_BODY)
    for field in given:
        if not isinstance(body[field], str):
            raise ApiError(400, f"{field} must be a string")
        inputs.valid_text(field, body[field])
    with call.user_errors_as(400):
        settings = {SETTING_NAMES[field]: body[field] for field in given}
        await call.caller.save(
            **settings, clears_name=clears_name, expected=inputs.expected_versions(call.request)
        )
    person = call.caller.person
    return ok(
        etag_header(person.settings_text), **{field: getattr(person, SETTING_NAMES[field]) for field in given}
    )


# A service redirects here after a login. The single-use `state` is the only credential, so a link checker's
# HEAD request must not use it up.
@routes.get(CALLBACK_PATH, allow_head=False)
async def service_login_callback(request: web.Request) -> web.Response:
    mercury, client = request.app[STATE].mercury, client_of(request)
    if not mercury.settings.server.public_url:
        raise ApiError(404, "not found")
    state, code, error = (request.query.get(name, "") for name in ("state", "code", "error"))
    try:
        service = await asyncio.shield(mercury.logins.complete(state, code, error, request.query.get("iss")))
    except LoginFailed as failed:
        catalog = mercury.people.locale_defaults.catalog(client, failed.language)
        return _text_page(400, failed.said_in(catalog), catalog)
    catalog = mercury.people.locale_defaults.catalog(client)
    text = catalog.say("You are signed in to {service}. Go back to Mercury and ask again.", service=service)
    return _text_page(200, text, catalog)


# An authorisation server reads this when Mercury gives it this address as its client id.
@routes.get(CLIENT_DOCUMENT_PATH)
async def client_document(request: web.Request) -> web.Response:
    if not (document := request.app[STATE].mercury.logins.clients.document):
        raise ApiError(404, "not found")
    return web.json_response(document, headers={"Cache-Control": "max-age=3600"})


def _text_page(status: int, text: str, catalog: Catalog) -> web.Response:
    headers = {**NO_STORE, "Referrer-Policy": "no-referrer", **language_header(catalog)}
    return web.Response(status=status, text=text, headers=headers)
