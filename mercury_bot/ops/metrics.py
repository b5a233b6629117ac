"""Serves `GET /metrics` for Prometheus. It is imported only when a token is set. No label names a person."""

import asyncio
import hashlib
import hmac
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy import Connection, func, select

from mercury_bot import __version__
from mercury_bot.app import Mercury
from mercury_bot.ops.health import DATABASE_SECONDS
from mercury_bot.store import StoreError
from mercury_bot.store.tables import chat_events
from mercury_bot.turn.running import TurnStats

TURN_BUCKETS = (0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300)
LAG_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5)
LAG_SAMPLE_SECONDS = 0.1

Labels = TypeVar("Labels", bound=tuple[str, ...])


class Metrics:
    def __init__(self, mercury: Mercury, token: str) -> None:
        """This blocks, because the process collector reads /proc."""
        self._mercury = mercury
        self._token = _digest(token)
        self._registry = own = CollectorRegistry()
        self._turns = Counter("mercury_turns", "Turns that ended.", ["channel", "outcome"], registry=own)

        def histogram(name: str, meaning: str, buckets: Sequence[float], *labels: str) -> Histogram:
            return Histogram(f"mercury_{name}_seconds", meaning, labels, registry=own, buckets=buckets)

        self._first_token = histogram(
            "first_token", "From accepting a turn to its first text or reasoning.", TURN_BUCKETS, "channel"
        )
        self._duration = histogram("turn", "From accepting a turn to its end.", TURN_BUCKETS, "channel")
        self._lag = histogram("event_loop_lag", "How late a timer fired.", LAG_BUCKETS)
        ProcessCollector(registry=own)

    def add_route(self, app: web.Application) -> None:
        self._mercury.turns.activity.listeners.append(self._count)
        app.router.add_get("/metrics", self._scrape)

    async def sample_lag(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = loop.time() + LAG_SAMPLE_SECONDS
            await asyncio.sleep(LAG_SAMPLE_SECONDS)
            self._lag.observe(max(0, loop.time() - due))

    def _count(self, turn: TurnStats) -> None:
        self._turns.labels(turn.channel, turn.outcome).inc()
        self._duration.labels(turn.channel).observe(turn.seconds)
        if turn.first_token_seconds is not None:
            self._first_token.labels(turn.channel).observe(turn.first_token_seconds)

    async def _scrape(self, request: web.Request) -> web.Response:
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        # Digests all have the same length, so the comparison's timing reveals nothing about the token.
        if not (hmac.compare_digest(_digest(offered.strip()), self._token) and scheme.lower() == "bearer"):
            refusal = {"ok": False, "error": "unauthorized"}
            return web.json_response(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
        waiting = None
        with suppress(StoreError, TimeoutError):
            waiting = await asyncio.wait_for(self._mercury.database.read(_inbox_depths), DATABASE_SECONDS)
        now = _Snapshot(self._as_of_now(waiting))
        body = await asyncio.to_thread(lambda: generate_latest(self._registry) + generate_latest(now))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _as_of_now(self, waiting: Mapping[str, int] | None) -> Iterator[Metric]:
        """Yields metrics from state that Mercury keeps anyway, so that they add no work to a turn."""
        mercury, turns = self._mercury, self._mercury.turns.activity.under_way.values()
        running, chats = sum(bool(turn.began_at) for turn in turns), mercury.channels_connected
        faults = {(m.name, fault.name.lower()): n for m in mercury.models for fault, n in m.faults.items()}
        yield _counter("tokens", "Tokens read and written.", mercury.meter.totals, "model", "purpose", "kind")
        yield _counter("tool_calls", "Calls of tools.", mercury.plugins.calls, "tool", "outcome")
        yield _counter("model_errors", "Requests to a model that failed.", faults, "model", "fault")
        yield _gauge("turns_running", "Turns being answered.", {(): running})
        yield _gauge("turns_queued", "Turns waiting behind another.", {(): len(turns) - running})
        yield _gauge("database_up", "Whether the database answered.", {(): waiting is not None})
        connected = {(chat,): is_connected for chat, is_connected in chats.items()}
        yield _gauge("channel_connected", "Whether a chat is connected.", connected, "channel")
        if waiting is not None:
            depths = {(chat,): waiting.get(chat, 0) for chat in {*chats, *waiting}}
            yield _gauge("inbox_depth", "Chat events whose reply is not delivered yet.", depths, "channel")
        yield _gauge("build_info", "The version.", {(__version__,): 1}, "version")


class _Snapshot:
    """Metric values that are collected on the event loop and then serialized on a thread."""

    def __init__(self, families: Iterable[Metric]) -> None:
        self._families = list(families)

    def collect(self) -> list[Metric]:
        return self._families


def _counter(name: str, meaning: str, values: Mapping[Labels, int], *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"mercury_{name}", meaning, labels=labels), values)


def _gauge(name: str, meaning: str, values: Mapping[Labels, int], *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"mercury_{name}", meaning, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[Labels, int]) -> Metric:
    for labels, value in values.items():
        family.add_metric(labels, value)
    return family


def _inbox_depths(connection: Connection) -> dict[str, int]:
    c = chat_events.c
    query = select(c.channel, func.count()).where(c.job.is_not(None)).group_by(c.channel)
    return dict(connection.execute(query).all())


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
