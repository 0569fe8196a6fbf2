"""A BERT encoder in numpy, run straight from published safetensors weights."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]
_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, config: Path, weights: Path) -> None:
        settings = json.loads(config.read_text(encoding="utf-8"))
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._file: Any = safe_open(weights, framework="numpy")
        # The vocabulary is four fifths of the file and little of it is ever used, so it stays on disk.
        self._words = self._file.get_slice(_WORDS)
        self._weights: dict[str, Floats] = {
            name: self._file.get_tensor(name) for name in set(self._file.keys()) - {_WORDS}
        }

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """A vector for each token of each text. The texts are of one length, with no padding."""
        texts, length = ids.shape
        words = np.concatenate([self._words[token : token + 1] for token in ids.ravel().tolist()])
        state = words.reshape(texts, length, -1)
        state += self._weights["embeddings.position_embeddings.weight"][:length]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._normalise(state.reshape(texts * length, -1), "embeddings")
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(state, texts, f"{layer}.attention.self")
            state += self._linear(attended, f"{layer}.attention.output.dense")
            state = self._normalise(state, f"{layer}.attention.output")
            widened = _gelu(self._linear(state, f"{layer}.intermediate.dense"))
            state += self._linear(widened, f"{layer}.output.dense")
            state = self._normalise(state, f"{layer}.output")
        return state.reshape(texts, length, -1)

    def _attend(self, state: Floats, texts: int, name: str) -> Floats:
        shape = (texts, len(state) // texts, self._heads, -1)
        query, key, value = (
            self._linear(state, f"{name}.{part}").reshape(shape).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        attended: Floats = shares @ value / shares.sum(axis=-1, keepdims=True)
        return attended.swapaxes(1, 2).reshape(state.shape)

    def _linear(self, state: Floats, name: str) -> Floats:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, state: Floats, name: str) -> Floats:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Floats = centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    """The usual tanh form, as numpy has no erf."""
    result: Floats = 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))
    return result
