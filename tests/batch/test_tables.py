"""What goes into a batch, and what comes out."""

from datetime import date, datetime

import openpyxl
import pytest

from tests.batch.conftest import read_csv

SHEET = """
    | name                     | action | instruction         | transitions |
    | total(unit_price, count) | python | unit_price * count  | return      |
    | share(n)                 | python | 12 // n             | return      |
    | same(x)                  | python | x                   | return      |
    | kind(x)                  | python | repr(x)             | return      |
    | pair(x)                  | python | [x, {"é": None}]    | return      |
    | long(x)                  | python | "a" * x             | return      |
    | parts(x)                 | python | {"n": x, "day" if x > 1 else "tags": [x]} if x else 12 | return |
    | think(x)                 | thought | {{ x }}            | return      |
"""


@pytest.fixture
def batch(command, sheet_file, tmp_path):
    def run(table, call, *more, out="out.csv"):
        return command("batch", sheet_file(SHEET), table, "--call", call, "-o", tmp_path / out, *more)

    return run


def workbook_file(path, **tabs):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in tabs.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def values(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_columns_are_matched_by_name_and_the_rest_carried_along(batch, table_file, tmp_path):
    ran = batch(table_file("id,COUNT,,Unit price", "007,2,loose,1.50", "NA,3,,2.00"), "total")
    assert ran.status == 0
    assert read_csv(tmp_path / "out.csv") == [
        ["id", "COUNT", "", "Unit price", "result", "error"],
        ["007", "2", "loose", "1.50", "3", ""],
        ["NA", "3", "", "2.00", "6", ""],
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent.xlsx", "out.csv", "rows.csv"]


@pytest.mark.parametrize(
    ("cells", "seen"),
    [
        (["007", "12"], ["'007'", "'12'"]),
        (["NA", "None", "nan"], ["'NA'", "'None'", "'nan'"]),
        (["1", "20"], ["1", "20"]),
        (["2025-03-04"], ["datetime.date(2025, 3, 4)"]),
    ],
)
def test_arguments_are_typed_as_in_a_data_table(batch, table_file, tmp_path, cells, seen):
    batch(table_file("x", *cells), "kind")
    assert [row[1] for row in read_csv(tmp_path / "out.csv")[1:]] == seen


def test_a_missing_column_is_pinned_before_anything_is_written(batch, table_file, tmp_path):
    ran = batch(table_file("count,unit prize", "1,2"), "total")
    assert ran.status == 1
    assert 'rows!B1: total(unit_price, count) needs a column named "unit_price"' in ran.err
    assert 'Rename "unit prize"' in ran.err
    assert not list(tmp_path.glob("*out*"))


def test_an_unknown_callable_gets_a_suggestion(batch, table_file):
    ran = batch(table_file("n", "1"), "shar")
    assert (ran.status, 'Did you mean "share(n)"' in ran.err) == (1, True)


def test_a_failed_row_does_not_stop_the_others(batch, table_file, tmp_path):
    ran = batch(table_file("n", "4", "0", "6"), "share")
    _, first, failed, last = read_csv(tmp_path / "out.csv")
    assert (first, failed[:2], last) == (["4", "3", ""], ["0", ""], ["6", "2", ""])
    assert failed[2].startswith("Flow!C3: ") and "divides by zero" in failed[2]
    assert (ran.status, "Row 3 failed" in ran.err, "1 of 3 rows failed" in ran.err) == (1, True, True)


def test_a_broken_cell_fails_only_a_row_that_needs_it(batch, tmp_path):
    rows = [["n", "note"], [4, "#REF!"], ["#DIV/0!", "b"], ["=1+1", "c"]]
    batch(workbook_file(tmp_path / "in.xlsx", Rows=rows), "share")
    _, good, error, formula = read_csv(tmp_path / "out.csv")
    assert good == ["4", "#REF!", "3", ""]
    assert error[3].startswith("Rows!A3: this cell shows an error")
    assert formula[3].startswith("Rows!A4: this formula has no stored result")


def test_text_never_becomes_a_formula(batch, table_file, tmp_path):
    table = table_file("x", "=1+1", "@SUM(A1)")
    batch(table, "same")
    assert read_csv(tmp_path / "out.csv")[1:] == [["'=1+1", "'=1+1", ""], ["'@SUM(A1)", "'@SUM(A1)", ""]]
    batch(table, "same", out="out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2][:2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s")] * 2


def test_a_workbook_keeps_its_numbers_dates_and_codes(batch, tmp_path):
    rows = [
        ["Orders"],
        [],
        ["code", "x", "cost", "paid"],
        ["007", date(2025, 3, 4), 1.5, True],
        ["NA", None, 2, False],
    ]
    ran = batch(
        workbook_file(tmp_path / "in.xlsx", Notes=[["about"], ["us"]], Orders=rows), "same", out="out.xlsx"
    )
    day = datetime(2025, 3, 4)
    assert values(tmp_path / "out.xlsx") == [
        ["code", "x", "cost", "paid", "result", "error"],
        ["007", day, 1.5, True, day, None],
        ["NA", None, 2, False, None, None],
    ]
    assert '"Orders" is the first that fits' in ran.err


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_spread_gives_each_key_a_column(batch, table_file, tmp_path, out):
    batch(table_file("x", 1, 0, 2), "parts", "--spread", out=out)
    rows = (read_csv if out == "out.csv" else values)(tmp_path / out)
    assert [["" if cell is None else str(cell) for cell in row] for row in rows] == [
        ["x", "result", "error", "result.n", "result.tags", "result.day"],
        ["1", '{"n": 1, "tags": [1]}', "", "1", "[1]", ""],
        ["0", "12", "", "", "", ""],
        ["2", '{"n": 2, "day": [2]}', "", "2", "", "[2]"],
    ]


def test_spread_says_when_it_has_nothing_to_do(batch, table_file):
    ran = batch(table_file("x", 1), "same", "--spread")
    assert (ran.status, "added no columns" in ran.err) == (0, True)


def test_failures_are_summed_up_by_reason(batch, table_file):
    summary = batch(table_file("n,id", ",a", "0,b", "4,c", "0,d"), "share").err.partition(
        "3 of 4 rows failed"
    )[2]
    first, second = summary.splitlines()[1:]
    assert first.startswith("  2 rows, from row 3: Flow!C3: ") and "divides by zero" in first
    assert second.startswith("  1 row, from row 2: ")


def test_another_agent_is_never_replaced_by_results(batch, table_file, sheet_file):
    before = (other := sheet_file(SHEET, name="other.xlsx")).read_bytes()
    assert "is an agent" in batch(table_file("n", 4), "share", out=other.name).err
    assert other.read_bytes() == before


def test_a_list_is_written_as_json(batch, table_file, tmp_path):
    batch(table_file("x", "1"), "pair")
    assert read_csv(tmp_path / "out.csv")[1][1] == '[1, {"é": null}]'


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_a_result_too_long_for_a_cell_costs_no_other(batch, table_file, tmp_path, out):
    ran = batch(table_file("x", "2", "200000"), "long", out=out)
    rows = (read_csv if out == "out.csv" else values)(tmp_path / out)
    assert (rows[1][1], "cut short" in rows[2][1], "first in row 3" in ran.err) == ("aa", True, True)
    assert "".join(cell.partition(" … (cut short")[0] for cell in rows[2][1:] if cell) == "a" * 200_000
    assert rows[0][:4] == ["x", "result", "error", "result (part 2)"]


def test_a_table_with_no_rows_gives_only_headings(batch, table_file, tmp_path):
    assert batch(table_file("n"), "share").status == 0
    assert read_csv(tmp_path / "out.csv") == [["n", "result", "error"]]


def test_an_earlier_result_column_is_kept(batch, table_file, tmp_path):
    batch(table_file("n,Result", "4,old"), "share")
    assert read_csv(tmp_path / "out.csv") == [["n", "Result", "result 2", "error 2"], ["4", "old", "3", ""]]


@pytest.mark.parametrize(
    ("out", "reason"),
    [
        ("rows.csv", "would change"),
        ("agent.xlsx", "would change"),
        ("out.pdf", ".xlsx or .csv"),
        ("no/out.csv", "no folder"),
    ],
)
def test_a_bad_destination_is_refused_first(batch, table_file, tmp_path, out, reason):
    ran = batch(table_file("n", "4"), "share", out=out)
    assert (ran.status, reason in ran.err, "Rows" in ran.err) == (1, True, False)
    assert read_csv(tmp_path / "rows.csv") == [["n"], ["4"]]


@pytest.mark.parametrize(("turns", "results"), [(["a"], ["a", "a", "a"]), (["a", "b"], ["a", "b", ""])])
def test_each_row_plays_its_own_turn_of_a_script(batch, table_file, script_file, tmp_path, turns, results):
    batch(
        table_file("x", "1", "1", "3"),
        "think",
        "--model",
        script_file(*({"generations": [each]} for each in turns)),
    )
    rows = read_csv(tmp_path / "out.csv")[1:]
    assert [row[1] for row in rows] == results
    assert ("run out of generations in turn 2" in rows[2][2]) == (len(turns) == 2)
