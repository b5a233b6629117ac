"""What the routes share, and the checks that come before any of them: the token, then admission."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field

from mercury_bot.app import Mercury
from mercury_bot.auth.bearer_tokens import AuthProvider
from mercury_bot.conversations import Archive
from mercury_bot.i18n import Catalog, UserError, accepted_languages
from mercury_bot.memory import Visit
from mercury_bot.ops.drain import Drain
from mercury_bot.people import Caller, Client, NotAdmitted, Standing
from mercury_bot.settings.config import Env, Table
from mercury_bot.turn import Inbound, Turn, TurnRefused
from mercury_bot.turn.request import TooLong, TooMany

from .replies import Refusal, ok

CHANNEL = "http"


class HttpSettings(Table):
    cors_origin: Annotated[str, Field(pattern=r"^[ -~]+$"), Env("HTTP_SURFACE_CORS_ORIGIN")] = "*"
    resume_max_chars: Annotated[int | None, Field(ge=0), Env("HTTP_SURFACE_RESUME_MAX_CHARS")] = None
    verbatim_collection: str = "verbatim_archive"
    episodic_collection: str = "episodic_memory"
    facts_collection: str = "semantic_facts"


@dataclass(frozen=True)
class Surface:
    mercury: Mercury
    settings: HttpSettings
    providers: Sequence[AuthProvider]
    openapi: str
    drain: Drain
    started: float = field(default_factory=time.monotonic)


SURFACE = web.AppKey("http_surface", Surface)


@dataclass(frozen=True)
class Call:
    """A request from someone who has been let in."""

    request: web.Request
    surface: Surface
    caller: Caller

    @property
    def mercury(self) -> Mercury:
        return self.surface.mercury

    @property
    def archive(self) -> Archive:
        return Archive(self.caller.database, self.caller.space, CHANNEL)

    async def visit(self) -> Visit:
        return await Visit.begin(self.mercury.memories, self.caller)

    @property
    def translated(self) -> dict[str, str]:
        """The header for a response in the caller's language."""
        return {"Content-Language": self.caller.catalog.language}

    def translated_ok(self, **fields: object) -> web.Response:
        response = ok(**fields)
        response.headers.update(self.translated)
        return response

    def refusal(self, status: int, problem: UserError) -> Refusal:
        if isinstance(problem, NotAdmitted):
            return _not_admitted(problem, self.caller.catalog)
        return Refusal(status, problem.said_in(self.caller.catalog), self.translated)

    def start(self, inbound: Inbound) -> Turn:
        if self.surface.drain.has_begun:
            invoked = self.mercury.commands.match(inbound.text)
            if not (invoked and invoked[0].jumps_the_queue):
                message = self.caller.say("Mercury is shutting down. Try again in a moment.")
                raise Refusal(503, message, {"Retry-After": "1", **self.translated}, reason="unavailable")
        try:
            return self.mercury.turns.start(inbound)
        except TooMany as refused:
            headers = {"Retry-After": str(refused.retry_after_seconds), **self.translated}
            raise Refusal(429, str(refused), headers) from None
        except TurnRefused as refused:
            raise Refusal(
                413 if isinstance(refused, TooLong) else 400, str(refused), self.translated
            ) from None


def client_of(request: web.Request) -> Client:
    headers = request.headers
    return Client(accepted_languages(headers.get("Accept-Language", "")), headers.get("X-Time-Zone"))


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" and token.isascii() else ""


async def admitted(request: web.Request) -> Call:
    token, surface = bearer_token(request), request.app[SURFACE]
    for provider in surface.providers if token else ():
        if account := await provider.account_for(token):
            return await admit(
                request, account, None if provider is surface.mercury.sign_ins else Standing.SIGNED_IN
            )
    raise Refusal(401, "unauthorized", {"WWW-Authenticate": "Bearer"})


async def admit(request: web.Request, account: str, standing: Standing | None = Standing.SIGNED_IN) -> Call:
    surface = request.app[SURFACE]
    try:
        return Call(
            request, surface, await surface.mercury.people.admit(account, client_of(request), standing)
        )
    except NotAdmitted as refused:
        raise _not_admitted(refused, refused.catalog) from None


def _not_admitted(refused: NotAdmitted, catalog: Catalog) -> Refusal:
    status = 503 if refused.reason == "unavailable" else 403
    return Refusal(
        status, refused.said_in(catalog), {"Content-Language": catalog.language}, reason=refused.reason
    )


def signed_in(handler: Callable[[Call], Awaitable[web.StreamResponse]]) -> Handler:
    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        call = await admitted(request)
        try:
            return await handler(call)
        except NotAdmitted as refused:  # their identity changed while the request was under way
            raise _not_admitted(refused, call.caller.catalog) from None

    return guarded
