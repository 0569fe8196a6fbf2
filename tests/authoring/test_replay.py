"""Recordings of AutoGRAMS 0.1 replay the same after conversion."""

import json
from pathlib import Path

import pytest

from autograms_sheet import load
from tests.authoring.books import cells

ROOT = Path(__file__).parents[2]
TRACES = [
    *sorted((ROOT / "tests/fixtures/traces").glob("*.trace.json")),
    *sorted((ROOT.parent / "shared/data/autograms-0.1").glob("*.trace.json")),
]


def replay(source, path):
    trace = json.loads(path.read_text(encoding="utf-8"))
    if "call" in trace:
        with load(source) as agent:
            assert agent.call(trace["call"].removesuffix("()"), *trace["args"]) == trace["result"]
        return
    opening, *turns = trace["turns"]
    with load(source, model=f"script:{path}") as agent:
        session = agent.start()
        assert session.variables == opening["variables"]
        assert session.reply == opening.get("reply", session.reply)
        for expected in turns:
            turn = session.send(expected["user"])
            assert (turn.visited, turn.variables) == (expected["visited"], expected["variables"])
            # The recordings of 0.1's own examples leave out the replies.
            assert turn.reply == expected.get("reply", turn.reply)


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_a_recording_replays_in_every_form(run, path):
    source = path.parent / json.loads(path.read_text(encoding="utf-8"))["sheet"]
    for out in ("first.csv", "second.xlsx", "folder", "last.csv"):
        run("convert", source, "-o", out)
        replay(out, path)
        source = out
    assert cells("last.csv")["last"] == cells("first.csv")["first"]
    assert not any(heading.lower().startswith("transition ") for heading in cells("last.csv")["last"][0])
