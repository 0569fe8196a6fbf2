"""Weighs the evidence for a condition. The weights are fitted, so that the odds mean what they say."""

from typing import Literal, NamedTuple

from autograms_sheet.understanding.weights import calibration

# A label, such as "team one", says nothing of its examples, so only they count.
Kind = Literal["condition", "condition and examples", "label"]


class Evidence(NamedTuple):
    """`fit` is the network's logit. The likenesses are cosines, with the message, from a model of meaning."""

    kind: Kind
    fit: float
    like_condition: float
    like_examples: float = 0.0
    like_nearest_example: float = 0.0

    @property
    def likeness(self) -> float:
        return max(self.like_condition, self.like_examples, self.like_nearest_example)

    def features(self) -> list[float]:
        return [
            1.0,
            self.fit / 4,
            max(self.fit, 0) / 4,
            self.like_condition * 4,
            self.like_examples * 4,
            self.like_nearest_example * 4,
        ]


def log_odds(evidence: Evidence) -> float:
    """Of this condition against "none of these"."""
    weights: list[float] = calibration()["weights"][evidence.kind]
    return sum(weight * feature for weight, feature in zip(weights, evidence.features(), strict=True))
