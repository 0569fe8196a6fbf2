import asyncio

import huggingface_hub
import numpy as np
import pytest

from autograms_sheet.embeddings import embedder as embeddings
from autograms_sheet.embeddings.embedder import (
    ENGLISH,
    LARGE_ENGLISH,
    MULTILINGUAL,
    Embedder,
    MeaningModel,
)
from autograms_sheet.problems import ModelError


def test_a_download_is_announced_and_its_failure_is_a_plain_error(monkeypatch, capsys):
    def offline(*_):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    absent = MeaningModel("example/absent", "model.onnx", 23, 256)
    with pytest.raises(ModelError, match="Check the internet connection"):
        asyncio.run(Embedder(absent).embed(["hello"]))
    assert "example/absent (23 MB)" in capsys.readouterr().err


@pytest.mark.real_model
@pytest.mark.parametrize("model", [ENGLISH, MULTILINGUAL])
def test_any_text_gets_a_unit_vector_in_its_place(model):
    texts = ["a dog barks", "", "word " * 9000, "\ud83d 退款", "tax is due", "a puppy is barking"]
    vectors = asyncio.run(Embedder(model).embed(texts))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.ones(6), abs=1e-4)
    assert vectors[0] @ vectors[5] > 0.6 > 0.2 > vectors[0] @ vectors[4]


@pytest.mark.real_model
def test_the_numpy_encoder_agrees_with_onnx_on_the_same_weights():
    texts = ["I'd like to book a table for two", "Where is my parcel?"]
    in_numpy = MeaningModel("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors", 90, 256)
    in_onnx = MeaningModel("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", 90, 256)
    assert embeddings._embed(in_numpy, texts) == pytest.approx(embeddings._embed(in_onnx, texts), abs=1e-3)


@pytest.mark.real_model
def test_the_large_model_gives_the_likenesses_that_sentence_transformers_publishes():
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = asyncio.run(Embedder(LARGE_ENGLISH).embed(texts))
    assert (vectors @ vectors.T)[np.triu_indices(3, 1)] == pytest.approx([0.6817, 0.0492, 0.0421], abs=0.002)
