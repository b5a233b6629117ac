"""Wraps an embedding model: adds its prompt prefixes, identifies it and calibrates its similarities."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import httpx2
import numpy as np

from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.search.worker.onnx_model import OnnxModel, converted
from mercury_bot.settings.schema import DEFAULT_EMBEDDER
from mercury_bot.util import garbage_collection

# These are the query and passage prefixes, by model name, for models that declare no prompts.
PREFIXES = {
    r"(?<![a-z0-9])e5(?![a-z0-9])": ("query: ", "passage: "),
    r"bge-\w+-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"bge-\w+-zh": ("为这个句子生成表示以用于检索相关文章：", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}
# One core is left free for the server process.
THREADS = max(1, min(4, (os.cpu_count() or 1) - 1))
UNRELATED_QUERIES = ["Who won yesterday's match?", "volcano eruptions", "How do I bake bread?", "tax law"]
UNRELATED_PASSAGES = [
    "My sister plays violin on Sundays.",
    "Backups run every night at two.",
    "Penguins cannot fly.",
    "She parked behind our office.",
]
GIBBERISH = ["xkcdq vbnm", "jjkwz", "qpfh ztrl mwxo", "hgfdsa", "wvutk bzzrg", "lkjq8 x7z"]


class EmbeddingModel(Protocol):
    batch_size: int
    prefixes: tuple[str, str] | None

    def embed(self, texts: list[str]) -> Floats: ...


class LocalModel:
    """A sentence-transformers model that runs in this process."""

    # Batches are small, because a query may have to share the CPU with one.
    batch_size = 8

    def __init__(self, folder: Path) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(THREADS)
        self._model = SentenceTransformer(
            str(folder), local_files_only=True, model_kwargs={"use_safetensors": True}
        )
        prompts = self._model.prompts
        declared = (prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
        self.prefixes: tuple[str, str] | None = declared if any(declared) else None

    def embed(self, texts: list[str]) -> Floats:
        return np.asarray(self._model.encode(texts, prompt="", show_progress_bar=False), np.float32)


@dataclass(frozen=True, slots=True)
class EmbedderIdentity:
    name: str
    sample: list[float]
    """The vector of a fixed text, which reveals when a different model is served under the same name."""

    @property
    def fingerprint(self) -> str:
        return f"{self.name}/{len(self.sample)}/{np.argmax(self.sample)}/{np.argmin(self.sample)}"

    def resembles(self, other: "EmbedderIdentity") -> bool:
        is_same_kind = (self.name, len(self.sample)) == (other.name, len(other.sample))
        return is_same_kind and float(np.dot(self.sample, other.sample)) > 0.98


class Embedder:
    def __init__(self, name: str, url: str | None, key: str | None) -> None:
        self._name = name
        self._model = _load(name, url, key)
        self.batch_size = self._model.batch_size
        by_name = (pair for pattern, pair in PREFIXES.items() if re.search(pattern, name.lower()))
        self._query_prefix, self._passage_prefix = self._model.prefixes or next(by_name, ("", ""))
        self._calibrate()

    def embed_queries(self, texts: list[str]) -> Floats:
        return self._embed([self._query_prefix + text for text in texts])

    def embed_passages(self, texts: list[str]) -> Floats:
        return self._embed([self._passage_prefix + text for text in texts])

    def is_gibberish(self, query: Floats) -> bool:
        """Detects gibberish, which models map to one region that is close to every short or odd text."""
        return bool(query @ self._gibberish > self._gibberish_threshold)

    def _embed(self, texts: list[str]) -> Floats:
        vectors = _normalized(self._model.embed(texts))
        if vectors.shape[1] != len(self.identity.sample):
            self._calibrate()
            if vectors.shape[1] != len(self.identity.sample):
                raise Unavailable("the embedder's vectors keep changing in size")
        return vectors

    def _calibrate(self) -> None:
        texts = [self._query_prefix + text for text in GIBBERISH + UNRELATED_QUERIES]
        texts += [self._passage_prefix + text for text in UNRELATED_PASSAGES]
        gibberish, queries, passages = np.split(
            _normalized(self._model.embed(texts)), [len(GIBBERISH), -len(UNRELATED_PASSAGES)]
        )
        self.baseline_similarity = min(float(np.mean(queries @ passages.T)), 0.99)
        self._gibberish = gibberish.mean(axis=0)
        from_queries = float(np.mean(queries @ self._gibberish))
        from_gibberish = float(np.mean((gibberish @ gibberish.T)[np.triu_indices(len(gibberish), 1)]))
        tells_them_apart = from_gibberish - from_queries > 0.1 * (1 - self.baseline_similarity)
        self._gibberish_threshold = (from_queries + from_gibberish) / 2 if tells_them_apart else np.inf
        self.identity = EmbedderIdentity(self._name, passages[0].tolist())


def _load(name: str, url: str | None, key: str | None) -> EmbeddingModel:
    if name.lower().startswith("openai:"):
        return ServedModel(name.partition(":")[2].strip(), url, key)
    try:
        from mercury_bot.models.local.download import model_folder

        folder = model_folder(name, lambda _percent: None, with_modules=True)
        if name == DEFAULT_EMBEDDER and (small := converted(folder)):
            return OnnxModel(small, THREADS)
        with garbage_collection.paused():
            return LocalModel(folder)
    except Exception as error:
        raise Unavailable(f"the embedder {name} cannot be loaded: {reason_for(error)}") from error


def reason_for(error: Exception) -> str:
    return str(getattr(error, "detail", error)).strip().partition("\n")[0][:200]


def _normalized(vectors: Floats) -> Floats:
    if not np.isfinite(vectors).all():
        raise Unavailable("the embedder gave numbers that are not finite")
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return unit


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
