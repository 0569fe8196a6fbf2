import random
from datetime import date, time

import openpyxl
import pytest

from autograms_sheet.language.columns import typed_column
from autograms_sheet.language.showing import show
from autograms_sheet.language.tables import MAX_ROWS, read_table
from autograms_sheet.language.values import plain
from autograms_sheet.problems import Problems
from autograms_sheet.sheets.cells import Mark, MarkKind, Row, Tab
from autograms_sheet.sheets.read import read_book


def read(tab, locale=""):
    problems = Problems()
    table = read_table(tab if isinstance(tab, Tab) else Tab.of("T", tab), problems, locale=locale)
    return table, [(problem.code, problem.address.cell) for problem in problems]


def column(texts, locale=""):
    table, problems = read([["id", "x"], *(["a", text] for text in texts)], locale)
    return [row["x"] for row in table.rows], problems


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1", "", "-2", "1,200"], [1, None, -2, 1200]),
        (["$1,200.50", "$3"], [1200.5, 3]),
        (["15%", "7.1%"], [0.15, 0.071]),
        (["TRUE", "false"], [True, False]),
        (["2027-01-05", "3 Mar 2027"], [date(2027, 1, 5), date(2027, 3, 3)]),
        (["03/04/2027", "13/04/2027"], [date(2027, 4, 3), date(2027, 4, 13)]),
        (["03/04/2027", "04/13/2027"], [date(2027, 3, 4), date(2027, 4, 13)]),
        (["9:30", "7 PM", ""], [time(9, 30), time(19), None]),
    ],
)
def test_a_column_takes_the_type_of_all_its_cells(texts, values):
    assert column(texts) == (values, [])
    assert [type(plain(each)) for each in typed_column(texts, "")[0]] == list(map(type, values))


@pytest.mark.parametrize(
    "texts",
    [["007", "12", "13"], ["+442079460958"], ["1234567890123456"], ["NA", "None", ""], ["yes", "no"], ["612 345 678"], ["$5", "€5"], ["1E5"], ["nan", "inf"], ["", ""]],
)  # fmt: skip
def test_codes_and_words_stay_text(texts):
    assert column(texts) == (texts, [])


@pytest.mark.parametrize(
    ("texts", "locale", "values", "problems"),
    [
        (["03/04/2027"], "en-GB", [date(2027, 4, 3)], []),
        (["03/04/2027"], "en-US", [date(2027, 3, 4)], []),
        (["03/03/2027", "03/04/2027"], "", None, [("table-ambiguous-date", "B3")]),
        (["13/04/2027", "04/13/2027"], "en-GB", None, [("table-mixed-column", "B3")]),
        (["1,5", "1.200"], "de", [1.5, 1200], []),
        (["1.5", "1.125"], "de", [1.5, 1.125], []),
        (["1.125"], "de", [1125], [("table-ambiguous-number", "B2")]),
        (["2", "1,5"], "", None, [("table-ambiguous-number", "B3")]),
        (["1,250"], "", [1250], [("table-ambiguous-number", "B2")]),
        (["1", "tbc", "3"], "", [1, "tbc", 3], [("table-mixed-column", "B3")]),
        (["£80", "POA", "from 90"], "", [80, "POA", "from 90"], [("table-mixed-column", "B3")]),
        (
            ["5 Jan 2027", "tbc", "6 Jan 2027"],
            "",
            [date(2027, 1, 5), "tbc", date(2027, 1, 6)],
            [("table-mixed-column", "B3")],
        ),
        (["101", "A3", "102"], "", None, [("table-mixed-column", "B3")]),
        (["Oak", "Elm", "5"], "", None, []),
    ],
)
def test_doubtful_cells_follow_the_locale_or_get_a_warning(texts, locale, values, problems):
    assert column(texts, locale) == (values or texts, problems)


def test_the_header_is_found_below_titles():
    table, problems = read(
        [["Our rooms"], ["Updated", "May"], [], ["Room name", "a", "b", "c"], ["Loft", "1"], [], ["Bar"]]
    )
    assert (table.columns, problems) == (("Room name", "a", "b", "c"), [])
    assert [row["a"] for row in table.rows] == [1, None]
    assert (table.column("room_NAME"), table.column("d")) == ("Room name", None)


