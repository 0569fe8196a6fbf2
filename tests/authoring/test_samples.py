"""Each sample passes its own Tests tab, given a model that routes the way a reader would."""

import asyncio
import json
from pathlib import Path

import pytest

from autograms_sheet import load
from autograms_sheet.authoring.starter import templates
from autograms_sheet.graph.data_flow import is_written_by_model
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import read_rule
from autograms_sheet.language.lengths import moving_of_clock
from autograms_sheet.language.python.evaluate import evaluate_in_sandbox
from tests.authoring.books import SAMPLES, cells, graph_of

# The choices made on the way to each expected row, where they are not simply that row.
DECISIONS = {
    ("support_triage", "Also, I can't sign in"): ["another", "login"],
    ("tutor", "Let me practise"): ["pick"],
    ("recruiter_screen", "Is the job remote?"): ["about"],
    ("clinic_booking", "Is there somewhere to park?"): ["question"],
    ("clinic_booking", "Never mind, cancel it"): ["cancel"],
    ("clinic_booking", "What are your opening hours?"): ["question"],
}


def conversations(path):
    found = []
    for row in cells(path)["Tests"][1:]:
        name, *turn = [*row, "", "", "", ""][:5]
        if name:
            found.append([] if not turn[0] else [["", "", "", ""]])
        found[-1].append(turn)
    return found


async def search_by_keyword(_models, _table, rows, query, _top):
    word = "park" if "park" in query else "open"
    return [row for row in rows if word in row["question"]]


def holds(rule, variables):
    code = read_rule(rule, Names(dict.fromkeys(variables)))
    return asyncio.run(evaluate_in_sandbox(code, variables, {}))[0]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_passes_its_tests(name, monkeypatch):
    monkeypatch.setattr("autograms_sheet.tasks.choose.Models.search_rows", search_by_keyword)
    for opening, *turns in conversations(templates()[name]):
        script = [
            {"decisions": DECISIONS.get((name, user), [node]), "generations": ["Some words."]}
            for user, node, _, _ in [opening, *turns]
        ]
        Path("script.json").write_text(json.dumps({"turns": script}), encoding="utf-8")
        with load(templates()[name], model="script:script.json") as agent:
            session = agent.start()
            assert opening[2] in session.reply
            for user, node, reply, rule in turns:
                how_long = moving_of_clock(user)
                turn = session.send(user) if how_long is None else session.move_clock(how_long)
                assert node in turn.visited or (how_long and not node), user
                assert reply in (turn.reply or ""), user
                assert not rule or holds(rule, {"reply": turn.reply or "", **turn.variables}), user


@pytest.mark.parametrize("name", templates())
def test_a_sample_has_the_help_tab_of_a_new_workbook(run, name):
    run("new", "fresh.xlsx", "--template", name)
    assert cells(templates()[name])["Help"] == cells("fresh.xlsx")["Help"]


def test_support_triage_has_no_row_that_a_model_writes():
    nodes = graph_of(templates()["support_triage"]).nodes.values()
    assert [node.name for node in nodes if is_written_by_model(node)] == []


@pytest.mark.real_model
@pytest.mark.parametrize("name", ["repairs_line", "feedback_survey"])
def test_a_copy_of_a_sample_passes_its_tests_with_no_language_model(command, tmp_path, name):
    command("new", tmp_path / "mine.xlsx", "--template", name)
    ran = command("test", tmp_path / "mine.xlsx", "--model", "local")
    assert ran.status == 0 and "\n0 model calls" in ran.out, ran.out
