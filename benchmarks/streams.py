"""500 slow streams at once, while 10,000 messages are indexed. See docs/benchmarks.md."""

import asyncio
import json
import time
from collections import Counter
from statistics import quantiles

import aiohttp
import probed
from clients import CutShort, Person, connect
from homes import Home, add_conversation, add_messages, new_home
from launch import Server
from scripted_model import scripted_model
from sentences import question, sentence
from targets import Targets

STREAMS, MESSAGES = 500, 10_000
SECONDS_PER_DELTA = 0.25
WITH_FACTS, FACTS_EACH = 50, 2
MOST_LAG_MS = 100


class Crowd:
    def __init__(self) -> None:
        self.goes_on = True
        self.endings: Counter[str] = Counter()
        self.most_at_once = 0
        self._streaming: set[Person] = set()

    async def talk(self, person: Person) -> None:
        def streaming() -> None:
            self._streaming.add(person)
            self.most_at_once = max(self.most_at_once, len(self._streaming))

        while self.goes_on:
            try:
                await person.ask("main", sentence(), streaming)
                self.endings["whole"] += 1
            except (CutShort, aiohttp.ClientError, TimeoutError):
                self.endings["dropped"] += 1
            self._streaming.discard(person)


async def load(server: Server, home: Home, crowd: Crowd) -> tuple[float, float]:
    """When the streams began, and when the last message had been indexed."""
    async with connect(server.url) as session:
        *people, archivist = (Person(session, number) for number in range(STREAMS + 1))
        for person in people[:WITH_FACTS] * FACTS_EACH:
            await person.save(sentence())
        await home.indexed(WITH_FACTS * FACTS_EACH)
        began = time.time()
        talking = asyncio.gather(*map(crowd.talk, people))
        await archivist.search_messages(question())  # which finds that none of them is indexed yet
        await home.indexed(WITH_FACTS * FACTS_EACH + MESSAGES)
        ended, crowd.goes_on = time.time(), False
        await talking
        return began, ended


def main() -> None:
    crowd, targets = Crowd(), Targets()
    with scripted_model(SECONDS_PER_DELTA) as model_url, new_home(model_url, STREAMS + 1) as home:
        with home.serve([probed.__file__]) as server:
            with home.database() as connection:
                archive = add_conversation(connection, STREAMS, "old", MESSAGES)
                add_messages(connection, archive, (sentence() for _ in range(MESSAGES)))
            began, ended = asyncio.run(load(server, home, crowd))
        ticks = json.loads((home.path / probed.REPORT).read_text())
    lags = [1000 * lag for due, lag in ticks if began <= due <= ended]
    percentiles = quantiles(lags, n=100)
    targets.show(f"Seconds to index {MESSAGES:,} messages", ended - began)
    targets.at_least("Streams at once", crowd.most_at_once, STREAMS)
    targets.show("Streams that ended whole", crowd.endings["whole"])
    targets.at_most("Streams dropped", crowd.endings["dropped"], 0)
    targets.show("Event-loop lag, median ms", percentiles[49])
    targets.at_most("Event-loop lag, 99th percentile ms", percentiles[98], MOST_LAG_MS)
    targets.show("Event-loop lag, longest ms", max(lags))
    targets.finish()


if __name__ == "__main__":
    main()
