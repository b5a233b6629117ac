"""The vectors on disk. They can all be made again, so a store in any doubt is thrown away."""

import json
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import numpy as np

from mercury_bot.search.folder import IndexFolder
from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.chroma import BATCH_ROWS, Chroma
from mercury_bot.search.worker.embedder import Identity

LEAST_FREE_BYTES = 2**24
HALT_SECONDS = 5

T = TypeVar("T")


def undamaged(found: dict[str, Floats]) -> dict[str, Floats]:
    """Chroma has no checksums, but damage to a vector shows in its length."""
    with np.errstate(all="ignore"):
        return {key: vector for key, vector in found.items() if abs(vector @ vector - 1) < 1e-3}


class Store:
    def __init__(self, folder: IndexFolder) -> None:
        self._folder = folder
        self._stamp_file = folder.path / "stamp.json"
        # Left behind if Chroma takes the process down, or the process is killed in a write.
        self._busy_file = folder.path / "busy"
        self._busy = threading.Lock()
        self._chroma: Chroma | None = None
        self._identity: Identity | None = None
        self._erased: dict[str, int] = {}
        self._path = self._folder.new_store()
        with suppress(OSError, ValueError, LookupError, TypeError):
            stamp = json.loads(self._stamp_file.read_bytes())
            if not self._busy_file.exists():
                self._identity = Identity(**stamp["embedder"])
                self._path = folder.path / Path(stamp["store"]).name
        self._delete_other_stores()

    def use(self, identity: Identity) -> None:
        if not (self._identity and self._identity.is_like(identity)):
            self._identity = identity
            self._move_to(self._folder.new_store())

    def get(self, ids: list[str]) -> dict[str, Floats]:
        return undamaged(self._with_chroma(lambda chroma: chroma.get(ids)))

    def add(self, space: str, shelf: str, pieces: list[tuple[str, str, Floats]], read_at: int) -> None:
        """Leaves out what was erased while it was on its way here."""
        self._require_room()
        rows = [
            (piece, {"space": space, "shelf": shelf, "document": document, "at": read_at}, vector)
            for piece, document, vector in pieces
            if max(self._erased.get(space, 0), self._erased.get(document, 0)) < read_at
        ]
        self._with_chroma(lambda chroma: chroma.put(rows))

    def drop(self, shelf: str, documents: list[str]) -> None:
        if self._identity:
            self._with_chroma(lambda chroma: chroma.delete_documents(shelf, documents))

    def prune(self, shelf: str, kept: set[str], before: int) -> None:
        def delete_the_rest(chroma: Chroma) -> None:
            rows = chroma.labels(shelf)
            chroma.delete([key for key, row in rows if row["document"] not in kept and row["at"] < before])

        if self._identity:
            self._with_chroma(delete_the_rest)

    def erase_ordered(self) -> None:
        """Chroma keeps deleted bytes in its files, so the survivors move to a new store."""
        if not (orders := self._folder.erasure_orders()):
            return
        fresh = self._folder.new_store()
        try:
            erased: dict[str, int] = {}
            for order in orders:
                erased |= json.loads(order.read_bytes())
            self._erased |= erased
            if self._identity:
                self._copy(set(erased), fresh)
        except Exception:
            fresh = self._folder.new_store()
        self._move_to(fresh)
        for order in orders:
            order.unlink()

    def halt(self) -> None:
        self._busy.acquire(timeout=HALT_SECONDS)

    def _copy(self, erased: set[str], path: Path) -> None:
        rows = self._with_chroma(lambda chroma: list(chroma.labels()))
        survivors = [(key, row) for key, row in rows if erased.isdisjoint((row["space"], row["document"]))]
        copy = Chroma(path)
        try:
            for start in range(0, len(survivors), BATCH_ROWS):
                batch = dict(survivors[start : start + BATCH_ROWS])
                copy.put([(key, batch[key], vector) for key, vector in self.get(list(batch)).items()])
        finally:
            copy.close()

    def _with_chroma(self, step: Callable[[Chroma], T]) -> T:
        try:
            return self._attempt(step)
        except BaseException:  # a panic in Chroma's Rust is no Exception
            self._require_room()
            self._move_to(self._folder.new_store())
        try:
            return self._attempt(step)
        except BaseException as error:
            raise Unavailable(f"the vector store failed with {type(error).__name__}") from error

    def _attempt(self, step: Callable[[Chroma], T]) -> T:
        with self._busy:
            self._busy_file.touch()
            try:
                self._chroma = self._chroma or Chroma(self._path)
                return step(self._chroma)
            finally:
                self._busy_file.unlink(missing_ok=True)

    def _move_to(self, path: Path) -> None:
        if self._chroma:
            with suppress(BaseException):
                self._chroma.close()
        self._chroma, self._path = None, path
        # In this order a full disk can still be erased, and a crash between the two costs only a rebuild.
        self._delete_other_stores()
        if self._identity:
            stamp = {"store": path.name, "embedder": asdict(self._identity)}
            self._stamp_file.write_text(json.dumps(stamp))

    def _delete_other_stores(self) -> None:
        for path in self._folder.stores():
            if path != self._path:
                shutil.rmtree(path)

    def _require_room(self) -> None:
        if shutil.disk_usage(self._folder.path).free < LEAST_FREE_BYTES:
            raise Unavailable("the disk that holds the index is full")
