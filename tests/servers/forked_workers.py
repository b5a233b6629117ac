"""Starts Mercury's workers from fork servers. Each is still a child process that runs the worker's module."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from mercury_bot.attachments import parsing, querying
from mercury_bot.knowledge import parsing as knowledge_parsing
from mercury_bot.search import worker_client
from tests.servers.fork_server import ForkServer

RUN_MODULE = [sys.executable, "-P", "-m"]
FORMATS = "mercury_bot.attachments.workers.formats.detection"
# What each worker imports only once it has work.
LATE_IMPORTS = {
    worker_client.WORKER: ["chromadb", "chromadb.api.rust", "httpcore2"],
    knowledge_parsing.WORKER: [],
    parsing.PARSER: [FORMATS, "mercury_bot.attachments.outline"],
    querying.WORKER: [],
    "mercury_bot.util.html_to_markdown": ["trafilatura"],
}

with_new_interpreters = pytest.mark.parametrize("forked_workers", [None], ids=["new interpreter"])


class WorkerForks:
    """Stands between `subprocess` and the system call that starts a process."""

    def __init__(self, servers):
        self._servers = servers
        self._fork_exec = subprocess._fork_exec
        self._lock = threading.Lock()

    def fork_exec(self, *call):
        argv, variables, stdin, stdout, stderr, group = (call[at] for at in (0, 5, 6, 9, 11, 16))
        if list(argv[:3]) != RUN_MODULE or argv[3] not in self._servers:
            return self._fork_exec(*call)
        env = dict(os.fsdecode(each).split("=", 1) for each in variables)
        streams = [number if fd < 0 else fd for number, fd in enumerate((stdin, stdout, stderr))]
        with self._lock:
            return self._servers[argv[3]].fork_child(argv[3], argv[4:], env, streams, group == 0)


@pytest.fixture(scope="session")
def worker_forks():
    environ = parsing.worker_environ()
    with ExitStack() as stack:
        servers = {}
        for worker, imports in LATE_IMPORTS.items():
            read_at_start = worker_client.WORKER_ENVIRON if worker == worker_client.WORKER else {}
            servers[worker] = stack.enter_context(ForkServer([worker, *imports], environ | read_at_start))
        yield WorkerForks(servers)


@pytest.fixture(autouse=True)
def forked_workers(worker_forks):
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux":
            patch.setattr(subprocess, "_fork_exec", worker_forks.fork_exec)
        yield
