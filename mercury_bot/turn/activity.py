"""The turns under way in this process, and one line of log for each that ends."""

import asyncio
import logging
import secrets
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from mercury_bot.turn.events import Final
from mercury_bot.turn.handle import Turn
from mercury_bot.turn.request import Inbound

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Finished:
    """Both times count from when the turn was accepted."""

    channel: str
    outcome: str
    first_token_seconds: float | None
    seconds: float


class Activity:
    def __init__(self) -> None:
        self.under_way: dict[asyncio.Task[None], Turn] = {}
        self.listeners: list[Callable[[Finished], None]] = []

    def follow(self, inbound: Inbound, turn: Turn, task: asyncio.Task[None]) -> None:
        self.under_way[task] = turn
        task.add_done_callback(lambda _: self._report(inbound, self.under_way.pop(task)))

    def _report(self, inbound: Inbound, turn: Turn) -> None:
        now, accepted = time.monotonic(), turn.accepted_at
        first_token = turn.first_token_at and turn.first_token_at - accepted
        finished = Finished(inbound.channel, _outcome(turn), first_token, now - accepted)
        for tell in self.listeners:
            tell(finished)
        if log.isEnabledFor(logging.INFO):
            name = inbound.conversation
            fields = {
                "turn": inbound.delivery.key if inbound.delivery else secrets.token_hex(6),
                "channel": inbound.channel,
                "person": inbound.caller.person.id,
                # A client may name a conversation after what it is about.
                "conversation": name and f"{zlib.crc32(name.encode(errors='replace')):08x}",
                "outcome": finished.outcome,
                "queued_ms": round(1000 * ((turn.began_at or now) - accepted)),
                "first_token_ms": first_token and round(1000 * first_token),
                "duration_ms": round(1000 * finished.seconds),
            }
            log.info("A turn ended.", extra={"fields": fields})


def _outcome(turn: Turn) -> str:
    if isinstance(ending := turn.ending, Final) and not ending.interrupted:
        return "refused" if ending.failed else "answered"
    return turn.cause.name.lower() if turn.cause else "failed"
