"""An embedding model behind an OpenAI-compatible server."""

from contextlib import suppress

import httpx2
import numpy as np

from mercury_bot.search.types import Floats, Unavailable

OPENAI_URL = "https://api.openai.com/v1"


class ServedModel:
    batch_size = 32
    prefixes: tuple[str, str] | None = None

    def __init__(self, name: str, url: str | None, key: str | None) -> None:
        if not (url or key):
            raise Unavailable("an openai: embedder needs MERCURY_EMBEDDING_URL or MERCURY_EMBEDDING_API_KEY")
        self._name = name
        self._client = httpx2.Client(
            base_url=url or OPENAI_URL,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx2.Timeout(60, connect=10),
        )

    def embed(self, texts: list[str]) -> Floats:
        """Embeds the texts. Errors omit the server's response, which may quote a text or the API key."""
        try:
            response = self._client.post("embeddings", json={"model": self._name, "input": texts})
        except httpx2.HTTPError as error:
            raise Unavailable(f"the embeddings server cannot be reached ({type(error).__name__})") from error
        if not response.is_success:
            raise Unavailable(f"the embeddings server answered HTTP {response.status_code}")
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size:
                return vectors
        raise Unavailable("the embeddings server's answer is not one vector for each text")
