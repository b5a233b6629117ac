"""Turns a second and time to first token, beside the floor relay. See docs/benchmarks.md."""

import argparse
import asyncio
import json
import tempfile
import time
from pathlib import Path
from statistics import median

import aiohttp
import psutil
from launch import launched
from scripted_model import ANSWER

HERE = Path(__file__).parent
PEOPLE, TURNS_EACH, SOLO_TURNS = 50, 5, 30
TARGET = 0.3
SERVERS = {"floor": [str(HERE / "floor_relay.py")], "mercury": ["-m", "mercury_bot", "serve", "--port", "0"]}


async def converse(session: aiohttp.ClientSession, person: int, conversation: str, turns: int) -> list[float]:
    """Seconds to each turn's first token. A turn counts only if its whole answer arrives."""
    waits = []
    for number in range(turns):
        body = {"text": f"This is message {number}.", "conversationId": conversation}
        started = time.perf_counter()
        async with session.post(
            "/turn", json=body, headers={"Authorization": f"Bearer token{person}"}
        ) as response:
            response.raise_for_status()
            await response.content.readuntil(b"event: text\n")
            waits.append(time.perf_counter() - started)
            _, _, final = (await response.content.read()).rpartition(b"event: final\ndata: ")
        if json.loads(final)["text"] != ANSWER:
            raise RuntimeError("an answer did not arrive whole")
    return waits


async def measure(url: str, process: psutil.Process) -> dict[str, float]:
    async with aiohttp.ClientSession(url) as session:

        async def crowd(conversation: str, turns: int) -> None:
            await asyncio.gather(
                *(converse(session, person, conversation, turns) for person in range(PEOPLE))
            )

        await crowd("warm-up", 1)
        waits = await converse(session, 0, "solo", SOLO_TURNS)
        cpu, started = sum(process.cpu_times()[:2]), time.perf_counter()
        await crowd("crowd", TURNS_EACH)
        elapsed, cpu = time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu
    return {
        "Turns a second, 50 people": PEOPLE * TURNS_EACH / elapsed,
        "First token, one person (ms)": median(waits) * 1000,
        "CPU per turn (ms)": cpu / (PEOPLE * TURNS_EACH) * 1000,
        "Memory (MB)": process.memory_info().rss / 1e6,
    }


def run_once(server: str, model_url: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        environ = {
            "MERCURY_HOME": home,
            "MERCURY_MODEL": "openai:mock",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "HTTP_SURFACE_HOST": "127.0.0.1",
            "AUTH_STATIC_TOKENS": json.dumps({f"token{n}": {"id": f"person{n}"} for n in range(PEOPLE)}),
        }
        with launched(*SERVERS[server], environ=environ) as (url, process):
            return asyncio.run(measure(url, process))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with launched(str(HERE / "scripted_model.py")) as (model_url, _):
        runs = [{server: run_once(server, model_url) for server in SERVERS} for _ in range(rounds)]
    print(f"| Median of {rounds} rounds | Floor | Mercury | Ratio |\n|---|---|---|---|")
    ratios = []
    for name in runs[0]["floor"]:
        floor, mercury = (median(run[server][name] for run in runs) for server in SERVERS)
        ratios.append(mercury / floor)
        print(f"| {name} | {floor:.1f} | {mercury:.1f} | {ratios[-1]:.2f} |")
    if ratios[0] < TARGET:
        raise SystemExit(f"Missed: the target is {TARGET} of the floor's turns a second.")


if __name__ == "__main__":
    main()
