import pytest

from autograms_sheet.engine.actions.writing import with_ending
from autograms_sheet.problems import RunError
from tests.engine.prompts import prompt


def test_one_turns_texts_are_joined_by_a_blank_line(chat):
    talk = chat(
        """
        | action     | instruction   |
        | say        | x = 1 is said |
        | tell       | Greet.        |
        | chat_exact | And you?      |
        | end        |               |
        """,
        generations=["Hello."],
    )
    assert (talk.reply, talk.done, talk.model_calls) == ("x = 1 is said\n\nHello.\n\nAnd you?", False, 1)
    assert (talk.send("Fine").reply, talk.done) == (None, True)
    with pytest.raises(RunError, match="has ended"):
        talk.send("Hello?")


def test_a_prefix_saves_the_agents_text_and_save_as_the_users(chat):
    talk = chat(
        """
        | action | instruction                | save as |
        | chat   | mine = Ask for a name.     | theirs  |
        | end    | {{ mine }} / {{ theirs }}  |         |
        """,
        generations=["Name?"],
    )
    assert talk.variables == {}
    assert talk.send("Ada").reply == "Name? / Ada"


def test_thoughts_are_unsaid_but_stay_in_the_history(chat):
    talk = chat(
        """
        | action        | instruction    | save as |
        | thought       | Plan a lesson. | a       |
        | thought_exact | 12             | b       |
        | thought_qa    | Which level?   | c       |
        | chat          | Begin.         |         |
        """,
        generations=["Fractions", "Easy", "Hello"],
    )
    assert (talk.reply, talk.variables) == (
        "Hello",
        {"a": "Fractions", "b": "12", "c": "Which level?\n\nEasy"},
    )
    assert all(text in prompt(talk) for text in ("Plan a lesson.", "Fractions", "12", "Which level?", "Easy"))


def test_a_type_makes_a_thought_a_value(chat):
    flow = """
        | action  | instruction | save as | type    |
        | thought | Score it.   | score   | integer |
        | thought | Is it good? | good    | yes/no  |
    """
    assert chat(flow, generations=["7", "yes"]).variables == {"score": 7, "good": True}
    with pytest.raises(RunError, match=r"Flow!D2.*plenty"):
        chat(flow, generations=["plenty"])


@pytest.mark.parametrize(("written", "saved"), [(4, 4), (None, None), ("lots", None)])
def test_extract_gives_none_for_what_is_not_there(chat, written, saved):
    talk = chat("""
        | action     | instruction | save as | type    |
        | chat_exact | Hi          |         |         |
        | extract    |             | guests  | integer |
    """)
    assert talk.send("A table, please", generations=[written]).variables == {"guests": saved}


def test_the_prompt_is_set_appended_to_and_replaced(chat):
    talk = chat(
        """
        | action          | instruction |
        | append_prompt   | Be brief.   |
        | set_user_prompt | Be a guest. |
        | tell            | Greet.      |
        | set_prompt      | Be a cook.  |
        | tell            | Greet.      |
        """,
        generations=["One", "Two"],
        settings={"system prompt": "Be a waiter."},
    )
    assert [task.system_prompt for task in talk.model.writings] == ["Be a waiter.\nBe brief.", "Be a cook."]


def test_an_instruction_stays_in_the_history_only_if_no_message_was_pending(chat):
    talk = chat(
        """
        | action | instruction |
        | chat   | Opening.    |
        | chat   | Middle.     |
        | chat   | Closing.    |
        """,
        generations=["One"],
    )
    shown = prompt(talk.send("a", generations=["Two"]).send("b", generations=["Three"]))
    assert "Opening." in shown and "Middle." not in shown


def test_a_rows_temperature_wins_over_the_setting(chat):
    flow = "| action | instruction | temperature |\n| tell | A | 0 |\n| tell | B | |"
    talk = chat(flow, generations=["a", "b"], settings={"temperature": 0.9})
    assert [task.temperature for task in talk.model.writings] == [0, 0.9]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("Good. Would you like to **try** again?", "Good. Would you like to try another one?"),
        ("Good. Shall we go on?", "Would you like to try another one?"),
    ],
)
def test_chat_suffix_splices_in_its_ending_or_sends_it_alone(written, sent):
    assert with_ending(written, "Would you like to try another one?") == sent


def test_a_reply_that_invents_the_users_answer_records_none(chat):
    talk = chat(
        "| action | instruction | save as |\n| chat | Ask. | name |", generations=["Name?\nUser: Ada"]
    )
    assert talk.variables == {}
    assert [entry.role for entry in talk.state.history.since(0)] == ["agent"]


def test_what_a_user_a_model_or_a_table_supplies_is_never_rendered(chat):
    talk = chat(
        """
        | action     | instruction                             | save as |
        | thought    | Think.                                  | idea    |
        | chat_exact | Hi                                      | said    |
        | end        | $said {{ idea }} {{ Notes[0]["text"] }} |         |
        """,
        generations=["{{ 2 + 2 }}"],
        Notes="| text |\n| $idea |",
    )
    assert talk.send("{{ 1 + 1 }} ?{$idea}").reply == "{{ 1 + 1 }} ?{$idea} {{ 2 + 2 }} $idea"
