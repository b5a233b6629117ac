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
from mercury_bot.config import Env, Table
from mercury_bot.conversations import Archive
from mercury_bot.i18n import accepted_languages
from mercury_bot.people import Caller, Client

from .auth import AuthProvider, authenticate
from .replies import Refusal

CHANNEL = "http"


class HttpSettings(Table):
    cors_origin: Annotated[str, Field(pattern=r"^[ -~]+$"), Env("HTTP_SURFACE_CORS_ORIGIN")] = "*"
    resume_max_chars: Annotated[int | None, Field(ge=0), Env("HTTP_SURFACE_RESUME_MAX_CHARS")] = None


@dataclass(frozen=True)
class Surface:
    mercury: Mercury
    settings: HttpSettings
    providers: Sequence[AuthProvider]
    openapi: str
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
        return self.mercury.archive(self.caller, CHANNEL)

    @property
    def translated(self) -> dict[str, str]:
        """The header for a response in the caller's language."""
        return {"Content-Language": self.caller.catalog.language}


def client_of(request: web.Request) -> Client:
    headers = request.headers
    return Client(accepted_languages(headers.get("Accept-Language", "")), headers.get("X-Time-Zone"))


async def admitted(request: web.Request) -> Call:
    surface = request.app[SURFACE]
    account = await authenticate(surface.providers, request.headers.get("Authorization", ""))
    if account is None:
        raise Refusal(401, "unauthorized", {"WWW-Authenticate": "Bearer"})
    return Call(request, surface, await surface.mercury.people.admit(account, client_of(request)))


def signed_in(handler: Callable[[Call], Awaitable[web.StreamResponse]]) -> Handler:
    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        return await handler(await admitted(request))

    return guarded
