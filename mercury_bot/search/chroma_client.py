"""A blocking HTTP client for a Chroma server. Chroma's own client has no timeout and is slow to import."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, TypeVar

import httpx2

from mercury_bot.search.index_folder import digest
from mercury_bot.search.types import ChromaOutage, Unavailable

COLLECTIONS = "api/v2/tenants/default_tenant/databases/default_database/collections"
PREFIX = "mercury-"
# Facts and messages are fetched by id, so a good nearest-neighbour graph would only slow down their writes.
INDEX_CONFIGURATION = {"hnsw": {"space": "cosine", "ef_construction": 16, "max_neighbors": 8}}
NEAREST_CONFIGURATION = {"hnsw": {"space": "cosine", "ef_construction": 100, "max_neighbors": 16}}
# Batches are small, because a write to embedded Chroma holds the GIL and so delays queries.
BATCH_ROWS = 256
LISTING_SECONDS = 3
TIMEOUT = httpx2.Timeout(10, connect=LISTING_SECONDS)
GATEWAY_ERRORS = (502, 503, 504)

T = TypeVar("T")


class CollectionNotFound(Unavailable):
    """The collection no longer exists, which means that the server was wiped."""


class ChromaClient:
    def __init__(self, url: str) -> None:
        address = httpx2.URL(url)
        # httpx logs the URL of each request, so the credentials are removed from it.
        self._address = f"{str(address.copy_with(userinfo=b'', query=None, fragment=None)).rstrip('/')}/"
        login = (address.username, address.password) if address.userinfo else None
        self._client = httpx2.Client(auth=login, timeout=TIMEOUT)

    def collections(self) -> list[str]:
        """Returns the ids of all of Mercury's collections, for every embedder."""
        return [each["id"] for each in self._described()]

    def _described(self) -> list[dict[str, Any]]:
        listed = self._request("GET", "", list, timeout=LISTING_SECONDS)
        return [each for each in listed if each["name"].startswith(PREFIX)]

    def collection_for(self, fingerprint: str, space: str | None = None) -> str:
        """With a `space`, the collection holds only that space's passages, and is searched for neighbours."""
        wanted = {
            "name": PREFIX + (digest(fingerprint, space) if space else digest(fingerprint)),
            "metadata": {"embedder": fingerprint} | ({"space": space} if space else {}),
            "configuration": NEAREST_CONFIGURATION if space else INDEX_CONFIGURATION,
        }
        return str(self._request("POST", "", dict, json=wanted | {"get_or_create": True})["id"])

    def call(self, collection: str, verb: str, **body: Any) -> dict[str, Any]:
        return self._request("POST", f"/{collection}/{verb}", dict, json=body)

    def delete(self, scope: dict[str, str], documents: list[str] | None) -> None:
        """Deletes the documents' vectors within `scope`, or all of them if `documents` is None.

        It covers every collection, in batches so that no request exceeds the timeout.
        """
        filters: list[dict[str, Any]] = [scope]
        if documents is not None:
            filters = [{"$and": [scope, {"document": {"$in": some}}]} for some in batches(documents)]
        shared = []
        for each in self._described():
            if not (space := (each.get("metadata") or {}).get("space")):
                shared.append(each["id"])
            elif scope == {"space": space}:
                with suppress(CollectionNotFound):
                    self._request("DELETE", f"/{each['name']}", dict)
        for collection, where in product(shared, filters):
            while ids := self.call(collection, "get", where=where, include=[], limit=BATCH_ROWS)["ids"]:
                self.call(collection, "delete", ids=ids)

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, path: str, shape: type[T], **options: Any) -> T:
        """Sends a request. Errors never include the server's address or its response text."""
        try:
            response = self._client.request(method, self._address + COLLECTIONS + path, **options)
        except httpx2.HTTPError as error:
            raise ChromaOutage(f"the Chroma server cannot be reached ({type(error).__name__})") from None
        if not response.is_success:
            kinds = {404: CollectionNotFound} | dict.fromkeys(GATEWAY_ERRORS, ChromaOutage)
            status = response.status_code
            raise kinds.get(status, Unavailable)(f"the Chroma server answered HTTP {status}")
        with suppress(ValueError):
            if isinstance(answer := response.json(), shape):
                return answer
        raise Unavailable("what answers at CHROMA_URL is not a Chroma server")


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH_ROWS] for start in range(0, len(items), BATCH_ROWS))
