"""Finds the caller of an HTTP request by its bearer token, for every channel that takes such tokens."""

from aiohttp import web

from mercury_bot.auth.api_tokens import Scope
from mercury_bot.auth.bearer_tokens import Authenticator, Bearer, TokenPaused
from mercury_bot.i18n import Catalog, accepted_languages
from mercury_bot.people import Caller, Client, NotAdmitted, People

AUTHENTICATOR = web.AppKey("authenticator", Authenticator)
"""The HTTP channel sets it, so that all channels share the issuers' keys."""


class AccessRefused(Exception):
    """Each channel words it in its own protocol's shape."""

    def __init__(
        self, status: int, message: str, catalog: Catalog | None = None, reason: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        self.headers |= {"Content-Language": catalog.language} if catalog else {}


def client_of(request: web.Request) -> Client:
    headers = request.headers
    return Client(accepted_languages(headers.get("Accept-Language", "")), headers.get("X-Time-Zone"))


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" and token.isascii() else ""


async def bearer_of(request: web.Request, people: People) -> Bearer:
    token = bearer_token(request)
    try:
        if token and (bearer := await request.config_dict[AUTHENTICATOR].identify(token)):
            return bearer
    except TokenPaused as paused:
        catalog = people.locale_defaults.catalog(client_of(request))
        raise AccessRefused(401, paused.said_in(catalog), catalog) from None
    raise AccessRefused(401, "unauthorized")


async def caller_of(request: web.Request, people: People) -> tuple[Caller, Scope | None]:
    """Authenticates and admits, or raises `AccessRefused`."""
    bearer = await bearer_of(request, people)
    try:
        caller = await people.admit(bearer.account, client_of(request), bearer.standing, groups=bearer.groups)
        return caller, bearer.scope
    except NotAdmitted as refused:
        status, catalog = 503 if refused.reason == "unavailable" else 403, refused.catalog
        raise AccessRefused(status, refused.said_in(catalog), catalog, refused.reason) from None
