from datetime import date

import pytest

from autograms_sheet import AutogramsError, GraphBuilder, SheetError, load
from autograms_sheet.runtime.loading import load_graph


@pytest.mark.parametrize("through", [None, "agent.xlsx", "folder"])
def test_a_built_agent_runs_the_same_from_memory_and_from_disk(through):
    builder = GraphBuilder(title="Cafe", max_steps=500)
    builder.add_table(
        "Menu", [{"dish": "tea", "price": 2.5, "hot": True}, {"dish": "=cake", "since": date(2026, 1, 2)}]
    )
    builder.add_node(
        "count", "ask", "How many?", ["many", "few"], ["n in (9, 10) or n > 20"], save_as="n", type="integer"
    )
    builder.add_node("many", "end", "Too many.")
    builder.add_node("few", "python", "menu = Menu")
    builder.add_node(action="end", instruction="{{ n * menu[0].price }}")
    if through:
        builder.save(through)
    agent = load(through or builder)
    turn = agent.start().send("2")
    assert (turn.reply, agent.warnings, agent.start().send("9").reply) == ("5", [], "Too many.")
    assert turn.variables["menu"] == [
        {"dish": "tea", "price": 2.5, "hot": True, "since": None},
        {"dish": "=cake", "price": None, "hot": None, "since": date(2026, 1, 2)},
    ]


def test_each_branch_has_its_own_examples():
    builder = GraphBuilder()
    builder.add_node(
        "hi",
        "chat_exact",
        "Hi",
        ["hi", "end"],
        ["greets, or waves", "leaves"],
        examples=[["hello", "hey"], "bye"],
    )
    branches = load_graph(builder)[0].nodes["hi"].branches
    assert [(each.condition, each.examples) for each in branches] == [
        ("greets, or waves", ("hello", "hey")),
        ("leaves", ("bye",)),
    ]


def test_a_sheet_with_an_error_is_not_saved(tmp_path):
    builder = GraphBuilder()
    builder.add_node("hello", "chat_exact", "Hi", "helo")
    assert [(each.code, str(each.address)) for each in builder.validate()] == [("unknown-target", "Flow!D2")]
    with pytest.raises(SheetError, match='Did you mean "hello"'):
        builder.save("agent.xlsx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b: b.add_node("a", "say", "x", saveas="y"), 'Did you mean "save_as"'),
        (lambda b: b.add_node("a", "say", "x", ["b"], ["one", "two"]), "It has 2 for 1"),
        (lambda b: b.add_table("flow", []), "already a tab"),
        (lambda b: b.add_table("Menu", [["tea"]]), "must be a dictionary"),
        (lambda b: b.save("empty.xlsx"), "row"),
        (lambda b: (b.add_node("a", "end"), b.save_visualization("out", "jpg")), "must be one of png"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(AutogramsError, match=message):
        mistake(GraphBuilder())


def test_optional_help_review_and_the_built_in_replies_can_be_built():
    builder = GraphBuilder(built_in_replies=True)
    builder.add_node("age", "ask", "Age?", save_as="age", optional=True, help="For the price.")
    builder.add_node("check", "review", ["age"])
    graph, warnings = load_graph(builder)
    age, check = graph.nodes.values()
    assert (age.is_optional, age.help.source, check.reviewed) == (True, "For the price.", ("age",))
    assert (graph.settings.built_in_replies, warnings) == (True, [])
