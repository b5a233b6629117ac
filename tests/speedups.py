"""Fixtures that spare each test a cost that a real Mercury pays once."""

import pytest
from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache


class SharedStatementCache(LRUCache):
    """SQLAlchemy's keys begin with the engine's own dialect object. These begin with its class."""

    def get(self, key, default=None):
        return super().get((type(key[0]), *key[1:]), default)

    def __setitem__(self, key, value):
        super().__setitem__((type(key[0]), *key[1:]), value)


@pytest.fixture(scope="session", autouse=True)
def share_compiled_sql():
    """Each test opens a new engine, which would compile every statement again."""
    cache = SharedStatementCache(2000)
    event.listen(Engine, "engine_connect", lambda opened: opened.execution_options(compiled_cache=cache))


@pytest.fixture(scope="session", autouse=True)
def share_compiled_javascript(tmp_path_factory):
    """Each test of the web app starts Playwright's driver, which Node would compile again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))
        yield


@pytest.fixture(scope="session", autouse=True)
def trust_no_public_certificates(tmp_path_factory):
    """Each HTTP client would parse them all. Only child processes download, and they get `MACHINE`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("certificates")))
        yield
