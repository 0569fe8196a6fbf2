"""Calls at once: `parallel` and `inputs`."""

import asyncio

import pytest

from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Written
from tests.engine.fakes import FakeLanguageModel


class Echo(PromptedModel):
    """Says its instruction back. Earlier calls finish later, and it notes how many overlap."""

    def __init__(self):
        super().__init__(FakeLanguageModel())
        self.running = self.most = self.calls = 0

    async def write(self, task, on_text=None):
        self.calls += 1
        self.running += 1
        self.most = max(self.most, self.running)
        for _ in range(100 - 5 * self.calls):
            await asyncio.sleep(0)
        self.running -= 1
        return Written(task.instruction, Usage(1))


FAN_OUT = """
    | name      | action   | instruction | transitions    | for each       | save as |
    | all(items) | parallel | echo(item) | return results | item in items  | results |
    | echo(x)   | thought  | got {{ x }} | return         |                |         |
"""


@pytest.mark.parametrize(("settings", "most"), [(None, 8), ({"max parallel": 3}, 3)])
def test_results_are_in_order_and_concurrency_is_capped(agent, settings, most):
    talk = agent(FAN_OUT, model=Echo(), settings=settings)
    assert talk.call("all", list(range(12))) == [f"got {n}" for n in range(12)]
    assert (talk.model.most, talk.model_calls) == (most, 12)


def test_nested_calls_share_the_cap(agent):
    nested = FAN_OUT + "| rows(lists) | parallel | all(each) | return | each in lists | |"
    talk = agent(nested, model=Echo(), settings={"max parallel": 4})
    lists = [[1], [2, 3, 4, 5, 6], [7, 8, 9, 10, 11], [12, 13], [14]]
    assert talk.call("rows", lists) == [[f"got {n}" for n in each] for each in lists]
    assert talk.model.most == 4


def test_what_calls_say_comes_in_their_order_whichever_finishes_first(agent):
    talk = agent(
        """
        | name    | action   | instruction | transitions | for each       |
        | start   | parallel | speak(n)    | end         | n in [1, 2, 3] |
        | speak(n) | tell    | {{ n }}     | return      |                |
        """,
        model=Echo(),
    )
    assert talk.take(talk.interpreter.start()).reply.split() == ["1", "2", "3"]


def test_a_script_is_used_in_input_order(agent):
    assert agent(FAN_OUT).call("all", [1, 2, 3], generations=["a", "b", "c"]) == ["a", "b", "c"]


def test_each_call_has_its_own_scope(chat):
    talk = chat("""
        | name   | action   | instruction                          | transitions | save as |
        | start  | python   | seen = []; rate = 2                  |             |         |
        |        | parallel | add(1)<br>add(2)                     | end         | got     |
        | add(n) | python   | seen.append(n * rate); rate = 0      | return seen |         |
    """)
    assert talk.variables == {"seen": [], "rate": 2, "got": [[2], [4]]}


def test_a_failure_goes_to_on_error(chat):
    talk = chat("""
        | name      | action   | instruction          | transitions | on error |
        | start     | parallel | share(1)<br>share(0) | end         | sorry    |
        | sorry     | end      | {{ error }}          |             |          |
        | share(n)  | python   | 1 / n                | return      |          |
    """)
    assert "divides by zero" in talk.reply


def test_a_call_that_waits_is_refused(problems):
    (found,) = problems("""
        | name  | action     | instruction | transitions |
        | start | parallel   | f()         | end         |
        | f()   | chat_exact | Hi          | return      |
    """)
    assert (found.code, found.cell) == ("waits-in-parallel", "C2")


def test_calls_that_fan_out_for_ever_meet_a_limit(agent):
    talk = agent("| name | action | instruction | transitions |\n| f() | parallel | f()<br>f() | return |")
    with pytest.raises(RunError, match="nested"):
        talk.call("f")


SWARM = """
    | name        | action  | instruction                   | transitions | inputs                 |
    | base(task)  | thought | base of {{ task }}            | return      |                        |
    | left(q)     | thought | left on {{ inputs[0] }}       | return      | base                   |
    | right(task) | thought | right on {{ inputs[0] }}      | return      | base                   |
    | idle(task)  | thought | never                         | return      |                        |
    | judge(task) | python  | inputs                        | return      | left, right?, idle?off |
"""


def test_inputs_run_once_each_and_concurrently(agent):
    talk = agent(SWARM, model=Echo())
    assert talk.call("judge", "x") == ["left on base of x", "right on base of x"]
    assert (talk.model.calls, talk.model.most) == (3, 2)
    assert talk.visited == ["base()", "left()", "right()", "judge()"]


def test_arguments_reach_inputs_by_name_and_else_in_order(agent):
    talk = agent("""
        | name                 | action | instruction     | transitions | inputs                 |
        | judge(task, answer)  | python | inputs          | return      | short, swapped, other  |
        | short(answer)        | python | answer          | return      |                        |
        | swapped(answer, job) | python | [job, answer]   | return      |                        |
        | other(a, b)          | python | [a, b]          | return      |                        |
    """)
    assert talk.call("judge", "T", "A") == ["A", ["T", "A"], ["T", "A"]]


def test_a_cap_of_one_still_finishes_a_swarm(agent):
    talk = agent(SWARM, model=Echo(), settings={"max parallel": 1})
    assert (len(talk.call("judge", "x")), talk.model.most) == (2, 1)


def test_one_row_cannot_hand_its_inputs_to_another_that_has_its_own(problems):
    (found,) = problems("""
        | name | action | instruction | transitions | inputs |
        | a(q) | python | inputs      | b           | c      |
        | b(q) | python | inputs      | return      | d      |
        | c(q) | python | 1           | return      |        |
        | d(q) | python | 2           | return      |        |
    """)
    assert (found.severity, found.cell, "Use the action call" in found.message) == ("error", "E3", True)


def test_vote_gives_the_commonest_value(agent):
    talk = agent("""
        | name   | action  | instruction  | transitions | inputs  |
        | all(q) | python  | vote(inputs) | return      | a, b, c |
        | a(q)   | thought | $q           | return      |         |
        | b(q)   | thought | $q           | return      |         |
        | c(q)   | thought | $q           | return      |         |
    """)
    assert talk.call("all", "?", generations=["no", "yes", "yes"]) == "yes"


def test_a_cycle_of_inputs_is_an_error(problems):
    (found,) = problems("""
        | name | action | instruction | transitions | inputs |
        | a(q) | python | inputs      | return      | b      |
        | b(q) | python | inputs      | return      | a?     |
    """)
    assert found.code == "input-cycle"
    assert "a() → b()" in found.message
