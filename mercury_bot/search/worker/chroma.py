"""The only code that speaks to Chroma."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mercury_bot.search.types import Floats

# A write holds the GIL, and so holds up queries.
BATCH_ROWS = 256
# Named, or an environment variable meant for another program could send the vectors to a server.
EMBEDDED = "chromadb.api.rust.RustBindingsAPI"
Labels = Mapping[str, Any]
Row = tuple[str, Labels, Floats]


class Chroma:
    def __init__(self, folder: Path) -> None:
        import chromadb

        settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False, chroma_api_impl=EMBEDDED)
        self._client = chromadb.PersistentClient(folder, settings)
        self._collection = self._client.get_or_create_collection(
            "vectors",
            embedding_function=None,
            # Vectors are fetched by id, so a good graph of neighbours would only slow the writes.
            configuration={"hnsw": {"space": "cosine", "ef_construction": 16, "max_neighbors": 8}},
        )

    def get(self, ids: list[str]) -> dict[str, Floats]:
        found = self._collection.get(ids, include=["embeddings"])
        return dict(zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True))

    def put(self, rows: Sequence[Row]) -> None:
        for start in range(0, len(rows), BATCH_ROWS):
            ids, labels, vectors = zip(*rows[start : start + BATCH_ROWS], strict=True)
            self._collection.upsert(list(ids), np.stack(vectors), list(labels))

    def labels(self, shelf: str | None = None) -> Iterator[tuple[str, Labels]]:
        ids = self._collection.get(where={"shelf": shelf} if shelf else None, include=[])["ids"]
        for start in range(0, len(ids), BATCH_ROWS):
            found = self._collection.get(ids[start : start + BATCH_ROWS], include=["metadatas"])
            yield from zip(found["ids"], found["metadatas"], strict=True)

    def delete(self, ids: list[str]) -> None:
        for start in range(0, len(ids), BATCH_ROWS):
            self._collection.delete(ids[start : start + BATCH_ROWS])

    def delete_documents(self, shelf: str, documents: list[str]) -> None:
        for start in range(0, len(documents), BATCH_ROWS):
            among = {"$in": documents[start : start + BATCH_ROWS]}
            self._collection.delete(where={"$and": [{"shelf": shelf}, {"document": among}]})

    def close(self) -> None:
        self._client.close()
