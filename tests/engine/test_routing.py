import pytest

from autograms_sheet.problems import RunError
from autograms_sheet.tasks.protocol import Understanding
from tests.conftest import QueuedModel

MIXED = """
    | name  | action     | instruction | transitions | conditions           |
    | hello | chat_exact | Hi          | book        | wants to book        |
    |       |            |             | long        | len(user_reply) > 20 |
    |       |            |             | book        | len(user_reply) > 10 |
    |       |            |             | other       | otherwise            |
    | book  | end        | Book        |             |                      |
    | long  | end        | Long        |             |                      |
    | other | end        | Other       |             |                      |
"""
YES_OR_NO = """
    | name | action     | instruction | transitions | conditions |
    | a    | chat_exact | Book?       | book, end   | yes; no    |
    | book | end        | Booked.     |             |            |
"""


class Rambling(QueuedModel):
    async def understand(self, question):
        return Understanding(None, "model", unusable="Lovely weather.")


def test_rules_come_first_from_the_top_at_no_cost(chat):
    talk = chat(MIXED).send("x" * 30)
    assert (talk.reply, talk.model_calls, talk.model.questions) == ("Long", 0, [])


@pytest.mark.parametrize(("decision", "reply"), [("book", "Book"), ("other", "Other")])
def test_if_no_rule_holds_the_model_picks_among_the_words(chat, decision, reply):
    talk = chat(MIXED).send("short", [decision])
    assert (talk.reply, talk.model_calls) == (reply, 1)
    assert [option.condition for option in talk.model.questions[0].options] == ["wants to book"]


def test_maybe_never_books(chat):
    talk = chat(YES_OR_NO).send("maybe", ["none"])
    assert (talk.reply, talk.done) == ("Book?", False)


def test_a_row_that_does_not_wait_takes_the_closest(chat):
    talk = chat(
        """
        | name | action | instruction | transitions | conditions  |
        | a    | decide | Which mood? | b, end      | calm; cross |
        | b    | end    | Good.       |             |             |
        """,
        decisions=["b"],
    )
    [question] = talk.model.questions
    assert (talk.reply, question.question, question.allow_none) == ("Good.", "Which mood?", False)


def test_choice_columns_take_the_closest_and_hide_the_prompt(chat):
    talk = chat("""
        | name | action     | instruction | transitions | transition question | transition choice a | transition choice b |
        | a    | set_prompt | Secret.     | b           |                     |                     |                     |
        | b    | chat_exact | Stay?       | b, quit     | Is it $user_reply?  | x > 1               | otherwise           |
    """)
    [question] = talk.send("so", ["b"]).model.questions
    assert (question.allow_none, question.question) == (False, "Is it so?")
    assert [option.condition for option in question.options] == ["x > 1", "otherwise"]
    assert "Secret" not in repr(question)


def test_any_number_of_branches_with_their_examples(chat):
    rows = "\n".join(f"| | | | t{n} | topic {n} | say {n} |" for n in range(40))
    ends = "\n".join(f"| t{n} | end | Topic {n} | | | |" for n in range(40))
    head = "| name | action | instruction | transitions | conditions | examples |"
    talk = chat(f"{head}\n| a | chat_exact | Hi | | | |\n{rows}\n{ends}").send("x", ["t37"])
    assert (talk.reply, talk.model.questions[0].options[37].examples) == ("Topic 37", ("say 37",))


def test_an_unusable_answer_goes_to_otherwise_or_fails(agent):
    talk = agent(MIXED, Rambling())
    assert talk.take(talk.interpreter.start()).send("hm").reply == "Other"
    talk = agent(YES_OR_NO, Rambling())
    with pytest.raises(RunError, match="Flow!E2"):
        talk.take(talk.interpreter.start()).send("hm")


def test_when_no_rule_holds_the_error_names_the_cell(chat):
    with pytest.raises(RunError, match=r"Flow!D2.*otherwise"):
        chat(
            "| action | instruction | transitions | conditions |\n| python | n = 1 | end, end | n > 5; n < 0 |"
        )


def test_a_rule_sees_the_answer_and_the_tables(chat):
    talk = chat(
        """
        | name  | action     | instruction | transitions | conditions                                        | save as |
        | a     | chat_exact | City?       | found, a    | [d["name"] for d in Doctors if d["city"] == city] | city    |
        | found | end        | Found.      |             |                                                   |         |
        """,
        Doctors="| name | city |\n| Li | York |",
    )
    assert [talk.send(city).reply for city in ("Bath", "York")] == ["City?", "Found."]


def test_curly_quotes_work_in_rules_and_stay_in_text(chat):
    talk = chat("""
        | name | action | instruction                    | transitions | conditions                         |
        | a    | python | plan = 'gold'<br>name = "O’Neil" | b, end    | plan == ‘gold’ and name == "O’Neil" |
        | b    | end    | It’s “ready”, $name            |             |                                    |
    """)
    assert talk.reply == "It’s “ready”, O’Neil"
