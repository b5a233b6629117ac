"""Any embedder, with its prefixes, its identity and the similarity that it gives to unrelated texts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from mercury_bot.search.types import Floats, Unavailable
from mercury_bot.util import garbage_collection

# By the model's name, for those that declare no prompts: the query's prefix and the passage's.
PREFIXES = {
    r"(?<![a-z0-9])e5(?![a-z0-9])": ("query: ", "passage: "),
    r"bge-\w+-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"bge-\w+-zh": ("为这个句子生成表示以用于检索相关文章：", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}
MOST_THREADS = 4
UNRELATED_QUERIES = ["Who won yesterday's match?", "volcano eruptions", "How do I bake bread?", "tax law"]
UNRELATED_PASSAGES = [
    "My sister plays violin on Sundays.",
    "Backups run every night at two.",
    "Penguins cannot fly.",
    "She parked behind our office.",
]
NOISE = ["xkcdq vbnm", "jjkwz", "qpfh ztrl mwxo", "hgfdsa", "wvutk bzzrg", "lkjq8 x7z"]


class Model(Protocol):
    batch_size: int
    prefixes: tuple[str, str] | None

    def embed(self, texts: list[str]) -> Floats: ...


class LocalModel:
    """A sentence-transformers model that runs in this process."""

    # A query may have to share the processor with one batch.
    batch_size = 8

    def __init__(self, folder: Path) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        # One core is left to the server.
        torch.set_num_threads(max(1, min(MOST_THREADS, (os.cpu_count() or 1) - 1)))
        self._model = SentenceTransformer(
            str(folder), local_files_only=True, model_kwargs={"use_safetensors": True}
        )
        prompts = self._model.prompts
        declared = (prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or "")
        self.prefixes: tuple[str, str] | None = declared if any(declared) else None

    def embed(self, texts: list[str]) -> Floats:
        return np.asarray(self._model.encode(texts, prompt="", show_progress_bar=False), np.float32)


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    sample: list[float]
    """A fixed text's vector, which tells when another model answers to the same name."""

    @property
    def stamp(self) -> str:
        return f"{self.name}/{len(self.sample)}/{np.argmax(self.sample)}/{np.argmin(self.sample)}"

    def is_like(self, other: "Identity") -> bool:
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

    def of_queries(self, texts: list[str]) -> Floats:
        return self._embed([self._query_prefix + text for text in texts])

    def of_passages(self, texts: list[str]) -> Floats:
        return self._embed([self._passage_prefix + text for text in texts])

    def is_noise(self, query: Floats) -> bool:
        """Models put all gibberish in one place, close to every short or odd text."""
        return bool(query @ self._noise > self._noise_threshold)

    def _embed(self, texts: list[str]) -> Floats:
        vectors = _unit(self._model.embed(texts))
        if vectors.shape[1] != len(self.identity.sample):
            self._calibrate()
            if vectors.shape[1] != len(self.identity.sample):
                raise Unavailable("the embedder's vectors keep changing in size")
        return vectors

    def _calibrate(self) -> None:
        texts = [self._query_prefix + text for text in NOISE + UNRELATED_QUERIES]
        texts += [self._passage_prefix + text for text in UNRELATED_PASSAGES]
        noise, queries, passages = np.split(
            _unit(self._model.embed(texts)), [len(NOISE), -len(UNRELATED_PASSAGES)]
        )
        self.unrelated = min(float(np.mean(queries @ passages.T)), 0.99)
        self._noise = noise.mean(axis=0)
        of_sense = float(np.mean(queries @ self._noise))
        of_noise = float(np.mean((noise @ noise.T)[np.triu_indices(len(noise), 1)]))
        tells_them_apart = of_noise - of_sense > 0.1 * (1 - self.unrelated)
        self._noise_threshold = (of_sense + of_noise) / 2 if tells_them_apart else np.inf
        self.identity = Identity(self._name, passages[0].tolist())


def _load(name: str, url: str | None, key: str | None) -> Model:
    if name.lower().startswith("openai:"):
        from mercury_bot.search.worker.served import ServedModel

        return ServedModel(name.partition(":")[2].strip(), url, key)
    try:
        from mercury_bot.models.local.download import model_folder

        folder = model_folder(name, lambda _percent: None, with_modules=True)
        with garbage_collection.loading():
            return LocalModel(folder)
    except Exception as error:
        reason = str(getattr(error, "detail", error)).strip().partition("\n")[0][:200]
        raise Unavailable(f"the embedder {name} cannot be loaded: {reason}") from error


def _unit(vectors: Floats) -> Floats:
    if not np.isfinite(vectors).all():
        raise Unavailable("the embedder gave numbers that are not finite")
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return unit
