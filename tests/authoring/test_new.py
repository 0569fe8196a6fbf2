from pathlib import Path

import openpyxl
import pytest

from autograms_sheet.authoring.starter import templates
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.graph.actions import SPELLINGS
from autograms_sheet.graph.columns import HINTS
from autograms_sheet.runtime.loading import check_source
from tests.authoring.books import HELLO, SAMPLES, cells, grid_of


def rule_at(sheet, cell):
    [rule] = [each for each in sheet.data_validations.dataValidation if cell in each.sqref]
    return rule


def offered(sheet, cell):
    source = rule_at(sheet, cell).formula1
    if source.startswith('"'):
        return source.strip('"').split(",")
    [(tab, area)] = sheet.parent.defined_names[source].destinations
    return [option.value for (option,) in sheet.parent[tab][area]]


def test_a_list_too_long_for_excel_goes_in_hidden_cells(monkeypatch):
    actions = [f"action_{number}" for number in range(40)]
    monkeypatch.setattr("autograms_sheet.authoring.workbook.SPELLINGS", actions)
    write_sheet({"Flow": grid_of(HELLO)}, Path("agent.xlsx"))
    flow = openpyxl.load_workbook("agent.xlsx")["Flow"]
    assert (offered(flow, "B2"), rule_at(flow, "B2").formula1) == (actions, "action_list")
    write_sheet(cells("agent.xlsx"), Path("again.xlsx"))
    assert list(cells("again.xlsx")) == ["Flow", "Help"]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("out", ["agent.xlsx", "agent"])
def test_every_template_gives_a_copy_with_no_warning(run, name, out):
    assert f"autograms-sheet chat {out}" in run("new", out, "--template", name).output
    assert check_source(out)[1] == check_source(templates()[name])[1] == []
    copied, original = cells(out), cells(templates()[name])
    assert ("Help" in copied) == out.endswith(".xlsx")
    assert {"Settings", "Tests"} <= copied.keys()
    assert copied | {"Help": []} == original | {"Help": []}


def test_the_starter_is_ready_to_edit(run):
    run("new", "agent.xlsx")
    workbook = openpyxl.load_workbook("agent.xlsx")
    flow = workbook["Flow"]
    column = {cell.value: cell.column_letter for cell in flow[1]}
    assert flow.freeze_panes == "B2"
    assert {name: rule_at(flow, f"{at}1").prompt for name, at in column.items()}.items() <= HINTS.items()
    assert offered(flow, f"{column['action']}300") == list(SPELLINGS)
    types = rule_at(flow, f"{column['type']}2")
    assert "integer" in types.formula1
    assert not types.showErrorMessage
    assert {flow.column_dimensions[at].number_format for at in column.values()} == {"@"}
    assert flow.max_row < 20
    step, branch, next_step = flow["A2"], flow["A3"], flow["A5"]
    assert step.fill.fgColor == branch.fill.fgColor != next_step.fill.fgColor
    assert (step.border.top.style, branch.border.top.style) == ("thin", None)
    rules = [rule for sheet in workbook for rule in sheet.data_validations.dataValidation]
    assert max(len(rule.formula1 or rule.prompt) for rule in rules) <= 255


def test_the_starter_fits_one_csv_file_but_a_sample_does_not(run):
    assert "flow alone" in run("new", "agent.csv").output
    assert check_source("agent.csv")[1] == []
    assert "Questions" in run("new", "quiz.csv", "--template", "Quiz", status=1).output
    assert not Path("quiz.csv").exists()


def test_new_never_overwrites(run):
    Path("agent.xlsx").write_bytes(b"mine")
    assert "already exists" in run("new", "agent.xlsx", status=1).output
    assert Path("agent.xlsx").read_bytes() == b"mine"


def test_an_unknown_template_lists_the_others(run):
    output = run("new", "agent.xlsx", "--template", "tuter", status=2).output
    assert 'Did you mean "tutor"' in output
    assert all(name in output for name in SAMPLES)


@pytest.mark.parametrize(
    ("out", "cause"), [("agent.xls", "End the name in .xlsx"), ("no/agent.xlsx", 'no folder "no"')]
)
def test_a_place_that_cannot_be_written_is_named(run, out, cause):
    assert cause in run("new", out, status=1).output


def test_long_text_is_given_room_and_the_authors_help_tab_is_kept():
    flow = [["action", "instruction"], ["end", "word " * 100]]
    write_sheet({"Flow": flow, "Help": grid_of(HELLO)[:1]}, Path("agent.xlsx"))
    workbook = openpyxl.load_workbook("agent.xlsx")
    assert workbook.sheetnames == ["Flow", "Help", "Help 2"]
    assert workbook["Flow"].row_dimensions[2].height > 150
    assert workbook["Flow"]["B2"].number_format == "General"


def test_optional_has_a_drop_down_and_the_help_tab_explains_the_talk(run):
    run("new", "agent.xlsx")
    flow = openpyxl.load_workbook("agent.xlsx")["Flow"]
    column = {cell.value: cell.column_letter for cell in flow[1]}
    assert offered(flow, f"{column['optional']}9") == ["yes", "no"]
    assert rule_at(flow, f"{column['help']}1").prompt == HINTS["help"]
    assert {"Skipping", "Built-in replies", "review"} <= {row[0] for row in cells("agent.xlsx")["Help"]}
