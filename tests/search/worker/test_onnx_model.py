"""When and how a model is converted. `test_meaning.py` searches with the converted embedder."""

import numpy as np
import onnx
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from mercury_bot.search.worker import onnx_model
from mercury_bot.search.worker.onnx_model import OnnxModel

# A lookup and one step of attention, in the shape that torch exports.
ATTENTION = """
<ir_version: 8, opset_import: ["": 17]>
attention (int64[1, n] input_ids, int64[1, n] attention_mask) => (float[1, n, 2] output)
<float[3, 2] table = {0.1, 0.2, 0.9, -0.4, -0.7, 0.5}, float zero = {0}, float lowest = {-1e30}> {
    rows = Gather(table, input_ids)
    columns = Transpose<perm = [0, 2, 1]>(rows)
    scores = MatMul(rows, columns)
    is_seen = Cast<to = 9>(attention_mask)
    mask = Where(is_seen, zero, lowest)
    masked = Add(scores, mask)
    weights = Softmax(masked)
    is_nan = IsNaN(weights)
    safe = Where(is_nan, zero, weights)
    output = MatMul(safe, rows)
}
"""


@pytest.fixture
def assets(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_names: tmp_path)
    monkeypatch.setattr(onnx_model, "MEMORY_TO_CONVERT", 10**6)
    monkeypatch.setattr(onnx_model, "MEMORY_TO_TRIM", 10**6)
    return tmp_path


def test_a_small_container_is_not_made_to_convert_but_uses_a_copy(assets, monkeypatch):
    (limit := assets / "memory.max").write_text("999999\n")
    monkeypatch.setattr(onnx_model, "_CONTAINER_LIMITS", [limit])
    assert onnx_model.converted(assets / "model/abc") is None
    assert [*assets.iterdir()] == [limit]
    (copy := assets / onnx_model.copy_name(assets / "model/abc")).mkdir()
    assert onnx_model.converted(assets / "model/abc") == copy


def test_a_failed_conversion_leaves_no_copy(assets, monkeypatch):
    monkeypatch.setattr(onnx_model, "EXPORTER", "no_such_module")
    assert onnx_model.converted(assets / "model/abc") is None
    assert [each for each in assets.iterdir() if each.suffix != ".lock"] == []


def test_an_earlier_copy_is_trimmed_beside_itself_and_gives_the_same_vectors(assets):
    (source := assets / "model").mkdir()
    (earlier := assets / onnx_model.copy_name(source)).mkdir()
    onnx.save(onnx.parser.parse_model(ATTENTION), earlier / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(earlier / "tokenizer.json"))
    assert onnx_model.converted(source) == earlier  # Trimming fails without the model's configuration.

    (source / "config.json").write_text('{"model_type": "bert"}')
    trimmed = onnx_model.converted(source)
    graph = onnx.load(trimmed / "model.onnx").graph
    assert not graph.initializer
    assert {"Add", "Where", "Gather"}.isdisjoint(node.op_type for node in graph.node)
    texts = ["b a c b", "a a b a"]
    assert np.array_equal(OnnxModel(trimmed, 1).embed(texts), OnnxModel(earlier, 1).embed(texts))
