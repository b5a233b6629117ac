import asyncio
import gc
import json
import os
import shutil
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from blockbuster import blockbuster_ctx
from hypothesis import settings

from mercury_bot.app import Mercury, open_mercury
from mercury_bot.conversations import Archive
from mercury_bot.ops.server import serving
from mercury_bot.people import Audience, Client
from mercury_bot.settings import config
from mercury_bot.store.sqlite import FILE_NAME, Sqlite
from tests.client import Api
from tests.fakes.identity import identity_provider
from tests.fakes.loop_clock import LoopClock
from tests.fakes.model import FakeModel
from tests.servers.chroma import chroma, chroma_run, chroma_url  # noqa: F401
from tests.servers.chromium import chromium_url  # noqa: F401
from tests.servers.fork_server import ForkServer
from tests.servers.forked_workers import forked_workers, worker_forks  # noqa: F401
from tests.servers.postgres import Postgres
from tests.speedups import share_compiled_javascript, share_compiled_sql, trust_no_public_certificates  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TOKENS = {f"{name}-token": {"id": name, "displayName": name.title()} for name in ("alice", "bob", "carol")}
RAM_DISK = "/dev/shm"
MERCURY = (str(Path(sys.executable).with_name("mercury")),)
# What a child process needs from this machine, and none of the developer's own Mercury settings.
MACHINE = {
    name: value
    for name, value in os.environ.items()
    if name in ("PATH", "HOME", "TMPDIR")
    or name.startswith(("HF_", "SSL_", "XDG_"))
    or "PROXY" in name.upper()
} | {"OMP_NUM_THREADS": "1"}  # beside another test, torch's threads spin waiting for each other


def pytest_configure():
    """Keeps temporary folders in memory if there is room, since Mercury flushes every write to disk."""
    if sys.platform == "linux" and os.access(RAM_DISK, os.W_OK):
        disk = os.statvfs(RAM_DISK)
        if disk.f_bavail * disk.f_frsize > 2**31 and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", RAM_DISK)


def pytest_collection():
    gc.disable()


def pytest_collection_modifyitems(config, items):
    """Each worker is given an equal run of this list. Its long tests go first, so that none starts last."""
    workers = getattr(config, "workerinput", {}).get("workercount", 0)
    long = [item for item in items if item.get_closest_marker("timeout")]
    if workers:
        ordered = [item for item in items if not item.get_closest_marker("timeout")]
        for worker in range(workers):
            start = worker * len(items) // workers
            ordered[start:start] = long[worker::workers]
        items[:] = ordered


def pytest_collection_finish():
    """The SDKs are millions of objects, which the collector would otherwise go through again and again."""
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()


@pytest.fixture
async def model():
    fake = FakeModel()
    async with TestServer(fake.app()) as server:
        fake.url = str(server.make_url("")).rstrip("/")
        yield fake
    assert fake.rejections == []


@pytest.fixture
async def session():
    async with aiohttp.ClientSession(read_bufsize=2**22) as session:
        yield session


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def store():
    return os.environ.get("MERCURY_TEST_STORE", "sqlite")


@pytest.fixture
def database_url(request, store):
    if store == "sqlite":
        yield ""
    else:
        with request.getfixturevalue("postgres").new_database() as url:
            yield url


@pytest.fixture
def environ(home, model, provider, database_url):
    return {
        "DATABASE_URL": database_url,
        "MERCURY_HOME": str(home),
        "MERCURY_MODEL": f"{provider}:fake",
        "MERCURY_MODEL_RETRY_DELAY_MS": "0",
        "MERCURY_SECRET_KEY": "the same in every test",
        "MERCURY_EMBEDDING_MODEL": "none",
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "anthropic-key",
        "OLLAMA_HOST": model.url,
        "HTTP_SURFACE_PORT": "0",
        "AUTH_STATIC_TOKENS": json.dumps(TOKENS),
    }


@pytest.fixture
def unblocked_loop():
    """Fails a test in which Mercury's code makes a blocking call on the event loop."""
    with blockbuster_ctx(["mercury_bot", "mercury_bot.channels"]) as blockbuster:
        for function in blockbuster.functions.values():
            # Once per time zone, a file of a few kilobytes; and the traceback in a logged error.
            function.can_block_in("mercury_bot/i18n/zones.py", {"stamp"})
            function.can_block_in("mercury_bot/i18n/catalogs.py", {"local_time", "local_date"})
            function.can_block_in("logging/__init__.py", {"handle"})
            # It stands for the system call that starts a process.
            function.can_block_in("tests/servers/forked_workers.py", {"fork_exec"})
        yield


