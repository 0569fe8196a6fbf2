"""Real .xls and .ods files, each beside the .xlsx that LibreOffice saves from the same workbook."""

import random
import shutil
import struct
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula

from autograms_sheet.authoring.compare import first_difference
from autograms_sheet.authoring.starter import templates
from autograms_sheet.problems import SheetError
from autograms_sheet.runtime.loading import check_source, load_graph
from autograms_sheet.sheets.read import read_book
from tests.sheets.books import problem, save

SHOWN = [
    (2, "0.00", "2.00"),
    (0.1234, "0.0%", "12.3%"),
    (7, "000", "007"),
    ("007", "@", "007"),
    (1234.5, '"£"#,##0.00', "£1,234.50"),
    (-1234.5, "[$€-407] #,##0.00;[Red]-[$€-407] #,##0.00", "-€ 1,234.50"),
    (-5, "#,##0;(#,##0)", "(5)"),
    (0, '0;-0;"none"', "none"),
    (0.1 + 0.2, "General", "0.3"),
    (12345.678, "0.00E+00", "1.23E+04"),
    (1.5, "# ?/?", "1 1/2"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (1500000, '0.0,,"M"', "1.5M"),
    ("12", '"Room "@', "Room 12"),
    (date(2027, 3, 4), "dd/mm/yyyy", "04/03/2027"),
    (date(2027, 3, 4), "dddd d mmmm yyyy", "Thursday 4 March 2027"),
    (datetime(2027, 3, 4, 19, 30), "yyyy-mm-dd hh:mm", "2027-03-04 19:30"),
    (time(19, 30), "h:mm AM/PM", "7:30 PM"),
    (timedelta(hours=25), "[h]:mm", "25:00"),
    (True, "General", "TRUE"),
    ("a  b\n  <&> é 😀", "General", "a  b\n  <&> é 😀"),
    ("x" * 9000, "General", "x" * 9000),
    ("=1/0", "General", "#DIV/0!"),
]
FORMULAS = [
    '=IF(Q1>8,"a;b","c""d")',
    "=SUM('It''s hidden'!A1:C2)",
    "=rate*-2%",
    "=(1+2)^2+SUM(Values!$A$1:A2,1.5)",
    '=VLOOKUP(2,{1,"a";2,"b"},2,FALSE)',
    '=CHOOSE(2,"a","b")&"é"',
    "=EDATE(DATE(2027,1,31),1)",
    '=_xlfn.TEXTJOIN(",",TRUE,Values!A1:A2)',
    '=IFERROR(SUMIFS(own,own,">5"),COUNT(Values!B:B))',
    "=IF(Q1,,CEILING(2.5,1))",
    "=SUM(OFFSET(Values!A1,0,0):Values!A2)",
]


ASK = [("action", "instruction", "save as", "type"), ("ask", "How many?", "nights", "integer")]
USES_A_VARIABLE = [*ASK, ("set", "=IFERROR(nights*2,0)", "meals"), ("end", "{{ meals }}")]


def odd_workbook(path):
    workbook = openpyxl.Workbook()
    values = workbook.active
    values.title = "Values"
    for row, (value, code, _) in enumerate(SHOWN, start=1):
        values.cell(row, 1, value).number_format = code
    values["A1"].comment = Comment("Not the cell's text", "Sam")
    hidden = workbook.create_sheet("It's hidden")
    hidden.sheet_state = "hidden"
    for row in ([1, 1, 1, "a"], [1, 1, 1, "a"], [], ["merged"], [None, "b"]):
        hidden.append(row)
    hidden.merge_cells("A4:A5")
    sums = workbook.create_sheet("Sums")
    for row, formula in enumerate(FORMULAS, start=1):
        sums.append([formula, None, f"=D{row}*$E$1+1"])
    sums["F1"] = ArrayFormula("F1:F2", "=Values!A1:A2*2")
    workbook.defined_names["rate"] = DefinedName("rate", attr_text="Values!$A$1")
    workbook.defined_names["vat"] = DefinedName("vat", attr_text="0.2*rate")
    sums.defined_names["own"] = DefinedName("own", attr_text="Sums!$C$1:$C$5")
    workbook.save(path)
    return path


def hotel_workbook(path):
    def add_calculator(flow):
        prices = flow.parent.create_sheet("Prices")
        for name, value in (
            ("nights", 1),
            ("price", "=ROUND(nights*A3*IF(nights>6,0.9,1),2)"),
            ("rate", 80.5),
        ):
            prices.append([value])
            flow.parent.defined_names[name] = DefinedName(name, attr_text=f"Prices!$A${prices.max_row}")

    return save(path, [ASK[0], ASK[1], ("end", "{{ price }}")], add_calculator)


@pytest.fixture(scope="module")
def saved(libreoffice, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    odd = odd_workbook(folder / "odd.xlsx")
    libreoffice(odd, "xlsx")
    for suffix in ("xls", "ods"):
        libreoffice(
            odd,
            suffix,
            save(folder / "small.xlsx"),
            hotel_workbook(folder / "hotel.xlsx"),
            save(folder / "variable.xlsx", USES_A_VARIABLE),
            *templates().values(),
        )
    shutil.copy(templates()["repairs_line"].with_name("repairs_policy.md"), folder / "converted")
    return folder / "converted"


@pytest.fixture(params=["xls", "ods"])
def suffix(request):
    return request.param


def test_cells_read_as_they_are_shown(saved, suffix, contents):
    found = contents(saved / f"odd.{suffix}")
    assert [cells[0] for _, cells, _ in found["Values", False]] == [shown for _, _, shown in SHOWN]
    assert list(found) == [("Values", False), ("Sums", False), ("It's hidden", True)]
    assert found == contents(saved / "odd.xlsx")


def test_formulas_and_names_are_those_that_were_typed(saved, suffix, formulas):
    found = formulas(saved / f"odd.{suffix}")
    assert found == formulas(saved.parent / "odd.xlsx")


def test_each_sample_gives_the_same_graph(saved, suffix):
    for name, original in templates().items():
        (before, warned), (after, warnings) = load_graph(original), load_graph(saved / f"{name}.{suffix}")
        assert (list(after.nodes), warnings) == (list(before.nodes), warned)
        assert first_difference(before, after, {id_: id_ for id_ in before.nodes}) is None


def test_a_calculator_tab_works(saved, suffix, command):
    assert "507.15" in command("chat", saved / f"hotel.{suffix}", say=["7"]).out


def test_a_formula_on_a_variable_is_worked_out_or_named(saved, command):
    assert "14" in command("chat", saved / "variable.ods", say=["7"]).out
    error = check_source(saved / "variable.xls")[1].errors[0]
    assert (str(error.address), "Save the sheet as .xlsx" in error.message) == ("Flow!B3", True)


def test_commands_take_them(saved, suffix, command, contents, tmp_path):
    source = saved / f"quiz.{suffix}"
    assert command("convert", source, "-o", tmp_path / "quiz").status == 0
    marked = command("validate", source, "--annotate", tmp_path / "marked.xlsx")
    assert "not your colours" in marked.out + marked.err
    assert contents(source).items() <= contents(tmp_path / "marked.xlsx").items()


def test_a_misnamed_file_is_read_with_a_warning(saved, suffix, tmp_path):
    book = read_book(shutil.copy(saved / f"odd.{suffix}", tmp_path / "odd.xlsx"))
    assert book.tabs[0].name == "Values"
    assert f'Rename it "odd.{suffix}"' in book.warnings[0].message


def test_a_damaged_file_is_refused_or_read(saved, suffix, tmp_path):
    original, chance, path = (
        (saved / f"odd.{suffix}").read_bytes(),
        random.Random(1),
        tmp_path / f"a.{suffix}",
    )
    path.write_bytes(original[: len(original) // 2])
    assert problem(path).code == "damaged-file"
    for _ in range(40):
        data = bytearray(original)
        for _ in range(5):
            data[chance.randrange(8, len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            assert [list(tab.rows()) for tab in read_book(path).tabs]
        except SheetError as error:
            assert error.problems[0].code in ("damaged-file", "unsupported-format")


def test_an_xls_with_a_password_says_so(saved, tmp_path):
    # The record that follows the first becomes the one that announces encryption.
    data = (saved / "odd.xls").read_bytes().replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00")
    (tmp_path / "a.xls").write_bytes(data)
    assert problem(tmp_path / "a.xls").code == "password-protected"


def test_an_xls_whose_sectors_run_in_a_circle_is_refused(saved):
    path = saved / "small.xls"
    data = bytearray(path.read_bytes())
    small_sectors = 512 * (struct.unpack_from("<i", data, 60)[0] + 1)
    struct.pack_into("<i", data, small_sectors + 8, 0)
    path.write_bytes(data)
    assert problem(path).code == "damaged-file"
