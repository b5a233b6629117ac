"""What importing a ChatGPT export costs a server, and whether others wait for it. See docs/benchmarks.md."""

import asyncio
import json
import statistics
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
from chat_rig import scripted
from launch import Server, launched
from sentences import chance, name, sentence
from targets import Targets

from tests.fakes.model import FakeModel
from tests.memory.transfer.exports import chatgpt, node

FEW, MANY = 500, 5000
EXCHANGES, IMAGE_BYTES, SEARCHES = 5, 50_000, 20
VOCABULARY = 50_000
TOKENS = json.dumps({each: {"id": each} for each in ("importer", "colleague")})


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    before_mb: float
    peak_mb: float
    searched_mb: float
    found: int
    idle_turn_seconds: float
    turn_seconds: list[float]


def write_export(file: Path, count: int) -> dict[str, str]:
    """Writes a zip with an image for each conversation. Returns a word of each, by its id in Mercury."""
    # New words in every sentence would give the search index a far larger vocabulary than real text has.
    words, sentences = {}, [sentence() for _ in range(VOCABULARY // 2)]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("conversations.json", "w") as listing:
            for number in range(count):
                word = words[f"chatgpt-{number}"] = name() + name().lower()
                messages = [node("user", f"Tell me about {word}.")]
                for _ in range(EXCHANGES):
                    output, answer = (" ".join(chance.choices(sentences, k=n)) for n in (30, 10))
                    messages += (
                        node("tool", output),
                        node("assistant", answer),
                        node("user", chance.choice(sentences)),
                    )
                conversation = chatgpt(str(number), sentence(), *messages[:-1])
                listing.write((b"," if number else b"[") + json.dumps(conversation).encode())
            listing.write(b"]")
        print(
            f"{count} conversations: {archive.getinfo('conversations.json').file_size / 1e6:.0f} MB of JSON"
        )
        for number in range(count):
            archive.writestr(f"file_{number}.png", chance.randbytes(IMAGE_BYTES), zipfile.ZIP_STORED)
    print(f"{count} conversations: a zip of {file.stat().st_size / 1e6:.0f} MB")
    return words


async def upload(session: aiohttp.ClientSession, file: Path) -> Any:
    with await asyncio.to_thread(file.open, "rb") as content:
        async with session.post("/import", data=content) as response:
            return await response.json()


async def colleagues_turn(session: aiohttp.ClientSession) -> float:
    began, headers = time.perf_counter(), {"Authorization": "Bearer colleague"}
    body = {"text": "Hello", "conversationId": name()}
    async with session.post("/turn", json=body, headers=headers) as response:
        if "event: final" not in (stream := await response.text()):
            raise SystemExit(f"A turn was not answered: {stream[-300:]}")
    return time.perf_counter() - began


async def cost_of_import(server: Server, file: Path, words: dict[str, str]) -> Cost:
    headers, patient = {"Authorization": "Bearer importer"}, aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(server.url, headers=headers, timeout=patient) as session:
        idle = statistics.median([await colleagues_turn(session) for _ in range(9)])
        before = peak = server.own_megabytes()
        cpu_before = server.cpu_seconds()
        began, importing, turns = time.perf_counter(), asyncio.create_task(upload(session, file)), []

        async def take_turns() -> None:
            while not (await asyncio.wait([importing], timeout=0.5))[0]:
                turns.append(await colleagues_turn(session))

        talking = asyncio.create_task(take_turns())
        while not (await asyncio.wait([importing], timeout=0.02))[0]:
            peak = max(peak, server.own_megabytes())
        seconds, cpu_seconds = time.perf_counter() - began, server.cpu_seconds() - cpu_before
        await talking
        if (report := importing.result()).get("added") != 2 * EXCHANGES * len(words):
            raise SystemExit(f"The import fell short: {report}")
        found = 0
        for key in chance.sample(list(words), SEARCHES):
            async with session.get("/conversations/search", params={"q": words[key]}) as response:
                found += [hit["conversationId"] for hit in (await response.json())["hits"][:1]] == [key]
    return Cost(seconds, cpu_seconds, before, peak, server.own_megabytes(), found, idle, turns)


async def measure(count: int) -> Cost:
    async with scripted(FakeModel()) as model:
        with tempfile.TemporaryDirectory() as folder:
            words = write_export(file := Path(folder, "export.zip"), count)
            own = {"MERCURY_HOME": f"{folder}/home", "AUTH_STATIC_TOKENS": TOKENS}
            environ = model | own | {"MERCURY_EMBEDDING_MODEL": "none"}
            with launched("-m", "mercury_bot", "serve", "--port", "0", environ=environ) as server:
                cost = await cost_of_import(server, file, words)
    print(
        f"{count} conversations: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU; "
        f"{cost.before_mb:.0f} MB before, {cost.peak_mb:.0f} MB at the peak, "
        f"{cost.searched_mb:.0f} MB after searching"
    )
    return cost


async def main() -> None:
    targets, few, many = Targets(), await measure(FEW), await measure(MANY)
    targets.at_most(f"Peak memory for {MANY} ÷ for {FEW}", many.peak_mb / few.peak_mb, 1.2)
    targets.at_most(f"CPU time for {MANY} ÷ for {FEW}", many.cpu_seconds / few.cpu_seconds, 1.5 * MANY / FEW)
    targets.at_least(f"Of {SEARCHES} searches, those with the right first hit", many.found, SEARCHES)
    targets.show("A colleague's turn, before: median ms", 1000 * many.idle_turn_seconds)
    targets.show("A colleague's turn, meanwhile: median ms", 1000 * statistics.median(many.turn_seconds))
    targets.show("A colleague's turn, meanwhile: longest ms", 1000 * max(many.turn_seconds))
    targets.finish()


if __name__ == "__main__":
    asyncio.run(main())
