"""The default embedder on onnxruntime beside the same model on torch. See docs/benchmarks.md."""

import statistics
import time

import numpy as np
from sentences import question, sentence
from targets import Targets

from mercury_bot.models.local.download import model_folder
from mercury_bot.search.worker.embedder import THREADS, EmbeddingModel, LocalModel
from mercury_bot.search.worker.onnx_model import OnnxModel, converted
from mercury_bot.settings.schema import DEFAULT_EMBEDDER

ROUNDS = 30


def milliseconds(model: EmbeddingModel, texts: list[str]) -> float:
    began = time.perf_counter()
    model.embed(texts)
    return 1000 * (time.perf_counter() - began) / len(texts)


def main() -> None:
    targets, folder = Targets(), model_folder(DEFAULT_EMBEDDER, lambda _: None, with_modules=True)
    if not (small := converted(folder)):
        raise SystemExit("The model could not be converted.")
    exact, fast = LocalModel(folder), OnnxModel(small, THREADS)
    kinds = {
        "A query": lambda: [question()],
        "A fact, in a batch": lambda: [sentence() for _ in range(exact.batch_size)],
        "A long piece, in a batch": lambda: [
            " ".join(sentence() for _ in range(12))[:480] for _ in range(exact.batch_size)
        ],
    }
    for kind, make in kinds.items():
        rounds = [(milliseconds(exact, texts := make()), milliseconds(fast, texts)) for _ in range(ROUNDS)]
        on_torch, on_onnx = map(statistics.median, zip(*rounds, strict=True))
        targets.at_least(f"{kind}: {on_torch:.1f} ms ÷ {on_onnx:.1f} ms", on_torch / on_onnx, 2.5)
    texts = [sentence() for _ in range(200)]
    first, second = (
        each / np.linalg.norm(each, axis=1, keepdims=True) for each in (exact.embed(texts), fast.embed(texts))
    )
    targets.at_least("Mean cosine of the two vectors", float((first * second).sum(axis=1).mean()), 0.99)
    targets.finish()


if __name__ == "__main__":
    main()
