"""Runs the default embedder, or a re-ranker, as int8 on onnxruntime, from a copy that is converted once."""

import os
import shutil
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import psutil
from filelock import FileLock
from numpy.typing import NDArray

from mercury_bot.search.index_folder import digest
from mercury_bot.search.types import Floats
from mercury_bot.search.worker.onnx_tokenizer import load_tokenizer
from mercury_bot.util.processes import run_worker_blocking

EXPORTER = "mercury_bot.search.worker.onnx_export"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
TOKEN_ROWS = "token_rows"
MODEL_FILE, TABLE_FILE = "model.onnx", "table.npy"
CACHED_ROWS = 10_000
MEMORY_TO_CONVERT, MEMORY_TO_TRIM = 3500 * 2**20, 1000 * 2**20
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class TokenTable:
    """Reads tokens' vectors from a file when they are needed. Mapped, all would become resident in time."""

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._start, self._row_bytes, self._type = table.offset, table.strides[0], table.dtype
        self._file = path.open("rb", buffering=0)
        self._cached_row = lru_cache(CACHED_ROWS)(self._row)

    def rows(self, ids: list[int]) -> NDArray[Any]:
        return np.frombuffer(b"".join(map(self._cached_row, ids)), self._type).reshape(len(ids), -1)

    def _row(self, token: int) -> bytes:
        return os.pread(self._file.fileno(), self._row_bytes, self._start + token * self._row_bytes)


class OnnxModel:
    batch_size = 8
    prefixes: tuple[str, str] | None = None

    def __init__(self, folder: Path, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads would otherwise spin, and take the core from the server.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # On a CPU, the fused addition and normalisation is several times slower than the two steps.
        self._session = onnxruntime.InferenceSession(
            folder / MODEL_FILE,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = load_tokenizer(folder)
        self._table = TokenTable(folder / TABLE_FILE) if TOKEN_ROWS in self._inputs else None

    def embed(self, texts: list[str]) -> Floats:
        """Each text runs alone. In a batch, its rounding would depend on the others."""
        return np.stack([self._run(text) for text in texts])

    def relevance(self, query: str, text: str) -> float:
        """Returns a re-ranker's score, as the log of the odds that the text answers the query."""
        return float(self._run(query, text)[-1])

    def _run(self, text: str, second: str | None = None) -> Floats:
        ids, segments = self._tokenizer.encode(text, second)
        columns = dict(zip(INPUTS, np.array([ids, [1] * len(ids), segments], np.int64), strict=True))
        if self._table:
            columns[TOKEN_ROWS] = self._table.rows(ids)
        inputs = {name: columns[name][np.newaxis] for name in self._inputs}
        output: Floats = self._session.run(None, inputs)[0][0]
        return output


def converted(source: Path, kind: Literal["embedder", "reranker"] = "embedder") -> Path | None:
    """Returns the folder of the model's ONNX copy, or None if there is no room or memory to make one."""
    from huggingface_hub import cached_assets_path

    try:
        untrimmed = cached_assets_path("mercury", "int8") / copy_name(source)
    except OSError:
        return None
    # Earlier releases kept the untrimmed copy. Trimming it needs no torch, and it also runs as it is.
    folder = untrimmed.with_name(f"{untrimmed.name}-trimmed")
    with suppress(OSError, subprocess.SubprocessError):
        needed = MEMORY_TO_TRIM if untrimmed.exists() else MEMORY_TO_CONVERT
        if not folder.exists() and _free_memory() >= needed:
            with FileLock(folder.with_suffix(".lock")):
                _convert(kind, source, untrimmed, folder)
    return next(filter(Path.exists, (folder, untrimmed)), None)


def copy_name(source: Path) -> str:
    """A downloaded model's path has its commit, so a new version of the model is converted again."""
    return digest(str(source.absolute()))


def _convert(kind: str, source: Path, untrimmed: Path, folder: Path) -> None:
    if folder.exists():  # Another process was first.
        return
    (unfinished := folder.with_suffix(".partial")).mkdir(exist_ok=True)
    try:
        if untrimmed.exists():
            for file in untrimmed.iterdir():
                shutil.copyfile(file, unfinished / file.name)
        # One process for all steps would need the memory of all.
        for step in ["trim"] if untrimmed.exists() else [kind, "quantize", "trim"]:
            run_worker_blocking(EXPORTER, step, str(source), str(unfinished))
        unfinished.rename(folder)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _free_memory() -> int:
    limits = (each.read_text().strip() for each in _CONTAINER_LIMITS if each.exists())
    return min([psutil.virtual_memory().available, *(int(each) for each in limits if each.isdecimal())])
