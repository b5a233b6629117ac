"""The histories of conversations in use. Only a cache: each can be rebuilt from the archive."""

import asyncio

from cachetools import LRUCache

from mercury_bot.conversations.archive import Mark, Transcript
from mercury_bot.conversations.history import History

MOST_HISTORIES = 2000


class LiveHistories:
    def __init__(self, idle_timeout_ms: int) -> None:
        self._idle_seconds = idle_timeout_ms / 1000
        self._kept: LRUCache[tuple[str, ...], tuple[History, asyncio.TimerHandle]] = LRUCache(MOST_HISTORIES)

    def __len__(self) -> int:
        return len(self._kept)

    def take(self, transcript: Transcript, mark: Mark) -> History | None:
        """Removes the cached history, and returns it if it ends exactly at `checkpoint`."""
        history = self._free(transcript.address)
        return history if history and history.mark == mark else None

    def keep(self, transcript: Transcript, history: History) -> None:
        self._free(transcript.address)
        if history.has_gap:
            return
        if len(self._kept) == MOST_HISTORIES:
            _, (_, oldest_timer) = self._kept.popitem()
            oldest_timer.cancel()
        timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._free, transcript.address)
        self._kept[transcript.address] = history, timer

    def forget(self, transcript: Transcript) -> None:
        self._free(transcript.address)

    def _free(self, address: tuple[str, ...]) -> History | None:
        if address not in self._kept:
            return None
        history, timer = self._kept.pop(address)
        timer.cancel()
        return history
