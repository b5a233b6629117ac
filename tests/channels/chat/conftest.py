import asyncio
from contextlib import AsyncExitStack

import pytest
from aiohttp.test_utils import TestServer

from tests.actions import another_try
from tests.fakes.chat.discord import FakeDiscord
from tests.fakes.chat.slack import FakeSlack
from tests.fakes.chat.telegram import FakeTelegram

FAKES = {fake.name: fake for fake in (FakeSlack, FakeTelegram, FakeDiscord)}


@pytest.fixture
async def open_fake(home, environ):
    """Starts a fake platform and points Mercury's settings at it."""
    fakes = []
    async with AsyncExitStack() as stack:

        async def open_fake(name):
            fakes.append(fake := await asyncio.to_thread(FAKES[name]))
            server = await stack.enter_async_context(TestServer(fake.app()))
            fake.url = f"http://127.0.0.1:{server.port}"
            environ.update(fake.environ)
            with (home / "mercury.toml").open("a") as settings:
                settings.write(f"[channels.{name}]\npace = 0.01\n")
            return fake

        yield open_fake
    assert [violation for fake in fakes for violation in fake.violations] == []


@pytest.fixture(params=FAKES)
def platform(request):
    return request.param


@pytest.fixture
async def chat(open_fake, platform):
    return await open_fake(platform)


@pytest.fixture
def connect(open_fake, start, caplog):
    """Starts Mercury, and waits until each of its chat channels is connected."""

    async def connect(*plugins, **settings):
        app = await start(plugins, **settings)
        while not all(each["connected"] for each in (await app.alice.get("/health"))["channels"].values()):
            await another_try()
        return app

    return connect


@pytest.fixture
async def app(chat, connect):
    return await connect()
