"""`mercury serve`, connected to one of the tests' fake chat platforms."""

import asyncio
import os
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp.test_utils import TestServer

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.fakes.chat.discord import FakeDiscord
from tests.fakes.chat.slack import FakeSlack
from tests.fakes.chat.telegram import FakeTelegram
from tests.fakes.model import FakeModel

FAKES = {fake.name: fake for fake in (FakeSlack, FakeTelegram, FakeDiscord)}


async def serve(environ: Mapping[str, str]) -> asyncio.subprocess.Process:
    """Returns once the server has connected to the platform."""
    command = sys.executable, "-m", "mercury_bot", "serve", "--port", "0"
    process = await asyncio.create_subprocess_exec(
        *command, env=environ, stdout=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.PIPE
    )
    assert process.stderr
    await process.stderr.readuntil(b"is connected")
    return process


@asynccontextmanager
async def scripted(model: FakeModel) -> AsyncIterator[dict[str, str]]:
    """Serves the model, and gives the settings that choose it."""
    async with TestServer(model.app()) as server:
        yield {"MERCURY_MODEL": "ollama:fake", "OLLAMA_HOST": f"127.0.0.1:{server.port}"}


@dataclass(frozen=True)
class Connected:
    chat: Any
    home: Path

    async def write(self, user: str, text: str, where: str, **how: Any) -> list[Any]:
        """Sends a message, or with `to` a reply, and returns all that Mercury posted for it."""
        before = len(self.chat.seen(where))
        await (self.chat.reply if "to" in how else self.chat.write)(user, text, where=where, **how)
        await asyncio.sleep(1)  # Not every platform learns when the message has been stored.
        while await asyncio.to_thread(self._is_busy):
            await asyncio.sleep(0.1)
        return list(self.chat.seen(where)[before:])

    def _is_busy(self) -> bool:
        with closing(sqlite3.connect(self.home / "mercury.db")) as database:
            return bool(database.execute("SELECT 1 FROM chat_events WHERE job IS NOT NULL").fetchone())


@asynccontextmanager
async def connected(platform: str, settings: Mapping[str, str]) -> AsyncIterator[Connected]:
    chat = FAKES[platform]()
    async with TestServer(chat.app()) as server:
        chat.url = f"http://127.0.0.1:{server.port}"
        with tempfile.TemporaryDirectory() as home:
            own = {"MERCURY_HOME": home, "DISCORD_MESSAGE_CONTENT": "true", "PATH": os.environ["PATH"]}
            process = await serve({**chat.environ, **settings, **own})
            try:
                yield Connected(chat, Path(home))
            finally:
                process.terminate()
                await process.communicate()
