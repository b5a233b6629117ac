"""Runs the default embedder as int8 on onnxruntime, from a copy that is converted once."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import psutil
from filelock import FileLock

from mercury_bot.search.types import Floats
from mercury_bot.util.processes import run_worker_blocking

EXPORTER = "mercury_bot.search.worker.onnx_export"
INPUTS = ["input_ids", "attention_mask"]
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
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))

    def embed(self, texts: list[str]) -> Floats:
        """Each text runs alone. In a batch, its rounding would depend on the others."""
        return np.concatenate([self._vector(self._tokenizer.encode(text).ids) for text in texts])

    def _vector(self, tokens: list[int]) -> Floats:
        ids = np.array([tokens], np.int64)
        vector: Floats = self._session.run(None, dict(zip(INPUTS, (ids, np.ones_like(ids)), strict=True)))[0]
        return vector


def converted(source: Path) -> Path | None:
    """Returns the folder of the model's ONNX copy, or None if there is no room or memory to make one."""
    from huggingface_hub import cached_assets_path

    try:
        # The source's name is its commit, so a new version of the model is converted again.
        folder = cached_assets_path("mercury", "int8") / source.name
        if not folder.exists():
            if _free_memory() < MEMORY_TO_CONVERT:
                return None
            with FileLock(folder.with_suffix(".lock")):
                _convert(source, folder)
    except (OSError, subprocess.SubprocessError):
        return None
    return folder


def _convert(source: Path, folder: Path) -> None:
    if folder.exists():  # Another process was first.
        return
    (unfinished := folder.with_suffix(".partial")).mkdir(exist_ok=True)
    try:
        for step in ("export", "quantize"):  # One process for both would need the memory of both.
            run_worker_blocking(EXPORTER, step, str(source), str(unfinished))
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _free_memory() -> int:
    limits = (each.read_text().strip() for each in _CONTAINER_LIMITS if each.exists())
    return min([psutil.virtual_memory().available, *(int(each) for each in limits if each.isdecimal())])
