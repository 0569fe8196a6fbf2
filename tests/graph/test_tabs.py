import pytest

from autograms_sheet import load
from autograms_sheet.graph.build import build_graph
from autograms_sheet.runtime.loading import check_source
from autograms_sheet.sheets.read import read_book

FLOW = "| name | action | instruction |\n| a | end | A |"
LIBRARY = "| name | action | instruction | transitions |\n| f() | decide | | return {} |"


def test_headers_come_in_any_order_and_spelling_below_title_rows(chat):
    talk = chat("""
        | My agent   |             |             |           |       |          |
        |            |             |             |           |       |          |
        | Transition | INSTRUCTION | Action_Type | Node Name | Owner | Notes    |
        | b          | A           | SAY         | a         | Sam   |          |
        |            |             |             |           |       | A remark |
        |            | B           | Chat Exact  | B         |       |          |
    """)
    assert (talk.reply, talk.visited) == ("A\n\nB", ["a", "B"])


def test_the_start_is_the_setting_then_start1_then_the_first_row(graph):
    more = "| name | action | instruction |\n| start1 | end | |\n| z | end | |"
    assert graph(FLOW).start == "a"
    assert graph(FLOW, More=more).start == "start1"
    assert graph(FLOW, More=more, settings={"Start": "Z"}).start == "z"


def test_flow_tabs_share_one_set_of_names(chat, problems):
    assert chat("| action | instruction | transitions |\n| say | Hi | a |", More=FLOW).reply == "Hi\n\nA"
    assert [each.code for each in problems(FLOW, More=FLOW)] == ["duplicate-name"]


def test_a_table_is_read_only_if_a_cell_uses_it(graph, chat):
    assert not graph(FLOW, Staff="| id | id |\n| 1 | 2 |").namespaces[""].tables
    talk = chat(
        "| action | instruction |\n| python | x = our_staff[0] |",
        **{"Our Staff": "| id | age |\n| 007 | 30 |"},
    )
    assert talk.variables == {"x": {"id": "007", "age": 30}}


@pytest.mark.parametrize(
    ("columns", "reply"),
    [
        ("", "2"),
        ("state_category |", "{{ 1 + 1 }}"),
        ("state_category | notes |", "{{ 1 + 1 }}"),
        ("state_category | save as |", "2"),
    ],
)
def test_a_sheet_of_only_old_columns_has_no_jinja(chat, columns, reply):
    assert chat(f"| action | instruction | {columns}\n| chat_exact | {{{{ 1 + 1 }}}} |").reply == reply


def test_settings_are_read(graph):
    written = {
        "Title": "Desk",
        "max_steps": "20,000",
        "temperature": "0,5",
        "corrections": "Off",
        "format": 1,
    }
    built = graph(FLOW, settings=written)
    settings = built.settings
    assert (built.title, settings.max_steps, settings.temperature, settings.corrections) == (
        "Desk",
        20000,
        0.5,
        False,
    )


@pytest.mark.parametrize(
    ("rows", "problem", "words"),
    [
        ("| titel | A |", ("warning", "unknown-setting", "A2"), '"title"'),
        ("| api key | abc |", ("warning", "unknown-setting", "A2"), "never holds a key"),
        ("| base_url | x |", ("warning", "unknown-setting", "A2"), "never holds a key"),
        ("| title | A |\n| Title | B |", ("error", "duplicate-setting", "A3"), "row 2"),
        ("| max steps | 0 |", ("error", "bad-setting", "B2"), "whole number"),
        ("| corrections | maybe |", ("error", "bad-setting", "B2"), "yes or no"),
        ("| format | 2 |", ("error", "bad-setting", "B2"), "Upgrade"),
        ("| start | zzz |", ("error", "unknown-target", "B2"), "zzz"),
        ("| start | end |", ("error", "bad-setting", "B2"), "name of a row"),
        ("| system prompt | Be $who |", ("error", "unknown-variable", "B2"), "who"),
        (
            "| system prompt | Be kind. |\n| | Be brief. |",
            ("warning", "unknown-setting", "A3"),
            "no setting beside it",
        ),
    ],
)
def test_a_mistake_in_the_settings(problems, rows, problem, words):
    [found] = problems(FLOW, Settings=f"| setting | value |\n{rows}")
    assert found[:3] == problem and words in found.message


def test_a_misspelt_settings_tab_is_noticed(problems):
    assert [each.code for each in problems(FLOW, Setings="| setting | value |")] == ["unknown-tab"]


def test_a_missing_import_is_reported_at_its_cell(sheet_file):
    [found] = check_source(sheet_file(FLOW, settings={"import": "gone.xlsx"}))[1]
    assert (found.code, str(found.address), "gone.xlsx" in found.message) == (
        "bad-import",
        "Settings!B2",
        True,
    )


def test_a_problem_in_an_import_names_its_file(sheet_file):
    sheet_file(LIBRARY.format("nope"), "library.csv")
    [found] = check_source(sheet_file(FLOW, settings={"import": "library.csv"}))[1]
    assert found.code == "unknown-variable" and "library.csv" in str(found.address)


def test_two_imports_with_one_name_are_told_apart_and_may_import_each_other(sheet_file):
    sheet_file(LIBRARY.format(1), "one.xlsx", settings={"import": "two.xlsx"})
    sheet_file(LIBRARY.format(2), "two.xlsx", settings={"import": "one.xlsx"})
    flow, settings = "| action | instruction |\n| call | x = {}() |", {"import": "one.xlsx\ntwo.xlsx"}
    [found] = check_source(sheet_file(flow.format("f"), settings=settings))[1]
    assert found.code == "ambiguous-name" and "one.f or two.f" in found.message
    assert load(sheet_file(flow.format("two.f"), "b.xlsx", settings=settings)).start().variables == {"x": 2}


def test_an_imported_files_name_may_have_a_comma(sheet_file):
    sheet_file(LIBRARY.format(1), "prices, 2026.csv")
    assert load(sheet_file(FLOW, settings={"import": "prices, 2026.csv"})).call("f") == 1


def test_a_settings_name_that_shows_an_error_is_not_taken_for_a_remark(tmp_path):
    (tmp_path / "Flow.csv").write_text("action,instruction\nchat,Hi\n")
    (tmp_path / "Settings.csv").write_text("setting,value\n#REF!,5\n# tries,#REF!\n")
    found = build_graph(read_book(tmp_path))[1]
    assert [(each.code, str(each.address)) for each in found] == [("excel-error", "Settings!A2")]
