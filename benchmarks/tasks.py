"""Everyday requests to a real model, each judged by code from the answer and from what is then stored.

    MERCURY_MODEL=openai:smollm3 OPENAI_BASE_URL=http://127.0.0.1:8080/v1 python benchmarks/tasks.py

Every task has a person of its own, who talks to `mercury serve` over HTTP.
"""

import argparse
import asyncio
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp
from corpora import unpack_handbook
from launch import launched
from task_checks import ZONE, Given, State, Task, TaskSet, citation_failures, failures

SETS = Path(__file__).with_name("task_sets")
EVERYDAY = ["tuning", "held_out", "plain_speech"]
DAY_MS = str(24 * 3600 * 1000)
SETTINGS = {
    "MERCURY_TIME_ZONE": ZONE.key,
    "TURN_STALL_TIMEOUT_MS": DAY_MS,
    # A session that ended would have the model write a note, in the middle of another task.
    "SESSION_IDLE_TIMEOUT_MS": DAY_MS,
    "MERCURY_EMBEDDING_UNLOAD_AFTER_MS": DAY_MS,
}


@dataclass
class Result:
    answers: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    cards: list[str] = field(default_factory=list)
    cited: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0


class Person:
    def __init__(self, session: aiohttp.ClientSession, token: str) -> None:
        self._session = session
        self._headers = {"Authorization": f"Bearer {token}"}
        self._unsent_files: dict[str, bytes] = {}

    async def get(self, route: str, **query: str) -> Any:
        async with self._session.get(route, params=query, headers=self._headers) as response:
            return await response.json()

    async def post(self, route: str, **body: object) -> str:
        async with self._session.post(route, json=body, headers=self._headers) as response:
            return await response.text()

    async def _send(self, text: str, conversation: str) -> str:
        if not self._unsent_files:
            return await self.post("/turn", text=text, conversationId=conversation)
        form = aiohttp.FormData({"text": text, "conversationId": conversation})
        while self._unsent_files:
            name, content = self._unsent_files.popitem()
            form.add_field("file", io.BytesIO(content), filename=name)
        async with self._session.post("/turn/files", data=form, headers=self._headers) as response:
            return await response.text()

    async def set_up(self, given: Given) -> None:
        self._unsent_files = given.files()
        for text in given.facts:
            await self.post("/memory/facts", text=text, keepBoth=True)
        for text, when in given.reminders.items():
            await self.post("/reminders", text=text, when=when)
        for path, content in given.notes.items():
            await self.post("/wiki/write", path=path, content=content)

    async def state(self) -> State:
        sections = [await self.get("/memory/list", section=name) for name in ("facts", "pins")]
        paths = [path for path in (await self.get("/wiki/list"))["files"] if path.startswith("personal/")]
        me = await self.get("/me")
        return State(
            datetime.now(ZONE),
            [row["text"] for section in sections for row in section["rows"]],
            (await self.get("/reminders"))["reminders"],
            [(await self.get("/wiki/read", path=path))["content"] for path in paths],
            {name: me[name] for name in ("name", "language", "timeZone")},
        )

    async def say(self, text: str, conversation: str, result: Result, accepts: bool = False) -> None:
        """With `accepts`, the person taps the first button of each card. Otherwise an action that waits for a
        confirmation counts as not done."""
        stream = await self._send(text, conversation)
        for name, data in re.findall(r"^event: (\w+)\ndata: (.+)$", stream, re.MULTILINE):
            event = json.loads(data)
            if name == "tool":
                result.tools.append(event["name"])
            elif name == "tool_finish" and event["outcome"] != "success":
                result.tools[-1] += f" ({event['outcome']})"
            elif name == "pending":
                result.cards.append(event["command"])
                if accepts:
                    await self.post("/confirm", token=event["token"], conversationId=conversation)
            elif name == "final":
                result.cited = [each["path"] for each in event.get("sources", ())]
                made = (f"[{file['name']}]" for file in event.get("files", ()))
                result.answers.append(" ".join((event["text"], *made)))
            elif name == "error":
                result.failures.append(f"the turn failed: {event['message']}")


