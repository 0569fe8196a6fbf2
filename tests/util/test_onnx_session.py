import os
import subprocess
import sys

import numpy as np
import pytest

from autograms_sheet.embeddings.embedder import load
from autograms_sheet.embeddings.files import ENGLISH
from autograms_sheet.problems import ModelError
from autograms_sheet.understanding.weights import FOLDER, NETWORK
from autograms_sheet.util.onnx_session import open_session

STAND_IN = """
import os
from unittest.mock import Mock

print(os.environ.get("ORT_DISABLE_TELEMETRY"))
disable_telemetry_events = lambda: print("disabled")
InferenceSession = lambda *arguments, **options: print("opened")
SessionOptions = Mock()
"""


def test_telemetry_is_off_before_onnxruntime_starts_whatever_the_environment_says(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN, encoding="ascii")
    code = "from autograms_sheet.util.onnx_session import open_session; open_session(b'')"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.stdout.split() == ["1", "disabled", "opened"], ran.stderr


def with_and_without_onnxruntime(network, monkeypatch):
    usual = open_session(network)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    return usual, open_session(network)


def test_the_reader_gives_the_same_answers_without_onnxruntime(monkeypatch):
    pytest.importorskip("onnxruntime")
    ids = np.random.default_rng(1).integers(1000, 9000, (2, 12))
    ids[1, 8:] = 0
    usual, other = with_and_without_onnxruntime(FOLDER / NETWORK, monkeypatch)
    assert type(usual) is not type(other)
    for expected, found in zip(usual.run(None, {"ids": ids}), other.run(None, {"ids": ids}), strict=True):
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.real_model
def test_the_meaning_model_gives_the_same_vectors_without_onnxruntime(monkeypatch):
    pytest.importorskip("onnxruntime")
    ids = np.array([load(ENGLISH)[1].encode("When do you open on Sundays?").ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    sessions = with_and_without_onnxruntime(ENGLISH.file(ENGLISH.weights), monkeypatch)
    one, other = (session.run(None, inputs)[0][0].mean(axis=0) for session in sessions)
    assert np.corrcoef(one, other)[0, 1] > 0.99


def test_a_missing_runtime_is_explained(tmp_path, monkeypatch):
    failure = 'raise ImportError("DLL load failed while importing onnxruntime_pybind11_state")'
    (tmp_path / "onnxruntime.py").write_text(failure, encoding="ascii")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    with pytest.raises(ModelError, match=r"Visual C\+\+ runtime"):
        open_session(b"")
