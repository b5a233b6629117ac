"""A process that converts a model to int8 ONNX, so that only it has to load torch.

Its arguments are the step, the model's folder, and the folder to write to.
"""

import sys
from pathlib import Path
from typing import Any

from mercury_bot.search.worker.onnx_model import INPUTS, MODEL_FILE
from mercury_bot.search.worker.onnx_tokenizer import TOKENIZER_FILE
from mercury_bot.search.worker.onnx_trimming import trim
from mercury_bot.util import garbage_collection

# A query and a passage together are cut to this length, which bounds the time to re-rank them.
MOST_PAIR_TOKENS = 384
EXACT_FILE = "exact.onnx"


def export_embedder(source: Path, target: Path) -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        str(source), device="cpu", local_files_only=True, model_kwargs={"use_safetensors": True}
    )
    _export(model, model.tokenizer, model.max_seq_length, INPUTS[:2], target)


def export_reranker(source: Path, target: Path) -> None:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    model = AutoModelForSequenceClassification.from_pretrained(source, use_safetensors=True)
    has_segments = getattr(model.config, "type_vocab_size", 1) > 1
    inputs = INPUTS if has_segments else INPUTS[:2]
    _export(model, AutoTokenizer.from_pretrained(source), MOST_PAIR_TOKENS, inputs, target)


def _export(model: Any, tokenizer: Any, most_tokens: int, names: list[str], target: Path) -> None:
    import torch

    class OneOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            named = dict(zip(names, inputs, strict=True))
            if isinstance(model, torch.nn.Sequential):
                return self.model(named)["sentence_embedding"]
            return self.model(**named).logits

    # The example has padding, or the trace would leave out the masking. The call also sets the tokenizer up.
    example = tokenizer(
        ["One longer text.", "Two"],
        padding=True,
        truncation=True,
        max_length=most_tokens,
        return_tensors="pt",
        return_token_type_ids=True,
    )
    tokenizer.backend_tokenizer.save(str(target / TOKENIZER_FILE))
    torch.onnx.export(
        OneOutput().eval(),
        tuple(example[name] for name in names),
        target / EXACT_FILE,
        input_names=names,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        dynamo=False,
    )


def quantize(_source: Path, target: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # A reduced range cannot overflow on processors that lack VNNI.
    options = {"weight_type": QuantType.QInt8, "per_channel": True, "reduce_range": True}
    quantize_dynamic(target / EXACT_FILE, target / MODEL_FILE, **options)
    (target / EXACT_FILE).unlink()


if __name__ == "__main__":
    steps = {"embedder": export_embedder, "reranker": export_reranker, "quantize": quantize, "trim": trim}
    with garbage_collection.paused():
        steps[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
