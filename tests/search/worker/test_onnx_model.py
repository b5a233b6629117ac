"""When the default embedder is converted. `test_meaning.py` searches with the converted one."""

import pytest

from mercury_bot.search.worker import onnx_model


@pytest.fixture
def assets(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_names: tmp_path)
    monkeypatch.setattr(onnx_model, "MEMORY_TO_CONVERT", 10**6)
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
