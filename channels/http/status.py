"""Routes for the server's version, its health and its OpenAPI document."""

import asyncio
import time
from contextlib import suppress
from importlib.resources import files

import psutil
from aiohttp import web

from mercury_bot.channel import StoreError, __version__

from .api_call import STATE, authenticate
from .responses import ok

routes = web.RouteTableDef()


def openapi_document() -> str:
    text = (files(__package__) / "openapi.yaml").read_text(encoding="utf-8")
    return text.replace("version: 0.0.0", f"version: {__version__}", 1)


@routes.get("/version")
async def version(_request: web.Request) -> web.Response:
    return ok(version=__version__)


@routes.get("/openapi.yaml")
async def openapi(request: web.Request) -> web.Response:
    return web.Response(text=request.app[STATE].openapi, content_type="text/yaml")


@routes.get("/health")
async def health(request: web.Request) -> web.Response:
    with suppress(StoreError):  # Admission needs the database, whose failure this route must report.
        await authenticate(request)
    state = request.app[STATE]
    store, model, index, rss = await asyncio.gather(
        state.mercury.database.reachable(),
        state.mercury.model.reachable(),
        state.mercury.embeddings.reachable(),
        asyncio.to_thread(lambda: psutil.Process().memory_info().rss),
    )
    return ok(
        uptimeSeconds=round(time.monotonic() - state.started, 3),
        memory={"rss": rss},
        conversationStoreReachable=store,
        vectorIndexReachable=index,
        qdrantReachable=index,
        modelReachable=model,
        ollamaReachable=model,
        channels={name: {"connected": is_up} for name, is_up in state.mercury.channels_connected.items()},
    )
