"""Each reasoning sample does what its name says, given what the model writes."""

import pytest

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.util.resources import SAMPLE_SHEETS
from tests.conftest import Chat


def solve(sample, *generations):
    """The answer, and each instruction that the model was given."""
    graph, warnings = load_graph(SAMPLE_SHEETS / f"{sample}.xlsx")
    assert warnings == []
    talk = Chat(graph)
    answer = talk.call("solve", "How many?", generations=generations)
    asked = [task.instruction for task in talk.model.writings]
    assert len(asked) == len(generations)
    return answer, asked


@pytest.mark.parametrize(
    ("working", "answer"),
    [("6*7=42\nAnswer: $1,042.", 1042), ("Answer: -2.5 degrees", -2.5), ("I cannot tell.", None)],
)
def test_chain_of_thought_reads_the_last_number(working, answer):
    assert solve("chain_of_thought", working)[0] == answer


@pytest.mark.parametrize(
    ("attempts", "answer"), [(["5", "7", "7.0"], 7), (["none", "no idea", "3"], 3), (["1", "2", "3"], 1)]
)
def test_self_consistency_votes_on_the_same_prompt_as_chain_of_thought(attempts, answer):
    assert solve("self_consistency", *attempts) == (answer, solve("chain_of_thought", "1")[1] * 3)


def test_tree_of_thoughts_finishes_the_best_path():
    first = ("A", "B", "doubtful", "correct")
    second = ("B1", "B2", "A1", "A2", "wrong", "correct", "doubtful", "wrong")
    answer, asked = solve("tree_of_thoughts", *first, *second, "Answer: 4")
    assert (answer, "so far:\nB\nB2\n" in asked[-1]) == (4, True)


def test_reflexion_tries_again_with_the_lesson():
    answer, asked = solve("reflexion", "Answer: 1", "Count the cat.", False, "Answer: 2", "Right.", True)
    assert (answer, "Count the cat." in asked[0], "Count the cat." in asked[3]) == (2, False, True)


def test_reflexion_stops_after_three_attempts():
    assert solve("reflexion", *(each for n in "123" for each in (n, "Wrong.", False)))[0] == 3


def test_in_a_debate_each_agent_speaks_twice_and_reads_the_others():
    answer, asked = solve("debate", "first 1", "second 2", "third 3", "2", "9", "9")
    assert answer == 9
    assert all(opinion in each for each in asked[3:] for opinion in ("first 1", "second 2", "third 3"))
    assert "You said: second 2" in asked[4]
