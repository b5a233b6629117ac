"""Hands writes to the writer threads, so that a busy space takes one thread and never all of them."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

MOST_WRITES_IN_A_COMMIT = 32


@dataclass
class Write:
    work: Callable[[Connection], Any]
    locks: frozenset[str]
    may_share_a_commit: bool
    done: Future[Any] = field(default_factory=Future)


class WriteQueue:
    """Writes with the same last lock run in order. Those that wait together share a commit."""

    def __init__(self, commit: Callable[[Sequence[Write]], None], threads: int) -> None:
        self.threads = ThreadPoolExecutor(threads, "sql-write")
        self._commit = commit
        self._waiting: dict[str, deque[Write]] = {}
        self._changed = threading.Condition()

    def add(self, write: Write) -> None:
        write.done.set_running_or_notify_cancel()  # A running future cannot be cancelled.
        name = max(write.locks)
        with self._changed:
            if name not in self._waiting:
                self.threads.submit(self._commit_next, name)
            self._waiting.setdefault(name, deque()).append(write)

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)
        self.threads.shutdown()

    def _commit_next(self, name: str) -> None:
        with self._changed:
            batch = [(waiting := self._waiting[name]).popleft()]
            while waiting and len(batch) < MOST_WRITES_IN_A_COMMIT and _go_together(batch[0], waiting[0]):
                batch.append(waiting.popleft())
        self._commit(batch)
        with self._changed:
            if waiting:  # It goes behind the other locks' writes.
                self.threads.submit(self._commit_next, name)
            else:
                del self._waiting[name]
                self._changed.notify_all()


def _go_together(first: Write, later: Write) -> bool:
    return first.may_share_a_commit and later.may_share_a_commit and first.locks == later.locks
