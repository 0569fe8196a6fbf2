"""Finds the rows of a table that are closest in meaning to a query."""

import asyncio
import textwrap
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.embeddings.embedder import Embedder, Vectors
from autograms_sheet.embeddings.vector_cache import VectorCache
from autograms_sheet.util.progress import progress

# With either model, about nine in ten related queries score above this, and unrelated ones below.
_CLOSE = 0.35
_TEXTS_A_STEP = 256
# On the safe side, so that the model reads the whole of a passage.
_BYTES_A_TOKEN = 3


class _Index(NamedTuple):
    """`places` gives each distinct text its line of `matrix`.

    `views` holds those lines for one row after another, and `starts` says where each row's begin.
    """

    texts: Sequence[str]
    places: dict[str, int]
    matrix: Vectors
    views: NDArray[np.intp]
    starts: NDArray[np.intp]


class TableSearch:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._indexes: dict[str, _Index] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def search(self, key: str, texts: Sequence[str], query: str, top: int) -> list[tuple[int, float]]:
        """Row indexes and their scores, best first, leaving out the rows that are not close.

        `texts` has each row's cells, one a line. Pass the same object for as long as the table is unchanged.
        """
        if not texts or not query.strip() or top < 1:
            return []
        index = await self._index(key, texts)
        (wanted,) = await self._embedder.embed([query])
        scores = np.maximum.reduceat((index.matrix @ wanted)[index.views], index.starts)
        close = np.flatnonzero(scores >= _CLOSE)
        best = close[np.argsort(-scores[close], kind="stable")[:top]]
        return [(int(row), min(float(scores[row]), 1.0)) for row in best]

    async def _index(self, key: str, texts: Sequence[str]) -> _Index:
        async with self._locks.setdefault(key, asyncio.Lock()):
            index = self._indexes.get(key)
            if index is None or index.texts is not texts:
                index = self._indexes[key] = await self._build(key, texts, index)
            return index

    async def _build(self, key: str, texts: Sequence[str], old: _Index | None) -> _Index:
        model = self._embedder.model
        by_row = [_views(text, model.max_tokens * _BYTES_A_TOKEN) for text in texts]
        places: dict[str, int] = {}
        views = np.array([places.setdefault(view, len(places)) for row in by_row for view in row])
        starts = np.cumsum([0, *map(len, by_row[:-1])])
        # A blank row keeps the zero vector, which is close to nothing.
        matrix = np.zeros((len(places), model.dimensions), dtype=np.float32)
        missing = []
        for text, place in places.items():
            if old and text in old.places:
                matrix[place] = old.matrix[old.places[text]]
            elif text:
                missing.append(text)

        cache = VectorCache(model)
        stored = await asyncio.to_thread(cache.read, missing)
        for text, vector in stored.items():
            matrix[places[text]] = vector
        missing = sorted((text for text in missing if text not in stored), key=len)
        is_big = len(missing) > _TEXTS_A_STEP
        with progress(f"Indexing {key} for search", len(missing)) if is_big else nullcontext() as advance:
            for start in range(0, len(missing), _TEXTS_A_STEP):
                step = missing[start : start + _TEXTS_A_STEP]
                vectors = await self._embedder.embed(step)
                matrix[[places[text] for text in step]] = vectors
                await asyncio.to_thread(cache.write, dict(zip(step, vectors, strict=True)))
                if advance:
                    advance(len(step))
        return _Index(texts, places, matrix, views, starts)


def _views(text: str, most_bytes: int) -> list[str]:
    """The first cell alone, as a long answer would drown an FAQ's question, and the whole row.

    The model reads only the start of a long row, so the rest follows in passages.
    """
    whole = text.strip()
    size = len(whole.encode("utf-8", "replace"))
    passages = textwrap.wrap(whole, most_bytes * len(whole) // size) if size > most_bytes else []
    return [whole.partition("\n")[0], whole, *passages[1:]]
