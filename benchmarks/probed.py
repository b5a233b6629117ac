"""The `mercury` command, with a clock in the server's own loop that notes how late each of its ticks is."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from mercury_bot import cli
from mercury_bot.app import Mercury
from mercury_bot.ops import server

TICK_SECONDS = 0.01
REPORT = "lag.json"
"""In the home folder, once the server has stopped: when each tick was due, and how late it came."""


async def tick(lags: list[tuple[float, float]]) -> None:
    """On a fixed schedule, so that a long stall counts once for every tick that it held up."""
    for due in count(time.time(), TICK_SECONDS):
        if (early := due - time.time()) > 0:
            await asyncio.sleep(early)
        lags.append((due, max(0, time.time() - due)))


def main() -> None:
    serving = server.serving

    @asynccontextmanager
    async def probed(mercury: Mercury) -> AsyncIterator[server.Server]:
        lags: list[tuple[float, float]] = []
        async with serving(mercury) as running:
            ticking = asyncio.create_task(tick(lags))
            yield running
            ticking.cancel()
        (mercury.config.home / REPORT).write_text(json.dumps(lags))

    server.serving = probed
    cli.main()


if __name__ == "__main__":
    main()
