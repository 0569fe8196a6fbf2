"""Texts that can be found by their meaning and by their words. Tables and documents both use it."""

import asyncio
import re
import sqlite3
import threading
import weakref
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from autograms_sheet.embeddings.embedder import Embedder, Vectors
from autograms_sheet.embeddings.vector_cache import VectorCache
from autograms_sheet.util.progress import progress

_BY_MEANING = 6
_BY_WORDS = 4
_TEXTS_A_STEP = 256
_WORDS_OF_A_QUERY = 40
_NOT_A_WORD = re.compile(r"[\s\x00-/:-@\ud800-\udfff]+")


class Index:
    """Each distinct text is embedded once. `_lines` gives each text its line of `_matrix`."""

    def __init__(self, embedder: Embedder, texts: Sequence[str]) -> None:
        self._embedder, self._texts = embedder, texts
        self._places: dict[str, int] = {}
        self._lines = np.array([self._places.setdefault(text, len(self._places)) for text in texts], np.intp)
        # A blank text keeps the zero vector, which is close to nothing.
        self._matrix = np.zeros((len(self._places), embedder.model.dimensions), dtype=np.float32)
        self._words: sqlite3.Connection | None = None
        self._using_words = threading.Lock()

    @classmethod
    async def of(cls, embedder: Embedder, texts: Sequence[str], name: str, old: "Index | None") -> "Index":
        """Embeds only what neither the old index nor the cache on disk has."""
        index = cls(embedder, texts)
        places, matrix, missing = index._places, index._matrix, []
        known = old._places if old and old._embedder.model is embedder.model else {}
        for text, place in places.items():
            if old and text in known:
                matrix[place] = old._matrix[known[text]]
            elif text:
                missing.append(text)

        cache = VectorCache(embedder.model)
        stored = await asyncio.to_thread(cache.read, missing)
        for text, vector in stored.items():
            matrix[places[text]] = vector
        missing = sorted((text for text in missing if text not in stored), key=len)
        is_big = len(missing) > _TEXTS_A_STEP
        with progress(f"Indexing {name}", len(missing)) if is_big else nullcontext() as advance:
            for start in range(0, len(missing), _TEXTS_A_STEP):
                step = missing[start : start + _TEXTS_A_STEP]
                vectors = await embedder.embed(step)
                matrix[[places[text] for text in step]] = vectors
                await asyncio.to_thread(cache.write, dict(zip(step, vectors, strict=True)))
                if advance:
                    advance(len(step))
        return index

    async def search(self, query: str) -> tuple[Vectors, list[int]]:
        """Each text's cosine with the query, and the few texts that are worth a ranker's time."""
        (wanted,) = await self._embedder.embed([query])
        closeness: Vectors = (self._matrix @ wanted)[self._lines]
        closest = np.argpartition(-closeness, range(min(_BY_MEANING, len(closeness))))[:_BY_MEANING].tolist()
        by_words = await asyncio.to_thread(self._by_words, query)
        return closeness, [place for place in dict.fromkeys([*closest, *by_words]) if self._texts[place]]

    def _by_words(self, query: str) -> list[int]:
        """The best texts by BM25, which finds the names and numbers that vectors blur."""
        words = [*dict.fromkeys(filter(None, _NOT_A_WORD.split(query.lower())))][:_WORDS_OF_A_QUERY]
        with self._using_words:
            if self._words is None:
                self._words = sqlite3.connect(":memory:", check_same_thread=False)
                weakref.finalize(self, self._words.close)
                self._words.execute(
                    "CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize=porter)"
                )
                rows = enumerate(text.encode("utf-8", "replace").decode("utf-8") for text in self._texts)
                with self._words:
                    self._words.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
            match = " OR ".join(f'"{word}"' for word in words or [""])
            found = self._words.execute(
                "SELECT rowid FROM texts(?) ORDER BY rank LIMIT ?", (match, _BY_WORDS)
            )
            return [place for (place,) in found]
