"""A real `chroma run` on loopback. Everything here blocks."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

START_SECONDS = 45
# What the `chroma` command runs, without its import of the whole Python client.
CHROMA = [
    sys.executable,
    "-c",
    "import sys, chromadb_rust_bindings as rust; rust.cli(['chroma', *sys.argv[1:]])",
]


class ChromaRun:
    """It keeps its address and its data when it is stopped and started again."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Does nothing if it is running."""
        if self.process:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "chroma.log"
        command = [*CHROMA, "run", "--path", self.data, "--host", "127.0.0.1", "--port", str(self.port)]
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.02)
            if self.process.returncode is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"chroma run did not start:\n{log.read_text()}")

    def stop(self):
        """As a crash would."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def wipe(self):
        self.stop()
        shutil.rmtree(self.data)
        self.start()

    def _answers(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=1)
        try:
            connection.request("GET", "/api/v2/heartbeat")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()


@pytest.fixture(scope="session")
def chroma_run(tmp_path_factory):
    with ChromaRun(tmp_path_factory.mktemp("chroma")) as server:
        yield server


@pytest.fixture(scope="session")
def chroma_url(chroma_run):
    return chroma_run.url


@pytest.fixture
def chroma(chroma_run):
    """For a test that stops the server. It runs again afterwards."""
    yield chroma_run
    chroma_run.start()
