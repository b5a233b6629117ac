"""The liveness and readiness probes, and the draining of running work before a graceful stop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from mercury_bot.store import Database
from mercury_bot.turn.running import ActiveTurns

DATABASE_SECONDS = 2


class Drain:
    def __init__(self) -> None:
        self.has_begun = False
        """Once this is true, channels start no new work."""
        self._pending: set[asyncio.Future[None]] = set()

    @contextmanager
    def delaying_stop(self) -> Iterator[None]:
        """Delays the stop for a channel's work, such as delivering a reply. Turns are tracked already."""
        self._pending.add(done := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._pending.remove(done)
            done.set_result(None)

    async def until_idle(self, activity: ActiveTurns) -> None:
        while work := {*self._pending, *activity.under_way}:
            await asyncio.wait(work)


class Probes:
    """Serves `/livez` and `/readyz`. They need no token, so they never give a reason for a failure."""

    def __init__(self, database: Database, drain: Drain) -> None:
        self._database = database
        self._drain = drain
        self._query: asyncio.Task[bool] | None = None

    def add_routes(self, app: web.Application) -> None:
        app.add_routes([web.get("/livez", self._live), web.get("/readyz", self._ready)])

    async def _live(self, _request: web.Request) -> web.Response:
        return _response(True)

    async def _ready(self, _request: web.Request) -> web.Response:
        return _response(not self._drain.has_begun and await self._database_answers())

    async def _database_answers(self) -> bool:
        """Requests share one query, so that they cannot pile up on a database that hangs."""
        if self._query is None or self._query.done():
            self._query = asyncio.create_task(self._database.reachable())
        done, _ = await asyncio.wait([self._query], timeout=DATABASE_SECONDS)
        return any(query.result() for query in done)


def _response(is_ok: bool) -> web.Response:
    return web.json_response(
        {"ok": is_ok}, status=200 if is_ok else 503, headers={"Cache-Control": "no-store"}
    )
