"""`MemoryStore`: reads and writes one space's memory pages, with caching and locking."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cachetools import TTLCache
from sqlalchemy import Connection

from mercury_bot.memory.message_search import MessageSearch
from mercury_bot.memory.outdated import HEADING, Origins
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Edit, counters
from mercury_bot.memory.pages.edit import Outdated
from mercury_bot.models import Request
from mercury_bot.models.catalogue import Catalogue
from mercury_bot.models.usage import UsageMeter
from mercury_bot.people import Audience
from mercury_bot.search import EmbeddingService
from mercury_bot.search.reranking import Reranker
from mercury_bot.settings import Settings
from mercury_bot.settings.schema import MemorySettings
from mercury_bot.store import Area, Database, Space, StoreError, Transactions, Vault
from mercury_bot.store.space import TEAM
from mercury_bot.util import clock

T = TypeVar("T")

MOST_SPACES_CACHED = 1000
CACHED_FOR = clock.HOUR


@dataclass
class _Cached:
    cache: PageCache
    messages: MessageSearch
    is_ready_for_changes: bool = False


@dataclass(eq=False, repr=False)
class MemoryStores:
    """Holds what the memory of all spaces shares, and opens each space's `MemoryStore`."""

    database: Database
    vault: Vault
    embeddings: EmbeddingService
    reranker: Reranker
    models: Catalogue
    meter: UsageMeter
    settings: Settings
    home: Path

    def __post_init__(self) -> None:
        self._cached = TTLCache[Space, _Cached](MOST_SPACES_CACHED, CACHED_FOR, lambda: clock.now())
        self._lock = threading.Lock()

    def of(self, space: Space) -> "MemoryStore":
        """Opens a space's store with no identity check, for the operator and for background work."""
        return MemoryStore(self, space, self.database, self._cache_of(space))

    def for_audience(self, audience: Audience) -> "MemoryStore":
        return MemoryStore(self, audience.space, audience.database, self._cache_of(audience.space))

    def _cache_of(self, space: Space) -> _Cached:
        with self._lock:
            # An expired entry is freed only when a space is opened, and is reused if it is that space's.
            known = dict(self._cached.expire()).get(space) or self._cached.get(space)
            cached = self._cached[space] = known or _Cached(
                PageCache(self.vault, self.embeddings, space),
                MessageSearch(self.database, self.embeddings, space),
            )
        return cached

    def forget(self, space: Space) -> None:
        with self._lock:
            self._cached.pop(space, None)


class MemoryStore:
    def __init__(self, parent: MemoryStores, space: Space, database: Transactions, cached: _Cached) -> None:
        self.parent = parent
        self.space = space
        self.folder_name = f"spaces/{space.key}/{Area.LIBRARY}"
        self.database = database.locking(space.key)
        self.vault = parent.vault
        self.embeddings = parent.embeddings
        self.messages = cached.messages
        self._cache = cached.cache
        self._cached = cached

    def settings_with(self, state: counters.State) -> MemorySettings:
        defaults = self.parent.settings.memory
        return defaults.model_copy(update=state.settings) if state.settings else defaults

    async def read(self, work: Callable[[PageCache], T]) -> T:
        """Runs `work` on a thread, with the library as it is on disk now."""
        return await asyncio.to_thread(self._with_cache, work)

    async def write_files(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` in a transaction that may change the space's files in the vault."""
        return await self.vault.change(self.database, self.space, work)

    async def write_pages(self, work: Callable[[Connection, PageCache], T]) -> T:
        """Runs `work` in a write transaction, with the cache. No other change, in any process,
        overlaps it."""
        # The first read is slow, so it happens before the write lock is taken.
        await self.read(PageCache.read_once)

        def locked(connection: Connection) -> T:
            return self._with_cache(lambda cache: work(connection, cache))

        with suppress(Outdated):
            return await self.write_files(locked)
        return await self.write_files(locked)

    async def change(self, work: Callable[[Connection, PageCache, Edit], T]) -> T:
        """Runs `work` with an `Edit` of the library, and writes all of its changes or none."""

        def editing(connection: Connection, cache: PageCache) -> T:
            last_fact = counters.state_of(connection, self.space).last_fact
            result = work(connection, cache, edit := Edit(cache.library, last_fact))
            if edit.last_number > last_fact:
                counters.set_state(connection, self.space, last_fact=edit.last_number)
            self.vault.write(connection, cache.library.folder, edit.validated_writes())
            return result

        if not self._cached.is_ready_for_changes:
            await self.read(lambda cache: cache.conflict_index)
            self._cached.is_ready_for_changes = True
        result = await self.write_pages(editing)
        # The library must have read a fact to notice that it is later rewritten by hand.
        with suppress(StoreError):
            await self.read(lambda _: None)
        return result

    async def mark_outdated(
        self, request: Request, typed: str = "", conversation_id: int | None = None
    ) -> Request:
        """Adds a note on any corrected or retired fact that a request to a model holds. `conversation_id`
        names the conversation whose history is in it."""
        outdated = await self.read(PageCache.outdated)
        # Only a search of a space's own memory leaves a note in the history.
        has_old_marks = self.space != TEAM and any(HEADING in each.content for each in request.messages)
        if not (outdated or has_old_marks):
            return request
        origins = Origins(conversation_id, sessions=self._cache.lineage.entries)
        return await asyncio.to_thread(outdated.marked, request, typed, origins, has_old_marks)

    async def embed_soon(self) -> None:
        if not self.embeddings.is_off:
            (await self.read(lambda cache: cache.fact_index)).embed_soon()

    def _with_cache(self, work: Callable[[PageCache], T]) -> T:
        with self._cache.lock:
            self._cache.library.refresh()
            return work(self._cache)
