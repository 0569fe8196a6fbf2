import json

import pytest
from openpyxl import load_workbook

from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.phrases.catalogue import english_phrases
from autograms_sheet.problems import ModelError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models

SHEET = """
    | action | instruction                        | save as | type                | instruction (es) |
    | ask    | Which drink?                       | drink   | one of: Tea, Juice  | Mía              |
    | ask    | Which room?                        | room    | one of: Rooms.room  |                  |
    | set    | price = 3                          |         |                     |                  |
    | tell   | Thank them.                        |         |                     |                  |
    | end    | {{ drink }} in $room{% if price > 2 %}, at 10{% endif %} | | |                        |
"""
ROOMS = "| room | beds |\n| Loft | 2 |"


@pytest.fixture
def translated(command, sheet_file, monkeypatch, tmp_path):
    """The model puts « » around what it is given, after `change`."""

    def run(change=str, to="es", source=None, out="out.xlsx", flow=SHEET):
        class Translator:
            name, context_tokens = "translator", 4000

            async def complete(self, request, on_text=None):
                return Completion(json.dumps({"value": f"«{change(request.messages[1].content)}»"}), Usage())

            async def close(self):
                pass

        monkeypatch.setattr(Models, "_language_model", lambda *_: Translator())
        source = source or sheet_file(flow, Rooms=ROOMS)
        ran = command("translate", source, "--to", to, "-o", tmp_path / out)
        return ran, load_workbook(tmp_path / out) if (tmp_path / out).exists() else None

    return run


def test_only_the_missing_cells_are_drafted_and_marked(translated, tmp_path):
    ran, copy = translated()
    flow = copy["Flow"]
    assert [cell.value for cell in flow["E"][1:]] == [
        *("Mía", "«Which room?»", None, None),
        "«{{ drink }} in $room{% if price > 2 %}, at 10{% endif %}»",
    ]
    assert (flow["F1"].value, flow["F2"].value) == ("type (es)", "one of: «Tea»\n«Juice»")
    assert [cell.value for cell in copy["Rooms"]["C"]] == ["room (es)", "«Loft»"]
    assert "Model-translated" in flow["E3"].comment.text and flow["E2"].comment is None
    assert (ran.status, list(load_graph(tmp_path / "out.xlsx")[1])) == (0, [])
    assert "Nothing is missing" in translated(source=tmp_path / "out.xlsx", out="again.xlsx")[0].out
    both = translated(to="French", source=tmp_path / "out.xlsx", out="both.xlsx")[1]
    assert both["Flow"]["E3"].comment and both["Flow"]["H3"].value == "«Which room?»"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{drink}", "{bebida}"),
        ("{room}", ""),
        ("10", "11"),
        ("in", "$en"),
        ("{if}, at 10{endif}", "{endif} 10{if}"),
    ],
)
def test_a_draft_that_changes_what_it_must_not_is_left_blank(translated, before, after):
    ran, copy = translated(lambda text: text.replace(before, after) if "{" in text else text)
    assert copy["Flow"]["E6"].value is None and "Flow!E6: left blank" in ran.out
    assert copy["Flow"]["E3"].value == "«Which room?»"


def test_a_language_with_no_catalogue_gets_a_phrases_tab(translated, tmp_path):
    copy = translated(to="it", flow=SHEET.replace("instruction (es)", "notes"))[1]
    graph, warnings = load_graph(tmp_path / "out.xlsx")
    assert copy["Phrases"].max_row == 1 + len(english_phrases()) and list(warnings) == []
    assert graph.languages.phrases("it")("Please choose {options}.", options="x") == "«Please choose x.»"
    translated(to="nl", source=tmp_path / "out.xlsx", out="both.xlsx")
    assert load_graph(tmp_path / "both.xlsx")[0].languages.phrases("nl")("Yes") == "«Yes»"


def test_work_is_kept_when_the_model_fails(translated):
    def fail_at_last(text):
        if text == "Loft":
            raise ModelError("The server is down.")
        return text

    ran, copy = translated(fail_at_last)
    assert (ran.status, copy["Flow"]["E3"].value) == (1, "«Which room?»") and "server is down" in ran.err


@pytest.mark.parametrize(
    ("options", "told"),
    [({"to": "Elvish"}, "no known"), ({"to": "en"}, "already in"), ({"out": "agent.xlsx"}, "not exist")],
)
def test_refusals(translated, options, told):
    ran = translated(**options)[0]
    assert ran.status and told in ran.err
