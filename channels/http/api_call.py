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
    NOT_WITH_A_TOKEN,
    READ_ONLY,
    AccessRefused,
    Authenticator,
    Caller,
    Catalog,
    Drain,
    Env,
    ErasureUnfinished,
    Mercury,
    Message,
    NotAdmitted,
    Origin,
    OutOfScope,
    Request,
    Scope,
    Stale,
    Standing,
    Table,
    TooLong,
    TooMany,
    Turn,
    TurnContext,
    TurnRefused,
    UserError,
    bearer_of,
    client_of,
)

from . import inputs
from .responses import ApiError, language_header, ok
from .stored_turns import CHANNEL
from .turn_runner import TurnRunner

# These paths give or show access, or are an admin's. A stored turn's stream can hold a sign-in link.
CLOSED_TO_NAMED_TOKENS = ("/admin", "/api-tokens", "/link", "/tokens", "/turn/events", "/wiki/submissions")
ONLY_READ_BY_NAMED_TOKENS = ("/accounts", "/knowledge")


class HttpSettings(Table):
    cors_origin: Annotated[str, Field(pattern=r"^[ -~]+$"), Env("HTTP_SURFACE_CORS_ORIGIN")] = "*"
    resume_max_chars: Annotated[int | None, Field(ge=0), Env("HTTP_SURFACE_RESUME_MAX_CHARS")] = None
    oidc_grace_days: Annotated[int, Field(ge=0, le=3650), Env("HTTP_SURFACE_OIDC_GRACE_DAYS")] = 0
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
    scope: Scope | None = None
    """It is "read" or "write" for a named API token, and None for every other token."""

    @property
    def mercury(self) -> Mercury:
        return self.state.mercury

    def origin(self, conversation: str | None) -> Origin:
        return Origin(
            self.caller,
            CHANNEL,
            conversation,
            resume_max_chars=self.state.settings.resume_max_chars,
            scope=self.scope,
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
        except (NotAdmitted, ErasureUnfinished):
            raise  # `signed_in` gives these a status of their own.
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
            self.mercury.turns.check_scope(self.caller, self.scope, request)
            yield
        except OutOfScope as refused:
            raise self.error(403, str(refused), reason="scope") from None
        except TooMany as refused:
            headers = {"Retry-After": str(refused.retry_after_seconds), **self.language_header}
            raise ApiError(429, str(refused), headers) from None
        except TurnRefused as refused:
            raise self.error(413 if isinstance(refused, TooLong) else 400, str(refused)) from None


async def authenticate(request: web.Request) -> ApiCall:
    try:
        bearer = await bearer_of(request, request.app[STATE].mercury.people)
    except AccessRefused as refused:
        raise ApiError(refused.status, str(refused), refused.headers) from None
    call = await admit(request, *bearer)
    if call.scope and (refusal := _refusal_of_a_named_token(request, call.scope)):
        raise call.error(403, call.caller.say(refusal), reason="scope")
    return call


def _refusal_of_a_named_token(request: web.Request, scope: Scope) -> str | None:
    path, is_a_read = request.path, request.method in ("GET", "HEAD")
    if path.startswith(CLOSED_TO_NAMED_TOKENS) or (path == "/conversation" and inputs.flag(request, "turns")):
        return NOT_WITH_A_TOKEN
    if is_a_read:
        return None
    if path.startswith(ONLY_READ_BY_NAMED_TOKENS):
        return NOT_WITH_A_TOKEN
    return READ_ONLY if scope == "read" else None


async def admit(
    request: web.Request,
    account: str,
    standing: Standing | None = Standing.SIGNED_IN,
    scope: Scope | None = None,
    groups: frozenset[str] | None = None,
) -> ApiCall:
    state = request.app[STATE]
    try:
        caller = await state.mercury.people.admit(account, client_of(request), standing, groups=groups)
        await state.mercury.activity.note(caller)
    except NotAdmitted as refused:
        raise _not_admitted(refused, refused.catalog) from None
    return ApiCall(request, state, caller, standing, scope)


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
        except ErasureUnfinished as unfinished:
            raise call.error(503, unfinished.said_in(call.caller.catalog), reason="unavailable") from None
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
