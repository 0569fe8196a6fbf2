"""Weighs the evidence for a condition. The weights are fitted, so that the odds mean what they say."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from autograms_sheet.understanding.weights import calibration

# A label, such as "team one", says nothing of its examples, so only they count.
Kind = Literal["condition", "condition and examples", "label"]
_NEAR_AN_EXAMPLE, _FIT_FOR_NEARNESS = 0.5, 10


class Evidence(NamedTuple):
    """`fit` is the network's logit. The likenesses are cosines, with the message, from a model of meaning."""

    kind: Kind
    fit: float
    like_condition: float
    like_examples: float = 0.0

    @property
    def likeness(self) -> float:
        return max(self.like_condition, self.like_examples)


def features(options: Sequence[Evidence]) -> list[list[float]]:
    """Each option's evidence, and how far it stands out from the others, scaled to about 1."""
    total, others = sum(each.likeness for each in options), len(options) - 1
    found = []
    for each in options:
        lead = each.likeness - (total - each.likeness) / others if others else 0
        likenesses = (each.like_condition, each.like_examples, lead)
        # The network never sees the examples, so it misses what they add to the condition.
        nearness = max(each.like_examples - max(each.like_condition, _NEAR_AN_EXAMPLE), 0)
        fit = each.fit + _FIT_FOR_NEARNESS * nearness
        found.append([1.0, fit / 4, *(4 * likeness for likeness in likenesses)])
    return found


def log_odds(options: Sequence[Evidence]) -> list[float]:
    """Of each option against "none of these"."""
    weights = calibration()["weights"]
    return [
        sum(weight * feature for weight, feature in zip(weights[each.kind], row, strict=True))
        for each, row in zip(options, features(options), strict=True)
    ]
