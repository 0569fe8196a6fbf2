"""Runs the graph over tokens, and remembers what it has read."""

import math
import mmap
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.llm.local.onnx_runtime.graph import build_graph, cache_names
from autograms_sheet.llm.local.onnx_runtime.weights import ZERO, Weights, mixed
from autograms_sheet.util.onnx_session import open_session

MOST_PARKED_BYTES = 1 << 30
# Fewer tokens than this are read again sooner than they are worth keeping.
FEWEST_PARKED_TOKENS = 16


class _Parked(NamedTuple):
    tokens: list[int]
    cache: NDArray[np.float32]


class Network:
    """`tokens` is what has been read. Deleting from its end forgets them."""

    def __init__(self, weights: Weights, context_tokens: int) -> None:
        config = self._config = weights.config
        self.context_tokens = min(context_tokens, config["max_position_embeddings"])
        self.tokens: list[int] = []
        self._parked: list[_Parked] = []
        self._levels = weights.mapped("model.embed_tokens.weight")
        self._scales = weights.mapped("model.embed_tokens.scales")
        self._session = open_session(
            build_graph(weights, self.context_tokens),
            {
                "session.model_external_initializers_file_folder_path": str(weights.path.parent),
                # Threads wait awake between one product and the next, but not for longer.
                "session.intra_op.allow_spinning": "1",
                "session.intra_op.spin_duration_us": "200",
                "session.force_spinning_stop": "1",
            },
        )
        names = cache_names(config["num_hidden_layers"])
        shape = (len(names), 1, config["num_key_value_heads"], self.context_tokens, config["head_dim"])
        # Only the pages that are used take memory. numpy's own would be huge pages, all soon touched.
        self._cache = np.frombuffer(mmap.mmap(-1, 4 * math.prod(shape)), np.float32).reshape(shape)
        self._binding = self._session.io_binding()
        # It is bound first so that it is the first output.
        self._binding.bind_output("logits")
        # With one place for both, the cache is added to, and not copied.
        for name, cache in zip(names, self._cache, strict=True):
            place: tuple[Any, ...] = ("cpu", 0, np.float32, cache.shape, cache.ctypes.data)
            self._binding.bind_input(name, *place)
            self._binding.bind_output(f"{name}.new", *place)

    def read(self, tokens: Sequence[int], wanted: int = 1) -> NDArray[np.float32]:
        """Gives the logits that follow each of the last `wanted` tokens."""
        rows = (self._levels[tokens].astype(np.float32) - ZERO) * self._scales[tokens][..., None]
        embeddings = mixed(rows.reshape(1, len(tokens), -1)[..., : self._config["hidden_size"]])
        length = len(self.tokens) + len(tokens)
        inputs = {
            "embeddings": embeddings * np.float32(self._config.get("embedding_multiplier", 1)),
            "wanted": np.arange(len(tokens) - wanted, len(tokens), dtype=np.int64),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        # The last output had another shape.
        self._binding.bind_output("logits")
        self._session.run_with_iobinding(self._binding)
        self.tokens += tokens
        return np.array(self._binding.get_outputs()[0].numpy()[0])

    def recall(self, prompt: Sequence[int]) -> None:
        """Takes up the longest start of the prompt that was ever read, but for its last token.

        What that displaces is parked, so that prompts of different kinds do not evict each other.
        """
        start = prompt[:-1]
        best = max(self._parked, key=lambda parked: _shared(parked.tokens, start), default=None)
        kept, regained = _shared(self.tokens, start), _shared(best.tokens, start) if best else 0
        if best and regained > kept:
            self._parked = [parked for parked in self._parked if parked is not best]
            if len(best.tokens) - regained >= FEWEST_PARKED_TOKENS:
                self._parked.append(best)
        if len(self.tokens) - kept >= FEWEST_PARKED_TOKENS:
            self._park()
        if best and regained > kept:
            self._cache[..., kept:regained, :] = best.cache[..., kept:regained, :]
        self.tokens = list(start[: max(kept, regained)])

    def _park(self) -> None:
        cache = self._cache[..., : len(self.tokens), :]
        if cache.nbytes > MOST_PARKED_BYTES:
            return
        self._parked = [each for each in self._parked if each.tokens != self.tokens[: len(each.tokens)]]
        while cache.nbytes + sum(each.cache.nbytes for each in self._parked) > MOST_PARKED_BYTES:
            del self._parked[0]
        self._parked.append(_Parked(self.tokens, cache.copy()))


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    """The length of their common start."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
