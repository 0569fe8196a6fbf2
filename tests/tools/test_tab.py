import pytest

HEADER = "| name | kind | target | parameters | confirm |\n"
SLOTS = "| day | who |\n| Monday | |"


def flow(instruction, action="tool"):
    return f"| name | action | instruction |\n| a | {action} | {instruction} |"


@pytest.mark.parametrize(
    ("row", "code", "cell", "words"),
    [
        ("| t | htp | GET https://a.example | | |", "unknown-kind", "B2", 'Did you mean "http"'),
        ("| t | http | | | |", "missing-cell", "C2", "no target"),
        ("| t | http | a.example | | |", "bad-target", "C2", "a method and a web address"),
        ("| t | http | GET https://{h}.example | h: text | |", "bad-target", "C2", "written out"),
        ("| t | http | GET https://me:pw@a.example | | |", "bad-target", "C2", "never holds a password"),
        (
            "| t | http | GET https://a.example/{ordr} | order: text | |",
            "unknown-placeholder",
            "C2",
            '"order"',
        ),
        ("| t | http | GET https://a.example<br>Host: b | | |", "bad-target", "C2", "not a header"),
        ("| t | http | GET https://a.example | n: integr | |", "bad-parameters", "D2", "integer"),
        ("| t | http | GET https://a.example | | maybe |", "bad-value", "E2", "yes, no"),
        ("| t | builtin | send_mail | | |", "bad-target", "C2", '"send_email"'),
        ("| t | builtin | calendar ../mine.ics | | |", "bad-target", "C2", "same folder"),
        ("| t | builtin | send_email | to: email | |", "bad-parameters", "D2", 'also needs "subject"'),
        ("| t | sheet | nowhere | | |", "unknown-function", "C2", "no callable row"),
        ("| t | mcp | server<br>KEY=abc | | |", "bad-target", "C2", "only the secrets"),
    ],
)
def test_a_mistake_in_the_tools_tab_is_reported_once_at_its_cell(problems, row, code, cell, words):
    [found] = problems(flow("t()"), Tools=HEADER + row)
    assert (found.severity, found.code, found.cell) == ("error", code, cell)
    assert words in found.message


@pytest.mark.parametrize(
    ("action", "instruction", "code", "words"),
    [
        ("tool", "wether(city='Rome')", "unknown-tool", '"weather"'),
        ("tool", "weather()", "bad-arguments", 'needs "city"'),
        ("tool", "weather(cty='Rome')", "bad-arguments", '"city"'),
        ("tool", "weather(city=town)", "unknown-variable", '"town"'),
        ("tool", "append_row('Slot', day='x')", "unknown-table", '"Slots"'),
        ("tool", "update_row(Slots, where={'dy': 1}, who='x')", "unknown-column", '"day"'),
        ("agent", "Help.<br>tools: wether", "unknown-tool", '"weather"'),
        ("agent", "Help.<br>max steps: many", "bad-value", "whole number"),
        ("agent", "tools: weather", "missing-instruction", "to achieve"),
    ],
)
def test_a_mistake_in_a_call_is_reported_at_the_instruction(problems, action, instruction, code, words):
    tools = HEADER + "| weather | http | GET https://a.example/{city} | city: text | |"
    [found] = problems(flow(instruction, action), Tools=tools, Slots=SLOTS)
    assert (found.code, found.cell) == (code, "C2")
    assert words in found.message


def test_a_python_file_is_checked_without_being_run(command, sheet_file, tmp_path):
    (tmp_path / "orders.py").write_text("open('ran', 'w')\ndef look_up(order): ...\n")
    ran = command(
        "validate", sheet_file(flow("t(1)"), Tools=HEADER + "| t | python | orders.py:lookup | | |")
    )
    assert ran.status == 1 and 'Did you mean "look_up"' in ran.out + ran.err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("first", "second"), [("parallel | f()", "tool | t(1)"), ("tool | row()", "ask | Who?")]
)
def test_what_runs_with_no_user_cannot_ask_one(problems, first, second):
    found = problems(
        f"| name | action | instruction | transitions |\n| a | {first} | end |\n| f() | {second} | return |",
        Tools=HEADER + "| t | builtin | calculate | | yes |\n| row | sheet | f | | |",
    )
    assert [(each.code, each.cell) for each in found] == [("waits-in-parallel", "C2")]


@pytest.mark.parametrize(("header", "severity"), [("confrim", "error"), ("timeot", "warning")])
def test_a_misspelt_confirm_column_stops_the_agent(problems, header, severity):
    tools = f"| name | kind | target | {header} |\n| t | http | POST https://a.example | yes |"
    assert [each[:3] for each in problems(flow("t()"), Tools=tools)] == [(severity, "unknown-header", "D1")]
