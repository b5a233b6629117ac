import asyncio
import itertools

import pytest

from tests.actions import another_try
from tests.channels.chat.conftest import connect, open_fake  # noqa: F401 - fixtures
from tests.reminders.conftest import at  # noqa: F401
from tests.search.conftest import embedder  # noqa: F401


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture
def store():
    return "postgres"


@pytest.fixture
def environ(environ, chroma_url, embedder):  # noqa: F811
    vectors = {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": embedder.url}
    return environ | vectors | {"CHROMA_URL": chroma_url}


@pytest.fixture
def own_home(home):
    """A home folder for each replica, with the same settings and nothing else in common."""
    numbers = itertools.count()

    def own_home():
        (folder := home.with_name(f"replica-{next(numbers)}")).mkdir()
        for file in home.glob("*.toml"):
            (folder / file.name).write_bytes(file.read_bytes())
        return str(folder)

    return own_home


@pytest.fixture
def replica(connect, own_home):  # noqa: F811
    return lambda *plugins, **settings: connect(*plugins, MERCURY_HOME=own_home(), **settings)


@pytest.fixture
async def pair(replica):
    return await replica(), await replica()


async def lose_the_connections(postgres, *apps):
    """Restarts the database, and waits until each of these replicas has its locks again."""
    before = [app.mercury.peers._connection for app in apps]
    await asyncio.to_thread(postgres.stop)
    await asyncio.to_thread(postgres.start)
    for app, old in zip(apps, before, strict=True):
        while app.mercury.peers._connection is old or not app.mercury.peers._is_up.is_set():
            await another_try()
