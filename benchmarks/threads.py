"""Requests to the platform, and time, for a thread of 50 and of 500 messages. See docs/benchmarks.md."""

import asyncio
import statistics
import time

from chat_rig import connected, scripted
from targets import Targets

from tests.fakes.model import FakeModel

ROUNDS, SPEAKERS = 5, 8
SHORT, LONG = 50, 500


async def measure(platform: str, length: int) -> tuple[int, int, float]:
    """Returns the requests for history and for names, and the milliseconds until the model is asked."""
    model = FakeModel()
    async with (
        scripted(model) as settings,
        connected(platform, settings | {"MERCURY_CONTEXT_TOKENS": "200000"}) as server,
    ):
        chat = server.chat
        await server.write("ben", "Warm up.", "room/9")
        for number in range(length):
            text = f"Point {number}: we should look at this again before the release."
            await chat.earlier(f"user{number % SPEAKERS}", text, "room/5")
        chat.calls.clear()
        asked = asyncio.Event()
        model.otherwise = lambda _request: asked.set() or ["Done."]
        began = time.perf_counter()
        await chat.write("ben", "sum this up", "room/5")
        await asked.wait()
        milliseconds = 1000 * (time.perf_counter() - began)
        if model.last_text.count("Point ") != length:
            raise SystemExit(f"{platform}: the model did not get the whole thread.")
        return chat.calls["history"], chat.calls["users.info"], milliseconds


async def main() -> None:
    targets = Targets()
    for platform in ("slack", "discord"):
        times = {}
        for length in (SHORT, LONG):
            rounds = [await measure(platform, length) for _ in range(ROUNDS)]
            history, names, times[length] = map(statistics.median, zip(*rounds, strict=True))
            targets.at_most(f"{platform}, {length}: requests for history", history, length // 100 + 1)
            targets.at_most(f"{platform}, {length}: requests for names", names, SPEAKERS)
            targets.show(f"{platform}, {length}: ms until the model is asked", times[length])
        targets.at_most(f"{platform}: time for {LONG} ÷ for {SHORT}", times[LONG] / times[SHORT], 10)
    targets.finish()


if __name__ == "__main__":
    asyncio.run(main())
