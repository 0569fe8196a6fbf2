"""Runs a network in numpy, where onnxruntime has no build: on the newest Python, and on older Macs.

The onnx package does the work. It finds the operators here by their names, in place of its own.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

# Abramowitz and Stegun's formula 7.1.26, which is right to 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


class Erf(OpRun):
    """The package's calls Python for each number."""

    def _run(self, x: Any) -> tuple[Any]:
        t = 1 / (1 + _ERF_SCALE * np.abs(x))
        tail = np.zeros_like(x)
        for term in _ERF_TERMS:
            tail += term
            tail *= t
        return (np.copysign(1 - tail * np.exp(-x * x), x),)


class MatMulInteger(OpRun):
    """numpy multiplies matrices quickly only in floating point, where doubles hold these sums exactly."""

    def _run(self, a: Any, b: Any, a_zero: Any = 0, b_zero: Any = 0) -> tuple[Any]:
        product = np.subtract(a, a_zero, dtype=np.float64) @ np.subtract(b, b_zero, dtype=np.float64)
        return (product.astype(np.int32),)


class DequantizeLinear(OpRun):
    """The package lacks the early version, with one scale for a whole tensor, that the meaning model uses."""

    def _run(self, x: Any, scale: Any, zero: Any = 0, **_later_options: Any) -> tuple[Any]:
        return (np.subtract(x, zero, dtype=np.float32) * scale.item(),)


class NumpySession:
    """The package's own loop would unpack the weights on every run, and keep every value until the end."""

    def __init__(self, network: Path | bytes) -> None:
        contents = network.read_bytes() if isinstance(network, Path) else network
        evaluator = ReferenceEvaluator(contents, new_ops=[Erf, MatMulInteger, DequantizeLinear])
        self._outputs = evaluator.output_names
        constants: dict[str, Any] = {"": None, **evaluator.rt_inits_}
        self._steps = []
        for node in evaluator.rt_nodes_:
            if all(name in constants for name in node.input):
                _apply(node, constants)
            else:
                self._steps.append(node)
        self._last_use = {name: node for node in self._steps for name in node.input}
        self._constants = {name: value for name, value in constants.items() if name in self._last_use}

    def run(self, outputs: Sequence[str] | None, inputs: Mapping[str, Any]) -> list[Any]:
        wanted, values = outputs or self._outputs, {**self._constants, **inputs}
        for node in self._steps:
            _apply(node, values)
            for name in node.input:
                if self._last_use[name] is node and name not in wanted:
                    values.pop(name, None)
        return [values[name] for name in wanted]


def _apply(node: Any, values: dict[str, Any]) -> None:
    values.update(zip(node.output, node.run(*(values[name] for name in node.input)), strict=False))
