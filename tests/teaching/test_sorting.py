import asyncio

import pytest

from autograms_sheet.embeddings.embedder import Embedder
from autograms_sheet.problems import ModelError
from autograms_sheet.store.inbox import Item
from autograms_sheet.store.incidents import Incident, Kind
from autograms_sheet.teaching.sorting import Sorter


def sort(sorter, *said):
    """Each thing said is a row, a message and perhaps the visitor's pick."""
    items = [
        Item(n, "", "", True, 1, 0, False, "", Incident(Kind.ASKED_BACK, row, text), (*pick, None)[0], None)
        for n, (row, text, *pick) in enumerate(said)
    ]
    piles = asyncio.run(sorter.piles(items))
    return [(pile.node, [sorted(item.id for item in group.items) for group in pile.groups]) for pile in piles]


@pytest.mark.real_model
def test_messages_are_grouped_by_row_and_meaning_with_the_commonest_first():
    assert sort(
        Sorter(Embedder()),
        ("other", "where is my parcel?"),
        ("start", "can I bring my dog?"),
        ("start", "where is my parcel?"),
        ("start", "I forgot my password"),
        ("start", "my parcel has not arrived"),
        ("start", "how do I reset my password"),
        ("start", "the parcel still isn't here"),
    ) == [("start", [[2, 4, 6], [3, 5], [1]]), ("other", [[0]])]


@pytest.mark.real_model
def test_visitors_who_picked_different_branches_are_not_grouped():
    said = ("start", "cancel my order", "wants a refund"), ("start", "cancel the order", "wants to stop")
    assert sorted(sort(Sorter(Embedder()), *said)[0][1]) == [[0], [1]]


def test_without_the_model_repeats_are_still_grouped():
    class Missing(Embedder):
        async def embed(self, texts):
            raise ModelError("It cannot be downloaded.")

    sorter = Sorter(Missing())
    assert sort(sorter, ("a", "hm"), ("a", "Hello!"), ("a", "hello")) == [("a", [[1, 2], [0]])]
    assert sorter.trouble == "It cannot be downloaded."
