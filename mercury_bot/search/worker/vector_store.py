"""Stores vectors in Chroma: `VectorStore`, with an embedded variant and one for a Chroma server."""

import json
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mercury_bot.search.chroma_client import INDEX_CONFIGURATION, ChromaClient, CollectionNotFound, batches
from mercury_bot.search.index_folder import IndexFolder
from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.embedder import EmbedderIdentity
from mercury_bot.util import clock

LEAST_FREE_BYTES = 2**24
HALT_SECONDS = 5
# This must be well below the time for which `deletions.py` repeats a deletion.
LONGEST_EMBEDDING_TIME = 20 * clock.MINUTE
# Without this setting, an environment variable meant for another program could send the vectors to a server.
EMBEDDED_API = "chromadb.api.rust.RustBindingsAPI"

Metadata = dict[str, Any]
Row = tuple[str, Metadata, Floats]


class VectorStore(ABC):
    """Holds a vector for each chunk of text. A partition (stored as "shelf") is one index's vectors."""

    _identity: EmbedderIdentity | None = None

    @abstractmethod
    def use(self, identity: EmbedderIdentity) -> None:
        """Selects the embedder whose vectors are read and written from now on."""

    def get(self, ids: list[str]) -> dict[str, Floats]:
        """Returns the stored vectors. Chroma has no checksums, so any whose length is not 1 is left out."""
        found = self._call("get", ids=ids, include=["embeddings"])
        pairs = zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True)
        with np.errstate(all="ignore"):
            return {key: vector for key, vector in pairs if abs(vector @ vector - 1) < 1e-3}

    def add(self, space: str, partition: str, chunks: list[tuple[str, str, Floats]], read_at: int) -> None:
        """Stores (id, document digest, vector) triples whose texts were read at the time `read_at`."""
        common = {"space": space, "shelf": partition, "at": read_at}
        rows = [(key, common | {"document": document}, vector) for key, document, vector in chunks]
        self.put(self._writable(rows, read_at))

    @abstractmethod
    def drop(self, partition: str, documents: list[str]) -> None:
        """Deletes the vectors of these documents from the partition."""

    def prune(self, partition: str, kept: set[str], before: int) -> None:
        """Deletes the partition's vectors that are older than `before`, except those of `kept` documents."""
        if self._identity:
            rows = self._metadata({"$and": [{"shelf": partition}, {"at": {"$lt": before}}]})
            self.delete([key for key, row in rows if row["document"] not in kept])

    def nearest(self, query: Floats, limit: int) -> list[str]:
        found = self._call("query", query_embeddings=query[np.newaxis], n_results=limit, include=[])
        return list(found["ids"][0])

    def put(self, rows: list[Row]) -> None:
        for batch in batches(rows):
            self._call("upsert", **_columns(batch))

    def delete(self, ids: list[str]) -> None:
        for batch in batches(ids):
            self._call("delete", ids=batch)

    def metadata_of(self, row_id: str) -> Metadata:
        return next(iter(self._call("get", ids=[row_id], include=["metadatas"])["metadatas"]), {})

    @abstractmethod
    def _call(self, method: str, **arguments: Any) -> Any:
        """Calls `get`, `query`, `upsert` or `delete` on the current Chroma collection."""

    @abstractmethod
    def _writable(self, rows: list[Row], read_at: int) -> list[Row]:
        """Returns the rows that may be stored, or raises `Unavailable`. Erased texts must not come back."""

    def _metadata(self, where: Metadata | None) -> Iterator[tuple[str, Metadata]]:
        for ids in batches(self._call("get", where=where, include=[])["ids"]):
            found = self._call("get", ids=ids, include=["metadatas"])
            yield from zip(found["ids"], found["metadatas"], strict=True)


class ServerVectorStore(VectorStore):
    """Uses a Chroma server. Each embedder has its own collection, so replicas may use different ones."""

    def __init__(self, url: str, space: str | None = None) -> None:
        """With a `space`, it holds the passages of one knowledge source."""
        self._space = space
        self._chroma = ChromaClient(url)
        self._collection: str | None = None

    def use(self, identity: EmbedderIdentity) -> None:
        if not (self._identity and self._identity.fingerprint == identity.fingerprint):
            self._identity, self._collection = identity, None

    def drop(self, partition: str, documents: list[str]) -> None:
        self._chroma.delete({"shelf": partition}, documents)

    def _writable(self, rows: list[Row], read_at: int) -> list[Row]:
        if clock.now() - read_at > LONGEST_EMBEDDING_TIME:
            raise Unavailable("embedding took so long that the texts may have been erased meanwhile")
        return rows

    def _call(self, method: str, **arguments: Any) -> Any:
        assert self._identity
        arguments = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in arguments.items()}
        if self._collection:
            with suppress(CollectionNotFound):
                return self._chroma.call(self._collection, method, **arguments)
        self._collection = self._chroma.collection_for(self._identity.fingerprint, self._space)
        return self._chroma.call(self._collection, method, **arguments)


