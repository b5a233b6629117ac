"""How long a colleague's turn takes during each long job on a large space. See docs/benchmarks.md."""

import argparse
import asyncio
import gc
import json
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import aiohttp
import large_space
import time_machine
from clients import Person, connect
from launch import Server, launched
from scripted_model import scripted_model
from sentences import chance, question
from sqlalchemy import select
from targets import Targets

from mercury_bot import admin
from mercury_bot.app import Mercury, open_mercury
from mercury_bot.knowledge.management import Management
from mercury_bot.settings import config
from mercury_bot.store.tables import conversations
from mercury_bot.util import clock

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.memory.transfer.exports import chatgpt, node
from tests.servers.postgres import Postgres

COLLEAGUE, OWNER, SECOND_ACCOUNT, IMPORTER, CHAT_IMPORTER, FORMER_USER = range(6)
MOST_TIMES = 3
PAUSE_SECONDS, QUIET_TURNS, TURNS_IN_A_CONVERSATION = 0.05, 150, 10
FLOOD, FLOOD_SECONDS, EMBEDDING_SECONDS, LINKS = 50, 8, 10, 3
DOCUMENTS, PASSAGES_EACH = 500, 10


@dataclass
class Instance:
    session: aiohttp.ClientSession
    mercury: Mercury
    """A second process on the same stores, as the operator's command line is."""
    scratch: Path

    async def call(self, person: int, method: str, route: str, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer token{person}"}
        async with self.session.request(method, route, headers=headers, **options) as response:
            return await (response.json() if response.content_type == "application/json" else response.text())

    async def say(self, person: int, text: str) -> str:
        return await self.call(person, "POST", "/turn", json={"text": text, "conversationId": "commands"})

    async def erase(self, what: str) -> None:
        await self.say(OWNER, f"/erase {what}")
        [waiting] = (await self.call(OWNER, "GET", "/confirmations"))["pending"]
        outcome = await self.call(OWNER, "POST", "/confirm", json={"id": waiting["id"]})
        require(outcome["text"] == "Erased.", outcome)


Work = Callable[[], Awaitable[object]]


def require(is_done: object, outcome: object) -> None:
    if not is_done:
        raise SystemExit(f"A job fell short: {outcome}")


async def index(instance: Instance) -> Work:
    """The first search builds the word index."""

    async def work() -> None:
        found = await instance.call(OWNER, "GET", "/conversations/search", params={"q": question()})
        require(found["hits"], found)

    return work


async def embed(instance: Instance) -> Work:
    """With an embedder, a search also starts to embed the messages. That outlasts the measurement."""
    await (await index(instance))()

    async def work() -> None:
        await asyncio.sleep(EMBEDDING_SECONDS)
        require([*instance.scratch.glob("home/index/spaces/*/chroma-*")], "no vectors were stored")

    return work


async def search(instance: Instance) -> Work:
    await (await index(instance))()
    routes = {"/conversations/search": "q", "/memory/search": "q", "/wiki/search": "q"}

    async def keep_searching(until: float) -> None:
        while time.perf_counter() < until:
            route, name = chance.choices(list(routes.items()), (8, 1, 1))[0]
            await instance.call(OWNER, "GET", route, params={name: question()})

    return lambda: asyncio.gather(
        *(keep_searching(time.perf_counter() + FLOOD_SECONDS) for _ in range(FLOOD))
    )


async def erase_fact(instance: Instance) -> Work:
    """The fact is a sentence that about 30 messages have."""
    body = {"text": large_space.SENTENCES[0], "keepBoth": True}
    saved = await instance.call(OWNER, "POST", "/memory/facts", json=body)
    return lambda: instance.erase(saved["id"])


async def link(instance: Instance) -> Work:
    """The large space is the one that moves, there and back."""

    async def work() -> None:
        for _ in range(LINKS):
            code = (await instance.call(SECOND_ACCOUNT, "POST", "/link"))["code"]
            await instance.say(OWNER, code)
            require("Linked." in (answer := await instance.say(OWNER, code)), answer)
            left = await instance.call(OWNER, "DELETE", "/accounts", params={"id": f"static:person{OWNER}"})
            require(left["dataReturned"], left)

    return work


def importing(instance: Instance, person: int, content: bytes) -> Work:
    async def work() -> None:
        with (instance.scratch / "export").open("rb") as file:
            report = await instance.call(person, "POST", "/import", data=file)
        require(report["added"] == large_space.MESSAGES, report)

    (instance.scratch / "export").write_bytes(content)
    return work


async def import_export(instance: Instance) -> Work:
    return importing(instance, IMPORTER, b"".join(large_space.export_lines(large_space.MESSAGES)))


async def import_chats(instance: Instance) -> Work:
    roles = ("user", "assistant") * (large_space.THEIR_LENGTH // 2)
    chats = [
        chatgpt(str(number), "A chat", *(node(role, large_space.paragraph()) for role in roles))
        for number in range(large_space.MESSAGES // len(roles))
    ]
    return importing(instance, CHAT_IMPORTER, json.dumps(chats).encode())


async def sync(instance: Instance) -> Work:
    """The source is for a role that the colleague lacks, so their turn does the same work as before."""
    (folder := instance.scratch / "documents").mkdir()
    large_space.write_documents(folder, DOCUMENTS, PASSAGES_EACH)
    management = Management(instance.mercury.knowledge)
    source = await management.add(str(folder), "documents", "readers")

    async def synced(is_done: bool) -> None:
        while True:
            [now] = (each for each in await management.all() if each.id == source.id)
            if now.tried_at or (now.syncing_in and not is_done):
                return require(not is_done or now.documents == DOCUMENTS, now)
            await asyncio.sleep(0.1)

    await synced(False)
    return lambda: synced(True)


async def remove_source(instance: Instance) -> Work:
    if not (instance.scratch / "documents").exists():
        await (await sync(instance))()
    await admin.people.change(admin.Admin(instance.mercury, None), f"static:person{OWNER}", roles=["readers"])
    return lambda: instance.call(OWNER, "DELETE", "/knowledge/sources", params={"name": "documents"})


async def erase_conversation(instance: Instance) -> Work:
    async def work() -> None:
        await instance.call(OWNER, "DELETE", "/conversation", params={"id": "long"})
        await (await index(instance))()

    return work


async def erase_person(instance: Instance) -> Work:
    """If the long conversation has gone, another takes its place, so that there are as many messages."""
    mercury = instance.mercury
    await mercury.database.write(large_space.refill, OWNER)
    return lambda: instance.erase("me")


JOBS = {
    "embed": embed,
    "index": index,
    "search": search,
    "erase-fact": erase_fact,
    "erase-conversation": erase_conversation,
    "link": link,
    "erase-person": erase_person,
    "import": import_export,
    "import-chats": import_chats,
    "sync": sync,
    "remove-source": remove_source,
}
NAMES = [*JOBS, "retention"]
_turns = count()


async def turns_while(colleague: Person, goes_on: Callable[[list[float]], bool]) -> list[float]:
    seconds: list[float] = []
    while goes_on(seconds):
        conversation = f"c{next(_turns) // TURNS_IN_A_CONVERSATION}"
        seconds.append((await colleague.ask(conversation, question())).whole)
        await asyncio.sleep(PAUSE_SECONDS)
    return seconds


def p95(seconds: list[float]) -> float:
    return quantiles(seconds * 2, n=20, method="inclusive")[-1]


async def seed(environ: dict[str, str], person: int) -> None:
    async with open_mercury(config.load(environ)) as mercury:
        await mercury.vault.transact(mercury.database, lambda c: large_space.fill(c, mercury.vault, person))
        await mercury.database.purge()


async def quiet_turns(colleague: Person) -> list[float]:
    await turns_while(colleague, lambda done: len(done) < TURNS_IN_A_CONVERSATION)
    quiet = await turns_while(colleague, lambda done: len(done) < QUIET_TURNS)
    print(f"Quiet: median {1000 * median(quiet):.0f} ms, 95th percentile {1000 * p95(quiet):.0f} ms")
    return quiet


async def turns_during(colleague: Person, work: Work) -> list[float]:
    gc.freeze()  # A full collection in this process would count as the server's wait.
    job = asyncio.ensure_future(work())
    busy = await turns_while(colleague, lambda _: not job.done())
    await job
    return busy


def report(name: str, busy: list[float], quiet: list[float], targets: Targets) -> None:
    targets.at_most(f"{name}: 95th percentile ÷ quiet", p95(busy) / p95(quiet), MOST_TIMES)
    print(f"  {len(busy)} turns: median {1000 * median(busy):.0f} ms, longest {1000 * max(busy):.0f} ms")


async def measure(url: str, environ: dict[str, str], jobs: list[str], targets: Targets) -> None:
    async with connect(url) as session, open_mercury(config.load(environ)) as mercury:
        instance = Instance(session, mercury, Path(environ["MERCURY_HOME"]).parent)
        quiet = await quiet_turns(colleague := Person(session, COLLEAGUE))
        for name in jobs:
            report(name, await turns_during(colleague, await JOBS[name](instance)), quiet, targets)


async def measure_retention(url: str, environ: dict[str, str], targets: Targets) -> None:
    """Retention begins when the server does, so the quiet turns come after it."""
    old = select(conversations.c.id).where(conversations.c.last_at < clock.now() - 30 * clock.DAY).limit(1)
    async with connect(url) as session, open_mercury(config.load(environ)) as mercury:

        async def expired() -> None:
            while await mercury.database.read(lambda connection: connection.scalar(old)):
                await asyncio.sleep(0.1)

        await (colleague := Person(session, COLLEAGUE)).ask("warm-up", question())
        report("retention", await turns_during(colleague, expired), await quiet_turns(colleague), targets)


def serving(environ: dict[str, str]) -> AbstractContextManager[Server]:
    return launched("-m", "mercury_bot", "serve", "--port", "0", environ=environ)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL and use it")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(NAMES):
        parser.error(f"there is no job called {min(unknown)}")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environ = {
            "MERCURY_HOME": str(scratch / "home"),
            "MERCURY_MODEL": "openai:mock",
            "OPENAI_BASE_URL": stack.enter_context(scripted_model()),
            "AUTH_STATIC_TOKENS": json.dumps({f"token{n}": {"id": f"person{n}"} for n in range(5)}),
            "MERCURY_SECRET_KEY": "the same in both processes",
            "MERCURY_EMBEDDING_MODEL": "none",
            "MERCURY_ADMINS": f"static:person{OWNER}",
            "TURN_PER_MINUTE": "1000000",
        }
        if options.postgres:
            environ["DATABASE_URL"] = stack.enter_context(Postgres(is_durable=True)).url("postgres")
        asyncio.run(seed(environ, OWNER))
        chosen, targets = options.jobs or NAMES, Targets()
        if "embed" in chosen:
            with launched(str(Path(__file__).with_name("scripted_embedder.py"))) as embedder:
                own = {
                    "MERCURY_EMBEDDING_MODEL": "openai:fake",
                    "MERCURY_EMBEDDING_URL": f"{embedder.url}/v1",
                }
                with serving(environ | own) as server:
                    asyncio.run(measure(server.url, environ | own, ["embed"], targets))
        if jobs := [name for name in JOBS if name in chosen and name != "embed"]:
            with serving(environ) as server:
                asyncio.run(measure(server.url, environ, jobs, targets))
        if "retention" in chosen:
            with time_machine.travel(timedelta(days=-365)):
                asyncio.run(seed(environ, FORMER_USER))
            with serving(environ | {"MERCURY_RETENTION_DAYS": "30"}) as server:
                asyncio.run(measure_retention(server.url, environ, targets))
    targets.finish()


if __name__ == "__main__":
    main()
