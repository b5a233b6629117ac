"""A real PostgreSQL on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from mercury_bot.store import postgres

on_both_stores = pytest.mark.parametrize("store", ["sqlite", "postgres"])
on_postgres = pytest.mark.parametrize("store", ["postgres"])


def programs():
    """Debian keeps them off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    assert initdb, "The tests need PostgreSQL's server programs; on Debian, apt-get install postgresql"
    return Path(initdb).resolve().parent


class Postgres:
    def __init__(self, is_durable=False, within=None):
        self._programs = programs()
        self._is_durable = is_durable
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()
        self._has_template = False
        self.folder = Path(tempfile.mkdtemp(prefix="mercury-postgres-", dir=within))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "-U", "mercury", "-E", "UTF8", "--no-locale")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={self._is_durable}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        self._run("pg_ctl", "stop", "--wait", "-m", mode)

    def url(self, name):
        return f"postgresql://mercury@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def new_database(self, is_migrated=True):
        """Gives its URL."""
        if is_migrated and not self._has_template:
            self.execute("CREATE DATABASE migrated")
            postgres.Postgres(self.url("migrated")).close()
            self._has_template = True
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {'migrated' if is_migrated else 'template0'}")
        yield self.url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
