import asyncio
import json

import psutil
import pytest

from mercury_bot.search import Document, EmbeddingService, FactIndex
from mercury_bot.settings.schema import MemorySettings
from tests.actions import another_try
from tests.conftest import MACHINE
from tests.fakes.embeddings import embeddings_server


@pytest.fixture
async def embedder():
    async with embeddings_server() as fake:
        fake.synonyms = {"laptop": "notebook", "clock": "time", "car": "volvo"}
        yield fake


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
async def open_vectors(embedder, folder, unblocked_loop):
    """Each call stands for another Mercury process of the same home."""
    opened = []

    def open_vectors(model="openai:fake", **settings):
        settings = {"embedding_model": model, "embedding_url": embedder.url, **settings}
        opened.append(EmbeddingService(MemorySettings(**settings), folder, MACHINE))
        return opened[-1]

    yield open_vectors
    for vectors in opened:
        await vectors.close()


@pytest.fixture
def words_only(open_vectors):
    return open_vectors("none")


@pytest.fixture
def facts():
    def facts(vectors, *texts, space="person-ann"):
        """Each text is its own key."""
        index = FactIndex(vectors, space)
        for text in texts:
            index.put(Document(text, text, 0))
        return index

    return facts


@pytest.fixture
def found():
    async def found(index, query, limit=10, **options):
        ranking = await index.search(query, limit, **{"language": "en", "patience": 50, **options})
        return [hit.key for hit in ranking.hits]

    return found


@pytest.fixture
def worker(folder):
    return lambda: psutil.Process(json.loads((folder / "worker.json").read_bytes())["pid"])


@pytest.fixture
def until():
    async def until(condition):
        async with asyncio.timeout(20):
            while not await asyncio.to_thread(condition):
                await another_try()

    return until
