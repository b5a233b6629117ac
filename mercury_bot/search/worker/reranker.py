"""Loads a cross-encoder, which reads a query and a text together and says how well the text answers it."""

from mercury_bot.search.types import Unavailable
from mercury_bot.search.worker.embedder import THREADS, reason_for
from mercury_bot.search.worker.onnx_model import OnnxModel, converted


def load_reranker(name: str) -> OnnxModel:
    """Only the int8 copy is ever run. On torch, re-ranking would cost more time than it earns."""
    try:
        from mercury_bot.models.local.download import model_folder

        folder = converted(model_folder(name, lambda _percent: None), "reranker")
    except Exception as error:
        raise Unavailable(f"the re-ranker {name} cannot be loaded: {reason_for(error)}") from error
    if not folder:
        raise Unavailable(f"the re-ranker {name} cannot be converted. That needs 3.5 GB of free memory, once")
    return OnnxModel(folder, THREADS)
