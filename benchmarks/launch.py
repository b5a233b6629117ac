"""Servers on free loopback ports, each in a process of its own."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psutil
from aiohttp import web


def listen(app: web.Application) -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


@contextmanager
def launched(*argv: str, environ: Mapping[str, str] | None = None) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, *argv]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, **(environ or {})}
    ) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split("listening on ")[1].split()[0], psutil.Process(process.pid)
        finally:
            process.terminate()
