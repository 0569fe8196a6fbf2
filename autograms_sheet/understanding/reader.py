"""Runs the reader's network. Each call blocks for some tens of milliseconds a text."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.understanding.encoding import ACTS, Act, Encoded, encode
from autograms_sheet.understanding.weights import NETWORK, TOKENIZER, calibration, checked_contents
from autograms_sheet.util.onnx_session import open_session

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Floats = NDArray[np.floating[Any]]
_TEXTS_A_BATCH = 8
_SPANS_KEPT = 6
_LEAST_SPAN = 0.02
_loading = threading.Lock()


class Span(NamedTuple):
    """Characters of the message, and the chance that they are exactly the value."""

    start: int
    end: int
    chance: float


@cache
def _loaded() -> tuple[Any, "Tokenizer"]:
    from tokenizers import Tokenizer

    return open_session(checked_contents(NETWORK)), Tokenizer.from_buffer(checked_contents(TOKENIZER))


def load() -> tuple[Any, "Tokenizer"]:
    with _loading:
        return _loaded()


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max())
    shares: Floats = raised / raised.sum()
    return shares


def _run(head: str, asked: str, message: str, probes: Sequence[str]) -> list[tuple[Encoded, Floats]]:
    session, tokenizer = load()
    found: list[tuple[Encoded, Floats]] = []
    for first in range(0, len(probes), _TEXTS_A_BATCH):
        batch = [encode(tokenizer, asked, message, probe) for probe in probes[first : first + _TEXTS_A_BATCH]]
        longest = max(len(each.ids) for each in batch)
        ids = np.array([each.ids + [0] * (longest - len(each.ids)) for each in batch], dtype=np.int64)
        found += zip(batch, session.run([head], {"ids": ids})[0], strict=True)
    return found


@lru_cache(maxsize=16)
def _fits_so_far(asked: str, message: str) -> dict[str, float]:
    """A decide row's conditions are wanted twice: at the row that waits before it, and then there."""
    return {}


def fits(asked: str, message: str, conditions: Sequence[str]) -> list[float]:
    """For each condition, a logit that the message meets it. `choosing.py` makes chances of these."""
    known = _fits_so_far(asked, message)
    if missing := [condition for condition in conditions if condition not in known]:
        logits = [float(logit) for _, logit in _run("fit", asked, message, missing)]
        known.update(zip(missing, logits, strict=True))
    return [known[condition] for condition in conditions]


def act_logits(asked: str, message: str) -> Floats:
    return _run("act", asked, message, [""])[0][1]


def acts(asked: str, message: str) -> dict[Act, float]:
    """The chance of each thing that the message may do."""
    chances = softmax(act_logits(asked, message) / calibration()["act temperature"])
    return dict(zip(ACTS, chances.tolist(), strict=True))


def spans(asked: str, message: str, probes: Sequence[str]) -> list[list[Span]]:
    """For each field's probe, the likeliest places of its value. What chance is left over is of none."""
    found = []
    for encoded, logits in _run("span", asked, message, probes):
        places = list(encoded.places.values())
        starts, ends = (softmax(side) for side in logits[[0, *encoded.places]].T.astype(np.float64))
        is_given = 1 - (starts[0] + ends[0]) / 2
        joint = np.triu(np.outer(starts[1:], ends[1:]))
        joint *= is_given / max(joint.sum(), 1e-12)
        best = np.argsort(-joint, axis=None)[:_SPANS_KEPT]
        pairs = zip(*np.unravel_index(best, joint.shape), strict=True) if places else ()
        found.append(
            [
                Span(places[a][0], places[b][1], float(joint[a, b]))
                for a, b in pairs
                if joint[a, b] >= _LEAST_SPAN
            ]
        )
    return found