def test_a_single_column_keeps_its_first_row_as_header():
    assert read([["name"], ["Loft"], ["Bar"]])[0].rows == [{"name": "Loft"}, {"name": "Bar"}]


def test_faulty_headers_are_pinned_to_their_cells():
    _, problems = read([["a", "", "A", "", "b"], ["1", "2", "3", "", "4"]])
    assert problems == [("table-missing-header", "B1"), ("table-duplicate-header", "C1")]
    assert read([])[1] == [("table-empty", "A1")]


def test_a_workbook_gives_what_its_csv_would():
    shown = [
        ["city", "fee", "day", "code", "note"],
        ["Leeds", "$1,200", "5 Jan 2027", "007", "15%"],
        ["Leeds", "$3", "", "012", "ask"],
    ]
    marks = {
        1: Mark(MarkKind.NUMBER, "1200"),
        2: Mark(MarkKind.DATE, "2027-01-05"),
        3: Mark(MarkKind.NUMBER, "7"),
        4: Mark(MarkKind.NUMBER, "0.15"),
    }
    rows = [
        Row(1, shown[0]),
        Row(2, shown[1], marks),
        Row(3, ["", *shown[2][1:]], {0: Mark(MarkKind.MERGED, "Leeds")}),
    ]
    (table, problems), (same, its_problems) = read(Tab("T", lambda: rows)), read(shown)
    assert (table.rows, show(table.rows), problems) == (same.rows, show(same.rows), its_problems)


def test_a_real_workbook_gives_back_its_values(tmp_path):
    values = [1234.5, 0.15, date(2027, 3, 4), time(19, 30), True, 1.125]
    workbook = openpyxl.Workbook()
    workbook.active.append(list("abcdef"))
    workbook.active.append(values)
    for cell, code in zip(
        workbook.active[2], ["$#,##0.00", "0%", "mm/dd/yy", "h:mm AM/PM", "General", "0.0000"], strict=True
    ):
        cell.number_format = code
    workbook.save(tmp_path / "book.xlsx")
    table, problems = read(read_book(tmp_path / "book.xlsx").tabs[0], "de")
    assert (list(table.rows[0].values()), problems) == (values, [])


def test_errors_and_unsaved_formulas_are_problems():
    rows = [
        Row(1, ["a", "b"]),
        Row(2, ["#REF!", "1"], {0: Mark(MarkKind.ERROR, "#REF!")}),
        Row(3, ["", ""], {1: Mark(MarkKind.NO_VALUE, "=B2+1")}),
    ]
    assert read(Tab("T", lambda: rows))[1] == [("excel-error", "A2"), ("formula-no-value", "B3")]


def test_the_row_limit():
    grid = [["a", "b"], *([["1", "x"]] * MAX_ROWS)]
    assert len(read(grid)[0].rows) == MAX_ROWS
    assert read([*grid, ["1", "x"]])[1] == [("table-too-big", f"A{MAX_ROWS + 2}")]


def test_any_grid_gives_full_rows():
    chance = random.Random(4)
    pieces = [
        "",
        "",
        "1",
        "0",
        "12",
        "200",
        "2027",
        ".",
        ",",
        "/",
        "-",
        ":",
        "%",
        "$",
        " ",
        "pm",
        "²",
        "e+",
        "TRUE",
    ]
    for _ in range(2000):
        grid = [
            [
                "".join(chance.choices(pieces, k=chance.randint(1, 4))).strip()
                for _ in range(chance.randint(0, 3))
            ]
            for _ in range(3)
        ]
        table, _ = read(grid, chance.choice(["", "de"]))
        assert all(tuple(row) == table.columns for row in table.rows)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("9:00 am", time(9)),
        ("3 March 2027", date(2027, 3, 3)),
        ("March 3, 2027", date(2027, 3, 3)),
        ("2027-03-03 00:00", date(2027, 3, 3)),
        ("1 200", 1200),
    ],
)
def test_a_space_that_does_not_break_is_a_space(text, value, space):
    assert column([text.replace(" ", space)]) == ([value], [])


