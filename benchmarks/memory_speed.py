"""What Recall and saving a fact cost as a library grows, as ratios from one run."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable
from datetime import UTC, datetime
from statistics import mean, median

from in_process import instance, new_person
from sentences import question, sentence
from targets import Targets

from mercury_bot.memory import recall, saving

ROUNDS = 160


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - started)


async def measure() -> None:
    targets, today = Targets(), datetime.now(UTC).isoformat()
    async with instance() as mercury:
        memories = {
            size: await new_person(
                mercury, ({"type": "fact", "text": sentence(), "timestamp": today} for _ in range(size))
            )
            for size in (100, 1000, 10_000)
        }
        recalls, embeddings = defaultdict(list), []
        for _ in range(ROUNDS):
            embeddings.append(await timed(mercury.embeddings.embed_query(question())))
            for size in (1000, 10_000):
                recalls[size].append(await timed(recall.search_for_model(memories[size], question())))
        targets.show("Embedding a query, median ms", baseline := median(embeddings))
        for size, limit in ((1000, 2), (10_000, 3)):
            ratio = median(recalls[size]) / baseline
            targets.show(f"Recall at {size:,} facts, times that", ratio, f"{limit} or less", ratio <= limit)

        # The mean, so that the filing which every so many saves set off is counted.
        saves = defaultdict(list)
        for _ in range(ROUNDS // 2):
            for size in (100, 10_000):
                saves[size].append(
                    await timed(saving.retain_one(memories[size], saving.FactInput(sentence()), pin=False))
                )
        targets.show("Saving a fact at 100 facts, mean ms", baseline := mean(saves[100]))
        ratio = mean(saves[10_000]) / baseline
        targets.show("Saving a fact at 10,000 facts, times that", ratio, "3 or less", ratio <= 3)
    targets.finish()


if __name__ == "__main__":
    asyncio.run(measure())
