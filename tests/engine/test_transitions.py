import pytest

from autograms_sheet.problems import RunError

BY_VARIABLE = """
    | name   | action     | instruction | transitions | save as | boolean condition |
    | a      | chat_exact | Where?      | $to         | to      |                   |
    | Menu   | say        | Menu        | a           |         |                   |
    | hint.1 | say        | First       | a           |         |                   |
    | hint.2 | say        | Second      | a           |         |                   |
    | x.a    | say        | A           | a           |         | len(to) > 5       |
    | x.b    | say        | B           | a           |         |                   |
"""


@pytest.mark.parametrize(("n", "reply"), [(9, "A"), (3, "B"), (0, "C")])
def test_a_group_enters_the_first_member_that_holds_or_the_last(chat, n, reply):
    talk = chat(f"""
        | name | action          | instruction | transitions | boolean condition |
        | a    | python_function | n={n}       | x.*         |                   |
        | x.c  | chat_exact      | C           | quit        | 1 / 0             |
        | x.b  | chat_exact      | B           | quit        | n                 |
        | x.a  | chat_exact      | A           | quit        | n > 5             |
    """)
    assert talk.reply == reply


def test_a_group_with_no_conditions_enters_its_first_member(chat):
    flow = "| name | action | instruction | transitions |\n| a | decide | | x.* |\n| x.a | end | A | |\n| x.b | end | B | |"
    assert chat(flow).reply == "A"


def test_numbered_rows_count_visits_anywhere_and_then_stay_at_the_highest(chat):
    talk = chat("""
        | name   | action         | instruction | transitions |
        | a      | local_function | f()         |             |
        |        | chat_exact     | Again?      | a           |
        | f()    | decide         |             | hint.n      |
        | hint.1 | say            | One         | return      |
        | hint.2 | say            | Two         | return      |
        | hint.3 | say            | Three       | return      |
    """)
    replies = [talk.reply, *(talk.send("yes").reply for _ in range(3))]
    assert [reply.split()[0] for reply in replies] == ["One", "Two", "Three", "Three"]


def test_a_variable_names_a_row_a_pattern_or_the_end(chat):
    talk = chat(BY_VARIABLE)
    reached = [talk.send(to).visited[0] for to in ("menu", "hint.1", "hint.n", "x.*")]
    assert reached == ["Menu", "hint.1", "hint.2", "x.b"]
    assert talk.send("quit").done


@pytest.mark.parametrize("text", ["nowhere", "return 1 + 1", "$to", "y.*", ""])
def test_a_variable_that_names_nothing_fails_at_its_cell(chat, text):
    with pytest.raises(RunError, match="Flow!D2"):
        chat(BY_VARIABLE).send(text)


def test_a_variable_may_hold_a_bare_return_as_in_the_old_format(agent):
    talk = agent("""
        | name  | action          | instruction | transitions |
        | f(to) | python_function | 42          | $to         |
    """)
    assert talk.call("f", "return") == 42


def test_blank_and_next_go_down_and_after_a_tabs_last_row_end(chat):
    talk = chat(
        "| action | instruction | transitions |\n| say | A | |\n| say | B | Next |\n| say | C | |",
        More="| name | action | instruction |\n| d | say | D |",
    )
    assert (talk.reply, talk.done) == ("A\n\nB\n\nC", True)


@pytest.mark.parametrize("name", ["next", "end", "quit", "resume", "return", "closest"])
def test_a_row_named_like_a_keyword_wins(chat, name):
    talk = chat(f"""
        | name   | action | instruction | transitions |
        | a      | decide |             | {name}      |
        | b      | end    | Wrong       |             |
        | {name} | end    | Right       |             |
    """)
    assert talk.reply == "Right"


def test_after_a_chat_row_quit_gives_no_reply(chat):
    talk = chat("| name | action | instruction | transitions |\n| a | chat_exact | Bye | quit |")
    assert not talk.done
    assert (talk.send("Bye").reply, talk.visited, talk.done) == (None, [], True)


def test_a_bare_return_on_a_chat_row_gives_the_agents_reply(chat):
    talk = chat("""
        | name | action     | instruction | transitions |
        | a    | function   | r=f()       | quit        |
        | f()  | chat_exact | Hello       | return      |
    """)
    assert talk.send("Hi").variables == {"r": "Hello"}


def test_end_inside_a_call_ends_the_conversation(chat):
    talk = chat("| name | action | instruction |\n| a | call | f() |\n| | end | No |\n| f() | end | Bye |")
    assert (talk.reply, talk.done) == ("Bye", True)


def test_the_last_output_is_that_of_the_row_before(chat):
    talk = chat(
        "| action | instruction |\n| python | 2 + 3 |\n| decide | |\n| end | $_last_variable_output |"
    )
    assert talk.reply == "5"
