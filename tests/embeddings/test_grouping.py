import numpy as np

from autograms_sheet.embeddings.grouping import group_by_meaning


def at(*degrees):
    return np.array([[np.cos(each), np.sin(each)] for each in np.radians(degrees)], dtype=np.float32)


def test_the_biggest_group_comes_first_with_its_most_central_member():
    assert group_by_meaning(at(180, 0, 90, 25, 12, 95), 0.85) == [[4, 1, 3], [5, 2], [0]]


def test_a_chain_of_near_texts_does_not_join_its_ends():
    groups = group_by_meaning(at(0, 30, 60, 90, 120, 150), 0.85)
    assert max(max(group) - min(group) for group in groups) == 2


def test_a_text_that_was_often_repeated_outweighs_several():
    assert group_by_meaning(at(0, 5, 90), 0.85, [1, 1, 3])[0] == [2]


def test_texts_can_be_kept_apart_and_there_may_be_none():
    assert group_by_meaning(at(0, 0), 0.85, may_join=np.eye(2, dtype=bool)) == [[0], [1]]
    assert group_by_meaning(at(), 0.85) == []
