"""Whether memory stays flat over 20,000 turns, most of them from new people. See docs/benchmarks.md."""

import asyncio
from collections.abc import Iterator
from statistics import median

from clients import Person, connect
from homes import Home, new_home
from launch import Server
from scripted_model import scripted_model
from sentences import sentence
from targets import Targets

REGULARS, VISITORS, TURNS_PER_VISIT = 20, 4000, 5
ONE_KEEPS_A_FACT_IN = 50
STRETCHES, WARM_UP_STRETCHES = 10, 3
MOST_GROWTH_PERCENT = 3


async def visit(visitor: Person, regular: Person) -> None:
    """Five turns: a new person's in two conversations, and one more in a conversation that goes on and on."""
    if keeps_a_fact := visitor.number % ONE_KEEPS_A_FACT_IN == 0:
        await visitor.save(sentence())
    for conversation in ("one", "one", "two", "two"):
        await visitor.ask(conversation, sentence())
    if keeps_a_fact:
        await visitor.end_session("one")
    await regular.ask("main", sentence())


async def soak(server: Server, home: Home) -> tuple[list[float], list[float]]:
    """After every tenth visit, the megabytes of the server, and of its worker."""
    own, workers = [], []
    async with connect(server.url) as session:

        async def host(regular: Person, numbers: Iterator[int]) -> None:
            for number in numbers:
                await visit(Person(session, number), regular)
                if number % 10 == 0:
                    own.append(server.own_megabytes())
                    workers.append(server.megabytes() - own[-1])

        numbers = iter(range(VISITORS))
        await asyncio.gather(*(host(Person(session, VISITORS + n), numbers) for n in range(REGULARS)))
    await home.indexed(VISITORS // ONE_KEEPS_A_FACT_IN * 9)  # a fact and eight messages each
    return own, workers


def main() -> None:
    with (
        scripted_model() as model_url,
        new_home(model_url, VISITORS + REGULARS) as home,
        home.serve() as server,
    ):
        samples = asyncio.run(soak(server, home))
    targets, turns = Targets(), VISITORS * TURNS_PER_VISIT // STRETCHES
    for name, megabytes in zip(("Server", "Search worker"), samples, strict=True):
        size = len(megabytes) // STRETCHES
        levels = [median(megabytes[start : start + size]) for start in range(0, len(megabytes), size)]
        print(f"{name}, MB in each {turns:,} turns: {' '.join(f'{level:.0f}' for level in levels)}")
        warm, *later = levels[WARM_UP_STRETCHES:]
        targets.at_most(
            f"{name}, growth after warm-up, %", (max(later) / warm - 1) * 100, MOST_GROWTH_PERCENT
        )
    targets.finish()


if __name__ == "__main__":
    main()