class EmbeddedVectorStore(VectorStore):
    """Runs Chroma in this process. Vectors can be recomputed, so a store that may be damaged is discarded."""

    def __init__(self, folder: IndexFolder, configuration: Metadata = INDEX_CONFIGURATION) -> None:
        self._folder = folder
        self._configuration = configuration
        self._state_file = folder.path / "stamp.json"
        # This file remains if Chroma crashes the process, or the process is killed during a write.
        self._busy_file = folder.path / "busy"
        self._busy = threading.RLock()
        self._client: Any = None
        self._collection: Any = None
        self._erased: dict[str, int] = {}
        self._path = self._folder.new_store()
        with suppress(OSError, ValueError, LookupError, TypeError):
            fingerprint = json.loads(self._state_file.read_bytes())
            if not self._busy_file.exists():
                self._identity = EmbedderIdentity(**fingerprint["embedder"])
                self._path = folder.path / Path(fingerprint["store"]).name
        self._delete_other_stores()

    def use(self, identity: EmbedderIdentity) -> None:
        with self._busy:
            if not (self._identity and self._identity.resembles(identity)):
                self._identity = identity
                self._switch_to(self._folder.new_store())

    def add(self, space: str, partition: str, chunks: list[tuple[str, str, Floats]], read_at: int) -> None:
        with self._busy:  # An erasure must not come between the check of the rows and their write.
            super().add(space, partition, chunks, read_at)

    def drop(self, partition: str, documents: list[str]) -> None:
        for batch in batches(documents) if self._identity else ():
            self._call("delete", where={"$and": [{"shelf": partition}, {"document": {"$in": batch}}]})

    def erase(self, space: str, erased: dict[str, int]) -> None:
        """Takes digests, of documents or of the `space`, each with the time of its erasure.

        Chroma keeps deleted bytes, so the other rows move to a new store. The old one is in use meanwhile.
        """
        with self._busy:
            self._erased |= erased
            old, fresh = self._path, self._folder.new_store()
            if space in erased or not self._identity:
                self._switch_to(fresh)
                return
        try:
            self._copy(set(erased), fresh)
        except Exception:
            fresh = self._folder.new_store()
        with self._busy:
            # If the old store was discarded meanwhile, so is its copy.
            self._switch_to(fresh if self._path == old else self._folder.new_store())

    def close(self) -> None:
        with self._busy:
            if self._client:
                with suppress(BaseException):
                    self._client.close()
            self._client, self._collection = None, None

    def halt(self) -> None:
        self._busy.acquire(timeout=HALT_SECONDS)

    def _writable(self, rows: list[Row], read_at: int) -> list[Row]:
        self._require_disk_space()
        return [
            (key, row, vector)
            for key, row, vector in rows
            if max(self._erased.get(row["space"], 0), self._erased.get(row["document"], 0)) < read_at
        ]

    def _copy(self, erased: set[str], path: Path) -> None:
        rows = self._metadata(None)
        kept = {key: row for key, row in rows if erased.isdisjoint((row["space"], row["document"]))}
        client, copy = _open_chroma(path, self._configuration)
        try:
            for ids in batches(list(kept)):
                if batch := [(key, kept[key], vector) for key, vector in self.get(list(ids)).items()]:
                    copy.upsert(**_columns(batch))
        finally:
            client.close()

    def _call(self, method: str, **arguments: Any) -> Any:
        with self._busy:
            try:
                return self._call_once(method, arguments)
            except BaseException:  # A panic in Chroma's Rust code is not an Exception.
                self._require_disk_space()
                self._switch_to(self._folder.new_store())
            try:
                return self._call_once(method, arguments)
            except BaseException as error:
                raise Unavailable(f"the vector store failed with {type(error).__name__}") from error

    def _call_once(self, method: str, arguments: dict[str, Any]) -> Any:
        self._busy_file.touch()
        try:
            if not self._client:
                self._client, self._collection = _open_chroma(self._path, self._configuration)
            return getattr(self._collection, method)(**arguments)
        finally:
            self._busy_file.unlink(missing_ok=True)

    def _switch_to(self, path: Path) -> None:
        self.close()
        self._path = path
        # Deleting first lets erasure work on a full disk. A crash before the write only causes a rebuild.
        self._delete_other_stores()
        if self._identity:
            fingerprint = {"store": path.name, "embedder": asdict(self._identity)}
            self._state_file.write_text(json.dumps(fingerprint))

    def _delete_other_stores(self) -> None:
        for path in self._folder.stores():
            if path != self._path:
                shutil.rmtree(path)

    def _require_disk_space(self) -> None:
        if shutil.disk_usage(self._folder.path).free < LEAST_FREE_BYTES:
            raise Unavailable("the disk that holds the index is full")


def _open_chroma(path: Path, configuration: Metadata) -> tuple[Any, Any]:
    """Returns an embedded Chroma client for this folder, and its one collection."""
    import chromadb

    settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False, chroma_api_impl=EMBEDDED_API)
    client = chromadb.PersistentClient(path, settings)
    options = {"embedding_function": None, "configuration": configuration}
    return client, client.get_or_create_collection("vectors", **options)


def _columns(rows: Sequence[Row]) -> dict[str, Any]:
    ids, metadatas, vectors = zip(*rows, strict=True)
    return {"ids": list(ids), "embeddings": np.stack(vectors), "metadatas": list(metadatas)}
