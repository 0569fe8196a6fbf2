"""Asking first, and corrections around a call."""

import pytest

from autograms_sheet.engine.state_json import dump_state, load_state

FLOW = """
    | name  | action     | instruction        | transitions | save as | type    | interjection | on error |
    | size  | ask        | How many?          |             | guests  | integer |              |          |
    | book  | tool       | book(guests)       |             | got     |         |              | ON_ERROR |
    | done  | chat_exact | It is {{ got.status }}. | end    |         |         |              |          |
    | sorry | end        | {{ error }}        |             |         |         |              |          |
    | hours | say        | We open at noon.   | resume      |         |         | asks when    |          |
"""
QUESTION = 'Shall I go ahead with "book"? (yes/no)\n- guests: 4'


@pytest.fixture
def asked(allowed, shop):
    def start(on_error="sorry"):
        tools = f"| name | kind | target | parameters | confirm |\n| book | http | POST {shop.address} | guests: integer | yes |"
        flow = FLOW.replace("ON_ERROR", on_error).replace("{{ error }}", "{{ error }}" if on_error else "No.")
        talk = allowed(flow, Tools=tools).start().send("4")
        assert (talk.reply, shop.requests) == (QUESTION, [])
        return talk

    return start


def test_the_pause_is_saved_and_a_yes_makes_the_call(asked, allowed, shop):
    saved, talk = dump_state(asked().state), asked()
    talk.state = load_state(saved)
    assert (talk.send("Yes please").reply, talk.model_calls) == ("It is sent.", 0)
    assert [each.body for each in shop.requests] == [{"guests": 4}]


@pytest.mark.parametrize(
    ("on_error", "reply"),
    [("sorry", 'The user said no to "book".'), ("", "All right, I have not done that.")],
)
def test_a_no_never_goes_on_as_if_it_were_done(asked, shop, on_error, reply):
    talk = asked(on_error).send("no")
    assert (talk.reply, talk.done, shop.requests) == (reply, True, [])


def test_an_unclear_answer_asks_again_and_a_wordy_yes_is_judged(asked, shop):
    talk = asked().send("maybe later", ["none"])
    assert (talk.reply, shop.requests) == (f"Please answer yes or no.\n\n{QUESTION}", [])
    assert talk.send("that looks about right to me", ["yes"]).reply == "It is sent."


def test_an_interjection_comes_back_to_the_question(asked, shop):
    talk = asked().send("when do you open?", ["hours"])
    assert (talk.reply, shop.requests) == (f"We open at noon.\n\n{QUESTION}", [])
    assert talk.send("yes").reply == "It is sent."


def test_a_correction_is_taken_before_the_call_and_is_too_late_after_it(asked, shop):
    talk = asked().send("actually make that 5", ["yes"], [{"guests": 5}])
    assert talk.reply.endswith("- guests: 5") and shop.requests == []
    talk.send("yes").send("actually make that 6", generations=[{"guests": 6}])
    assert "too late to change guests" in talk.reply
    assert (talk.variables["guests"], [each.body for each in shop.requests]) == (5, [{"guests": 5}])


def test_a_sum_is_worked_out_afresh_after_a_correction(chat):
    talk = chat("""
        | action     | instruction            | save as | type    |
        | ask        | How many?              | guests  | integer |
        | tool       | calculate(f"{guests} * 3") | total |       |
        | chat_exact | That is {{ total }}.   |         |         |
    """)
    assert (
        talk.send("4").send("actually make that 5", generations=[{"guests": 5}]).reply.endswith("That is 15.")
    )
