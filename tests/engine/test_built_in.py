"""What the engine does with each reading of a message. The readings are given, so no model runs."""

import pytest

from autograms_sheet.engine.phrasing import in_users_words
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.tasks.protocol import Option, Understanding, Written
from autograms_sheet.tasks.scripted import ScriptedModel

FORM = """
    | name     | action | instruction                    | save as  | type    | optional | help                 |
    | guests   | ask    | How many?                      | guests   | integer |          |                      |
    |          | python | price = guests * 10            |          |         |          |                      |
    | postcode | ask    | Your postcode?                 | postcode | text    |          | To find {{ guests }}. |
    | note     | ask    | Anything else?                 | note     | text    | yes      |                      |
    | done     | end    | {{ price }} to {{ postcode }}. |          |         |          |                      |
"""
DESK = """
    | name   | action     | instruction       | transitions | conditions      | interjection               |
    | hello  | chat_exact | What do you need? | refund      | wants a refund  |                            |
    |        |            |                   | late        | says it is late |                            |
    |        |            |                   | bye         | needs nothing   |                            |
    | refund | chat_exact | You said: {{ user_reply }} | end |                |                            |
    | late   | chat_exact | Sorry.            | end         |                 |                            |
    | bye    | end        | Bye.              |             |                 |                            |
    | person | end        | Call us.          |             |                 | asks to speak to a person  |
"""
SORTED = """
    | name   | action     | instruction       | transitions | conditions     | interjection              |
    | hello  | chat_exact | What do you need? |             |                |                           |
    |        | say        | One moment.       |             |                |                           |
    | sort   | decide     |                   | refund      | wants a refund |                           |
    |        |            |                   | other       | otherwise      |                           |
    | refund | chat_exact | You said: {{ user_reply }} | end |               |                           |
    | other  | chat_exact | Something else.   | end         |                |                           |
    | person | end        | Call us.          |             |                | asks to speak to a person |
"""


class Told(ScriptedModel):
    reads_messages = True

    def __init__(self):
        super().__init__([])
        self.readings, self.questions = [], []

    def for_turn(self, number):
        return self

    async def understand(self, question):
        self.questions.append(question)
        reading = self.readings.pop(0) if self.readings else {}
        if not question.allows_talk:
            reading.pop("act", None)
        return Understanding(**{"choice": None, "method": "reader", **reading})

    async def write(self, task, on_text=None):
        return Written("Written.", Usage(1))


@pytest.fixture
def talk(agent):
    """Gives `say(message, *readings)`. The state is saved and read back at every turn."""

    def start(flow, *messages, **tabs):
        chat = agent(flow, Told(), **tabs)
        chat.take(chat.interpreter.start())

        def say(message, *readings):
            chat.model.readings = [dict(each) for each in readings]
            chat.state = load_state(dump_state(chat.state))
            return chat.send(message)

        for message in messages:
            say(message)
        return say

    return start


@pytest.mark.parametrize(
    ("act", "reply"),
    [
        ("repeat", "Your postcode?"),
        ("wait", "Of course. Take your time."),
        ("why", "To find 4.\n\nYour postcode?"),
        ("skip", "Sorry, I need an answer to this to go on.\n\nYour postcode?"),
        ("stop", "Do you want to stop here?"),
        ("restart", "Do you want to start again from the beginning?"),
    ],
)
def test_talk_gets_its_reply_and_is_never_saved(talk, act, reply):
    say = talk(FORM, "4")
    turn = say("pardon", {"act": act})
    assert (turn.reply, "postcode" in turn.variables, turn.done) == (reply, False, False)
    turn = say("LS1 4AB")
    assert turn.variables["postcode"] == "LS1 4AB"
    assert turn.model.questions[-1].exchange[0].content.endswith("Your postcode?")


def test_going_back_asks_the_last_question_again_and_redoes_its_sums(talk):
    say = talk(FORM, "4")
    turn = say("go back", {"act": "back"})
    assert (turn.reply, turn.variables) == ("How many?", {})
    assert "cannot go back" in say("go back", {"act": "back"}).reply
    say("5")
    say("LS1")
    assert say("no thanks", {"act": "skip"}).reply == "50 to LS1."


def test_going_back_stops_at_an_act_that_cannot_be_undone(talk):
    say = talk(FORM, "4")
    turn = say("pardon", {"act": "repeat"})
    turn.state.effects += 1
    turn = say("go back", {"act": "back"})
    assert ("too late" in turn.reply, turn.variables["guests"]) == (True, 4)


