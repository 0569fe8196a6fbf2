"""Sorts texts into groups that say much the same, given their vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from autograms_sheet.embeddings.embedder import Vectors


def group_by_meaning(
    vectors: Vectors,
    threshold: float,
    weights: Sequence[float] | None = None,
    may_join: NDArray[np.bool_] | None = None,
) -> list[list[int]]:
    """Indexes, in groups. The heaviest group comes first, and in each the member that it formed around.

    Every member's cosine with that one is at least `threshold`, and `may_join` holds for the pair. Of
    groups that weigh the same, the one that is most like the rest comes first.
    """
    if not len(vectors):
        return []
    weight = np.ones(len(vectors)) if weights is None else np.array(weights, dtype=float)
    likeness = vectors @ vectors.T
    is_near = (likeness >= threshold) & (True if may_join is None else may_join)
    np.fill_diagonal(is_near, True)
    # Under one in all, so that it only settles ties.
    pull = np.clip(likeness, 0, 1, dtype=float)
    # In place, as each copy would take 8 MB for 1,000 texts.
    pull *= pull
    pull *= pull
    pull /= weight.sum() + 1
    pull += is_near
    pull *= weight
    totals, is_left, groups = pull.sum(axis=1), np.ones(len(vectors), dtype=bool), []
    while is_left.any():
        centre = int(np.where(is_left, totals, -np.inf).argmax())
        members = np.flatnonzero(is_near[centre] & is_left)
        is_left[members] = False
        totals -= sum(pull[:, each] for each in members)
        groups.append(sorted(members.tolist(), key=lambda each: (each != centre, -likeness[centre, each])))
    return groups
