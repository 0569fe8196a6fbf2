"""Finds the rows of a table that are closest in meaning to a query."""

import asyncio
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.embeddings.embedder import Embedder, Ranker
from autograms_sheet.knowledge.index import Index

# A row's score is its closeness, and a share of how far the ranker puts it above an unrelated text.
_RELEVANCE = 0.05
_UNRELATED = -11
# Set on the first half of benchmarks/search.py. Once ranked, the best row has the benefit of the doubt.
_BEST_IS_CLOSE = 0.28
_CLOSE = 0.35
# On the safe side, so that the model reads the whole of a passage.
_BYTES_A_TOKEN = 3


class _Table(NamedTuple):
    """`found_by` has the `views` of one row after another, and `starts` says where each row's begin."""

    texts: Sequence[str]
    views: list[str]
    starts: NDArray[np.intp]
    found_by: Index


class TableSearch:
    def __init__(self, embedder: Embedder, ranker: Ranker | None = None) -> None:
        self._embedder, self._ranker = embedder, ranker
        self._tables: dict[str, _Table] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def search(self, key: str, texts: Sequence[str], query: str, top: int) -> list[tuple[int, float]]:
        """Row indexes and their scores, best first, leaving out the rows that are not close.

        `texts` has each row's cells, one a line. Pass the same object for as long as the table is unchanged.
        """
        if not texts or not query.strip() or top < 1:
            return []
        _, views, starts, index = await self._table(key, texts)
        closeness, candidates = await index.search(query)
        scores = np.maximum.reduceat(closeness, starts)
        least = _CLOSE
        if self._ranker:
            read: dict[int, str] = {}
            for view in candidates:
                row = int(np.searchsorted(starts, view, side="right")) - 1
                read.setdefault(row, views[max(view, starts[row] + 1)])
            for row, relevance in zip(read, await self._ranker.rank(query, [*read.values()]), strict=True):
                scores[row] += _RELEVANCE * max(relevance - _UNRELATED, 0)
            least = max(_BEST_IS_CLOSE, min(scores.max(), _CLOSE))
        close = np.flatnonzero(scores >= least)
        best = close[np.argsort(-scores[close], kind="stable")[:top]]
        return [(int(row), float(scores[row])) for row in best]

    async def _table(self, key: str, texts: Sequence[str]) -> _Table:
        async with self._locks.setdefault(key, asyncio.Lock()):
            old = self._tables.get(key)
            if old is None or old.texts is not texts:
                by_row = [_views(text, self._embedder.model.max_tokens * _BYTES_A_TOKEN) for text in texts]
                views = [view for row in by_row for view in row]
                index = await Index.of(self._embedder, views, f"{key} for search", old and old.found_by)
                self._tables[key] = _Table(texts, views, np.cumsum([0, *map(len, by_row[:-1])]), index)
            return self._tables[key]


def _views(text: str, most_bytes: int) -> list[str]:
    """The first cell alone, as a long answer would drown an FAQ's question, and the whole row.

    The model reads only the start of a long row, so the rest follows in passages.
    """
    whole = text.strip()
    size = len(whole.encode("utf-8", "replace"))
    passages = textwrap.wrap(whole, most_bytes * len(whole) // size) if size > most_bytes else []
    return [whole.partition("\n")[0], whole, *passages[1:]]