@pytest.mark.parametrize(
    ("text", "value", "doubled"),
    [("£12.50", 12.5, "£25.00"), ("1.10", 1.1, "2.2"), ("15%", 0.15, "0.3"), ("1,200.5", 1200.5, "2401"), ("12", 12, "24"),
     ("(£5.00)", -5, "-£10.00"), ("(1,200.00)", -1200, "-2400"), ("CHF 12.50", 12.5, "CHF25.00"), ("R$ 5", 5, "R$10.00")],
)  # fmt: skip
def test_a_number_is_said_as_its_cell_shows_it(text, value, doubled):
    [cell], _ = column([text])
    assert (cell, show(cell), show(cell * 2)) == (value, text, doubled)


def workbook_table(tmp_path, rows, change=lambda sheet: None, locale=""):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    change(workbook.active)
    workbook.save(tmp_path / "book.xlsx")
    return read(read_book(tmp_path / "book.xlsx").tabs[0], locale)


@pytest.mark.parametrize(
    ("value", "code", "locale", "said"),
    [(1234.5, "#,##0.00\\ [$€-407]", "de-DE", "1.234,50 €"), (1.5, "General", "de-DE", "1,5"), (3.14159, "0.00", "", "3.14"),
     (0, '_("$"* #,##0.00_);_("$"* -#,##0.00_);_("$"* "-"??_)', "", "$0.00"), (0, '0;-0;"free"', "", "free"), (3, '0 "kg"', "", "3 kg")],
)  # fmt: skip
def test_a_workbook_cell_is_said_as_excel_shows_it_in_the_locale(tmp_path, value, code, locale, said):
    table, _ = workbook_table(
        tmp_path, [["x"], [value]], lambda sheet: setattr(sheet["A2"], "number_format", code), locale
    )
    assert (table.rows[0]["x"], show(table.rows[0]["x"], locale)) == (value, said)


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("Oak,£80,a/Elm,£90.50,b/Total,£170.50,", "Oak Elm"),
        ("Oak,80,a/Elm,90,b/Ash,5,c/TOTAL:,170,", "Oak Elm Ash"),
        ("Oak,80,a/Elm,90,b/Total,,", "Oak Elm"),
        ("Oak,80,a/Elm,90,b/,170,Gesamt", "Oak Elm"),
        ("Oak,80,a/Elm,tbc,b/Subtotal,80,/Ash,1,c/Fir,2,d/Subtotal,3,/Grand total,83,", "Oak Elm Ash Fir"),
        ("Shell,80,a/BP,90,b/Total,170,France", "Shell BP Total"),
        ("Shell,80,/BP,90,/Total,88,", "Shell BP Total"),
        ("Total,80,/BP,90,", "Total BP"),
        ("Shell,,/Total,,/BP,,", "Shell Total BP"),
    ],
)
def test_a_total_is_left_out_with_a_warning_and_a_row_called_total_is_kept(lines, kept):
    grid = [["name", "price", "note"], *(line.split(",") for line in lines.split("/"))]
    table, problems = read(grid)
    assert [row["name"] for row in table.rows] == kept.split()
    assert ("table-totals-row" in dict(problems)) == (len(table.rows) < len(grid) - 1)


def test_a_row_that_the_workbook_adds_up_is_left_out_whatever_its_name(tmp_path):
    rows = [["name", "price"], ["Oak", 80], ["Total", 90]]
    for formula in ("=SUM(B2:B3)", "=SUBTOTAL(109,$B$2:$B$3)"):
        table, problems = workbook_table(tmp_path, [*rows, ["All rooms", formula], ["Elm", 5], ["Ash", 6]])
        assert ([row["name"] for row in table.rows], problems) == (["Oak", "Total", "Elm", "Ash"], [])
    marked = openpyxl.worksheet.table.Table(displayName="T", ref="A1:B3", totalsRowCount=1)
    table, problems = workbook_table(tmp_path, rows, lambda sheet: sheet.add_table(marked))
    assert (table.rows, problems) == ([{"name": "Oak", "price": 80}], [])
