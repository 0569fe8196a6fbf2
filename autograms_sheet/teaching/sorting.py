"""Sorts the inbox by row and then by meaning, commonest first."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograms_sheet.embeddings.embedder import Embedder, Vectors
from autograms_sheet.embeddings.grouping import group_by_meaning
from autograms_sheet.problems import ModelError
from autograms_sheet.store.inbox import Item
from autograms_sheet.store.incidents import Kind
from autograms_sheet.tasks.classify.wording import plain

# Of the newest items, so many are sorted. The work then stays the same however large the store grows.
MOST_SORTED = 1000
_ALIKE = 0.55
_VECTORS_KEPT = 10 * MOST_SORTED

# Items with the same words, newest first.
Repeats = list[Item]


class Group(NamedTuple):
    """The first of the `wordings` stands for them all."""

    wordings: list[Repeats]

    @property
    def items(self) -> list[Item]:
        return [item for repeats in self.wordings for item in repeats]

    @property
    def chosen(self) -> str | None:
        """What most of the visitors who were asked back picked."""
        picks = Counter(item.chosen for item in self.items if item.chosen)
        return picks.most_common(1)[0][0] if picks else None


class Pile(NamedTuple):
    node: str
    size: int
    groups: list[Group]


def _repeats(items: Sequence[Item]) -> list[Repeats]:
    found: dict[object, Repeats] = {}
    for item in items:
        kind, _, message, cause, *_ = item.incident
        found.setdefault(cause if kind is Kind.FAILED else plain(message), []).append(item)
    return list(found.values())


def _grouped(wordings: list[Repeats], vectors: Vectors) -> list[Group]:
    """Visitors who picked different branches meant different things, however alike their words."""
    picks = np.array([Group([each]).chosen or "" for each in wordings])
    may_join = (picks[:, None] == picks) | (picks == "") | (picks == "")[:, None]
    groups = group_by_meaning(vectors, _ALIKE, [*map(len, wordings)], may_join)
    return [Group([wordings[index] for index in group]) for group in groups]


class Sorter:
    """Without its model of meaning, it groups only repeats, and `trouble` says why."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self.trouble = embedder, ""
        self._vectors: dict[str, Vectors] = {}

    async def _embed(self, texts: list[str]) -> Vectors | None:
        if len(self._vectors) > _VECTORS_KEPT:
            self._vectors = {}
        known = self._vectors
        try:
            if missing := [text for text in texts if text not in known]:
                known.update(zip(missing, await self.embedder.embed(missing), strict=True))
        except ModelError as error:
            self.trouble = error.message
            return None
        return np.array([known[text] for text in texts])

    async def _groups(self, items: list[Item]) -> list[Group]:
        wordings = _repeats(items)
        if len(wordings) > 1 and items[0].incident.kind is not Kind.FAILED and not self.trouble:
            vectors = await self._embed([each[0].incident.message for each in wordings])
            if vectors is not None:
                return await asyncio.to_thread(_grouped, wordings, vectors)
        return [Group([each]) for each in sorted(wordings, key=len, reverse=True)]

    async def piles(self, items: Sequence[Item]) -> list[Pile]:
        """One for each row. The items are of one tray."""
        self.trouble = ""
        by_row: dict[str, list[Item]] = {}
        for item in items:
            by_row.setdefault(item.incident.node, []).append(item)
        piles = [Pile(node, len(own), await self._groups(own)) for node, own in by_row.items()]
        return sorted(piles, key=lambda pile: -pile.size)
