import pytest

FLOW = """
    | name    | action         | instruction           | transitions | conditions   | interjection | condition interjection |
    | a       | python         | top = 1               |             |              |              |                        |
    |         | local_function | r = size(7)           |             |              |              |                        |
    |         | end            | Got $r.               |             |              |              |                        |
    | size(n) | chat_exact     | Size for $n?          | return n    | gives a size |              |                        |
    | hours   | say            | Noon $top?{ $n}.      | resume      |              | asks hours   |                        |
    | help    | chat_exact     | Help with what?       | resume      |              | needs help   |                        |
    | cancel  | chat_exact     | Cancelled.            | end         |              | cancels      |                        |
    | old     | chat_exact     | Still $n.             | size()      |              |              | wants the old way      |
"""


@pytest.fixture
def talk(chat):
    return chat(FLOW)


def test_interjections_share_one_request_with_the_rows_own_branches(talk):
    assert (talk.send("large", ["return n"]).reply, talk.model_calls) == ("Got 7.", 1)
    conditions = [option.condition for option in talk.model.questions[0].options]
    assert conditions == ["gives a size", "asks hours", "needs help", "cancels", "wants the old way"]


def test_an_interjection_runs_at_the_top_and_resumes_inside_the_call(talk):
    assert talk.send("when?", ["hours"]).reply == "Noon 1.\n\nSize for 7?"
    assert talk.send("large", ["return n"]).reply == "Got 7."


def test_the_innermost_interruption_resumes_first(talk):
    assert talk.send("help", ["help"]).variables == {"top": 1}
    assert talk.send("when?", ["hours"]).reply == "Noon 1.\n\nHelp with what?"
    assert talk.send("nothing").reply == "Size for 7?"
    assert talk.send("large", ["return n"]).reply == "Got 7."


def test_an_interjection_that_interrupts_itself_is_left_in_one_go(talk):
    assert talk.send("help", ["help"]).send("help", ["help"]).send("nothing").reply == "Size for 7?"


def test_leaving_another_way_closes_the_calls(talk):
    talk.send("stop", ["cancel"])
    assert (talk.variables, len(talk.state.frames), talk.state.interruptions) == ({"top": 1}, 1, [])


def test_the_old_column_is_a_plain_jump_that_keeps_calls_open(talk):
    assert talk.send("old", ["old"]).reply == "Still 7."
    assert talk.send("ok").send("large", ["return n"]).reply == "Got 7."


def test_an_interjection_wins_over_a_rule_and_saves_no_answer(chat):
    talk = chat("""
        | name  | action     | instruction | transitions | conditions          | save as | interjection |
        | a     | chat_exact | How many?   | end, a      | int(user_reply) > 3 | n       |              |
        | hours | say        | Noon.       | resume      |                     |         | asks hours   |
    """)
    assert (talk.send("when?", ["hours"]).reply, talk.variables) == ("Noon.\n\nHow many?", {})


def test_with_no_interjection_a_single_transition_asks_nothing(chat):
    talk = chat("| name | action | instruction | transitions |\n| a | chat_exact | Hi | a |").send("Hi")
    assert (talk.model_calls, talk.model.questions) == (0, [])


def test_the_topics_of_a_following_decide_row_are_made_known_beside_the_interjections(chat):
    talk = chat("""
        | name   | action     | instruction | transitions | conditions     | interjection   |
        | hello  | chat_exact | Yes?        |             |                |                |
        | sort   | decide     |             | refund      | wants a refund |                |
        |        |            |             | hello       | otherwise      |                |
        | refund | end        | Refunded.   |             |                |                |
        | person | end        | Call us.    |             |                | wants a person |
    """).send("I need a refund", ["refund"])
    first, second = talk.model.questions
    assert [each.condition for each in (*first.options, *first.later)] == ["wants a person", "wants a refund"]
    assert (talk.reply, second.later) == ("Refunded.", ())
