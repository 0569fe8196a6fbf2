"""How like each option a message is, by a model of meaning."""

from collections.abc import Sequence

import numpy as np

from autograms_sheet.embeddings.embedder import Embedder, Vectors
from autograms_sheet.tasks.classify.wording import plain, topic_of
from autograms_sheet.tasks.protocol import Option
from autograms_sheet.understanding.choosing import Evidence

_LONGEST_READ = 1500
_VECTORS_KEPT = 20_000
_PULL = 5
_UNLIKE_ITS_EXAMPLES = 0.15
_EXAMPLES_OF_A_LABEL = 3


def topic(option: Option) -> str:
    return topic_of(plain(option.condition))


def _centre(examples: Sequence[Vectors], message: Vectors | None) -> Vectors:
    """Drawn towards the examples that are like the message, as one branch may cover several topics."""
    stacked = np.array(examples)
    pull = np.ones(len(stacked)) if message is None else np.exp(_PULL * stacked @ message)
    centre: Vectors = pull @ stacked / np.linalg.norm(pull @ stacked)
    return centre


def _labels(options: Sequence[Option], vectors: Sequence[Vectors]) -> set[int]:
    """Conditions that are unlike their examples. Among described branches, such a one is only broad."""
    shown = [index for index, option in enumerate(options) if option.examples]
    unlike = {n for n in shown if _centre(list(vectors[n][1:]), None) @ vectors[n][0] < _UNLIKE_ITS_EXAMPLES}
    branches = {index for index in shown if not options[index].is_interjection}
    return unlike if 2 * len(unlike & branches) >= len(branches) else unlike - branches


def _evidence(said: Vectors, is_label: bool, condition: Vectors, *examples: Vectors) -> Evidence:
    like_condition = float(condition @ said)
    if not examples:
        return Evidence("condition", 0, like_condition)
    if not is_label:
        # The condition is one of them, so that an example on one topic takes nothing from the others.
        like_examples = float(_centre([*examples, condition], said) @ said)
        return Evidence("condition and examples", 0, like_condition, like_examples)
    like_examples = float(_centre(examples, said) @ said)
    # An odd example or two do not show that the condition is a mere label.
    if len(examples) < _EXAMPLES_OF_A_LABEL and like_condition > like_examples:
        return Evidence("condition", 0, like_condition)
    return Evidence("label", 0, 0, like_examples)


class Likeness:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    async def vectors(self, texts: Sequence[str]) -> Vectors:
        found = {text: self._vectors[text] for text in texts if text in self._vectors}
        if missing := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(missing, await self.embedder.embed(missing), strict=True))
            if len(self._vectors) > _VECTORS_KEPT:
                self._vectors.clear()
            self._vectors.update(found)
        return np.array([found[text] for text in texts])

    async def of_options(self, options: Sequence[Option]) -> list[Vectors]:
        """For each option, the vector of its condition and then those of its examples."""
        groups = [[topic(option), *option.examples] for option in options]
        await self.vectors([text for group in groups for text in group])
        return [await self.vectors(group) for group in groups]

    async def evidence(self, options: Sequence[Option], message: str) -> list[Evidence]:
        """All but the network's own, which is left at zero."""
        (said,) = await self.vectors([message[:_LONGEST_READ]])
        labels = _labels(options, vectors := await self.of_options(options))
        return [_evidence(said, index in labels, *own) for index, own in enumerate(vectors)]
