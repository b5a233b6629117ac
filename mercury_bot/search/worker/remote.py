"""The vectors on a Chroma server. Each embedder has a collection, so replicas may differ in theirs."""

from contextlib import suppress
from typing import Any

import numpy as np

from mercury_bot.search.chroma_server import ChromaServer, NotFound, batches
from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.embedder import Identity
from mercury_bot.search.worker.store import undamaged
from mercury_bot.util import clock

# Well within the time that an erasure order stands for.
LONGEST_ON_THE_WAY = 20 * clock.MINUTE


class RemoteStore:
    def __init__(self, url: str) -> None:
        self._server = ChromaServer(url)
        self._stamp = ""
        self._collection: str | None = None

    def use(self, identity: Identity) -> None:
        if identity.stamp != self._stamp:
            self._stamp, self._collection = identity.stamp, None

    def get(self, ids: list[str]) -> dict[str, Floats]:
        found = self._call("get", ids=ids, include=["embeddings"])
        return undamaged(dict(zip(found["ids"], np.array(found["embeddings"], np.float32), strict=True)))

    def add(self, space: str, shelf: str, pieces: list[tuple[str, str, Floats]], read_at: int) -> None:
        if clock.now() - read_at > LONGEST_ON_THE_WAY:
            raise Unavailable("embedding took so long that the texts may have been erased meanwhile")
        for some in batches(pieces):
            self._call(
                "upsert",
                ids=[piece for piece, _, _ in some],
                embeddings=[vector.tolist() for _, _, vector in some],
                metadatas=[
                    {"space": space, "shelf": shelf, "document": document, "at": read_at}
                    for _, document, _ in some
                ],
            )

    def drop(self, shelf: str, documents: list[str]) -> None:
        for collection in self._server.collections():
            self._server.delete(collection, {"shelf": shelf}, documents)

    def prune(self, shelf: str, kept: set[str], before: int) -> None:
        if not self._stamp:
            return
        older = {"$and": [{"shelf": shelf}, {"at": {"$lt": before}}]}
        for ids in batches(self._call("get", where=older, include=[])["ids"]):
            found = self._call("get", ids=ids, include=["metadatas"])
            rows = zip(found["ids"], found["metadatas"], strict=True)
            if unneeded := [key for key, row in rows if row["document"] not in kept]:
                self._call("delete", ids=unneeded)

    def _call(self, verb: str, **body: Any) -> dict[str, Any]:
        if self._collection:
            with suppress(NotFound):
                return self._server.call(self._collection, verb, **body)
        self._collection = self._server.collection_for(self._stamp)
        return self._server.call(self._collection, verb, **body)
