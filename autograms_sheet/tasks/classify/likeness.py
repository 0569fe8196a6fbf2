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


def topic(option: Option) -> str:
    return topic_of(plain(option.condition))


def _centre(examples: Sequence[Vectors], message: Vectors | None) -> Vectors:
    """Drawn towards the examples that are like the message, as one branch may cover several topics."""
    stacked = np.array(examples)
    pull = np.ones(len(stacked)) if message is None else np.exp(_PULL * stacked @ message)
    centre: Vectors = pull @ stacked / np.linalg.norm(pull @ stacked)
    return centre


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
        found = []
        for condition, *examples in await self.of_options(options):
            if not examples:
                found.append(Evidence("condition", 0, float(condition @ said)))
                continue
            is_label = _centre(examples, None) @ condition < _UNLIKE_ITS_EXAMPLES
            like_examples = float(_centre(examples, said) @ said)
            if is_label:
                found.append(Evidence("label", 0, 0, like_examples))
            else:
                found.append(Evidence("condition and examples", 0, float(condition @ said), like_examples))
        return found
