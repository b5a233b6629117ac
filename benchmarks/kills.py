"""Messages in many conversations while the server is killed at random. See docs/benchmarks.md."""

import argparse
import asyncio
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from aiohttp.test_utils import TestServer
from chat_rig import FAKES, scripted

from tests.client import Api
from tests.fakes.model import FakeModel
from tests.fakes.steps import Gate
from tests.servers.fork_server import ForkServer

CHANNELS = [*FAKES, "web"]
CHATS = [*(f"user{number}" for number in range(17)), "room", "room/5", "room/9"]
MESSAGES_PER_KILL = 2
SHARE_IN_START_UP = 0.15
# A kill comes within this long of a life's first answer, plus the time of a start-up for a slow machine.
WINDOW_SECONDS = 1
# An answer takes a share of that window. A slow one takes nearly all, and so is cut short many times.
USUAL_SHARES, SLOW_SHARE, CHANCE_OF_SLOW = (0.2, 0.8), 0.95, 0.05
PATIENCE_SECONDS = 300
FAILURES = ("Lost", "Out of order", "Rules broken")


class SlowEcho:
    """Gives half an answer, pauses, and gives the rest. A slow message is slow at each try."""

    def __init__(self) -> None:
        self.tries: Counter[str] = Counter()
        self.pauses: list[Gate] = []
        self.has_begun = asyncio.Event()
        self.window_seconds: float = WINDOW_SECONDS
        self._shares: defaultdict[str, float] = defaultdict(
            lambda: SLOW_SHARE if random.random() < CHANCE_OF_SLOW else random.uniform(*USUAL_SHARES)
        )

    def __call__(self, body: dict[str, Any]) -> list[object]:
        self.tries[name := body["messages"][-1]["content"].split()[-1]] += 1
        self.pauses.append(pause := Gate())
        self.has_begun.set()
        asyncio.get_running_loop().call_later(self._shares[name] * self.window_seconds, pause.opened.set)
        return [f"answer to {name} begins\n", pause, "and ends"]


class Server:
    """`mercury serve`, which is started anew after each kill."""

    def __init__(self, forks: ForkServer, environ: Mapping[str, str], ready_words: bytes) -> None:
        self.url = ""
        self.cpu_seconds = 0.0
        self.start_up_seconds = 0.0
        self._forks, self._environ, self._ready_words = forks, environ, ready_words

    @asynccontextmanager
    async def until_killed(self) -> AsyncIterator[asyncio.Event]:
        """Yields an event that is set once the server takes messages."""
        argv = [Path(sys.executable).with_name("mercury"), "serve", "--port", "0"]
        process = await self._forks.spawn(argv, self._environ, "/", asyncio.subprocess.STDOUT)
        reading = asyncio.create_task(self._read(process.stdout, is_ready := asyncio.Event()))
        try:
            yield is_ready
        finally:
            self.url = ""
            self.cpu_seconds += sum(psutil.Process(process.pid).cpu_times()[:2])
            process.kill()
            await reading
            await process.communicate()

    async def _read(self, output: asyncio.StreamReader, is_ready: asyncio.Event) -> None:
        began = time.monotonic()
        async for line in output:
            if b"listening on " in line:
                self.url = line.decode().split("listening on ")[1].split()[0]
            if self._ready_words in line:
                self.start_up_seconds = time.monotonic() - began
                is_ready.set()
            if b"ERROR" in line:
                print(line.decode(), end="", file=sys.stderr)


class Chat:
    """People on a fake platform."""

    def __init__(self, fake: Any) -> None:
        self.violations, self._fake = fake.violations, fake

    async def write(self, where: str, text: str) -> None:
        await self._fake.write("ann" if "room" in where else where, text, where if "room" in where else None)

    async def answers(self, where: str) -> list[str]:
        return list(self._fake.texts(where))


class Web:
    """A client that sends detached turns, and repeats each until it gets a 200."""

    def __init__(self, session: aiohttp.ClientSession, server: Server) -> None:
        self.violations: list[str] = []
        self._session, self._server = session, server
        self._in_order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def write(self, where: str, text: str) -> None:
        body = {"text": text, "conversationId": where.replace("/", "-"), "messageId": text, "detach": True}
        async with self._in_order[where]:
            while True:
                with suppress(aiohttp.ClientError):
                    async with self._api().request("POST", "/turn", json=body) as response:
                        if response.status == 200:
                            return
                        if response.status != 429:
                            self.violations.append(f"a turn got the status {response.status}")
                await asyncio.sleep(0.1)

    async def answers(self, where: str) -> list[str]:
        found, offset = [], ""
        while offset is not None:
            page = await self._api().get("/conversation", id=where.replace("/", "-"), offset=offset)
            found += [each["content"] for each in page["messages"] if each["role"] == "assistant"]
            offset = page["nextOffset"]
        return found

    def _api(self) -> Api:
        if not self._server.url:
            raise aiohttp.ClientConnectionError("the server is down")
        return Api(self._session, self._server.url, "token")


