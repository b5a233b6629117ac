"""Authenticates a request, and gives its route an `ApiCall` with the caller and the shared state."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field

from mercury_bot.channel import (
    Authenticator,
    Caller,
    Catalog,
    Client,
    Drain,
    Env,
    Mercury,
    Message,
    NotAdmitted,
    Origin,
    Request,
    Stale,
    Standing,
    Table,
    TooLong,
    TooMany,
    Turn,
    TurnContext,
    TurnRefused,
    UserError,
    accepted_languages,
)

from .responses import ApiError, language_header, ok
from .stored_turns import CHANNEL
from .turn_runner import TurnRunner


class HttpSettings(Table):
    cors_origin: Annotated[str, Field(pattern=r"^[ -~]+$"), Env("HTTP_SURFACE_CORS_ORIGIN")] = "*"
    resume_max_chars: Annotated[int | None, Field(ge=0), Env("HTTP_SURFACE_RESUME_MAX_CHARS")] = None
    verbatim_collection: str = "verbatim_archive"
    episodic_collection: str = "episodic_memory"
    facts_collection: str = "semantic_facts"


@dataclass(frozen=True)
class HttpState:
    mercury: Mercury
    settings: HttpSettings
    authenticator: Authenticator
    openapi: str
    drain: Drain
    turns: TurnRunner
    importing: set[str] = field(default_factory=set)
    """The people who have an import under way."""
    upload_bytes: Counter[str] = field(default_factory=Counter)
    """How much each person has uploaded in requests that are still open."""
    started: float = field(default_factory=time.monotonic)


STATE = web.AppKey("http_surface", HttpState)


@dataclass(frozen=True)
class ApiCall:
    """An HTTP request from a caller who has been authenticated and admitted."""

    request: web.Request
    state: HttpState
    caller: Caller
    standing: Standing | None

    @property
    def mercury(self) -> Mercury:
        return self.state.mercury

    def origin(self, conversation: str | None) -> Origin:
        return Origin(
            self.caller, CHANNEL, conversation, resume_max_chars=self.state.settings.resume_max_chars
        )

    async def context(self, conversation: str | None = None) -> TurnContext:
        """Opens the caller's data, as a turn does."""
        return await TurnContext.open(self.mercury, self.origin(conversation))

    @property
    def language_header(self) -> dict[str, str]:
        return language_header(self.caller.catalog)

    def translated_ok(self, **fields: object) -> web.Response:
        return ok(self.language_header, **fields)

    def error(self, status: int, message: str, **fields: object) -> ApiError:
        """Returns an error whose message is in the caller's language."""
        return ApiError(status, message, self.language_header, **fields)

    @contextmanager
    def user_errors_as(self, status: int) -> Iterator[None]:
        """Turns a `UserError` that the block raises into a response with this status."""
        try:
            yield
        except NotAdmitted:
            raise  # `signed_in` gives it a status of its own.
        except UserError as problem:
            raise self.error(status, problem.said_in(self.caller.catalog)) from None

    def start(self, conversation: str | None, request: Request) -> Turn:
        with self.refusals_as_errors(request):
            return self.mercury.turns.start(self.origin(conversation), request)

    def is_urgent(self, request: Request) -> bool:
        return isinstance(request, Message) and self.mercury.is_urgent(request.text)

    @contextmanager
    def refusals_as_errors(self, request: Request) -> Iterator[None]:
        """Surrounds the code that accepts a turn."""
        if self.state.drain.has_begun and not self.is_urgent(request):
            message = self.caller.say("Mercury is shutting down. Try again in a moment.")
            raise ApiError(503, message, {"Retry-After": "1", **self.language_header}, reason="unavailable")
        try:
            yield
        except TooMany as refused:
            headers = {"Retry-After": str(refused.retry_after_seconds), **self.language_header}
            raise ApiError(429, str(refused), headers) from None
        except TurnRefused as refused:
            raise self.error(413 if isinstance(refused, TooLong) else 400, str(refused)) from None


def client_of(request: web.Request) -> Client:
    headers = request.headers
    return Client(accepted_languages(headers.get("Accept-Language", "")), headers.get("X-Time-Zone"))


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" and token.isascii() else ""


async def authenticate(request: web.Request) -> ApiCall:
    if (token := bearer_token(request)) and (found := await request.app[STATE].authenticator.identify(token)):
        return await admit(request, *found)
    raise ApiError(401, "unauthorized", {"WWW-Authenticate": "Bearer"})


async def admit(
    request: web.Request, account: str, standing: Standing | None = Standing.SIGNED_IN
) -> ApiCall:
    state = request.app[STATE]
    try:
        caller = await state.mercury.people.admit(account, client_of(request), standing)
    except NotAdmitted as refused:
        raise _not_admitted(refused, refused.catalog) from None
    return ApiCall(request, state, caller, standing)


def _not_admitted(refused: NotAdmitted, catalog: Catalog) -> ApiError:
    status = 503 if refused.reason == "unavailable" else 403
    return ApiError(status, refused.said_in(catalog), language_header(catalog), reason=refused.reason)


def signed_in(handler: Callable[[ApiCall], Awaitable[web.StreamResponse]]) -> Handler:
    """Decorates a route that needs a bearer token, and passes it the `ApiCall`."""

    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        call = await authenticate(request)
        try:
            return await handler(call)
        except Stale:
            raise call.error(
                412, call.caller.say("That was changed elsewhere since you opened it.")
            ) from None
        except NotAdmitted as refused:  # The caller's identity changed while the request was running.
            raise _not_admitted(refused, call.caller.catalog) from None

    return guarded


def with_context(handler: Callable[[ApiCall, TurnContext], Awaitable[web.StreamResponse]]) -> Handler:
    """Like `signed_in`, but also passes a `TurnContext` with the caller's data."""

    @signed_in
    @wraps(handler)
    async def opened(call: ApiCall) -> web.StreamResponse:
        return await handler(call, await call.context())

    return opened
