"""Keeps each space's vectors in an embedded store of its own, so that an erasure touches no other space."""

import json
import shutil
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from mercury_bot.search.index_folder import IndexFolder, space_of_deletion
from mercury_bot.search.worker.vector_store import EmbeddedVectorStore
from mercury_bot.util import clock

# An open store has threads, and holds its vectors in memory.
MOST_OPEN = 4


class SpaceStores:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._stores: dict[str, EmbeddedVectorStore] = {}
        """The most recently used is last."""
        self._opening = threading.Lock()

    def of(self, space: str) -> EmbeddedVectorStore:
        """Takes the digest of a space's key."""
        with self._opening:
            (folder := self._folder.of_space(space)).path.mkdir(parents=True, exist_ok=True)
            store = self._stores.pop(space, None) or EmbeddedVectorStore(folder)
            self._stores[space] = store
            for unused in list(self._stores.values())[:-MOST_OPEN]:
                unused.close()
        return store

    def run_deletions(self) -> None:
        for shared in self._folder.stores():  # Earlier versions kept all spaces in one store.
            shutil.rmtree(shared)
        orders: defaultdict[str, list[Path]] = defaultdict(list)
        for file in self._folder.deletion_files():
            orders[space_of_deletion(file)].append(file)
        for space, files in orders.items():
            if space:
                self.of(space).erase(space, _erased_by(files, space))
            for file in files:
                file.unlink()

    def halt(self) -> None:
        for store in list(self._stores.values()):
            store.halt()


def _erased_by(files: list[Path], space: str) -> dict[str, int]:
    """If an order cannot be read, it stands for the whole space."""
    with suppress(OSError, ValueError, AttributeError):
        return {key: at for file in files for key, at in json.loads(file.read_bytes()).items()}
    return {space: clock.now()}
