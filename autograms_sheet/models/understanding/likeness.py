"""How like each option a text is."""

from collections.abc import Sequence

import numpy as np

from autograms_sheet.models.embeddings import Embedder, Vectors
from autograms_sheet.models.tasks import Option
from autograms_sheet.models.understanding.cautions import topic_of
from autograms_sheet.models.understanding.wording import plain, without_words_of

# A longer message says several things, and its vector is a blur of them.
LONGEST_MESSAGE = 400
_VECTORS_KEPT = 20_000


def topic(option: Option) -> str:
    return topic_of(plain(option.condition))


class Likeness:
    """By one model of meaning."""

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


class Scorer:
    """By the sheet's model of meaning and, on request, by a larger one."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.quick = Likeness(embedder)
        self._thorough: Likeness | None = None

    async def scores(self, options: Sequence[Option], text: str) -> Vectors | None:
        """None when the text is in a language that cannot be read."""
        can_read = self.embedder.can_read
        # The model's vocabulary lacks words such as "refund", but the sheet's own are in its language.
        if await can_read(text) or await can_read(without_words_of(options, text)):
            return await self.quick.scores(options, text)
        return None

    async def second_scores(self, options: Sequence[Option], text: str) -> Vectors | None:
        if self._thorough is None and (larger := await self.embedder.larger()):
            self._thorough = Likeness(larger)
        return await self._thorough.scores(options, text) if self._thorough else None

    async def read_ahead(self, options: Sequence[Option]) -> None:
        """Never starts a download, whose notice would break into the user's typing."""
        if await self.embedder.is_downloaded():
            await self.quick.directions(options)