def test_going_back_works_in_a_sheet_of_menus(talk):
    say = talk(DESK)
    say("money back", {"choice": 0})
    assert say("go back", {"act": "back"}).reply == "What do you need?"


@pytest.mark.parametrize(("answer", "is_done"), [("yes", True), ("no", False)])
def test_stopping_is_confirmed(talk, answer, is_done):
    say = talk(FORM, "4")
    assert say("never mind", {"act": "stop"}).buttons == ["Yes", "No"]
    turn = say(answer)
    assert (turn.done, turn.reply == "Your postcode?", turn.variables["guests"]) == (is_done, not is_done, 4)


def test_a_doubtful_yes_does_not_stop(talk):
    say = talk(FORM, "4")
    say("never mind", {"act": "stop"})
    assert not say("I suppose", {"choice": 0, "confidence": 0.6, "likely": [0]}, {"act": "wait"}).done


def test_starting_over_forgets_the_answers(talk):
    say = talk(FORM, "4")
    say("start again", {"act": "restart"})
    turn = say("yes")
    assert (turn.reply, turn.variables) == ("How many?", {})


def test_the_setting_turns_them_off(talk):
    say = talk(FORM, "4", Settings="| setting | value |\n| built-in replies | no |")
    assert say("go back", {"act": "back"}).variables["postcode"] == "go back"


def test_a_chat_row_with_no_conditions_leaves_talk_to_the_model(talk):
    say = talk("| name | action | instruction | transitions |\n| a | chat | Chat. | a |")
    assert say("why?", {"act": "why"}).reply == "Written."


@pytest.mark.parametrize(
    ("rule", "reply"), [('"skip" in user_reply', "Mine."), ("len(code) > 3", "Sorry, I need")]
)
def test_a_rule_comes_first_only_if_it_quotes_the_talk(talk, rule, reply):
    say = talk(f"""
        | name | action | instruction | transitions | conditions | save as |
        | a    | ask    | Code?       | b, a        | {rule}     | code    |
        | b    | end    | Mine.       |             |            |         |
    """)
    assert say("skip it", {"act": "skip"}).reply.startswith(reply)


def test_a_rule_on_the_next_row_comes_first_too(talk):
    say = talk("""
        | name | action     | instruction | transitions | conditions          |
        | a    | chat_exact | Yes?        |             |                     |
        |      | decide     |             | b, a        | user_reply == "bye" |
        | b    | end        | Mine.       |             |                     |
    """)
    assert say("bye", {"act": "stop"}).reply == "Mine."


def test_a_review_with_rules_of_its_own_still_asks_what_to_change(talk):
    flow = """
        | action | instruction | transitions | conditions | save as | type    |
        | ask    | Age?        |             |            | age     | integer |
        | review |             | end, next   | age > 9    |         |         |
        | end    | Young.      |             |            |         |         |
    """
    assert talk(flow, "12")("no").buttons == ["Age"]


UNSURE = {"choice": 0, "confidence": 0.45, "likely": [0, 1]}


@pytest.mark.parametrize("pick", ["1", "the first one", "I want a refund", "one"])
def test_a_doubtful_choice_is_put_to_the_user_and_their_own_message_goes_on(talk, pick):
    say = talk(DESK)
    turn = say("my order", UNSURE)
    assert turn.buttons == ["I want a refund", "It is late", "Something else"]
    assert turn.reply.endswith("\n1. I want a refund\n2. It is late\n3. Something else")
    turn = say(pick, {"choice": 1})
    assert (turn.reply, turn.buttons) == ("You said: my order", [])


def test_something_else_asks_again_and_a_new_message_is_heard_afresh(talk):
    say = talk(DESK)
    say("my order", UNSURE)
    assert say("Something else").reply == "Please tell me in other words.\n\nWhat do you need?"
    say("my order", UNSURE)
    assert say("it has not come", {"choice": 1}).reply == "Sorry."


def test_at_most_three_are_offered(talk):
    assert len(talk(DESK)("hm", {"choice": 0, "confidence": 0.3, "likely": [0, 1, 2, 3]}).buttons) == 4


@pytest.mark.parametrize(("choice", "is_asked"), [(0, False), (2, True), (3, True)])
def test_it_takes_more_to_end_a_conversation(talk, choice, is_asked):
    turn = talk(DESK)("hm", {"choice": choice, "confidence": 0.75, "likely": [choice]})
    assert (bool(turn.buttons), turn.done) == (is_asked, False)


