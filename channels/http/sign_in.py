"""Routes to get a bearer token from a one-time link or an OpenID Connect issuer, and to revoke it."""

import logging
import secrets
from typing import Any

from aiohttp import web

from mercury_bot.channel import (
    N_,
    TOKEN_DAYS,
    OidcTokens,
    ServiceDown,
    Token,
    TurnContext,
    bearer_token,
    client_of,
    clock,
    one_line,
    sanitize,
)

from . import inputs
from .api_call import STATE, ApiCall, admit, signed_in, with_context
from .responses import NO_STORE, ApiError, language_header, ok

log = logging.getLogger(__name__)

# An issuer cannot be asked later whether an account still exists, so people sign in again each day.
OIDC_LIFETIME = 12 * clock.HOUR
MAX_DEVICE_CHARS = 100
_ISSUER_DOWN = N_("The sign-in service cannot be reached. Try again in a moment.")

routes = web.RouteTableDef()


@routes.get("/sign-in")
async def sign_in_methods(request: web.Request) -> web.Response:
    state = request.app[STATE]
    issuers = [{"name": name, "host": issuer.host} for name, issuer in _issuers(request).items()]
    return ok(issuers=issuers, links=state.mercury.sign_ins.address is not None)


@routes.post("/sign-in")
async def redeem(request: web.Request) -> web.Response:
    body = await inputs.json_object(request)
    sign_ins, code = request.app[STATE].mercury.sign_ins, inputs.required_string(body, "code")
    token = await sign_ins.redeem(code, _device(body)) if sign_ins.address else None
    if not token:
        raise _translated_error(
            request, 400, N_("That sign-in link has expired or was already used. Ask for a new one.")
        )
    return _token_response(token)


@routes.post("/sign-in/oidc")
async def begin_oidc(request: web.Request) -> web.Response:
    """The browser keeps the state and the verifier, so nothing is stored for an unknown visitor."""
    body = await inputs.json_object(request)
    issuer, redirect_uri = _issuer(request, body), inputs.required_string(body, "redirectUri")
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    if not (client := await issuer.client()):
        raise _translated_error(request, 503, _ISSUER_DOWN)
    return ok(NO_STORE, url=client.login_url(redirect_uri, state, verifier), state=state, verifier=verifier)


@routes.post("/sign-in/oidc/token")
async def finish_oidc(request: web.Request) -> web.Response:
    body = await inputs.json_object(request)
    issuer = _issuer(request, body)
    code, redirect_uri, verifier = (
        inputs.required_string(body, name) for name in ("code", "redirectUri", "verifier")
    )
    try:
        found = await issuer.identify_by_code(code, redirect_uri, verifier)
    except ServiceDown:
        raise _translated_error(request, 503, _ISSUER_DOWN) from None
    if not found:
        raise _translated_error(request, 400, N_("The sign-in was refused. Try again."))
    call = await admit(request, found.account, groups=found.groups)
    return _token_response(await call.mercury.sign_ins.issue(found.account, OIDC_LIFETIME, _device(body)))


@routes.post("/tokens")
@signed_in
async def exchange(call: ApiCall) -> web.Response:
    """Gives a browser a token of its own for a pasted static one, so that it can be listed and signed out."""
    device, sign_ins = _device(await inputs.json_object(call.request)), call.mercury.sign_ins
    # An issued token must not renew itself, nor outlast an issuer's word. This grants no more than `/web`.
    is_static = call.standing is not None and call.caller.account.startswith("static:")
    if not (is_static and sign_ins.address):
        raise ApiError(409, "this token cannot be exchanged")
    return _token_response(await sign_ins.issue(call.caller.account, TOKEN_DAYS * clock.DAY, device))


@routes.get("/tokens")
@with_context
async def tokens(call: ApiCall, context: TurnContext) -> web.Response:
    own = bearer_token(call.request)
    return ok(
        tokens=[
            {
                "id": each.id,
                "account": each.account,
                "device": each.device,
                "createdAt": clock.iso(each.created_at),
                "expiresAt": clock.iso(each.expires_at),
                "current": each.is_for(own),
            }
            for each in await context.accounts.browsers()
        ]
    )


@routes.delete("/tokens")
@with_context
async def revoke(call: ApiCall, context: TurnContext) -> web.Response:
    token_id = inputs.valid_text("id", inputs.required_query(call.request, "id"))
    if not await context.accounts.sign_out(token_id):
        raise ApiError(404, "no such token")
    return ok()


def _issuers(request: web.Request) -> dict[str, OidcTokens]:
    return request.app[STATE].authenticator.issuers.by_name


def _issuer(request: web.Request, body: dict[str, Any]) -> OidcTokens:
    if not (issuer := _issuers(request).get(inputs.required_string(body, "issuer"))):
        raise ApiError(400, "unknown issuer")
    return issuer


def _device(body: dict[str, Any]) -> str:
    return one_line(sanitize(inputs.string(body, "device") or ""))[:MAX_DEVICE_CHARS]


def _token_response(token: Token) -> web.Response:
    return ok(NO_STORE, token=token.secret, account=token.account, expiresAt=clock.iso(token.expires_at))


def _translated_error(request: web.Request, status: int, message: str) -> ApiError:
    catalog = request.app[STATE].mercury.people.locale_defaults.catalog(client_of(request))
    return ApiError(status, catalog.say(message), language_header(catalog))
