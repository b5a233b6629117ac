"""Messages in many chats while the server is killed at random. See docs/benchmarks.md."""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from typing import Any

from aiohttp.test_utils import TestServer
from chat_rig import FAKES, scripted, serve

from tests.fakes.model import FakeModel
from tests.fakes.steps import Gate

CHATS = [*(f"user{number}" for number in range(17)), "room", "room/5", "room/9"]
MESSAGES, KILLS = 200, 20
LONGEST_LIFE_SECONDS = 3
PATIENCE_SECONDS = 120


def slow_echo(body: dict[str, Any]) -> list[object]:
    """Half an answer, a pause of up to two seconds, and the rest."""
    asyncio.get_running_loop().call_later(random.uniform(0, 2), (pause := Gate()).opened.set)
    return [f"answer to {body['messages'][-1]['content'].split()[-1]} begins\n", pause, "and ends"]


async def run(platform: str, home: str) -> dict[str, int]:
    chat, model = FAKES[platform](), FakeModel(otherwise=slow_echo)
    sent: dict[str, list[str]] = {where: [] for where in CHATS}

    async def write(where: str, name: str) -> None:
        sent[where].append(f"answer to {name} begins\nand ends")
        await chat.write("ann" if "room" in where else where, name, where if "room" in where else None)

    async def all_answered() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await chat.until(lambda: all(set(sent[where]) <= set(chat.texts(where)) for where in CHATS))

    async def write_some(numbers: range) -> None:
        for number in numbers:
            await asyncio.sleep(random.uniform(0, 0.6))
            await write(random.choice(CHATS), f"m{number}")

    async with TestServer(chat.app()) as chat_server, scripted(model) as settings:
        chat.url = f"http://127.0.0.1:{chat_server.port}"
        environ = {"PATH": os.environ["PATH"], "MERCURY_HOME": home, **chat.environ, **settings}
        process = await serve(environ)
        try:
            for where in CHATS:
                await write(where, "hello")
            await all_answered()
            for kill in range(KILLS):
                writing = asyncio.create_task(write_some(range(kill, MESSAGES, KILLS)))
                await asyncio.sleep(random.uniform(0, LONGEST_LIFE_SECONDS))
                process.kill()
                await process.wait()
                process = await serve(environ)
                await writing
            await all_answered()
            await asyncio.sleep(3)  # for any repeat that is still to come
        finally:
            process.kill()
            await process.wait()

    counts: Counter[str] = Counter()
    for where, expected in sent.items():
        whole = [text for text in chat.texts(where) if text in expected]
        first_seen = list(dict.fromkeys(whole))
        counts["Lost"] += len(expected) - len(first_seen)
        counts["Out of order"] += sum(
            a != b for a, b in zip(first_seen, (t for t in expected if t in whole), strict=True)
        )
        counts["Repeated"] += len(whole) - len(first_seen)
        counts["Stray previews"] += len(chat.texts(where)) - len(whole)
    return {
        **counts,
        "Rules broken": len(chat.violations),
        "Answers begun again": len(model.requests) - MESSAGES - len(CHATS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="*", default=list(FAKES))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    failed = False
    for platform in arguments.platforms:
        with tempfile.TemporaryDirectory() as home:
            figures = asyncio.run(run(platform, home))
        print(platform, figures, flush=True)
        failed = failed or any(figures[name] for name in ("Lost", "Out of order", "Rules broken"))
    sys.exit(failed)


if __name__ == "__main__":
    main()
