"""The task suite's tasks in rooms: a real model, behind the tests' fake chat platforms.

MERCURY_MODEL=openai:smollm3 OPENAI_BASE_URL=http://127.0.0.1:8080/v1 python benchmarks/room_tasks.py
"""

import argparse
import asyncio
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator

from chat_rig import connected
from task_checks import Strict, found
from tasks import SETS, SETTINGS

COPIED_FRAME = r'" (wrote|replied):|^"\w+":|\[Quoted from'


class Said(Strict):
    """A message that Mercury receives. `answer` and `answer_lacks` are regular expressions."""

    by: str
    text: str
    mentions_mercury: bool = True
    replies_to: int | None = None
    """An index into the task's `earlier`."""
    is_answered: bool = True
    answer: list[str] = []
    answer_lacks: list[str] = []

    def failures(self, answer: str) -> Iterator[str]:
        if bool(answer) != self.is_answered:
            yield f"“{self.text}” got {'an' if answer else 'no'} answer"
        if found(COPIED_FRAME, [answer]):
            yield "the answer copies the frame of a message"
        yield from (f"the answer lacks {each}" for each in self.answer if not found(each, [answer]))
        yield from (f"the answer has {each}" for each in self.answer_lacks if found(each, [answer]))


class RoomTask(Strict):
    name: str
    kind: str
    platform: str
    where: str = "room/5"
    earlier: list[tuple[str, str]] = []
    """Who wrote what before Mercury was called."""
    said: list[Said]


async def run(task: RoomTask, is_verbose: bool) -> list[str]:
    settings = {name: value for name, value in os.environ.items() if re.match("MERCURY_|OPENAI_|ANTHR", name)}
    failures: list[str] = []
    async with connected(task.platform, SETTINGS | settings) as server:
        server.chat.may_ping = {said.by for said in task.said}
        earlier = [await server.chat.earlier(user, text, task.where) for user, text in task.earlier]
        for said in task.said:
            reply = {} if said.replies_to is None else {"to": earlier[said.replies_to]}
            posts = await server.write(said.by, said.text, task.where, mention=said.mentions_mercury, **reply)
            answer = "\n".join(post.text for post in posts)
            failures += said.failures(answer)
            if is_verbose:
                print(f"    {said.by}: {said.text}\n    Mercury: {answer!r}", flush=True)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=["rooms"], help=f"names of files in {SETS.name}/")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="run the tasks whose name or kind matches"
    )
    parser.add_argument("--verbose", action="store_true", help="print the answers, and why a task failed")
    options = parser.parse_args()
    scores: dict[str, list[bool]] = defaultdict(list)
    for name in options.sets:
        listed = tomllib.loads((SETS / f"{name}.toml").read_text(encoding="utf-8"))["task"]
        for task in map(RoomTask.model_validate, listed):
            if re.search(options.only, f"{task.kind} {task.name}"):
                failures = asyncio.run(run(task, options.verbose))
                scores[task.kind].append(not failures)
                print("FAIL" if failures else "pass", task.name, *failures * options.verbose, flush=True)
    for kind, passed in scores.items():
        print(f"{kind:<20} {sum(passed):3} of {len(passed)}")


if __name__ == "__main__":
    main()
