"""The local model's worker process. It reads jobs from standard input, and exits when that closes."""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.util import garbage_collection
from mercury_bot.util.processes import reserve_stdout


class Worker:
    def __init__(self) -> None:
        self._replies = reserve_stdout()
        self._sending = threading.Lock()
        self._jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._active_jobs: set[int] = set()

    def serve(self, name: str) -> None:
        threading.Thread(target=self._read_jobs, daemon=True).start()
        try:
            from mercury_bot.models.local.download import model_folder

            folder = model_folder(name, lambda percent: self._send(state="DOWNLOADING", percent=percent))
            self._send(state="LOADING")
            with garbage_collection.paused():
                from mercury_bot.models.local.generation import Generator

                generator = Generator(folder)
        except Exception as error:
            self._send_fault(error, Fault.NO_SUCH_MODEL)
            os._exit(1)
        self._send(state="WORKING")
        while True:
            self._run_job(self._jobs.get(), generator)

    def _run_job(self, job: dict[str, Any], generator: Any) -> None:
        number = job["job"]

        def write(text: str) -> bool:
            self._send(job=number, text=text)
            return number in self._active_jobs

        try:
            if "describe" in job:
                self._send(job=number, last=True, **generator.describe())
            elif number in self._active_jobs:
                outcome = generator.answer(
                    job["messages"], job["tools"], job["start"], job["max_tokens"], write
                )
                self._send(job=number, last=True, **outcome)
        except Exception as error:
            self._send_fault(error, Fault.REJECTED, job=number)

    def _read_jobs(self) -> None:
        try:
            for message in map(json.loads, sys.stdin):
                if "cancel" in message:
                    self._active_jobs.discard(message["cancel"])
                else:
                    self._active_jobs.add(message["job"])
                    self._jobs.put(message)
        finally:
            os._exit(0)

    def _send(self, **line: object) -> None:
        with self._sending:
            self._replies.write(json.dumps(line).encode() + b"\n")
            self._replies.flush()

    def _send_fault(self, error: Exception, otherwise: Fault, **line: object) -> None:
        known = error if isinstance(error, ModelError) else ModelError(otherwise, str(error))
        self._send(fault=known.fault.name, detail=known.detail, **line)


if __name__ == "__main__":
    # Ctrl-C in a terminal reaches this process too, but should stop only the answer, not the model.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Worker().serve(sys.argv[1])
