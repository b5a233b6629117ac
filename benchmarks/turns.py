"""The speed, start-up, memory and CPU time of turns, beside nanobot and the floor. See docs/benchmarks.md."""

import argparse
import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from clients import Person, connect
from homes import Home, new_home
from launch import Server, launched
from rival import Nanobot, NanobotUser
from scripted_model import scripted_model
from sentences import sentence
from targets import Targets

PEOPLE, TURNS_EACH, SOLO_TURNS, FACTS_EACH = 50, 5, 30, 5
CROWD_TURNS = PEOPLE * TURNS_EACH
SETTLING_SECONDS = 1
LEAST_OF_THE_FLOOR, LEAST_OF_NANOBOT = 0.3, 13

RATE, FIRST_TOKEN = "Turns a second, 50 people", "First token, one person (ms)"
START_UP, IDLE_MEMORY = "Start-up, to the first answer (s)", "Idle memory (MB)"
CPU, LATER = "CPU per turn (ms)", "CPU per turn once its session ends (ms)"
ALL_CPU, LOADED_MEMORY = "CPU per turn, with embedding (ms)", "Memory after the load (MB)"
Figures = dict[str, float]
Talker = Person | NanobotUser


async def converse(person: Talker, conversation: str, turns: int) -> list[float]:
    """Seconds to each turn's first token."""
    return [(await person.ask(conversation, sentence())).first_token for _ in range(turns)]


async def at_rest(server: Server, person: Talker) -> Figures:
    await converse(person, "first", 1)
    start_up = time.perf_counter() - server.launched_at
    await asyncio.sleep(SETTLING_SECONDS)
    return {START_UP: start_up, IDLE_MEMORY: server.megabytes()}


async def under_load(server: Server, people: Sequence[Talker]) -> Figures:
    async def crowd(conversation: str, turns: int) -> tuple[float, float]:
        cpu, started = server.cpu_seconds(), time.perf_counter()
        await asyncio.gather(*(converse(person, conversation, turns) for person in people))
        return time.perf_counter() - started, server.cpu_seconds() - cpu

    await crowd("warm-up", 1)
    await asyncio.sleep(SETTLING_SECONDS)
    waits = await converse(people[0], "solo", SOLO_TURNS)
    elapsed, cpu = await crowd("crowd", TURNS_EACH)
    return {
        RATE: CROWD_TURNS / elapsed,
        FIRST_TOKEN: median(waits) * 1000,
        CPU: cpu / CROWD_TURNS * 1000,
        LOADED_MEMORY: server.megabytes(),
    }


async def measure(server: Server, kind: type[Talker]) -> Figures:
    async with connect(server.url) as session:
        people = [kind(session, number) for number in range(PEOPLE)]
        figures = await at_rest(server, people[0]) | await under_load(server, people)
        return figures | {ALL_CPU: figures[CPU]}


async def measure_mercury(server: Server, home: Home) -> Figures:
    async with connect(server.url) as session:
        people = [Person(session, number) for number in range(PEOPLE)]
        figures = await at_rest(server, people[0])
        for person in people * FACTS_EACH:
            await person.save(sentence())
        await home.indexed(PEOPLE * FACTS_EACH)
        figures |= await under_load(server, people)
        cpu, turns = server.cpu_seconds(), 1 + PEOPLE + SOLO_TURNS + CROWD_TURNS
        await asyncio.gather(*(person.end_session("crowd") for person in people))
        await home.indexed(PEOPLE * FACTS_EACH + 2 * turns)
        later = (server.cpu_seconds() - cpu) / turns * 1000
        return figures | {LATER: later, ALL_CPU: figures[CPU] + later}


def one_round(model_url: str, nanobot: Nanobot | None) -> dict[str, Figures]:
    figures, floor = {}, str(Path(__file__).with_name("floor_relay.py"))
    with new_home(model_url, 0) as home, launched(floor, environ=home.environ) as server:
        figures["Floor"] = asyncio.run(measure(server, Person))
    if nanobot:
        with nanobot.serve(model_url) as server:
            figures["nanobot"] = asyncio.run(measure(server, NanobotUser))
    with new_home(model_url, PEOPLE) as home, home.serve() as server:
        figures["Mercury"] = asyncio.run(measure_mercury(server, home))
    return figures


def report(rounds: list[dict[str, Figures]]) -> None:
    medians = {
        server: {name: median(each[server][name] for each in rounds) for name in names}
        for server, names in rounds[0].items()
    }
    print(f"| Median of {len(rounds)} rounds | {' | '.join(medians)} |\n|---|{'---|' * len(medians)}")
    for name in medians["Mercury"]:
        cells = (f"{figures[name]:.1f}" if name in figures else "" for figures in medians.values())
        print(f"| {name} | {' | '.join(cells)} |")
    print()

    def ratio(name: str, other: str) -> tuple[str, float]:
        return f"{name} ÷ {other}", medians["Mercury"][name] / medians[other][name]

    targets = Targets()
    if "nanobot" in medians:
        targets.at_least(*ratio(RATE, "nanobot"), LEAST_OF_NANOBOT)
        targets.at_most(*ratio(FIRST_TOKEN, "nanobot"), 0.1)
        targets.at_most(*ratio(START_UP, "nanobot"), 1)
        targets.at_most(*ratio(IDLE_MEMORY, "nanobot"), 1)
        targets.at_most(*ratio(LOADED_MEMORY, "nanobot"), 3.5)
        targets.at_most(*ratio(ALL_CPU, "nanobot"), 0.6)
        targets.show(*ratio(RATE, "Floor"))
    else:
        targets.at_least(*ratio(RATE, "Floor"), LEAST_OF_THE_FLOOR)
    targets.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nanobot", nargs=2, type=Path, metavar=("VENV", "TIKTOKEN_CACHE"))
    arguments = parser.parse_args()
    if nanobot := arguments.nanobot and Nanobot(*(path.absolute() for path in arguments.nanobot)):
        nanobot.check()
    with scripted_model() as model_url:
        report([one_round(model_url, nanobot) for _ in range(arguments.rounds)])


if __name__ == "__main__":
    main()
