"""How well Recall and the search of conversations rank, on LoCoMo and XQuAD. Answers are not judged."""

import argparse
import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

from in_process import instance, new_person
from targets import Targets

from mercury_bot.app import Mercury
from mercury_bot.memory import recall

Sample = dict[str, Any]

TURN_ID = re.compile(r"D\d+:\d+")
ADVERSARIAL = 5
SINGLE_RANKINGS = ("exact", "words", "meaning")
PATIENCE_SECONDS = 120


def sessions(sample: Sample) -> Iterator[tuple[str, datetime]]:
    conversation = sample["conversation"]
    for name in (name for name in conversation if re.fullmatch(r"session_\d+", name)):
        yield (
            name,
            datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
        )


def questions(sample: Sample) -> Iterator[tuple[str, set[str]]]:
    for each in sample["qa"]:
        if each["category"] != ADVERSARIAL and (evidence := set(TURN_ID.findall(" ".join(each["evidence"])))):
            yield each["question"], evidence


async def fact_hits(mercury: Mercury, sample: Sample, hits: dict[str | None, list[bool]]) -> None:
    rows, sources = [], defaultdict(set)
    for name, at in sessions(sample):
        for observations in sample["observation"].get(f"{name}_observation", {}).values():
            for text, source in observations:
                rows.append({"type": "fact", "text": text, "timestamp": at.isoformat()})
                sources[text.strip()].update(TURN_ID.findall(str(source)))
    memory = await new_person(mercury, rows)
    for question, evidence in questions(sample):
        if right := {text for text, turns in sources.items() if turns & evidence}:
            for only in (None, *SINGLE_RANKINGS):
                found = await recall.search(memory, question, 5, only)
                hits[only].append(any(pointer.record.text in right for pointer in found.pointers))


async def evidence_shares(mercury: Mercury, sample: Sample) -> list[float]:
    rows, turn_ids = [], []
    for name, at in sessions(sample):
        for turn in sample["conversation"][name]:
            content = " ".join(filter(None, (turn["text"], turn.get("blip_caption"))))
            rows.append(message(content, at) | {"speaker": turn["speaker"]})
            turn_ids.append((at, len(turn_ids), turn["dia_id"]))
    by_position = [turn_id for *_, turn_id in sorted(turn_ids)]
    messages, shares = (await new_person(mercury, rows)).store.messages, []
    for question, evidence in questions(sample):
        found, _ = await messages.search(question, 10, "en", "UTC", PATIENCE_SECONDS)
        shares.append(len(evidence & {by_position[each.position - 1] for each in found}) / len(evidence))
    return shares


async def paragraph_hits(mercury: Mercury, articles: list[Sample]) -> list[bool]:
    """The person's language is English, so the search must tell the question's by itself."""
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    rows = (
        message(each["context"], start + timedelta(minutes=index)) for index, each in enumerate(paragraphs)
    )
    messages, hits = (await new_person(mercury, rows)).store.messages, []
    for paragraph in paragraphs:
        for asked in paragraph["qas"]:
            found, _ = await messages.search(asked["question"], 5, "en", "UTC", PATIENCE_SECONDS)
            hits.append(any(each.content == paragraph["context"] for each in found))
    return hits


def message(content: str, at: datetime) -> dict[str, object]:
    return {
        "type": "message",
        "conversationId": "c",
        "role": "user",
        "content": content,
        "timestamp": at.isoformat(),
    }


async def measure(samples: list[Sample], xquad: dict[str, list[Sample]]) -> None:
    targets = Targets()
    async with instance() as mercury, instance(MERCURY_EMBEDDING_MODEL="none") as words_only:
        hits: dict[str | None, list[bool]] = defaultdict(list)
        for sample in samples:
            await fact_hits(mercury, sample, hits)
        fused, *single = (100 * mean(hits[only]) for only in (None, *SINGLE_RANKINGS))
        name = f"LoCoMo facts, hit in the top 5 ({len(hits[None])} questions)"
        targets.show(name, fused, "78 or more, and above each below", fused >= 78 and fused > max(single))
        for only, figure in zip(SINGLE_RANKINGS, single, strict=True):
            targets.show(f"  by {only} alone", figure)

        shares = [share for sample in samples for share in await evidence_shares(mercury, sample)]
        share = 100 * mean(shares)
        targets.show(
            f"LoCoMo messages, evidence in the top 10 ({len(shares)} questions)",
            share,
            "79 or more",
            share >= 79,
        )

        for language, articles in xquad.items():
            for label, each in (("with", mercury), ("without", words_only)):
                hit = 100 * mean(await paragraph_hits(each, articles))
                targets.show(
                    f"XQuAD {language}, hit in the top 5, {label} the embedder", hit, "97 or more", hit >= 97
                )
    targets.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with locomo*.json and xquad.LANGUAGE.json")
    data = parser.parse_args().data
    locomo = [
        sample for file in sorted(data.glob("locomo*.json")) for sample in json.loads(file.read_bytes())
    ]
    by_language = {
        file.suffixes[0][1:]: json.loads(file.read_bytes())["data"]
        for file in sorted(data.glob("xquad.*.json"))
    }
    asyncio.run(measure(locomo, by_language))
