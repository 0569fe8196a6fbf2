"""The help and optional columns, review rows and the built-in replies setting, as they are read."""

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.edits import edited_book
from tests.tables import book

HEADER = "| action | instruction | transitions | conditions | save as | type | optional | help |"
ASK = "| ask | Age? | | | age | integer | | |"
OLD = "| name | action | instruction | transition question |\n| hi | chat_exact | {{ Hi }} | |"


def flow(*rows):
    return "\n".join([HEADER, *rows])


def graph_of(table, **tabs):
    graph, problems = build_graph(book(table, **tabs))
    assert not problems.errors
    return graph


@pytest.mark.parametrize(("cell", "expected"), [("yes", True), ("TRUE", True), ("No", False), ("", False)])
def test_the_columns_are_read(cell, expected):
    table = flow(
        f"| ask | Age? | | | age | integer | {cell} | For the price. |", "| review | age | | | | | | |"
    )
    ask, review = graph_of(table).nodes.values()
    assert (ask.is_optional, ask.help.source, review.reviewed) == (expected, "For the price.", ("age",))


@pytest.mark.parametrize(
    ("rows", "expected", "words"),
    [
        (["| say | Hi | | | | | yes | |"], ("warning", "no-effect", "G2"), "Move it to the row that asks"),
        (["| say | Hi | | | | | | Why |"], ("warning", "no-effect", "H2"), "Move it to the row that asks"),
        (["| ask | Age? | | | age | | maybe | |"], ("warning", "bad-value", "G2"), "must be yes or no"),
        (["| ask | Age? | | | age | | | {{ agee }} |"], ("error", "unknown-variable", "H2"), '"age"'),
        (["| ask | Age? | end | is old | age | | yes | |"], ("warning", "no-effect", "G2"), "nowhere to go"),
        (["| review | | | | | | | |"], ("warning", "no-effect", "A2"), "nothing to read back"),
        ([ASK, "| review | agee | | | | | | |"], ("error", "unknown-variable", "B3"), '"age"'),
        ([ASK, "| review | Is it right? | | | | | | |"], ("error", "bad-variable-name", "B3"), "say row"),
        ([ASK, "| review | | | | | | yes | |"], ("warning", "no-effect", "G3"), "cannot be skipped"),
        ([ASK, "| review | | | | | date | | |"], ("warning", "no-effect", "F3"), "a yes or a no"),
    ],
)
def test_a_mistake_is_reported_at_its_cell(problems, rows, expected, words):
    [found] = problems(flow(*rows))
    assert found[:3] == expected
    assert words in found.message


@pytest.mark.parametrize("condition", ["right", "yes"])
def test_a_review_may_branch_on_its_own_answer(problems, condition):
    assert problems(flow(ASK, f"| review | | end, next | {condition} | right | | | |")) == []


def test_help_that_is_never_said_is_reported(problems):
    [found] = problems(flow("| ask | Age? | | | age | | | Why |"), settings={"built-in replies": "no"})
    assert (found.code, found.cell) == ("no-effect", "H2")
    assert '"built-in replies" is off' in found.message


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        (flow(ASK), None, True),
        (flow(ASK), {"built-in replies": "no"}, False),
        (flow(ASK), {"Built in replies": "off"}, False),
        (OLD, None, False),
        (OLD, {"built-in replies": "yes"}, True),
    ],
)
def test_built_in_replies_are_on_except_in_old_columns(table, settings, expected):
    assert graph_of(table, settings=settings).has_built_in_replies is expected


def test_an_old_sheet_with_its_own_help_column_is_still_an_old_sheet():
    graph = graph_of(OLD.replace("question |", "question | help |"))
    assert (graph.has_built_in_replies, graph.nodes["hi"].text.render({})) == (False, "{{ Hi }}")


@pytest.mark.parametrize("settings", [None, {"title": "Old"}])
def test_an_agents_edit_to_an_old_sheet_does_not_turn_them_on(settings):
    graph = graph_of(OLD.replace("{{ Hi }}", "Hi"), settings=settings)
    edited, problems = build_graph(edited_book(graph, {"hi": {"save as": "name"}}))
    assert (edited.has_built_in_replies, edited.title, problems) == (False, graph.title, [])
