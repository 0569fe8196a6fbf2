"""A meaning model whose files are damaged, in a Hugging Face cache of the test's own."""

import asyncio
import json
import re

import numpy as np
import pytest
from huggingface_hub import constants, try_to_load_from_cache
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

from autograms_sheet.embeddings.embedder import Embedder
from autograms_sheet.embeddings.files import MeaningModel
from autograms_sheet.problems import ModelError


def weights(value):
    shapes = {f"{kind}_embeddings.weight": (8, 4) for kind in ("word", "position", "token_type")}
    shapes = {f"embeddings.{name}": shape for name, shape in shapes.items()}
    layer = "encoder.layer.0"
    for part in ("self.query", "self.key", "self.value", "output.dense"):
        shapes |= {f"{layer}.attention.{part}.weight": (4, 4), f"{layer}.attention.{part}.bias": (4,)}
    for part in ("intermediate", "output"):
        shapes |= {f"{layer}.{part}.dense.weight": (4, 4), f"{layer}.{part}.dense.bias": (4,)}
    for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{part}.LayerNorm.weight": (4,), f"{part}.LayerNorm.bias": (4,)}
    return {name: np.full(shape, value, np.float32) for name, shape in shapes.items()}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A tiny model, and the folder of its files. Its name is new each time, as loaded models are kept."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))

    def store(filename="model.safetensors"):
        model = MeaningModel(f"tests/{tmp_path.name}", filename, 1, 8, 4)
        (folder := model.folder / "snapshots" / "abc").mkdir(parents=True)
        (model.folder / "refs").mkdir()
        (model.folder / "refs" / "main").write_text("abc")
        save_file(weights(0.5), folder / filename)
        settings = {"num_hidden_layers": 1, "num_attention_heads": 1, "layer_norm_eps": 1e-12}
        (folder / "config.json").write_text(json.dumps(settings))
        Tokenizer(models.WordLevel({"?": 0, "hi": 1}, "?")).save(str(folder / "tokenizer.json"))
        return model, folder

    return store


def assert_named(model, path):
    with pytest.raises(ModelError, match=re.escape(f"{path} is damaged. Delete the folder {model.folder} ")):
        asyncio.run(Embedder(model).embed(["hi"]))


def test_files_are_found_where_the_library_keeps_them_and_all_must_be_there(stored):
    model, folder = stored()
    assert str(model.file("config.json")) == try_to_load_from_cache(model.repository, "config.json")
    assert asyncio.run(Embedder(model).embed(["hi"])).shape == (1, 4)
    assert model.is_downloaded()
    (folder / "tokenizer.json").unlink()
    assert not model.is_downloaded()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
@pytest.mark.parametrize("spoil", [lambda b: b[:-9], lambda b: b"", lambda b: b"{}", lambda b: b"\xff" * 99])
def test_a_damaged_file_is_named_with_the_fix(stored, name, spoil):
    model, folder = stored()
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    assert_named(model, folder / name)


@pytest.mark.parametrize("value", [0, np.nan])
def test_overwritten_weights_are_noticed(stored, value):
    model, folder = stored()
    save_file(weights(value), folder / model.weights)
    assert_named(model, folder / model.weights)


def test_a_file_that_is_not_onnx_is_named(stored):
    model, folder = stored("model.onnx")
    assert_named(model, folder / "model.onnx")
