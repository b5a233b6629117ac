"""How many contradictions saving a fact refuses, and how many facts that can coexist."""

import argparse
import asyncio
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from in_process import instance, new_person
from targets import Targets

from mercury_bot.app import Mercury
from mercury_bot.i18n import UserError
from mercury_bot.memory import saving

PAIRS = Path(__file__).with_suffix(".jsonl")


async def refusals(mercury: Mercury, texts: list[str]) -> list[bool]:
    """Saves them in turn, for a person with an empty memory."""
    memory = await new_person(mercury)
    return [
        isinstance((await saving.retain(memory, [saving.FactInput(text)]))[0], UserError) for text in texts
    ]


async def measure(personas: list[list[str]], pairs: list[dict[str, Any]]) -> None:
    targets = Targets()
    async with instance(MERCURY_EMBEDDING_MODEL="none") as mercury:  # it has no part in saving
        refused = [each for facts in personas for each in await refusals(mercury, facts)]
        caught, wrongly = defaultdict(list), []
        for pair in pairs:
            _, second = await refusals(mercury, [pair["first"], pair["second"]])
            (caught[pair["language"]] if pair["contradicts"] else wrongly).append(second)
    rate = 100 * mean(refused)
    targets.show(f"A speaker's own facts refused, % of {len(refused)}", rate, "2 or less", rate <= 2)
    everywhere = [each for language in caught.values() for each in language]
    rate = 100 * mean(everywhere)
    targets.show(f"Contradictions caught, % of {len(everywhere)}", rate, "90 or more", rate >= 90)
    for language, outcomes in caught.items():
        targets.show(f"  {language}", 100 * mean(outcomes))
    targets.show(f"Similar pairs that agree, refused, % of {len(wrongly)}", 100 * mean(wrongly))
    targets.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with msc-personas.json")
    parser.add_argument("--pairs", type=Path, default=PAIRS, help="JSON Lines; the default is model-labelled")
    options = parser.parse_args()
    chats = json.loads((options.data / "msc-personas.json").read_bytes())
    speakers = [facts for chat in chats for name, facts in chat.items() if name.startswith("Speaker")]
    asyncio.run(measure(speakers, [json.loads(line) for line in options.pairs.read_bytes().splitlines()]))
