import asyncio
import os
import tarfile
from pathlib import Path

import pytest

from mercury_bot.settings import config
from tests.conftest import store  # noqa: F401 - the default again, which tests/ops/conftest.py overrides

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture(autouse=True)
def _no_flush_of_every_disk(monkeypatch):
    """A restore would wait for all that other tests have written."""
    monkeypatch.setattr(os, "sync", lambda: None)


def unpack(stored, home):
    with tarfile.open(stored / "home.tar.gz") as tar:
        tar.extractall(home, filter="data")


@pytest.fixture
def run(environ):
    """An operation of `mercury_bot.ops.backup`, in this process. Gives what it tells the operator."""

    async def run(operation, *arguments, **overrides):
        variables = environ | {name: str(value) for name, value in overrides.items()}
        return "\n".join(await asyncio.to_thread(lambda: operation(config.load(variables), *arguments)))

    return run
