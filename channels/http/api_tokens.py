"""Routes to make, list and revoke the named tokens with which other programs call Mercury."""

from aiohttp import web

from mercury_bot.channel import ApiToken, ApiTokens, clock, one_line

from . import inputs
from .api_call import ApiCall, signed_in
from .responses import NO_STORE, ApiError, ok
from .sign_in import OIDC_LIFETIME

MAX_NAME_CHARS = 100

routes = web.RouteTableDef()


@routes.get("/api-tokens")
@signed_in
async def listing(call: ApiCall) -> web.Response:
    tokens = await ApiTokens(call.caller.database).of(call.caller.person.accounts)
    return ok(tokens=[_token_json(call, each) for each in tokens])


@routes.post("/api-tokens")
@signed_in
async def add(call: ApiCall) -> web.Response:
    body = await inputs.json_object(call.request)
    name, scope = one_line(inputs.required_string(body, "name")), body.get("scope", "read")
    if len(name) > MAX_NAME_CHARS:
        raise ApiError(400, f"name is longer than {MAX_NAME_CHARS} characters")
    if scope not in ("read", "write"):
        raise ApiError(400, 'scope must be "read" or "write"')
    tokens, until = ApiTokens(call.caller.database), await _vouched_until(call)
    with call.user_errors_as(409):
        new, secret = await tokens.add(call.caller.account, name, scope, until)
    return ok(NO_STORE, token=secret, **_token_json(call, new))


@routes.delete("/api-tokens")
@signed_in
async def revoke(call: ApiCall) -> web.Response:
    token_id = inputs.valid_text("id", inputs.required_query(call.request, "id"))
    if not await ApiTokens(call.caller.database).revoke(
        call.caller.account, call.caller.person.accounts, token_id
    ):
        raise ApiError(404, "no such token")
    return ok()


async def _vouched_until(call: ApiCall) -> int | None:
    """An issuer cannot be asked whether an account still exists, so its word lasts as long as a sign-in."""
    account = call.caller.account
    if account.partition(":")[0] not in call.state.authenticator.issuers.by_name:
        return None
    if call.standing:  # The request came with the issuer's own token.
        return clock.now() + OIDC_LIFETIME
    return max((each.expires_at for each in await call.mercury.sign_ins.of([account])), default=clock.now())


def _token_json(call: ApiCall, token: ApiToken) -> dict[str, object]:
    pauses_at = token.pauses_at(call.state.authenticator.grace)
    return {
        "id": token.id,
        "name": token.name,
        "account": token.account,
        "scope": token.scope,
        "createdAt": clock.iso(token.created_at),
        "usedAt": token.used_at and clock.iso(token.used_at),
        "pausesAt": pauses_at and clock.iso(pauses_at),
    }
