"""Liveness and readiness, for a supervisor or a load balancer. They need no token, so they give no reason."""

import asyncio

from aiohttp import web

from mercury_bot.ops.drain import Drain
from mercury_bot.store import Database

DATABASE_SECONDS = 2


class Probes:
    def __init__(self, database: Database, drain: Drain) -> None:
        self._database = database
        self._drain = drain
        self._asking: asyncio.Task[bool] | None = None

    def add_routes(self, app: web.Application) -> None:
        app.add_routes([web.get("/livez", self._live), web.get("/readyz", self._ready)])

    async def _live(self, _request: web.Request) -> web.Response:
        return _answer(True)

    async def _ready(self, _request: web.Request) -> web.Response:
        return _answer(not self._drain.has_begun and await self._database_answers())

    async def _database_answers(self) -> bool:
        """Requests share one query, so that they cannot pile up on a database that hangs."""
        if self._asking is None or self._asking.done():
            self._asking = asyncio.create_task(self._database.reachable())
        done, _ = await asyncio.wait([self._asking], timeout=DATABASE_SECONDS)
        return any(asked.result() for asked in done)


def _answer(is_ok: bool) -> web.Response:
    return web.json_response(
        {"ok": is_ok}, status=200 if is_ok else 503, headers={"Cache-Control": "no-store"}
    )
