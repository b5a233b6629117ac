"""A process that converts a sentence-transformers model to int8 ONNX, so that only it has to load torch.

Its arguments are the step, the model's folder, and the folder to write to.
"""

import sys
from pathlib import Path

from mercury_bot.search.worker.onnx_model import INPUTS, MODEL_FILE, TOKENIZER_FILE
from mercury_bot.util import garbage_collection


def export(source: Path, exact: Path, tokenizer_file: Path) -> None:
    with garbage_collection.paused():
        import torch
        from sentence_transformers import SentenceTransformer

    class Pooled(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
            return self.model(dict(zip(INPUTS, inputs, strict=True)))["sentence_embedding"]

    model = SentenceTransformer(
        str(source), device="cpu", local_files_only=True, model_kwargs={"use_safetensors": True}
    )
    # The example has padding, or the trace would leave out the masking. The call also sets the tokenizer up.
    example = model.tokenizer(
        ["One longer text.", "Two"],
        padding=True,
        truncation=True,
        max_length=model.max_seq_length,
        return_tensors="pt",
    )
    model.tokenizer.backend_tokenizer.save(str(tokenizer_file))
    torch.onnx.export(
        Pooled().eval(),
        tuple(example[name] for name in INPUTS),
        exact,
        input_names=INPUTS,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in INPUTS},
        dynamo=False,
    )


def quantize(exact: Path, small: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # A reduced range cannot overflow on processors that lack VNNI.
    quantize_dynamic(exact, small, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)


if __name__ == "__main__":
    step, source, target = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if step == "export":
        export(source, target / "exact.onnx", target / TOKENIZER_FILE)
    else:
        quantize(target / "exact.onnx", target / MODEL_FILE)
        (target / "exact.onnx").unlink()
