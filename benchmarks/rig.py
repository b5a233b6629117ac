"""An instance in real processes, on real stores, with a fake model and a fake Telegram around it."""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp
import psycopg
from aiohttp.test_utils import TestServer
from crowd import PEOPLE

from tests.fakes.chat.telegram import FakeTelegram
from tests.fakes.embeddings import embeddings_server
from tests.fakes.model import FakeModel
from tests.fakes.steps import Gate
from tests.servers.chroma import ChromaRun
from tests.servers.postgres import Postgres

STALL_TIMEOUT_MS = 5000


def echo(body: dict[str, Any]) -> list[object]:
    """With a pause in the middle, so that a fault finds answers under way."""
    asyncio.get_running_loop().call_later(0.2, (pause := Gate()).opened.set)
    return ["re ", pause, body["messages"][-1]["content"].split()[-1]]


@dataclass
class Replica:
    environ: dict[str, str]
    log: Path
    url: str = ""
    """Empty while a load balancer would leave it out."""
    process: asyncio.subprocess.Process = field(init=False)

    async def start(self) -> None:
        command = sys.executable, "-m", "mercury_bot", "serve", "--port", "0"
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *command, env=self.environ, stdout=asyncio.subprocess.PIPE, stderr=log
            )
        assert self.process.stdout
        self.url = (await self.process.stdout.readline()).decode().split("listening on ")[1].split()[0]

    async def kill(self) -> None:
        self.url = ""
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


@dataclass
class Rig:
    session: aiohttp.ClientSession
    chat: FakeTelegram
    model: FakeModel
    model_server: TestServer
    disk: Path
    """Where the database is."""
    postgres: Postgres | None = None
    chroma: ChromaRun | None = None
    replicas: list[Replica] = field(default_factory=list)
    """The first one polls Telegram."""

    def urls(self) -> list[str]:
        return [each.url for each in self.replicas if each.url]

    def questions_stored(self) -> set[str]:
        url, file = self.replicas[0].environ.get("DATABASE_URL"), self.disk / "home-0/mercury.db"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file)) as connection:
            return {
                text for (text,) in connection.execute("SELECT content FROM messages WHERE role = 'user'")
            }


@asynccontextmanager
async def rigged(is_shared: bool, small_disk: Path | None, logs: Path) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        disk = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=small_disk)))
        disk.chmod(0o755)
        chat, model = FakeTelegram(), FakeModel(otherwise=echo)
        chat.url = f"http://127.0.0.1:{(await stack.enter_async_context(TestServer(chat.app()))).port}"
        session = await stack.enter_async_context(aiohttp.ClientSession())
        rig = Rig(session, chat, model, TestServer(model.app()), disk)
        await rig.model_server.start_server(shutdown_timeout=0.01)
        stack.push_async_callback(lambda: rig.model_server.close())
        environ = {
            "PATH": os.environ["PATH"],
            "AUTH_STATIC_TOKENS": json.dumps({name: {"id": name} for name in PEOPLE}),
            "MERCURY_SECRET_KEY": "the same on each replica",
            "MERCURY_MODEL": "openai:fake",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{rig.model_server.port}/v1",
            "MERCURY_EMBEDDING_MODEL": "openai:fake",
            "MERCURY_EMBEDDING_URL": (await stack.enter_async_context(embeddings_server())).url,
            "TURN_STALL_TIMEOUT_MS": str(STALL_TIMEOUT_MS),
            **chat.environ,
        }
        if is_shared:
            rig.postgres = stack.enter_context(Postgres(is_durable=True, within=disk))
            rig.chroma = stack.enter_context(ChromaRun(scratch / "chroma"))
            environ |= {"DATABASE_URL": rig.postgres.url("postgres"), "CHROMA_URL": rig.chroma.url}
        for number in range(2 if is_shared else 1):
            home = (scratch if is_shared else disk) / f"home-{number}"
            log = logs / (f"replica-{number}.log" if is_shared else "embedded.log")
            rig.replicas.append(replica := Replica(environ | {"MERCURY_HOME": str(home)}, log))
            await replica.start()
            stack.push_async_callback(replica.kill)
            await chat.until(lambda: chat.calls["poll"])
        yield rig
