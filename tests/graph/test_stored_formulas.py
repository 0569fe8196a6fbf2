"""Cells that start with =, as Excel, LibreOffice and Google Sheets store them."""

import zipfile
from html import escape

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from autograms_sheet.graph.build import build_graph
from autograms_sheet.sheets.read import read_book

NAME_ERROR = 't="e"', "#NAME?"


def workbook(path, rule=None, value=None, variable="guests"):
    """`rule` and `value` are (attributes, stored result, formula), for cells E3 and C4."""
    made = Workbook()
    made.active.title = "Flow"
    for row in [
        ["name", "action", "instruction", "transitions", "conditions", "save as", "type", "limit"],
        [None, "ask", "How many?", None, None, variable, "integer", 8],
        [None, "decide", None, "big, small", "=RULE" if rule else "1 > 2"],
        ["small", "set", "=VALUE" if value else "0", None, None, "v"],
        [None, "end", "{{ v }}"],
        ["big", "end", "Too many."],
    ]:
        made.active.append(row)
    rooms = made.create_sheet("Room list")
    for row in [["name", "seats"], ["Loft", 4], ["Hall", 9]]:
        rooms.append(row)
    rooms.add_table(Table(displayName="Table1", ref="A1:B3"))
    made.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for cell, word, given in (("E3", "RULE", rule), ("C4", "VALUE", value)):
        if given:
            before, _, rest = parts["xl/worksheets/sheet1.xml"].partition(f'<c r="{cell}"><f>{word}</f>')
            stored = f'<c r="{cell}" {given[0]}><f>{escape(given[2])}</f><v>{escape(given[1])}</v></c>'
            parts["xl/worksheets/sheet1.xml"] = before + stored + rest.partition("</c>")[2]
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def last_reply(command, path, answer):
    return command("chat", path, "--json", say=[answer]).lines[-1]["reply"]


@pytest.mark.parametrize(
    ("variable", "stored"),
    [
        ("guests", (*NAME_ERROR, "guests>8")),
        ("guests", ("", "", "AND(guests>H2,guests<$H$2*2)")),
        ("guests", (*NAME_ERROR, "_xlfn.LET(_xlpm.n,_xlfn.SINGLE(guests),_xlpm.n>8)")),
        ("guests", ('t="b"', "0", "IFERROR(guests>8,FALSE)")),
        ("guests", ('t="str"', "#NAME?", 'IFERROR(__xludf.DUMMYFUNCTION("guests&""""=""9"""),"#NAME?")')),
        ("q1", ('t="b"', "0", "Q1>8")),
        ("a1", ('t="b"', "1", "A1>8")),
        ("guests", ('t="str"', "guests > 8", '"guests > "&H2')),
    ],
)
def test_a_rule(command, tmp_path, variable, stored):
    path = workbook(tmp_path / "a.xlsx", rule=stored, variable=variable)
    assert [last_reply(command, path, answer) for answer in "98"] == ["Too many.", "0"]


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("_xlfn.XLOOKUP(guests,Table1[seats],Table1[name])", "Loft"),
        ("INDEX('Room list'!$A:$A,MATCH(guests,'Room list'!B:B,0))", "Loft"),
        ("_xlfn._xlws.FILTER(Table1[name],Table1[[seats]]>guests)", "Hall"),
        ("SUM(Table1[seats])", "13"),
    ],
)
def test_a_set_row_and_its_copies(command, tmp_path, formula, said):
    path = workbook(tmp_path / "a.xlsx", value=(*NAME_ERROR, formula))
    assert command("convert", path, "-o", tmp_path / "b.xlsx").status == 0
    assert command("convert", path, "-o", tmp_path / "c").status == 0
    assert "only its text" not in command("validate", path, "--annotate", tmp_path / "d.xlsx").out
    assert [last_reply(command, tmp_path / each, "4") for each in ("a.xlsx", "b.xlsx", "c", "d.xlsx")] == [
        said
    ] * 4
    assert load_workbook(tmp_path / "b.xlsx")["Flow"]["C4"].data_type == "s"


@pytest.mark.parametrize(
    ("variable", "stored", "code"),
    [
        ("guests", (*NAME_ERROR, "gusts>8"), "unknown-variable"),
        ("guests", (*NAME_ERROR, "ISBLNK(guests)"), "unsupported-function"),
        ("h2", ('t="b"', "0", "H2>8"), "two-meanings"),
    ],
)
def test_a_fault_is_named(tmp_path, variable, stored, code):
    problems = build_graph(read_book(workbook(tmp_path / "a.xlsx", rule=stored, variable=variable)))[1]
    assert [(each.code, each.address.cell) for each in problems.errors] == [(code, "E3")]


def test_a_calculators_result_is_said_afresh(command, tmp_path):
    made = Workbook()
    made.active.append(["action", "instruction", "save as", "type"])
    made.active.append(["ask", "How many?", "guests", "integer"])
    made.active.append(["end", '="That is "&total'])
    made.create_sheet("Quote").append([1, "=A1*30"])
    for name, cell in (("guests", "Quote!$A$1"), ("total", "Quote!$B$1")):
        made.defined_names[name] = DefinedName(name, attr_text=cell)
    made.save(tmp_path / "a.xlsx")
    assert last_reply(command, tmp_path / "a.xlsx", "3") == "That is 90"
