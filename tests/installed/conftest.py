import pytest


@pytest.fixture
def fork_server_for():
    """Here every command starts in a new interpreter, as a user's does."""
