"""How well the search of knowledge ranks on public collections, and how it scales. Answers are not judged."""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import psutil
from corpora import CORPORA
from in_process import instance
from targets import Targets

from mercury_bot.app import Mercury
from mercury_bot.knowledge.api import Knowledge
from mercury_bot.knowledge.management import Management
from mercury_bot.knowledge.search import SingleRanking
from mercury_bot.knowledge.sources import Source
from mercury_bot.people import Audience, Client

RANKINGS: dict[str, SingleRanking | None] = {"BM25": "words", "the embedder": "meaning", "Mercury": None}
SIZES = (10_000, 100_000)
PASSAGES_IN_A_FILE, WORDS_IN_A_PASSAGE = 50, 12
QUERIES = 200


async def added(mercury: Mercury, folder: Path) -> tuple[Source, Knowledge]:
    """Does what `mercury knowledge add` does, and opens the knowledge as a member."""
    source = await Management(mercury.knowledge).add(str(folder), "corpus")
    await sync(mercury, source)
    await mercury.knowledge.reranker.load()
    return source, Knowledge(
        mercury.knowledge, Audience(await mercury.people.admit("static:reader", Client()))
    )


async def sync(mercury: Mercury, source: Source) -> int:
    report = await mercury.knowledge.sync(source)
    if (
        not report
        or report.problem
        or not await mercury.knowledge.vectors.catch_up(source.id, lambda *_: None)
    ):
        raise SystemExit(f"The sync failed: {report}, {mercury.embeddings.problem}")
    return report.read


async def ranking(name: str, data: Path, targets: Targets) -> None:
    with tempfile.TemporaryDirectory() as folder:
        corpus = CORPORA[name](data, Path(folder))
        async with instance() as mercury:
            _, knowledge = await added(mercury, Path(folder))
            scores = {}
            for label, only in RANKINGS.items():
                began = time.perf_counter()
                judged = [
                    judge(await knowledge.search(q, corpus.results, only=only))
                    for q, judge in corpus.questions
                ]
                scores[label], seconds = 100 * mean(judged), (time.perf_counter() - began) / len(judged)
            if problem := mercury.embeddings.problem or mercury.knowledge.reranker.problem:
                raise SystemExit(problem)
    words, meaning, whole = scores.values()
    least = max(max(words, meaning) - 1, {"obliqa": 78, "qmsum": words + 5, "handbook": 85}.get(name, 0))
    targets.at_least(f"{name}, {corpus.measure} ({len(corpus.questions)} questions)", whole, round(least, 2))
    targets.show("  BM25 alone", words)
    targets.show("  the embedder alone", meaning)
    targets.show("  seconds for a search", seconds)


async def scale(data: Path, targets: Targets) -> None:
    """Passages are short, so that embedding them takes minutes. Their words are drawn from the meetings."""
    with tempfile.TemporaryDirectory() as meetings:
        queries = [question for question, _ in CORPORA["qmsum"](data, Path(meetings)).questions][:QUERIES]
        words = [
            word for file in sorted(Path(meetings).iterdir()) for word in file.read_text("utf-8").split()
        ]
    words, draw, milliseconds = (
        [word for word in words if word.isalpha() and len(word) > 3],
        random.Random(0),
        [],
    )
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        async with instance(MERCURY_RERANKER="none") as mercury:
            source, knowledge = await added(mercury, folder)
            for done, size in zip((0, *SIZES), SIZES, strict=False):
                for number in range(done // PASSAGES_IN_A_FILE, size // PASSAGES_IN_A_FILE):
                    texts = (
                        " ".join(draw.choices(words, k=WORDS_IN_A_PASSAGE)) for _ in range(PASSAGES_IN_A_FILE)
                    )
                    (folder / f"{number}.md").write_text(
                        "".join(f"## {n}\n{t}\n" for n, t in enumerate(texts))
                    )
                await sync(mercury, source)
                milliseconds.append(1000 * median([await _seconds(knowledge, query) for query in queries]))
                (passages,) = (each.passages for each in await knowledge.sources())
                targets.show(f"A search of {passages} passages, ms", milliseconds[-1])
                own, worker = (
                    psutil.Process(),
                    max(psutil.Process().children(), key=lambda p: p.memory_info().rss),
                )
                for label, process in (("this process", own), ("the search worker", worker)):
                    targets.show(f"  memory of {label}, MB", process.memory_info().rss / 2**20)
            targets.at_most("Ten times the passages, times as long", milliseconds[1] / milliseconds[0], 3)
            (folder / "0.md").write_text("Only this file has changed.")
            began = time.perf_counter()
            targets.at_most("Files read by a sync after one has changed", await sync(mercury, source), 1)
            targets.show("  seconds for that sync", time.perf_counter() - began)


async def _seconds(knowledge: Knowledge, query: str) -> float:
    began = time.perf_counter()
    await knowledge.search(query, 10)
    return time.perf_counter() - began


async def measure(data: Path, parts: list[str]) -> None:
    targets = Targets()
    for part in parts:
        await (scale(data, targets) if part == "scale" else ranking(part, data, targets))
    targets.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the collections that docs/benchmarks.md names")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(CORPORA)} and scale; all by default")
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.data, arguments.parts or [*CORPORA, "scale"]))
