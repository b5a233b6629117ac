"""nanobot, run as a black box from a virtual environment of its own."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil
from clients import CutShort, Timing
from launch import Server
from scripted_model import is_whole

PORT = 8900  # the network namespace is ours alone
POLL_SECONDS = 0.01
TOOLS = ("web", "exec", "file", "cliApps", "my")


@dataclass(frozen=True)
class Nanobot:
    venv: Path
    tiktoken_cache: Path

    def check(self) -> None:
        if not (self.venv / "bin/nanobot").is_file():
            raise SystemExit(f"{self.venv} is not a virtual environment with nanobot in it.")
        if not any(self.tiktoken_cache.glob("*")):
            raise SystemExit(f"{self.tiktoken_cache} is empty, so nanobot would try a download in each turn.")
        if [name for name, card in psutil.net_if_stats().items() if card.isup] != ["lo"]:
            raise SystemExit("Run nanobot in a network namespace with only loopback. See docs/benchmarks.md.")

    @contextmanager
    def serve(self, model_url: str) -> Iterator[Server]:
        with tempfile.TemporaryDirectory() as home:
            (config := Path(home) / "config.json").write_text(json.dumps(_settings(home, model_url)))
            environ = {"PATH": os.defpath, "HOME": home, "TIKTOKEN_CACHE_DIR": str(self.tiktoken_cache)}
            command, launched_at = [self.venv / "bin/nanobot", "serve", "-c", config], time.perf_counter()
            with subprocess.Popen(command, env=environ, cwd=home, stdout=subprocess.DEVNULL) as process:
                try:
                    while not _is_listening():
                        if process.poll() is not None:
                            raise SystemExit("nanobot did not start.")
                        time.sleep(POLL_SECONDS)
                    yield Server(f"http://127.0.0.1:{PORT}", psutil.Process(process.pid), launched_at)
                finally:
                    process.terminate()


class NanobotUser:
    def __init__(self, session: aiohttp.ClientSession, number: int) -> None:
        self.number = number
        self._session = session

    async def ask(self, conversation: str, text: str) -> Timing:
        body = {"stream": True, "session_id": f"{conversation}-{self.number}"}
        body["messages"] = [{"role": "user", "content": text}]
        started = time.perf_counter()
        async with self._session.post("/v1/chat/completions", json=body) as response:
            stream = await response.content.readuntil(b'"content"')
            first_token = time.perf_counter() - started
            stream += await response.content.read()
        whole = time.perf_counter() - started
        chunks = (json.loads(line[6:]) for line in stream.splitlines() if line.startswith(b"data: {"))
        if not is_whole("".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)):
            raise CutShort
        return Timing(first_token, whole)


def _settings(home: str, model_url: str) -> dict[str, object]:
    """With its background work and its optional tools off, which can only make it faster."""
    agent = {"workspace": f"{home}/workspace", "provider": "custom", "model": "mock", "timezone": "UTC"}
    return {
        "agents": {"defaults": {**agent, "idleCompactAfterMinutes": 0, "dream": {"enabled": False}}},
        "providers": {"custom": {"apiKey": "x", "apiBase": model_url}},
        "api": {"host": "127.0.0.1", "port": PORT},
        "tools": {name: {"enable": False} for name in TOOLS},
    }


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0
