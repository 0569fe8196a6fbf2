import random
from types import SimpleNamespace

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.optimize.edges import Wiring
from autograms_sheet.optimize.parts import Editor
from tests.optimize.sheets import WORDS, table, texts
from tests.tables import book

NUMBERS = table(["n", "right"], [(n, n) for n in range(1, 13)])
HEADER = ["name", "action", "instruction", "transitions", "inputs"]
THROUGH_ANSWER = ("--call", "answer", "--expect", "right")


def swarm(*rows):
    return table(HEADER, [(name, action, text, "return", inputs) for name, action, text, inputs in rows])


@pytest.mark.parametrize("seed", [0, 1])
def test_liars_are_dropped_and_a_useful_edge_is_added(optimize, sheet_file, seed):
    flow = swarm(
        (
            "answer(n)",
            "python",
            "inputs[0] if len(inputs) == 2 and inputs[0] == inputs[1] else 0",
            "liar?, sure, fibber(n) ?, shy?off",
        ),
        *(
            (f"{name}(n)", "python", code, "")
            for name, code in {"liar": "-n", "sure": "n", "fibber": "0", "shy": "n"}.items()
        ),
    )
    source = sheet_file(flow, Cases=NUMBERS)
    result = optimize(source, "--data", source, *THROUGH_ANSWER, "--seed", seed, "--rounds", 5)
    assert [change["new"] for change in result.changes] == ["liar?off, sure, fibber(n)?off, shy?"]
    assert {edge["source"]: round(edge["probability"]) for edge in result.edges} == {
        "liar()": 0,
        "fibber()": 0,
        "shy()": 1,
    }
    assert result.held_out["after"]["passed"] == 6
    assert {"switched off", "switched on"} <= set(texts(result.book["Report"]))


def test_a_charge_for_calls_drops_an_agent_that_adds_nothing(optimize, sheet_file):
    flow = swarm(
        ("answer(word)", "python", "inputs[0]", "useful?, idle?"),
        ("useful(word)", "thought", "Repeat <{{ word }}>", ""),
        ("idle(word)", "thought", "Muse", ""),
    )
    source = sheet_file(flow, Cases=table(["word", "right"], [(word, word) for word in WORDS]))
    assert optimize(source, "--data", source, *THROUGH_ANSWER).changes == []
    result = optimize(source, "--data", source, *THROUGH_ANSWER, "--call-cost", 0.05, "--rounds", 5)
    assert [change["new"] for change in result.changes] == ["useful?, idle?off"]
    assert [result.held_out[when]["calls_a_case"] for when in ("before", "after")] == [2, 1]


def test_connect_proposes_edges_that_the_sheet_lacks(optimize, sheet_file):
    flow = swarm(
        ("answer(n)", "python", "inputs[0]", "relay"),
        ("relay(n)", "python", "inputs[0] if len(inputs) == 1 else 0", ""),
        ("knower(n)", "python", "n", ""),
        ("liar(n)", "python", "-n", ""),
    )
    source = sheet_file(flow, Cases=NUMBERS)
    result = optimize(
        source, "--data", source, *THROUGH_ANSWER, "--connect", "relay, knower, liar", "--rounds", 5
    )
    assert len(result.edges) == 6
    assert [(change["cell"], change["new"]) for change in result.changes] == [("E3", "knower?")]
    assert "Did you mean" in optimize(
        source, "--data", source, *THROUGH_ANSWER, "--connect", "relay,knowr", status=1
    )


def test_no_sampled_graph_has_a_cycle():
    flow = swarm(*((f"{name}(n)", "python", "n", "b" if name == "a" else "") for name in "abcd"))
    editor = Editor(build_graph(book(flow))[0])
    wiring, search = Wiring(editor, list("abcd")), SimpleNamespace(rng=random.Random(0))
    drawn = [wiring.sample(search, dict.fromkeys(wiring.edges, 0.9)) for _ in range(30)]
    assert all(editor.graph_with(wiring.version({}, each)) for each in drawn)
    assert len({edge for each in drawn for edge in each if each[edge]}) == 10
