"""Runs the channels, and the one HTTP port that they share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from aiohttp import web
from yarl import URL

from mercury_bot.admin.usage import warn_admins
from mercury_bot.app import Mercury
from mercury_bot.confirmations import forget_results
from mercury_bot.knowledge.schedule import keep_in_sync
from mercury_bot.memory.erase.erasing import resume_erasures
from mercury_bot.memory.erase.retention import expire_daily
from mercury_bot.ops import lockouts
from mercury_bot.ops.health import Drain, Probes
from mercury_bot.reminders.rows import WITH_NO_OUTBOX
from mercury_bot.settings import ConfigError, Section
from mercury_bot.util.entry_points import entry_points_in

if TYPE_CHECKING:
    from mercury_bot.ops.metrics import Metrics

log = logging.getLogger(__name__)

GROUP = "mercury_bot.channels"
MAX_BODY_BYTES = 2 * 2**20
SHUTDOWN_SECONDS = 5


class ChannelOff(Exception):
    """A channel raises this instead of starting. A message, if it has one, tells the operator why."""


@dataclass(frozen=True)
class Host:
    """What a channel is given: Mercury, its own table of settings, and a place for its routes."""

    mercury: Mercury
    section: Section
    web: web.Application
    listening: list[Callable[[int], None]] = field(default_factory=list)
    """Each callback is called with the port number once the port is open."""
    drain: Drain = field(default_factory=Drain)


Channel = Callable[[Host], AbstractAsyncContextManager[object]]


@dataclass(frozen=True)
class Server:
    url: str
    web: web.Application
    mercury: Mercury
    drain: Drain

    async def finish_work(self) -> None:
        """Returns when nothing is under way, or the grace period is over. The port stays open meanwhile."""
        self.drain.has_begun = True
        activity, grace = self.mercury.turns.activity, self.mercury.settings.server.stop_grace_ms / 1000
        log.info("Stopping. Turns under way: %d. They have %g s to finish.", len(activity.under_way), grace)
        try:
            async with asyncio.timeout(grace):
                await self.mercury.scheduler.stop()
                await self.drain.until_idle(activity)
        except TimeoutError:
            log.warning("MERCURY_STOP_GRACE_MS is over. Turns to interrupt: %d.", len(activity.under_way))


@asynccontextmanager
async def serving(mercury: Mercury) -> AsyncIterator[Server]:
    app, drain = web.Application(client_max_size=MAX_BODY_BYTES), Drain()
    Probes(mercury.database, drain).add_routes(app)
    if not mercury.peers.are_replicas:
        await forget_results(mercury.database)
    app.on_shutdown.append(lambda _app: mercury.turns.close())
    await mercury.sessions.start()
    mercury.plugins.mcp.start()
    mercury.meter.listeners.append(partial(warn_admins, mercury))
    async with AsyncExitStack() as stack:
        stack.callback(asyncio.create_task(expire_daily(mercury.memories)).cancel)
        stack.callback(asyncio.create_task(resume_erasures(mercury.memories)).cancel)
        if token := mercury.settings.server.metrics_token:
            metrics = await asyncio.to_thread(_metrics, mercury, token.get_secret_value())
            metrics.add_route(app)
            stack.callback(asyncio.create_task(metrics.sample_lag()).cancel)
        listening = await _start_channels(mercury, app, drain, stack)
        stack.callback(asyncio.create_task(lockouts.warn_at_start(mercury)).cancel)
        app.on_shutdown.insert(0, lambda _app: mercury.scheduler.stop())
        # URLs can hold secrets, so there is no access log. A closed connection cancels its handler and turn.
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_SECONDS
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        host, port = mercury.settings.server.host, mercury.settings.server.port
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Is Mercury already running? "
                "If not, choose another HTTP_SURFACE_PORT or HTTP_SURFACE_HOST."
            ) from None
        mercury.scheduler.start(*WITH_NO_OUTBOX)
        stack.callback(asyncio.create_task(keep_in_sync(mercury.knowledge)).cancel)
        for notify in listening:
            notify(runner.addresses[0][1])
        url = URL.build(scheme="http", host=host, port=runner.addresses[0][1])
        yield Server(str(url), app, mercury, drain)


def _metrics(mercury: Mercury, token: str) -> "Metrics":
    from mercury_bot.ops.metrics import Metrics

    return Metrics(mercury, token)


async def _start_channels(
    mercury: Mercury, app: web.Application, drain: Drain, stack: AsyncExitStack
) -> list[Callable[[int], None]]:
    channels = await asyncio.to_thread(_installed_channels)
    sections = mercury.config.child("channels")
    sections.refuse_keys_outside(channels)
    started, listening = 0, list[Callable[[int], None]]()
    for name, channel in channels.items():
        try:
            host = Host(mercury, sections.child(name), app, listening, drain)
            await stack.enter_async_context(channel(host))
            started += 1
        except ChannelOff as reason:
            if reason.args:
                log.warning("The %s channel is off: %s", name, reason)
    if not started:
        raise ConfigError("No channel is configured, so there is nothing to serve. Run `mercury init`.")
    return listening


def _installed_channels() -> dict[str, Channel]:
    return {point.name: point.load() for point in entry_points_in(GROUP)}
