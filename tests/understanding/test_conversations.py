"""Messy talk, read by the real reader. No language model is at hand, so none can be asked."""

import pytest

from autograms_sheet import load
from autograms_sheet.util.resources import SAMPLE_SHEETS

REPAIRS = """
    | name     | action | instruction               | transitions | save as  | type                               | help            | interjection       |
    | fault    | ask    | What is wrong?            |             | fault    | text                               |                 |                    |
    | room     | ask    | Which room is it in?      |             | room     | one of: kitchen, bathroom, bedroom |                 |                    |
    | postcode | ask    | What is your postcode?    |             | postcode | text                               | To find you.    |                    |
    | day      | ask    | Which day suits you?      |             | day      | one of: Monday, Tuesday, Friday    |                 |                    |
    | phone    | ask    | What is your phone number? |            | phone    | phone                              |                 |                    |
    | check    | review |                           |             |          |                                    |                 |                    |
    | done     | end    | Booked.                   |             |          |                                    |                 |                    |
    | charges  | say    | Repairs are free.         | resume      |          |                                    |                 | asks about charges |
    | person   | end    | Call us.                  |             |          |                                    |                 | asks for a person  |
"""
SURVEY = """
    | action | instruction                               | save as  | type    |
    | ask    | How would you rate the teaching, 1 to 5?  | teaching | integer |
    | ask    | How would you rate the materials, 1 to 5? | materials | integer |
    | ask    | How many guests will you bring?           | guests   | integer |
    | ask    | What could be better?                     | comment  | text    |
    | end    | Thanks.                                   |          |         |
"""
TO_POSTCODE = ("The ceiling leaks", "kitchen")
TO_REVIEW = (*TO_POSTCODE, "LS1 4AB", "Monday", "07700 900123")


@pytest.fixture
def after(sheet_file, tmp_path, monkeypatch):
    """The last turn of a conversation, which must have made no call to a language model."""
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path))

    def play(sheet, *messages):
        with load(SAMPLE_SHEETS / sheet if sheet.endswith(".xlsx") else sheet_file(sheet), "local") as agent:
            session = agent.start()
            turns = [session.send(message) for message in messages]
        assert not any(turn.model_calls for turn in turns)
        return turns[-1]

    return play


def test_a_rating_is_corrected_at_a_later_question(after):
    turn = after(SURVEY, "5", "4", "2", "actually teaching was more like a 3")
    assert (turn.variables, turn.done) == ({"teaching": 3, "materials": 4, "guests": 2}, False)


@pytest.mark.parametrize("message", ["Four adults and two kids", "my wife and 3 friends", "A-1234", "3 or 4"])
def test_a_number_is_never_taken_from_part_of_a_sum_or_a_code(after, message):
    assert "guests" not in after(SURVEY, "5", "4", message).variables


@pytest.mark.parametrize(("message", "number"), [("we are 40", 40), ("do you do 8?", 8), ("is 12 ok", 12)])
def test_a_lone_number_in_a_sentence_is_taken_or_checked_but_never_refused(after, message, number):
    turn = after("quote.xlsx", message)
    if "guests" not in turn.variables:
        assert turn.reply == f"Do you mean {number}?"
        assert "guests" not in after("quote.xlsx", message, "no").variables
        turn = after("quote.xlsx", message, "yes")
    assert turn.reply.startswith("We cater for 10") if number < 10 else turn.variables["guests"] == number


@pytest.mark.parametrize("message", ["no idea, ref A-1234", "see my email of 3/4", "I said 3 then 5 then 9"])
def test_a_code_or_a_date_is_not_offered_as_a_number(after, message):
    assert "Do you mean" not in after("quote.xlsx", message).reply


@pytest.mark.parametrize("filler", ["The room was cold. ", "x", "1 "])
def test_a_very_long_answer_is_kept_whole(after, filler):
    message = (filler * 32_000)[:32_000].strip()
    assert after(SURVEY, "5", "4", "2", message).variables["comment"] == message


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("why do you need that?", "To find you.\n\nWhat is your postcode?"),
        ("never mind", "Do you want to stop here?"),
        ("go back", "Which room is it in?"),
        ("skip", "Sorry, I need an answer to this to go on.\n\nWhat is your postcode?"),
        ("say that again", "What is your postcode?"),
        ("hang on", "Of course. Take your time."),
        ("transfer me to an adviser", "Call us."),
    ],
)
def test_talk_is_not_a_postcode(after, message, reply):
    turn = after(REPAIRS, *TO_POSTCODE, message)
    assert (turn.reply, "postcode" in turn.variables) == (reply, False)


@pytest.mark.real_model
def test_a_later_question_is_answered_in_passing(after):
    turn = after(REPAIRS, "the boiler keeps cutting out, im at ls1 4ab", "kitchen")
    assert (turn.variables["postcode"], turn.reply) == ("ls1 4ab", "Which day suits you?")
    assert turn.variables["fault"].startswith("the boiler keeps cutting out")


@pytest.mark.real_model
def test_a_lone_number_changes_no_earlier_answer_without_asking(after):
    turn = after("quote.xlsx", "80", "hot buffet", "12")
    assert (turn.reply, turn.variables["guests"]) == ("Shall I change guests to 12?", 80)


@pytest.mark.real_model
def test_a_change_in_passing_is_confirmed_and_the_answer_beside_it_is_kept(after):
    messages = (*TO_REVIEW[:-1], "tues pls, my numbers 07700 900123")
    assert after(REPAIRS, *messages).reply == "Shall I change day to Tuesday?"
    turn = after(REPAIRS, *messages, "yes")
    assert (turn.variables["day"], turn.variables["phone"]) == ("Tuesday", "07700 900123")


@pytest.mark.real_model
def test_a_review_takes_a_correction_and_an_interjection(after):
    turn = after(REPAIRS, *TO_REVIEW, "no its the bathroom ceiling not the kitchen")
    assert (turn.variables["room"], turn.visited[-1]) == ("bathroom", "check")
    assert after(REPAIRS, *TO_REVIEW, "will i have to pay if i lost my keys").visited == ["charges", "check"]


@pytest.mark.real_model
def test_an_order_number_is_no_amount_and_no_wish_for_a_person(after):
    turn = after("support_triage.xlsx", "I was billed twice", "A-1234")
    assert (turn.visited, "amount" in turn.variables) == (["billing"], False)


@pytest.mark.real_model
def test_asking_to_hear_the_times_again_books_none(after):
    turn = after("clinic_booking.xlsx", "I need an appointment", "check-up", "Monday", "say that again")
    assert (turn.visited, "slot" in turn.variables) == (["time"], False)


@pytest.mark.parametrize(
    "message", ["natürlich nicht verlängern", "absolument pas, résiliez", "конечно, продлите"]
)
def test_a_message_in_another_language_is_asked_about_and_never_guessed(after, message):
    branches = """
        | name  | action     | instruction       | transitions | conditions |
        | offer | chat_exact | Shall I renew it? | kept; gone  | yes; no    |
        | kept  | end        | Renewed.          |             |            |
        | gone  | end        | Cancelled.        |             |            |
    """
    form = """
        | action | instruction       | save as | type   |
        | ask    | Shall I renew it? | renew   | yes/no |
        | end    | Noted.            |         |        |
    """
    assert "Which do you mean?" in after(branches, message).reply
    assert "Please answer yes or no." in after(form, message).reply
