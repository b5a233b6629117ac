"""The OpenAI-compatible endpoint under `/v1`, which lets any chat client use Mercury as its model."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Annotated

from aiohttp import web

from mercury_bot.channel import (
    MAX_BODY_BYTES,
    Caller,
    ChannelOff,
    Env,
    Finding,
    Host,
    Origin,
    Section,
    Settings,
    Table,
    TooMany,
    caller_of,
    clock,
    has_auth_provider,
    ok,
    shorten,
)

from .completions import MODEL, Completion
from .errors import OpenAiError, failures_in_openai_shape
from .requests import MAX_REQUEST_BYTES, Chat, parse

CHANNEL = "openai"
# A request that is larger than other routes allow takes memory, and then disk until it is answered.
MOST_LARGE_OF_ONE, MOST_LARGE_OF_ALL = 4, 16


class OpenAiSettings(Table):
    enabled: Annotated[bool, Env("MERCURY_SERVE_OPENAI")] = True


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    _require_on(host.section, host.mercury.settings)
    app, routes = web.Application(middlewares=[failures_in_openai_shape]), _Routes(host)
    app.router.add_get("/models", routes.list_models)
    app.router.add_get("/models/{name}", routes.describe_model)
    app.router.add_post("/chat/completions", routes.complete)
    host.web.add_subapp("/v1", app)
    yield


async def doctor_checks(section: Section, settings: Settings) -> AsyncIterator[Finding]:
    _require_on(section, settings)
    yield ok("OpenAI's clients can connect at /v1.")


def _require_on(section: Section, settings: Settings) -> None:
    if not (section.read(OpenAiSettings).enabled and has_auth_provider(settings.auth)):
        raise ChannelOff


class _Routes:
    def __init__(self, host: Host) -> None:
        self._mercury = host.mercury
        self._drain = host.drain
        self._model = {
            "id": MODEL,
            "object": "model",
            "created": clock.now() // clock.SECOND,
            "owned_by": MODEL,
        }
        self._large = Counter[str]()

    async def list_models(self, request: web.Request) -> web.Response:
        await caller_of(request, self._mercury.people)
        return web.json_response({"object": "list", "data": [self._model]})

    async def describe_model(self, request: web.Request) -> web.Response:
        await caller_of(request, self._mercury.people)
        _require_our_model(request.match_info["name"])
        return web.json_response(self._model)

    async def complete(self, request: web.Request) -> web.StreamResponse:
        caller, scope = await caller_of(request, self._mercury.people)
        with ExitStack() as until_answered:
            chat = await asyncio.to_thread(parse, await self._body(request, caller, until_answered))
            _require_our_model(chat.options.model or MODEL)
            if self._drain.has_begun:
                message = caller.say("Mercury is shutting down. Try again in a moment.")
                raise OpenAiError(503, message, headers={"Retry-After": "1"})
            origin = Origin(caller, CHANNEL, None, scope=scope, history=chat.history)
            turn = self._mercury.turns.start(origin, chat.message)
            until_answered.callback(turn.abandon)
            completion = Completion(turn, caller.catalog, chat.options)
            return await (completion.streamed(request) if chat.options.stream else completion.whole())

    async def _body(self, request: web.Request, caller: Caller, until_answered: ExitStack) -> bytearray:
        body = bytearray()
        async for chunk in request.content.iter_any():
            if (size := max(len(body) + len(chunk), request.content_length or 0)) > MAX_REQUEST_BYTES:
                raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, size)
            if len(body) <= MAX_BODY_BYTES < len(body) + len(chunk):
                until_answered.enter_context(self._counted_as_large(caller))
            body += chunk
        return body

    @contextmanager
    def _counted_as_large(self, caller: Caller) -> Iterator[None]:
        own = Counter([caller.person.id])
        if self._large[caller.person.id] >= MOST_LARGE_OF_ONE or self._large.total() >= MOST_LARGE_OF_ALL:
            raise TooMany(caller.say("Too many files are waiting to be read. Try again in a moment."), 10)
        self._large += own
        try:
            yield
        finally:
            self._large -= own


def _require_our_model(name: str) -> None:
    if name.lower() != MODEL:
        message = f"There is no model {shorten(name, 60)}. Use {MODEL}."
        raise OpenAiError(404, message, code="model_not_found", param="model")
