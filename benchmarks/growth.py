"""What a turn costs in a long conversation and in a large instance. See docs/benchmarks.md."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack
from statistics import median

from clients import Person, connect
from homes import Home, add_conversation, add_messages, new_home
from scripted_model import scripted_model
from sentences import sentence
from sqlalchemy import Connection, insert, select, true
from targets import Targets

from mercury_bot.store.tables import conversations, messages

BASE = "1,000 messages"
# The length of the conversation, and how many other people have 1,000 messages each.
CASES = {BASE: (1000, 0), "a conversation of 10,000": (10_000, 0), "an instance of a million": (1000, 999)}
CONVERSATIONS_EACH, THEIR_LENGTH = 10, 100
RESTARTS, WARM_TURNS = 5, 20
MOST_TIMES = 1.5


def paragraph() -> str:
    return " ".join(sentence() for _ in range(3))


def fill(home: Home, length: int, others: int) -> None:
    with home.serve():
        pass  # it makes the database
    with home.database() as connection:
        own = add_conversation(connection, 0, "main", length)
        add_messages(connection, own, (paragraph() for _ in range(length)))
        for person in range(1, others + 1):
            for number in range(CONVERSATIONS_EACH):
                add_conversation(connection, person, f"other{number}", THEIR_LENGTH)
        copy_the_start_to_the_others(connection, own)


def copy_the_start_to_the_others(connection: Connection, own: int) -> None:
    copied = [column for column in messages.c if column.name not in ("id", "conversation_id")]
    pairs = select(conversations.c.id, *copied).join_from(conversations, messages, true())
    pairs = pairs.where(conversations.c.id != own, messages.c.conversation_id == own)
    pairs = pairs.where(messages.c.position <= THEIR_LENGTH)
    connection.execute(insert(messages).from_select(["conversation_id", *copied], pairs))


async def restart_and_talk(homes: dict[str, Home], seconds: dict[str, dict[str, list[float]]]) -> None:
    """The cases take turns, so that whatever else the machine does falls on all alike."""
    async with AsyncExitStack() as stack:
        people = {}
        for case, home in homes.items():
            server = stack.enter_context(home.serve())
            people[case] = Person(await stack.enter_async_context(connect(server.url)), 0)
        await asyncio.sleep(0.5)
        for kind in ("Cold", *["Warm"] * WARM_TURNS):
            for case, person in people.items():
                seconds[kind][case].append((await person.ask("main", paragraph())).whole)


def main() -> None:
    seconds, targets = {kind: defaultdict(list) for kind in ("Warm", "Cold")}, Targets()
    with scripted_model() as model_url, ExitStack() as stack:
        homes = {case: stack.enter_context(new_home(model_url, 1)) for case in CASES}
        for case, home in homes.items():
            fill(home, *CASES[case])
        for _ in range(RESTARTS):
            asyncio.run(restart_and_talk(homes, seconds))
    for kind, cases in seconds.items():
        targets.show(f"{kind} turn at {BASE}, median ms", (base := median(cases.pop(BASE))) * 1000)
        for case, samples in cases.items():
            targets.at_most(f"{kind} turn in {case}, times that", median(samples) / base, MOST_TIMES)
    targets.finish()


if __name__ == "__main__":
    main()