async def run(person: Person, task: Task) -> Result:
    await person.set_up(task.given)
    result, before, started = Result(), await person.state(), time.perf_counter()
    for number, messages in enumerate(task.conversations):
        for text in messages:
            await person.say(text, f"c{number}", result, accepts=task.wants_memory_changed)
    result.seconds = time.perf_counter() - started
    result.failures += failures(task.expect, before, await person.state(), result.answers)
    result.failures += citation_failures(task.expect, result.cited)
    return result


async def prompt_tokens(person: Person) -> int:
    """Of a new person's first request, as the provider counts them."""
    await person.say("Hello", "c0", Result())
    (chat,) = (await person.get("/usage"))["month"]
    return chat["inputTokens"] // chat["calls"]


async def run_all(url: str, tasks: list[tuple[str, Task]], verbose: bool) -> None:
    scores: dict[str, list[bool]] = defaultdict(list)
    seconds, unwanted_cards = [], 0
    async with aiohttp.ClientSession(url, raise_for_status=True, timeout=aiohttp.ClientTimeout()) as session:
        tokens = await prompt_tokens(Person(session, "token0"))
        for number, (set_name, task) in enumerate(tasks, 1):
            result = await run(Person(session, f"token{number}"), task)
            for group in ("all", f"set {set_name}", f"kind {task.kind}"):
                scores[group].append(not result.failures)
            seconds.append(result.seconds)
            unwanted_cards += 0 if task.wants_memory_changed else len(result.cards)
            print(f"{'FAIL' if result.failures else 'pass'} {result.seconds:4.0f} s  {task.name}", flush=True)
            if verbose:
                print(
                    f"    {result.tools} {result.answers} {result.cards}\n    {result.failures}", flush=True
                )
    for group, passed in sorted(scores.items()):
        print(f"{group:<20} {sum(passed):3} of {len(passed)}")
    print(f"Cards in tasks that should leave memory alone: {unwanted_cards}.")
    print(f"Prompt: {tokens} tokens. Median task: {statistics.median(seconds):.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=EVERYDAY, help=f"names of files in {SETS.name}/")
    parser.add_argument("--no-tools", action="store_true", help="offer the model no tools")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="run the tasks whose name or kind matches"
    )
    parser.add_argument("--verbose", action="store_true", help="print the answers, and why a task failed")
    parser.add_argument(
        "--data", type=Path, help="the folder with clef-handbook.tar.gz, for the set handbook"
    )
    options = parser.parse_args()

    sets = {name: TaskSet.read(SETS / f"{name}.toml") for name in options.sets}
    tasks = [(name, task) for name, each in sets.items() for task in each.task]
    tasks = [(name, task) for name, task in tasks if re.search(options.only, f"{task.kind} {task.name}")]
    if not tasks:
        parser.error("no task matches")
    needs_the_handbook = any(each.needs_the_handbook for each in sets.values())
    if needs_the_handbook and not options.data:
        parser.error("that set needs --data")
    tokens = {f"token{number}": {"id": f"person{number}"} for number in range(len(tasks) + 1)}
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as handbook:
        for path, content in (page for each in sets.values() for page in each.wiki.items()):
            (page := Path(home, "vault", path)).parent.mkdir(parents=True, exist_ok=True)
            page.write_text(content, encoding="utf-8")
        environ = SETTINGS | {
            name: value for name, value in os.environ.items() if name.startswith("MERCURY_")
        }
        environ |= {"MERCURY_HOME": home, "AUTH_STATIC_TOKENS": json.dumps(tokens)}
        environ |= {"MERCURY_MODEL_TOOLS": "false"} if options.no_tools else {}
        if needs_the_handbook:
            unpack_handbook(options.data, Path(handbook))
            adding = [sys.executable, "-m", "mercury_bot", "knowledge", "add", handbook, "--name", "handbook"]
            subprocess.run(adding, env=os.environ | environ, check=True)
        with launched("-m", "mercury_bot", "serve", "--port", "0", environ=environ) as server:
            asyncio.run(run_all(server.url, tasks, options.verbose))


if __name__ == "__main__":
    main()
