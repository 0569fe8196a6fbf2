"""Typed answers, answers given early, and corrections."""

from datetime import date, time

import pytest

from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.llm.protocol import Usage
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Understanding
from tests.engine.fakes import FakeLanguageModel

BOOKING = """
    | name    | action     | instruction                             | transitions   | conditions      | save as | type                  | interjection     |
    | hello   | chat_exact | How can I help?                         | party; hello  | wants to book   |         |                       |                  |
    | party   | ask        | For how many?                           | too_big; sum  | guests > 8      | guests  | integer               |                  |
    | sum     | python     | total = total + guests * 10             |               |                 |         |                       |                  |
    |         | say        | Lovely.                                 |               |                 |         |                       |                  |
    | where   | ask        | Which room?                             |               |                 | room    | one of: Loft, Terrace |                  |
    | mail    | ask        | Your email?                             |               |                 | email   | email                 |                  |
    | check   | ask        | Book for {{ guests }}?                  | booked; hello | yes; no         | agreed  | yes/no                |                  |
    | booked  | chat_exact | {{ guests }} in the {{ room }}: {{ total }}. | party    |                 |         |                       |                  |
    | too_big | end        | Please phone us.                        |               |                 |         |                       |                  |
    | hours   | say        | We open at noon.                        | resume        |                 |         |                       | asks about hours |
    | begin   | python     | total = 5                               | hello         |                 |         |                       |                  |
"""


@pytest.fixture
def booking(chat):
    def start(*answers, **settings):
        talk = chat(BOOKING, settings={"start": "begin", **settings}).send("a table", ["party"])
        for answer in answers:
            talk.send(answer)
        return talk

    return start


def asking(kind):
    return f"""
        | name | action | instruction | transitions | save as | type   | on error |
        | q    | ask    | Well?       | done        | answer  | {kind} | help     |
        | done | end    | Thanks.     |             |         |        |          |
        | help | end    | {{{{ error }}}} |         |         |        |          |
    """


@pytest.mark.parametrize(
    ("kind", "message", "value"),
    [
        ("integer", "4", 4),
        ("number", "2.5", 2.5),
        ("yes/no", "nope", False),
        ("one of: Loft, Terrace", "loft", "Loft"),
        ("time", "7:30 pm", time(19, 30)),
        ("date", "2031-02-03", date(2031, 2, 3)),
        ("email", "sam@example.com", "sam@example.com"),
        ("list", "tea, jam", ["tea", "jam"]),
        ("text", "Sam", "Sam"),
        (
            "text",
            "It broke when I typed {{ 7 * 7 }} and $answer",
            "It broke when I typed {{ 7 * 7 }} and $answer",
        ),
        ("", "anything at all, as it was typed", "anything at all, as it was typed"),
    ],
)
def test_an_answer_that_needs_no_model(chat, kind, message, value):
    talk = chat(asking(kind)).send(message)
    assert (talk.variables, talk.model_calls, talk.reply) == ({"answer": value}, 0, "Thanks.")


def test_a_sentence_goes_to_the_model_and_the_value_is_checked(chat):
    talk = chat(asking("integer")).send("we will be a handful", generations=["lots"])
    assert (talk.variables, talk.reply) == ({}, "Please give a whole number.\n\nWell?")
    talk.send("me and three friends", generations=["4"])
    assert (talk.variables, talk.model_calls) == ({"answer": 4}, 1)


def test_the_model_may_pick_free_text_out_of_a_sentence(chat):
    assert chat(asking("text")).send("well, my name is Sam", generations=["Sam"]).variables == {
        "answer": "Sam"
    }


def test_after_a_few_tries_the_row_takes_on_error(chat):
    talk = chat(asking("integer")).send("4.5").send("4.5")
    assert not talk.done
    assert talk.send("4.5").reply.startswith("No answer could be read in 3 tries.")


def test_with_no_on_error_it_keeps_asking_in_the_authors_words(booking):
    talk = booking("1.5", "1.5", "1.5", "1.5", **{"retry message": "¿Perdón?"})
    assert talk.reply == "¿Perdón?\n\nFor how many?"


