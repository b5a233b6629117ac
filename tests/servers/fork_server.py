"""Runs a Python script or module in forks of a process that has already imported what it needs.

Imports are most of what a short `mercury` command or a worker costs. This file is also the server's program.
"""

import asyncio
import ctypes
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


class ForkServer:
    """It starts at its first use, and ends when its socket closes."""

    def __init__(self, modules, environ):
        self._command = [sys.executable, "-P", __file__, *modules]
        self._environ = environ
        self._process = None

    def __enter__(self):
        self._socket, self._servers_end = socket.socketpair()
        return self

    def __exit__(self, *_):
        self._socket.close()
        self._servers_end.close()
        if self._process:
            self._process.wait()

    async def spawn(self, argv, env, cwd, stderr):
        """Like `create_subprocess_exec` in a new session, with pipes for standard input and output."""
        stdin, stdout, errors, status = (os.pipe() for _ in range(4))
        error_fd = {subprocess.PIPE: errors[1], subprocess.STDOUT: stdout[1], None: 2}[stderr]
        request = {"argv": [str(each) for each in argv], "env": env, "cwd": str(cwd)}
        self._send(request, [stdin[0], stdout[1], error_fd, status[1]])
        for childs_end in (stdin[0], stdout[1], errors[1], status[1]):
            os.close(childs_end)
        readers = [await _reader(pipe[0]) for pipe in (stdout, errors, status)]
        pid = await readers[-1].readline()
        assert pid, "the fork server has ended"
        return ForkedProcess(int(pid), os.fdopen(stdin[1], "wb"), *readers)

    def fork_child(self, module, arguments, env, streams, has_own_group):
        """Like `python -m`. Returns the id of a child of this process, as it adopts the fork. Linux only."""
        request = {"module": module, "argv": [module, *arguments], "env": env, "cwd": str(Path.cwd())}
        status, childs_end = os.pipe()
        with _adopting_orphans(), os.fdopen(status) as pid:
            self._send(request | {"has_own_group": has_own_group}, [*streams, childs_end])
            os.close(childs_end)
            return int(pid.read())

    def _send(self, request, fds):
        self._start()
        with _file_of(request) as file:
            socket.send_fds(self._socket, [b"."], [file.fileno(), *fds])

    def _start(self):
        if not self._process:
            self._process = subprocess.Popen(
                self._command, stdin=self._servers_end, stdout=subprocess.DEVNULL, env=self._environ
            )
            self._servers_end.close()


class ForkedProcess:
    """As much of `asyncio.subprocess.Process` as the tests use."""

    def __init__(self, pid, stdin, stdout, stderr, status):
        self.pid, self.stdout, self.stderr = pid, stdout, stderr
        self._stdin = stdin
        self._ending = asyncio.create_task(status.readline())

    @property
    def returncode(self):
        return int(self._ending.result()) if self._ending.done() else None

    async def wait(self):
        return int(await asyncio.shield(self._ending))

    async def communicate(self, stdin=b""):
        def feed():
            with suppress(BrokenPipeError), self._stdin:
                self._stdin.write(stdin)

        reading = (self.stdout.read(), self.stderr.read())
        out, err, *_ = await asyncio.gather(*reading, asyncio.to_thread(feed), self.wait())
        return out, err

    def send_signal(self, number):
        os.kill(self.pid, number)

    def terminate(self):
        with suppress(ProcessLookupError):
            self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@contextmanager
def _file_of(request):
    """A socket would deliver a long one in pieces."""
    with tempfile.TemporaryFile("w+") as file:
        json.dump(request, file)
        file.seek(0)
        yield file


@contextmanager
def _adopting_orphans():
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


async def _reader(fd):
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, os.fdopen(fd, "rb", 0))
    return reader


def _serve():
    """Returns in each fork, with its request and its file descriptors."""
    requests = socket.socket(fileno=os.dup(0))
    while True:
        _, fds, *_ = socket.recv_fds(requests, 1, 5)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not fds:
            sys.exit()
        if not os.fork():
            requests.close()
            with os.fdopen(fds[0]) as request:
                return json.load(request), fds[1:]
        for fd in fds:
            os.close(fd)


def _run_script(request, fds):
    """Only a parent can learn an exit status, so this forks again and reports its child's id and status."""
    *streams, status = fds
    if child := os.fork():
        for fd in streams:
            os.close(fd)
        with suppress(BrokenPipeError):
            os.write(status, b"%d\n" % child)
            os.write(status, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    os.setsid()
    _take_on(request, fds)
    runpy.run_path(sys.argv[0], run_name="__main__")


def _run_module(request, fds):
    """Runs it in an orphan. The status pipe closes once its parent has ended, and so once it is adopted."""
    if parent := os.fork():
        os.waitpid(parent, 0)
        os._exit(0)
    if os.fork():
        os._exit(0)
    if request["has_own_group"]:
        os.setpgid(0, 0)
    os.write(fds[-1], b"%d" % os.getpid())
    _take_on(request, fds)
    sys.modules.pop(request["module"], None)
    runpy.run_module(request["module"], run_name="__main__", alter_sys=True)


def _take_on(request, fds):
    """Gives this process the request's streams, folder, environment and arguments."""
    for number, fd in enumerate(fds[:3]):
        os.dup2(fd, number)
    for fd in fds:
        os.close(fd)
    # The old objects remember what kind of file they were opened on.
    sys.stdin = os.fdopen(0, errors=sys.stdin.errors, newline="\n", closefd=False)
    sys.stdout = os.fdopen(1, "w", errors=sys.stdout.errors, closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors=sys.stderr.errors, closefd=False)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]
    gc.enable()


if __name__ == "__main__":
    gc.disable()
    for module in sys.argv[1:]:
        importlib.import_module(module)
    gc.freeze()
    request, fds = _serve()
    (_run_module if "module" in request else _run_script)(request, fds)
