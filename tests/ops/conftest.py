import pytest

from tests.channels.chat.conftest import open_fake  # noqa: F401


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture
def store():
    """Several of these tests reach into the database's file."""
    return "sqlite"
