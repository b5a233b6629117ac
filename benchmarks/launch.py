"""Servers on free loopback ports, each in a process of its own, and what they cost."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from aiohttp import web


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    launched_at: float

    def cpu_seconds(self) -> float:
        """Of its whole process tree, with the children that have ended."""
        return sum(sum(each.cpu_times()[:4]) for each in self._tree())

    def megabytes(self) -> float:
        """Resident, in its whole process tree."""
        return sum(each.memory_info().rss for each in self._tree()) / 1e6

    def own_megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def _tree(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def listen(app: web.Application) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


@contextmanager
def launched(*argv: str, environ: Mapping[str, str] | None = None) -> Iterator[Server]:
    """A Python program that prints where it is listening. Its complaints are shown once it has ended."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MERCURY_")}
    command, launched_at = [sys.executable, *argv], time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True, env={**inherited, **(environ or {})}
        ) as process,
    ):
        try:
            assert process.stdout
            url = process.stdout.readline().split("listening on ")[1].split()[0]
            yield Server(url, psutil.Process(process.pid), launched_at)
        finally:
            process.terminate()
            process.wait()
            log.seek(0)
            sys.stderr.writelines(line for line in log if " INFO " not in line)