def test_a_doubtful_match_ends_nothing_where_the_agent_may_not_ask_back(talk):
    say = talk(DESK, Settings="| setting | value |\n| built-in replies | no |")
    turn = say("A-1234", {"choice": 3, "confidence": 0.6, "likely": [3]})
    assert (turn.reply, turn.done) == ("What do you need?", False)


def test_a_doubtful_match_calls_no_tool(talk):
    say = talk("""
        | name | action     | instruction            | transitions | conditions | save as |
        | a    | chat_exact | Shall I?               | b, a        | agrees     |         |
        | b    | tool       | calculate("1 + 1")     | a           |            | sum     |
    """)
    assert "sum" not in say("hm", {"choice": 0, "confidence": 0.75, "likely": [0]}).variables
    assert say("yes").variables["sum"] == 2


@pytest.mark.parametrize(
    ("pick", "readings", "reply"),
    [
        ("1", [], "You said: my order"),
        ("2", [], "Something else."),
        ("get me a human", [{"choice": 1}], "Call us."),
        ("pardon", [{"act": "repeat"}], "What do you need?"),
    ],
)
def test_a_decide_row_asks_back_without_repeating_what_led_to_it(talk, pick, readings, reply):
    say = talk(SORTED)
    assert say("my order", {}, {"choice": 0, "confidence": 0.5, "likely": [0]}).buttons
    assert say(pick, *readings).reply == reply


@pytest.mark.parametrize(("answer", "guests"), [("yes", 6), ("no", 4)])
def test_a_doubtful_correction_is_confirmed(talk, answer, guests):
    say, reading = talk(FORM, "4"), {"values": {"guests": 6, "postcode": "LS6"}}
    reading["value_confidence"] = {"guests": 0.6, "postcode": 0.9}
    turn = say("6 at LS6", reading)
    assert (turn.reply, turn.variables["guests"]) == ("Shall I change guests to 6?", 4)
    turn = say(answer, reading)
    assert (turn.variables["guests"], turn.variables["postcode"]) == (guests, "LS6")


def test_a_refused_correction_leaves_the_message_as_the_answer(talk):
    say, reading = talk(FORM, "4"), {"values": {"guests": 6}, "value_confidence": {"guests": 0.6}}
    say("we are at number 6", reading)
    assert say("no", reading).variables["postcode"] == "we are at number 6"


def test_the_users_pick_overrules_the_value_that_was_read(talk):
    say = talk("""
        | name | action | instruction | transitions | conditions | save as | type   |
        | a    | ask    | Leave?      | b, c        | yes; no    | leaves  | yes/no |
        | b    | end    | Bye.        |             |            |         |        |
        | c    | ask    | Name?       |             |            |         |        |
    """)
    reading = {"choice": 0, "confidence": 0.7, "likely": [0, 1], "values": {"leaves": True}}
    assert say("I might stay", reading).buttons == ["Yes", "No", "Something else"]
    turn = say("No", reading)
    assert (turn.reply, turn.variables) == ("Name?", {"leaves": False})


def test_a_doubtful_value_ends_no_conversation(talk):
    say = talk("""
        | name | action | instruction | transitions | conditions | save as | type   |
        | a    | ask    | Permit?     | c, b        | permit     | permit  | yes/no |
        | b    | end    | Bye.        |             |            |         |        |
        | c    | ask    | Name?       |             |            |         |        |
    """)
    turn = say("it is in the post", {"values": {"permit": False}, "value_confidence": {"permit": 0.7}})
    assert turn.reply == "Please answer yes or no.\n\nPermit?"


def test_a_question_on_another_matter_is_not_saved_unless_the_user_insists(talk):
    say = talk(FORM, "4")
    assert "postcode" not in say("is there parking near you", {"act": "other"}).variables
    assert "postcode" in say("is there parking near you", {"act": "other"}).variables


@pytest.mark.parametrize(
    ("condition", "label"),
    [
        ("The user wants to link their card", "I want to link my card"),
        ("was charged wrongly, or wants a refund", "I was charged wrongly, or want a refund"),
        ("no, needs nothing else", "No, I need nothing else"),
        ("asks about opening hours", "I have a question about opening hours"),
        ("asks when they get paid", "I would like to know when I get paid"),
        ("the app crashes, is slow or shows an error", "The app crashes, is slow or shows an error"),
        ("The user's answer means yes", "Yes"),
        ("team one", 'Something like "my parcel is late"'),
    ],
)
def test_a_condition_is_offered_in_the_users_words(condition, label):
    assert in_users_words(Option("row", condition, ["my parcel is late"])) == label
