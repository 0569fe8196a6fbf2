"""Replays recordings of AutoGRAMS 0.1."""

import json
from pathlib import Path

import pytest

from autograms_sheet.runtime.loading import load_graph
from tests.conftest import Chat
from tests.engine.prompts import prompt
from tests.tables import SHARED

FOLDERS = (Path(__file__).parents[1] / "fixtures" / "traces", SHARED / "data" / "autograms-0.1")
TRACES = [path for folder in FOLDERS for path in sorted(folder.glob("*.trace.json"))]


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_a_recording_replays_exactly(path):
    trace = json.loads(path.read_bytes())
    talk = Chat(load_graph(path.parent / trace["sheet"])[0])
    if "call" in trace:
        assert talk.call(trace["call"], *trace["args"]) == trace["result"]
        assert talk.model_calls == 0
        return
    context = path.with_name(path.name.replace(".trace.", ".context."))
    checks = json.loads(context.read_bytes()) if context.exists() else []
    for number, turn in enumerate(trace["turns"]):
        going = talk.interpreter.send(talk.state, turn["user"]) if number else talk.interpreter.start()
        talk.model.writings.clear()
        talk.take(going, turn["decisions"], turn["generations"])
        expected = {key: turn[key] for key in ("visited", "reply", "variables") if key in turn}
        assert {key: getattr(talk, key) for key in expected} == expected, f"turn {number}"
        assert not talk.model._decisions and not talk.model._generations, f"turn {number}"
        for check in (each for each in checks if each["turn"] == number):
            shown = prompt(talk, check["generation"])
            assert [text for text in check["contains"] if text not in shown] == []
            assert [text for text in check["lacks"] if text in shown] == []
