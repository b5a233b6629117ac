import pytest

from tests.actions import directory
from tests.channels.chat.conftest import connect, open_fake  # noqa: F401 - fixtures
from tests.knowledge.actions import HANDBOOK, write_files
from tests.search.conftest import embedder  # noqa: F401


@pytest.fixture
def environ(environ):
    people = directory(
        alice=["static:alice", "@admin"], bob=["static:bob", "@finance"], carol=["static:carol"]
    )
    return environ | {"DIRECTORY_STATIC_PEOPLE": people, "MERCURY_ACCESS_UNKNOWN": "allow"}


@pytest.fixture
def handbook(tmp_path):
    return write_files(tmp_path / "handbook", HANDBOOK)


@pytest.fixture
def by_meaning(embedder):  # noqa: F811
    embedder.synonyms |= {"holidays": "vacation", "urlaub": "vacation"}
    return {"MERCURY_EMBEDDING_MODEL": "openai:fake", "MERCURY_EMBEDDING_URL": embedder.url}


@pytest.fixture(autouse=True)
def _a_search_outwaits_a_busy_machine(monkeypatch):
    monkeypatch.setattr("mercury_bot.knowledge.base.WIKI_PATIENCE_SECONDS", 50)
    monkeypatch.setattr("mercury_bot.knowledge.api.PATIENCE_SECONDS", 50)