def test_an_ambiguous_date_is_asked_about_unless_there_is_a_locale(chat):
    assert "3 April" in chat(asking("date")).send("03/04/2031").reply
    assert chat(asking("date"), settings={"locale": "en-US"}).send("03/04/2031").variables == {
        "answer": date(2031, 3, 4)
    }


def test_choices_come_from_a_table_or_a_variable(chat):
    talk = chat(
        """
        | action | instruction                                               | save as | type                 |
        | ask    | Which city?                                               | city    | one of: Doctors.city |
        | python | names = [d["name"] for d in doctors if d["city"] == city] |         |                      |
        | ask    | {{ names \\| join(" or ") }}?                             | doctor  | one of: $names       |
        | end    | {{ Doctors[0].code }}                                     |         |                      |
        """,
        Doctors="""
        | name  | city  | code |
        | North | Leeds | 007  |
        | South | York  | 008  |
        | East  | York  | 009  |
        """,
    )
    assert talk.send("york").reply == "South or East?"
    assert (talk.send("east").reply, talk.variables["doctor"]) == ("007", "East")


def test_no_variable_can_change_a_table(chat):
    sheet = """
        | name | action     | instruction        | transitions |
        | top  | python     | row = Stock[0]     |             |
        |      | python     | row["left"] -= 1   |             |
        |      | chat_exact | {{ Stock[0].left }} | top        |
    """
    assert chat(sheet, Stock="| left |\n| 5 |").send("again").reply == "5"


def test_an_empty_list_of_choices_is_an_error_at_the_type_cell(chat):
    with pytest.raises(RunError, match="Flow!D3: There is nothing to choose from"):
        chat("""
            | action | instruction | save as | type          |
            | python | free = []   |         |               |
            | ask    | When?       | slot    | one of: $free |
        """)


def test_extract_and_a_typed_thought(chat):
    sheet = """
        | action     | instruction      | save as | type    |
        | chat_exact | Hello            |         |         |
        | extract    | the user's age   | age     | integer |
        | extract    |                  | city    |         |
        | thought    | Are they polite? | polite  | yes/no  |
    """
    assert chat(sheet).send("I am 31", generations=[31, None, "yes"]).variables == {
        "age": 31,
        "city": None,
        "polite": True,
    }
    with pytest.raises(RunError, match='Flow!D5: This row gave "perhaps"'):
        chat(sheet).send("Hi", generations=["unknown", "Leeds", "perhaps"])


def test_a_plain_yes_or_no_picks_its_condition_with_no_model(booking):
    talk = booking("4", "loft", "sam@example.com", "yep")
    assert (talk.reply, talk.model_calls) == ("4 in the Loft: 45.", 0)


def test_maybe_never_books(booking):
    talk = booking("4", "loft", "sam@example.com").send("maybe", [None], [None])
    assert talk.reply.endswith("Book for 4?")
    assert "agreed" not in talk.variables


def test_a_words_branch_needs_no_value(chat):
    talk = chat("""
        | name | action | instruction   | transitions | conditions    | save as | type    |
        | q    | ask    | Order number? | lost; found | does not know | order   | integer |
        | lost | end    | No matter.    |             |               |         |         |
        | found | end   | Got it.       |             |               |         |         |
    """).send("I have no idea", ["lost"])
    assert (talk.reply, talk.variables) == ("No matter.", {"order": None})


def test_an_early_answer_is_used_once(booking):
    talk = booking().send("two of us, in the Loft", generations=[{"guests": 2, "room": "loft"}])
    assert (talk.reply, talk.model_calls) == ("Lovely.\n\nYour email?", 1)
    assert talk.variables == {"total": 25, "guests": 2, "room": "Loft"}
    talk.send("sam@example.com").send("yes").send("again").send("3")
    assert talk.reply.endswith("Which room?")


def test_the_conditions_of_a_passed_row_still_apply(chat):
    talk = chat(BOOKING, settings={"start": "begin"}).send("a table for 12", ["party"], [{"guests": 12}])
    assert (talk.reply, talk.model_calls) == ("Please phone us.", 1)


def test_answering_only_a_later_question_asks_this_one_again_without_complaint(booking):
    talk = booking().send("the Terrace if you have it", generations=[{"room": "Terrace"}])
    assert talk.reply == "For how many?"
    assert talk.send("2").reply.endswith("Your email?")


