"""Mercury in this process, on an empty home folder, with data put in through its own import."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import count

from mercury_bot.app import Mercury, open_mercury
from mercury_bot.memory import Memory
from mercury_bot.memory.transfer import importing
from mercury_bot.people import Audience, Client
from mercury_bot.settings import config

_people = count()


@asynccontextmanager
async def instance(**settings: str) -> AsyncIterator[Mercury]:
    machine = {name: value for name, value in os.environ.items() if not name.startswith("MERCURY_")}
    with tempfile.TemporaryDirectory() as home:
        section = await asyncio.to_thread(config.load, machine | settings | {"MERCURY_HOME": home})
        async with open_mercury(section) as mercury:
            yield mercury


async def new_person(mercury: Mercury, rows: Iterable[dict[str, object]] = ()) -> Memory:
    caller = await mercury.people.admit(f"static:person{next(_people)}", Client())
    memory, tally = await Memory.open(mercury.memories, Audience(caller)), importing.ImportReport()
    parsed = importing.parse(map(json.dumps, rows), tally)
    await importing.Importer(memory, parsed, tally, lambda *_: None).run()
    if tally.errors or mercury.embeddings.problem:
        raise SystemExit(f"The import failed: {tally.errors or mercury.embeddings.problem}")
    return memory
