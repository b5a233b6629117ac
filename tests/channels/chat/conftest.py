import asyncio
from contextlib import AsyncExitStack
from functools import partial

import pytest
from aiohttp.test_utils import TestServer
from sqlalchemy import select

from mercury_bot.store.tables import chat_events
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

        open_fake.opened = fakes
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
        for fake in open_fake.opened:
            fake.unanswered = partial(_unanswered, app.mercury.database)
        return app

    return connect


async def _unanswered(database):
    waiting = select(chat_events.c.id).where(chat_events.c.job.is_not(None))
    return await database.read(lambda connection: set(connection.scalars(waiting)))


@pytest.fixture
async def app(chat, connect):
    return await connect()


@pytest.fixture
def connect_with_history(chat, connect):
    """Starts Mercury with what each platform needs before it can read a room."""

    async def connect_with_history(*plugins, **settings):
        app = await connect(
            *plugins, DISCORD_MESSAGE_CONTENT="true", MERCURY_ADMINS=chat.account("ann"), **settings
        )
        if chat.name == "telegram":
            for room in ("room", "ops"):
                await chat.command("ann", "/config rooms.keep_history on", room)
                await chat.hears(room, "From now on I keep")
            chat.posts.clear()
        return app

    return connect_with_history


@pytest.fixture
async def reading(connect_with_history):
    return await connect_with_history()