@pytest.fixture
async def loop_clock(monkeypatch):
    loop = asyncio.get_running_loop()
    clock = LoopClock(loop.time)
    monkeypatch.setattr(loop, "time", clock.time)
    return clock


@dataclass
class Instance:
    mercury: Mercury
    url: str
    web: aiohttp.web.Application
    session: aiohttp.ClientSession
    stack: AsyncExitStack

    def client(self, token):
        return Api(self.session, self.url, token)

    def __getattr__(self, name):
        assert f"{name}-token" in TOKENS
        return self.client(f"{name}-token")

    async def transcript_of(self, name, conversation="c"):
        caller = await self.mercury.people.admit(f"static:{name}", Client())
        return Archive(Audience(caller), "http").transcript(conversation)

    async def stop(self):
        await self.stack.aclose()


@pytest.fixture(scope="session")
def give_a_database(tmp_path_factory):
    """Copies an empty one into a home folder that has none: migrating would be half of a typical test."""
    empty = tmp_path_factory.mktemp("migrated") / FILE_NAME
    Sqlite(empty).close()

    def give_a_database(variables):
        home = Path(variables["MERCURY_HOME"])
        if home.is_dir() and not variables["DATABASE_URL"] and not (home / FILE_NAME).exists():
            shutil.copy(empty, home)

    return give_a_database


@pytest.fixture
async def start(environ, session, give_a_database, unblocked_loop):
    """Starts Mercury in this process. Starting again, on the same home folder, is a restart or a replica."""
    async with AsyncExitStack() as all_instances:

        async def start(plugins=(), **overrides):
            stack = await all_instances.enter_async_context(AsyncExitStack())
            variables = environ | {name: str(value) for name, value in overrides.items()}
            give_a_database(variables)
            section = await asyncio.to_thread(config.load, variables)
            mercury = await stack.enter_async_context(open_mercury(section, plugins))
            server = await stack.enter_async_context(serving(mercury))
            return Instance(mercury, server.url, server.web, session, stack)

        yield start


@pytest.fixture
async def app(start):
    return await start()


@pytest.fixture
def alice(app):
    return app.alice


@dataclass
class Ran:
    status: int
    out: str
    err: str


class Command:
    """The real `mercury` command, in a process of its own."""

    def __init__(self, environ, session, folder, fork_server_for=None):
        self.environ = MACHINE | environ
        self.program = MERCURY
        self.fork_server_for = fork_server_for
        self.session = session
        self.folder = folder

    async def spawn(self, *argv, stderr=asyncio.subprocess.PIPE):
        needs_new_interpreter = any(name.startswith(("PYTHON", "LANG", "LC_")) for name in self.environ)
        if self.fork_server_for and self.program == MERCURY and not needs_new_interpreter:
            server = self.fork_server_for(argv[0])
            return await server.spawn([*self.program, *argv], self.environ, self.folder, stderr)
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "stderr": stderr}
        return await asyncio.create_subprocess_exec(
            *self.program, *argv, env=self.environ, cwd=self.folder, start_new_session=True, **pipes
        )

    async def __call__(self, *argv, stdin=b""):
        process = await self.spawn(*argv)
        out, err = await process.communicate(stdin)
        return Ran(process.returncode, out.decode(), err.decode())

    @asynccontextmanager
    async def serving(self, *argv, token="alice-token"):
        process = await self.spawn(*(argv or ["serve"]), stderr=None)
        try:
            while b"listening on" not in (line := await process.stdout.readline()):
                assert line, "the server ended before it listened"
            yield process, Api(self.session, line.decode().split("listening on ")[1].split()[0], token)
        finally:
            if process.returncode is None:
                process.terminate()
            await process.communicate()


@pytest.fixture(scope="session")
def fork_server_for():
    """Importing Mercury beforehand can hide an import cycle, so only for what `installed/` starts afresh."""
    libraries = (
        "aiohttp.web alembic.command alembic.config babel.dates cryptography.fernet filelock httpcore2 "
        "httpx2 jwt markdown_it numpy pydantic.main regex rich.console sqlalchemy.dialects.postgresql "
        "sqlalchemy.dialects.sqlite typer wcwidth yaml"
    )
    own = "mercury_bot.cli mercury_bot.app mercury_bot.ops.server mercury_bot.channels.http"
    with (
        ForkServer(libraries.split(), MACHINE) as with_libraries,
        ForkServer(f"{libraries} {own}".split(), MACHINE) as with_mercury,
    ):
        yield lambda subcommand: with_mercury if subcommand in ("serve", "run") else with_libraries


@pytest.fixture
def command(environ, session, tmp_path, fork_server_for):
    return Command(environ, session, tmp_path, fork_server_for)


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with identity_provider() as url:
        yield url
