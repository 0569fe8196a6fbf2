from pathlib import Path

import pytest

from autograms_sheet.sheets.read import read_book
from tests.tables import SHARED

EXAMPLES = SHARED / "data" / "xlsform"
FORM = """survey,,,,
,type,name,label,label::French (fr)
,select_one yn,ok,Well?,Bien ?
,geoshape,field,Walk,Marchez
choices,,,,
,list_name,name,label,label::French (fr)
,yn,y,Yes,Oui
,yn,n,No,Non
"""


@pytest.fixture
def form():
    Path("form.csv").write_text(FORM)
    return "form.csv"


@pytest.mark.parametrize("name", ["validate", "chat"])
def test_other_commands_say_to_convert_it(form, command, name):
    ran = command(name, form)
    assert ran.status != 0
    assert "autograms-sheet convert FORM -o agent.xlsx" in " ".join((ran.out + ran.err).split())


def test_what_is_left_out_is_named_and_translations_outlast_another_conversion(form, command):
    assert 'form!B4: "field" is left out' in command("convert", form, "-o", "agent.xlsx").out
    assert command("convert", "agent.xlsx", "-o", "agent").status == 0
    assert command("validate", "agent", "--json").lines[0]["problems"] == []
    header, first, *_ = read_book("agent").tab("Flow").rows()
    assert first.cells[header.cells.index("instruction (fr)")] == "Bien ?"


def test_the_form_is_never_replaced(form, command):
    assert command("convert", form, "-o", form).status != 0
    assert Path(form).read_text() == FORM


def test_an_agent_may_have_a_table_named_survey(sheet_file, command):
    path = sheet_file("| action | instruction |\n| end | Bye |", survey="| type | name |\n| a | b |")
    assert command("validate", path).status == 0


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="pyxform's example forms are not here")
def test_the_example_forms_convert(command):
    refused = {}
    for path in sorted(EXAMPLES.glob("*.xls*")):
        if (ran := command("convert", path, "-o", path.stem)).status:
            refused[path.name] = "survey!A2" in ran.out + ran.err
        else:
            assert command("validate", path.stem).status == 0
    assert refused == {"include_json.xlsx": True}


def test_the_export_keeps_each_pass_in_its_place(command):
    Path("form.csv").write_text(
        "type,name,label,repeat_count\nbegin repeat,r,,3\nselect_one_from_file who.csv,who,Who?,\nend repeat,,,\n"
    )
    Path("who.csv").write_text('name,label\na,"Lee, Jr"\nb,Ann\n')
    command("convert", "form.csv", "-o", "agent.xlsx")
    command("chat", "agent.xlsx", "--store", "s.db", say=["Lee, Jr", "skip", "Ann"])
    command("export", "--store", "s.db", "-o", "results.xlsx")
    header, row = read_book("results.xlsx").tabs[0].rows()
    assert row.cells[header.cells.index("all_who")] == "Lee, Jr; ; Ann"