def test_a_correction_works_later_sums_out_afresh_and_passes_answered_rows(booking):
    talk = booking("4", "loft").send("make that 5", generations=[{"guests": 5}])
    assert talk.reply == "I have changed guests to 5.\n\nYour email?"
    assert talk.variables == {"total": 55, "guests": 5, "room": "Loft"}


def test_a_correction_survives_saving_and_can_be_corrected_again(booking):
    talk = booking("4", "loft").send("make that 5", generations=[{"guests": 5}])
    talk.state = load_state(dump_state(talk.state))
    assert talk.send("sorry, 2", generations=[{"guests": 2}]).variables["total"] == 25


def test_a_correction_can_change_the_path(booking):
    talk = booking("4", "loft").send("make that 15", generations=[{"guests": 15}])
    assert (talk.done, talk.variables) == (True, {"total": 5, "guests": 15})


def test_a_yes_is_asked_again_when_what_it_agreed_to_has_changed(booking):
    talk = booking("4", "loft", "sam@example.com", "yes").send("make that 5", generations=[{"guests": 5}])
    assert talk.reply.endswith("Book for 5?")


def test_an_invalid_correction_keeps_the_old_value(booking):
    talk = booking("4").send("make that 4.5", generations=[{"guests": 4.5}])
    assert (talk.variables["guests"], talk.reply) == (4, "Please give a whole number.\n\nWhich room?")


def test_after_an_effect_it_is_too_late(booking):
    talk = booking("4")
    talk.state.effects += 1
    talk.send("make that 5", generations=[{"guests": 5}])
    assert talk.variables["guests"] == 4
    assert "too late" in talk.reply


@pytest.mark.parametrize(
    ("setting", "offered"), [("corrections", ["room", "email"]), ("early answers", ["room", "guests"])]
)
def test_a_setting_turns_each_off(booking, setting, offered):
    talk = booking("4", **{setting: "no"}).send("make that 5, and use sam@example.com", generations=[{}])
    assert [field.name for field in talk.model.questions[-1].fields] == offered


def test_an_interjection_at_a_question_changes_no_answer(booking):
    talk = booking("4").send("are you open at 5?", ["hours"])
    assert (talk.reply, talk.variables["guests"]) == ("We open at noon.\n\nWhich room?", 4)


class Claims(PromptedModel):
    """A model that reports whatever values it is told to, as a small real one may."""

    def __init__(self):
        super().__init__(FakeLanguageModel())
        self.values = {}

    async def understand(self, question):
        return Understanding(None, "model", Usage(1), values=self.values)


FORM = """
    | action | instruction | save as | type    |
    | ask    | Your name?  | name    | text    |
    | ask    | Guests?     | guests  | integer |
    | ask    | Your age?   | age     | integer |
    | ask    | Your email? | email   | email   |
    | ask    | Children?   | kids    | integer |
"""


@pytest.mark.parametrize(
    ("before", "message", "claimed", "expected"),
    [
        (
            ["Sam", "4", "30"],
            "Robin Hood",
            {"name": "Robin Hood", "email": "robin@example.com"},
            {"name": "Sam", "guests": 4, "age": 30},
        ),
        (["Sam", "4"], "make that 5", {"guests": 5, "age": 5}, {"name": "Sam", "guests": 5}),
        (
            ["Sam", "4"],
            "I turned 30 in May",
            {"guests": 30, "age": 30},
            {"name": "Sam", "guests": 4, "age": 30},
        ),
        (
            ["Sam", "4"],
            "I turned 30 in May",
            {"guests": 7, "age": 30},
            {"name": "Sam", "guests": 4, "age": 30},
        ),
        ([], "my name is Sam", {"name": "Samuel"}, {"name": "my name is Sam"}),
    ],
)
def test_an_answer_never_lands_in_the_wrong_variable(chat, before, message, claimed, expected):
    talk = chat(FORM, model=Claims())
    for answer in before:
        talk.send(answer)
    talk.model.values = claimed
    assert talk.send(message).variables == expected
    assert not talk.state.early_answers
