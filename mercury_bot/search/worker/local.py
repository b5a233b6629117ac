"""A sentence-transformers model in this process."""

import os
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from mercury_bot.search.types import Floats

MOST_THREADS = 4


class LocalModel:
    # A query may have to share the processor with one batch.
    batch_size = 8

    def __init__(self, folder: Path) -> None:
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
