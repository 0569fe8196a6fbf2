import pytest

from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.prompted import PromptedModel
from tests.engine.fakes import FakeLanguageModel


def test_on_error_goes_on_with_the_message(chat):
    talk = chat("""
        | name | action | instruction | on error |
        | a    | python | x = 1 / 0   | oops     |
        |      | end    | Fine.       |          |
        | oops | end    | $error      |          |
    """)
    assert "divides by zero" in talk.reply and "x" not in talk.variables


def test_a_failure_in_a_call_goes_to_the_nearest_caller_with_on_error(chat):
    talk = chat("""
        | name | action | instruction | transitions | on error |
        | a    | call   | f(1)        | end         | oops     |
        | oops | end    | Sorry.      |             |          |
        | f(n) | call   | g()         | return      |          |
        | g()  | python | [][n]       | return      |          |
    """)
    assert (talk.reply, list(talk.variables)) == ("Sorry.", ["error"])


def test_a_failed_cell_changes_nothing_even_with_on_error(chat):
    talk = chat("""
        | action | instruction                    | on error |
        | python | xs = [1]<br>n = 0              |          |
        | python | xs.append(2)<br>n = 5<br>1 / 0 | next     |
        | end    | $xs $n                         |          |
    """)
    assert talk.reply == "1 0"


def test_a_failed_turn_changes_nothing_and_can_be_tried_again(chat):
    talk = chat("""
        | action     | instruction  |
        | python     | xs = []      |
        | chat_exact | Hi           |
        | python     | xs.append(1) |
        | set_prompt | Changed.     |
        | say        | Wait.        |
        | chat       | Reply.       |
    """)
    before = dump_state(talk.state)
    with pytest.raises(RunError, match="Flow!B7"):
        talk.send("Hello")
    assert dump_state(talk.state) == before
    assert (talk.send("Hello", generations=["Ok"]).reply, talk.variables) == ("Wait.\n\nOk", {"xs": [1]})


def test_the_step_limit_names_the_rows_and_the_session_goes_on(chat):
    flow = """
        | name | action     | instruction         | transitions | conditions | on error |
        | a    | chat_exact | Number?             |             |            |          |
        |      | python     | n = int(user_reply) |             |            |          |
        | down | python     | n = n - 1           |             |            | a        |
        | test | decide     |                     | a, down     | n == 0     | a        |
    """
    talk = chat(flow, settings={"max steps": 50})
    with pytest.raises(RunError, match=r'"down".*"test".*max steps'):
        talk.send("100")
    assert talk.send("3").reply == "Number?"
    assert chat(flow).send("4990").variables == {"n": 0}


def test_an_on_error_loop_is_stopped(chat):
    with pytest.raises(RunError, match="max steps"):
        chat(
            "| name | action | instruction | on error |\n| a | python | 1 / 0 | a |",
            settings={"max steps": 20},
        )


def test_a_variable_that_is_not_set_yet_names_the_cell(chat):
    with pytest.raises(RunError, match=r'Flow!B2: "x" has no value yet'):
        chat("| action | instruction |\n| say | {{ x }} |\n| python | x = 1 |")


def test_a_long_message_is_taken_and_a_huge_one_refused(chat):
    talk = chat("| name | action | instruction | transitions |\n| a | chat_exact | Hi | a |")
    assert talk.send("x" * 32_000).reply == "Hi"
    with pytest.raises(RunError, match="too long"):
        talk.send("x" * 1_000_000)


@pytest.mark.parametrize("kind", ["text", "list", "integer"])
def test_a_value_that_was_cut_short_is_not_saved(chat, kind):
    model = PromptedModel(FakeLanguageModel(Completion('{"value": "12 High Str', Usage(1), cut_short=True)))
    with pytest.raises(RunError, match="Flow!B2: The model's value was cut short"):
        chat(f"| action | instruction | save as | type |\n| extract | Where? | place | {kind} |", model=model)


def test_skipping_an_answer_hides_no_failure_of_a_rule_about_something_else(chat):
    talk = chat("""
        | name | action | instruction | transitions | conditions          | save as | type    | optional |
        |      | python | n = 0       |             |                     |         |         |          |
        | a    | ask    | Age?        | a, a, end   | age < 16; 9 / n > 1 | age     | integer | yes      |
    """)
    with pytest.raises(RunError, match=r"Flow!E3: .*divides by zero"):
        talk.send("skip")
