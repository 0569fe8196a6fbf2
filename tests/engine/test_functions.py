import pytest

from autograms_sheet import load
from autograms_sheet.problems import RunError
from tests.engine.prompts import prompt

SCOPES = """
    | name | action        | instruction               | transitions |
    | a    | set_prompt    | Outer prompt.             |             |
    |      | python        | outer = 1                 |             |
    |      | chat_exact    | Outer history.            |             |
    |      | SCOPE         | r = f(5)                  |             |
    |      | chat          | After.                    | end         |
    | f(p) | thought       | Inside.?{ Saw $outer.}    |             |
    |      | append_prompt | Inner prompt.             |             |
    |      | python        | outer = 2<br>inner = 3    | return p    |
"""


@pytest.mark.parametrize(
    ("scope", "sees", "keeps"),
    [("function", True, False), ("local_function", False, False), ("global_function", True, True)],
)
def test_what_each_scope_sees_and_keeps(chat, scope, sees, keeps):
    talk = chat(SCOPES.replace("SCOPE", scope)).send("Pending message.", generations=["Inner thought.", "Ok"])
    inside, after = prompt(talk, 0), prompt(talk, 1)
    assert [text in inside for text in ("Saw 1.", "Outer history.", "Outer prompt.")] == [sees] * 3
    assert [text in after for text in ("Inner thought.", "Inner prompt.")] == [keeps] * 2
    assert "Pending message." in inside and "Outer prompt." in after and "Outer history." in after
    assert talk.variables == ({"outer": 2, "inner": 3, "p": 5, "r": 5} if keeps else {"outer": 1, "r": 5})


def test_a_function_inside_a_local_one_sees_no_further_than_it(chat):
    talk = chat("""
        | name | action         | instruction       | transitions |
        | a    | python         | top = 1           |             |
        |      | local_function | f(2)              | end         |
        | f(p) | call           | g()               | return      |
        | g()  | say            | ?{top $top}p $p   | return      |
    """)
    assert talk.reply == "p 2"


def test_keywords_and_omitted_arguments(agent):
    talk = agent(
        "| name | action | instruction | transitions |\n| f(a, b) | thought_exact | $a?{ $b} | return |"
    )
    assert [talk.call("f", 1), talk.call("f", b=2, a=1), talk.call("F()", 1, b=3)] == ["1", "1 2", "1 3"]
    for arguments, keywords in [((1, 2, 3), {}), ((1,), {"a": 2}), ((), {"c": 1})]:
        with pytest.raises(RunError, match=r"f\(a, b\)"):
            talk.call("f", *arguments, **keywords)


@pytest.mark.parametrize("scope", ["function", "local_function"])
def test_recursion_200_deep(agent, scope):
    talk = agent(f"""
        | name     | action  | instruction      | transitions    | conditions |
        | total(n) | decide  |                  | return 0, next | n == 0     |
        |          | {scope} | r = total(n - 1) | return r + n   |            |
    """)
    assert talk.call("total", 200) == 20100


@pytest.mark.parametrize("change", ["list.append(ys, 3)", "ys.extend([3])", "ys += [3]"])
def test_lists_are_passed_by_reference(chat, change):
    talk = chat(f"""
        | name  | action         | instruction | transitions |
        | a     | python         | xs = [1, 2] |             |
        |       | local_function | f(xs)       | end         |
        | f(ys) | python         | {change}    | return      |
    """)
    assert talk.variables == {"xs": [1, 2, 3]}


def test_for_each_talks_across_turns_and_saves_the_list(chat):
    talk = chat(
        """
        | name    | action     | instruction        | transitions | for each       | save as |
        | a       | call       | quiz(q["text"])    |             | q in Questions | answers |
        |         | call       | quiz(q)            |             | q in []        | none    |
        |         | end        | {{ answers }}      |             |                |         |
        | quiz(t) | chat_exact | $t                 | return said |                | said    |
        """,
        Questions="| text |\n| One? |\n| Two? |",
    )
    assert (talk.reply, talk.variables["t"]) == ("One?", "One?")
    assert talk.send("a").reply == "Two?"
    assert talk.send("b").variables == {"answers": ["a", "b"], "none": []}


def test_for_each_over_what_is_not_a_list_names_the_cell(chat):
    with pytest.raises(RunError, match="Flow!E2"):
        chat("""
            | name | action | instruction | transitions | for each |
            | a    | call   | f(q)        | end         | q in 5   |
            | f(q) | say    | $q          | return      |          |
        """)


def test_the_call_row_branches_on_what_was_returned(chat):
    talk = chat("""
        | name | action | instruction | transitions | conditions |
        | a    | call   | ok = f()    | good, end   | ok         |
        | good | end    | Good.       |             |            |
        | f()  | decide |             | return True |            |
    """)
    assert talk.visited == ["a", "f()", "good"]


def test_a_variable_may_hold_a_call_but_no_code(chat):
    flow = """
        | name | action     | instruction | transitions | save as |
        | a    | chat_exact | Call?       |             | v       |
        |      | call       | r=$v        | a           |         |
        | f(n) | decide     |             | return n    |         |
    """
    assert chat(flow).send("f([1, -2])").variables["r"] == [1, -2]
    for text in ("f(len('abc'))", "g(1)", "f(1, 2)", "hello there", "f(", "f(...)"):
        with pytest.raises(RunError, match="Flow!C3"):
            chat(flow).send(text)


def test_a_call_from_outside_cannot_wait(agent):
    with pytest.raises(RunError, match=r"Flow!C2.*waits"):
        agent("| name | action | instruction | transitions |\n| f() | chat_exact | Hi | return |").call("f")


def test_an_imported_function_uses_its_own_rows_and_tables(sheet_file):
    sheet_file(
        """
        | name     | action | instruction | transitions                |
        | price(n) | decide |             | last                       |
        | last     | decide |             | return n * Rates[0]["fee"] |
        """,
        "library.xlsx",
        Rates="| fee |\n| 30 |",
    )
    path = sheet_file(
        "| name | action | instruction |\n| a | call | x = price(2) |\n| last | end | $x, not {{ Rates[0].fee }} |",
        settings={"import": "library.xlsx"},
        Rates="| fee |\n| 1 |",
    )
    assert load(path).start().reply == "60, not 1"
