"""Runs the default embedder, or a re-ranker, as int8 on onnxruntime, from a copy that is converted once."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Literal

import numpy as np
import psutil
from filelock import FileLock

from mercury_bot.search.index_folder import digest
from mercury_bot.search.types import Floats
from mercury_bot.util.processes import run_worker_blocking

EXPORTER = "mercury_bot.search.worker.onnx_export"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
MODEL_FILE, TOKENIZER_FILE = "model.onnx", "tokenizer.json"
MEMORY_TO_CONVERT = 3500 * 2**20
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class OnnxModel:
    batch_size = 8
    prefixes: tuple[str, str] | None = None

    def __init__(self, folder: Path, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads would otherwise spin, and take the core from the server.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(folder / MODEL_FILE, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def embed(self, texts: list[str]) -> Floats:
        """Each text runs alone. In a batch, its rounding would depend on the others."""
        return np.stack([self._run(text) for text in texts])

    def relevance(self, query: str, text: str) -> float:
        """Returns a re-ranker's score, as the log of the odds that the text answers the query."""
        return float(self._run(query, text)[-1])

    def _run(self, text: str, second: str | None = None) -> Floats:
        encoded = self._tokenizer.encode(text, second)
        columns = dict(zip(INPUTS, (encoded.ids, encoded.attention_mask, encoded.type_ids), strict=True))
        inputs = {name: np.array([columns[name]], np.int64) for name in self._inputs}
        output: Floats = self._session.run(None, inputs)[0][0]
        return output


def converted(source: Path, kind: Literal["embedder", "reranker"] = "embedder") -> Path | None:
    """Returns the folder of the model's ONNX copy, or None if there is no room or memory to make one."""
    from huggingface_hub import cached_assets_path

    try:
        folder = cached_assets_path("mercury", "int8") / copy_name(source)
        if not folder.exists():
            if _free_memory() < MEMORY_TO_CONVERT:
                return None
            with FileLock(folder.with_suffix(".lock")):
                _convert(kind, source, folder)
    except (OSError, subprocess.SubprocessError):
        return None
    return folder


def copy_name(source: Path) -> str:
    """A downloaded model's path has its commit, so a new version of the model is converted again."""
    return digest(str(source.absolute()))


def _convert(kind: str, source: Path, folder: Path) -> None:
    if folder.exists():  # Another process was first.
        return
    (unfinished := folder.with_suffix(".partial")).mkdir(exist_ok=True)
    try:
        for step in (kind, "quantize"):  # One process for both would need the memory of both.
            run_worker_blocking(EXPORTER, step, str(source), str(unfinished))
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _free_memory() -> int:
    limits = (each.read_text().strip() for each in _CONTAINER_LIMITS if each.exists())
    return min([psutil.virtual_memory().available, *(int(each) for each in limits if each.isdecimal())])