@asynccontextmanager
async def set_up(channel: str, forks: ForkServer, echo: SlowEcho) -> AsyncIterator[tuple[Server, Chat | Web]]:
    with tempfile.TemporaryDirectory() as home:
        async with scripted(FakeModel(otherwise=echo)) as settings:
            settings |= {"PATH": os.environ["PATH"], "MERCURY_HOME": home, "MERCURY_EMBEDDING_MODEL": "none"}
            if channel == "web":
                settings["AUTH_STATIC_TOKENS"] = json.dumps({"token": {"id": "ann"}})
                server = Server(forks, settings, b"listening on")
                async with aiohttp.ClientSession() as session:
                    yield server, Web(session, server)
                return
            # At this pace, an answer of a second gets a preview.
            await asyncio.to_thread(Path(home, "mercury.toml").write_text, f"channels.{channel}.pace = 0.25")
            fake = FAKES[channel]()
            async with TestServer(fake.app()) as platform:
                fake.url = f"http://127.0.0.1:{platform.port}"
                yield Server(forks, settings | fake.environ, b"is connected"), Chat(fake)


async def run(channel: str, forks: ForkServer, kills: int) -> dict[str, int]:
    echo, counts = SlowEcho(), Counter[str]()
    expected: dict[str, list[str]] = {where: [] for where in CHATS}

    async def write(where: str, after_seconds: float = 0) -> None:
        await asyncio.sleep(after_seconds)
        counts["Messages"] += 1
        expected[where].append(f"answer to m{counts['Messages']} begins\nand ends")
        await people.write(where, f"m{counts['Messages']}")

    async def all_answered() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                for where in CHATS:
                    while set(expected[where]) - set(await people.answers(where)):
                        await asyncio.sleep(0.5)

    async with set_up(channel, forks, echo) as (server, people):
        async with server.until_killed() as is_ready:
            await is_ready.wait()
            for where in CHATS:  # Discord cannot list the direct chats that Mercury has never seen.
                await write(where, 0.5)
            await all_answered()
        writing = []
        for _ in range(kills):
            for where in random.choices(CHATS, k=MESSAGES_PER_KILL):
                delay = random.uniform(0, 2 * server.start_up_seconds)
                writing.append(asyncio.create_task(write(where, delay)))
            echo.pauses.clear()
            echo.has_begun.clear()
            async with server.until_killed() as is_ready:
                if random.random() < SHARE_IN_START_UP:
                    await asyncio.sleep(random.uniform(0, server.start_up_seconds))
                else:
                    await is_ready.wait()
                    echo.window_seconds = WINDOW_SECONDS + server.start_up_seconds
                    with suppress(TimeoutError):
                        await asyncio.wait_for(echo.has_begun.wait(), 2 * echo.window_seconds)
                    await asyncio.sleep(random.uniform(0, echo.window_seconds))
                counts["Kills"] += 1
                counts["Kills in start-up"] += not is_ready.is_set()
                counts["Kills in mid-answer"] += any(not each.opened.is_set() for each in echo.pauses)
            if counts["Kills"] % 25 == 0:
                print(channel, dict(counts), file=sys.stderr)
        async with server.until_killed() as is_ready:
            await asyncio.gather(is_ready.wait(), *writing)
            await all_answered()
            await asyncio.sleep(3)  # for any repeat that is still to come
            for where in CHATS:
                counts.update(compare(expected[where], await people.answers(where)))
    for violation in set(people.violations):
        print(f"{channel}: {violation}", file=sys.stderr)
    return {
        **counts,
        "Rules broken": len(people.violations),
        "Answers begun again": echo.tries.total() - len(echo.tries),
        "Most tries at one answer": max(echo.tries.values()),
        "Servers' CPU seconds": round(server.cpu_seconds),
    }


def compare(expected: list[str], got: list[str]) -> dict[str, int]:
    whole = [text for text in got if text in expected]
    first_seen = list(dict.fromkeys(whole))
    in_order = (text for text in expected if text in whole)
    return {
        "Lost": len(expected) - len(first_seen),
        "Out of order": sum(a != b for a, b in zip(first_seen, in_order, strict=True)),
        "Repeated": len(whole) - len(first_seen),
        "Stray messages": len(got) - len(whole),
    }


async def run_all(channels: list[str], kills: int) -> list[dict[str, int]]:
    with ForkServer(["preloaded"], os.environ | {"PYTHONPATH": str(Path(__file__).parent)}) as forks:
        shares = (len(range(index, kills, len(channels))) for index in range(len(channels)))
        return await asyncio.gather(
            *(run(channel, forks, share) for channel, share in zip(channels, shares, strict=True))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("channels", nargs="*", default=CHANNELS)
    parser.add_argument("--kills", type=int, default=1000, help="in all, shared evenly among the channels")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    results = asyncio.run(run_all(arguments.channels, arguments.kills))
    for channel, figures in zip(arguments.channels, results, strict=True):
        print(channel, figures)
    sys.exit(any(figures[name] for figures in results for name in FAILURES))


if __name__ == "__main__":
    main()
