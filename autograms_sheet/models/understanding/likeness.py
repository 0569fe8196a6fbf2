"""How like each option a text is, by one model of meaning."""

from collections.abc import Sequence

import numpy as np

from autograms_sheet.models.embeddings import Embedder, Vectors
from autograms_sheet.models.tasks import Option
from autograms_sheet.models.understanding.cautions import topic_of
from autograms_sheet.models.understanding.wording import plain

_VECTORS_KEPT = 20_000


def topic(option: Option) -> str:
    return topic_of(plain(option.condition))


class Likeness:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    async def scores(self, options: Sequence[Option], text: str) -> Vectors:
        scores: Vectors = await self.directions(options) @ (await self.vectors([text]))[0]
        return scores

    async def directions(self, options: Sequence[Option]) -> Vectors:
        """A vector for each option: the mean of its condition and its examples."""
        groups = [[topic(option), *option.examples] for option in options]
        await self.vectors([text for group in groups for text in group])
        means = np.array([(await self.vectors(group)).mean(axis=0) for group in groups])
        directions: Vectors = means / np.linalg.norm(means, axis=1, keepdims=True)
        return directions

    async def vectors(self, texts: Sequence[str]) -> Vectors:
        found = {text: self._vectors[text] for text in texts if text in self._vectors}
        if missing := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(missing, await self._embedder.embed(missing), strict=True))
            if len(self._vectors) > _VECTORS_KEPT:
                self._vectors.clear()
            self._vectors.update(found)
        return np.array([found[text] for text in texts])
