"""Writes the network as ONNX. Weights are stored in 8 bits, and widened again when the file is loaded."""

import io
import json
import zlib

import numpy as np
import onnx
import torch
from network import Network
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from autograms_sheet.understanding.weights import CALIBRATION, FOLDER, NETWORK, TOKENIZER

_LEAST_NARROWED = 50_000


def _narrow(graph: onnx.GraphProto) -> None:
    """Sums stay in 32 bits: DeBERTa's few huge activations do not survive 8."""
    widening = []
    for stored in [each for each in graph.initializer if np.prod(each.dims) >= _LEAST_NARROWED]:
        weights, name = numpy_helper.to_array(stored), stored.name
        scale = np.abs(weights).max(axis=0 if "MatMul" in name else 1, keepdims=True).clip(1e-8) / 127
        stored.CopyFrom(numpy_helper.from_array(np.round(weights / scale).astype(np.int8), f"{name}.narrow"))
        graph.initializer.append(numpy_helper.from_array(scale.astype(np.float32), f"{name}.scale"))
        widening += [
            helper.make_node("Cast", [f"{name}.narrow"], [f"{name}.wide"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.wide", f"{name}.scale"], [name]),
        ]
    nodes = [*widening, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)


def export(network: Network, tokenizer: Tokenizer) -> None:
    written = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (torch.ones(2, 9, dtype=torch.long),),
        written,
        input_names=["ids"],
        output_names=["fit", "act", "span"],
        dynamic_axes={"ids": {0: "texts", 1: "tokens"}, "span": {0: "texts", 1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(written.getvalue())
    _narrow(model.graph)
    files = {NETWORK: model.SerializeToString(), TOKENIZER: tokenizer.to_str().encode()}
    for name, contents in files.items():
        (FOLDER / name).write_bytes(contents)
    save_calibration({"checksums": {name: zlib.crc32(contents) for name, contents in files.items()}})


def save_calibration(changes: dict[str, object]) -> None:
    path = FOLDER / CALIBRATION
    before = json.loads(path.read_bytes()) if path.exists() else {}
    path.write_text(json.dumps(before | changes, indent=1) + "\n", encoding="utf-8")
