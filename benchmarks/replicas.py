"""Turns a second on PostgreSQL: near, 2 ms away, and on two replicas. See docs/benchmarks.md."""

import argparse
import asyncio
import sys
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from statistics import median

import psycopg
from clients import Person, connect
from homes import new_home
from scripted_model import scripted_model
from sentences import sentence
from slow_network import slow_network
from targets import Targets

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.servers.postgres import Postgres

PEOPLE, TURNS_EACH, FACTS_EACH = 50, 8, 5
ADDED_SECONDS = 0.002
NEAR, FAR, TWO = "One replica", "One replica, 2 ms away", "Two replicas, 2 ms away"
SETUPS = {NEAR: (1, 0), FAR: (1, ADDED_SECONDS), TWO: (2, ADDED_SECONDS)}


async def turns_a_second(urls: list[str], is_first: bool) -> float:
    """Each person's turns go to the replicas in rotation, as behind a load balancer."""
    async with AsyncExitStack() as stack:
        sessions = [await stack.enter_async_context(connect(url)) for url in urls]

        async def converse(number: int, turns: int) -> None:
            for turn in range(turns):
                await Person(sessions[(number + turn) % len(urls)], number).ask(conversation, sentence())

        conversation = f"c{time.time_ns()}"
        for number in range(PEOPLE * FACTS_EACH if is_first else 0):
            await Person(sessions[0], number % PEOPLE).save(sentence())
        await asyncio.gather(*(converse(number, 2) for number in range(PEOPLE)))
        started = time.perf_counter()
        await asyncio.gather(*(converse(number, TURNS_EACH) for number in range(PEOPLE)))
        return PEOPLE * TURNS_EACH / (time.perf_counter() - started)


def round_trip_ms(url: str) -> float:
    with psycopg.connect(url, autocommit=True) as connection:
        started = time.perf_counter()
        for _ in range(100):
            connection.execute("SELECT 1")
        return (time.perf_counter() - started) * 10


def serve(stack: ExitStack, model_url: str, database_url: str) -> str:
    home = stack.enter_context(new_home(model_url, PEOPLE))
    home.environ |= {"DATABASE_URL": database_url, "MERCURY_SECRET_KEY": "the same on each replica"}
    home.environ["MERCURY_EMBEDDING_MODEL"] = "none"
    return stack.enter_context(home.serve()).url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, targets = parser.parse_args().rounds, Targets()
    with ExitStack() as stack:
        postgres, model_url = (
            stack.enter_context(Postgres(is_durable=True)),
            stack.enter_context(scripted_model()),
        )
        urls = {}
        for name, (replicas, delay) in SETUPS.items():
            direct, port = (
                stack.enter_context(postgres.new_database()),
                stack.enter_context(slow_network(postgres.port, delay)),
            )
            database_url = direct.replace(f":{postgres.port}/", f":{port}/")
            targets.show(f"{name}: a round trip (ms)", round_trip_ms(database_url))
            urls[name] = [serve(stack, model_url, database_url) for _ in range(replicas)]
        rates = [
            {name: asyncio.run(turns_a_second(urls[name], not n)) for name in SETUPS} for n in range(rounds)
        ]
    rate = {name: median(each[name] for each in rates) for name in SETUPS}
    for name in SETUPS:
        targets.show(f"{name}: turns a second", rate[name])
    targets.at_least("2 ms away ÷ near", rate[FAR] / rate[NEAR], 0.7)
    targets.at_least("Two replicas ÷ one", rate[TWO] / rate[FAR], 1)
    targets.finish()


if __name__ == "__main__":
    main()
