"""The engine on a language model, and on a script where a trait of the model makes them differ."""

import pytest

from autograms_sheet.tasks.prompted import PromptedModel
from tests.engine.fakes import FakeLanguageModel

FORM = """
    | action | instruction | save as | type                  |
    | ask    | Who is it?  | who     | text                  |
    | ask    | How many?   | guests  | integer               |
    | ask    | Which room? | room    | one of: Loft, Terrace |
    | end    | Booked.     |         |                       |
"""
FAN_OUT = """
    | name     | action   | instruction | transitions | for each       |
    | all()    | parallel | one(n)      | return      | n in [1, 2, 3] |
    | one(n)   | thought  | Count $n    | return      |                |
"""


@pytest.fixture
def prompted(chat):
    def start(*replies):
        fake = FakeLanguageModel(*replies)
        return chat(FORM, model=PromptedModel(fake)).send("Ann"), fake

    return start


def test_a_value_that_the_message_supports_is_taken_early(prompted):
    talk, fake = prompted({"guests": 4, "room": "Loft"})
    talk.send("there are 4 of us and we would like the Loft")
    assert (talk.variables, len(fake.requests)) == ({"who": "Ann", "guests": 4, "room": "Loft"}, 1)


def test_a_guessed_value_needs_support_and_a_stated_one_does_not(prompted, chat):
    message, values = "there are 4 of us and we would like the Loft", {"guests": 4, "room": "Terrace"}
    assert prompted(values)[0].send(message).reply == "Which room?"
    assert chat(FORM).send("Ann").send(message, generations=[values]).variables["room"] == "Terrace"


def test_only_a_stated_value_corrects_letter_case(prompted, chat):
    message, values = "sorry, make that ANN", {"who": "ANN"}
    assert prompted(values)[0].send(message).variables == {"who": "Ann"}
    assert chat(FORM).send("Ann").send(message, generations=[values]).variables == {"who": "ANN"}


def test_a_position_needs_no_request_but_a_script_is_asked(prompted, chat):
    talk, fake = prompted()
    assert (talk.send("4").send("the second one").variables["room"], fake.requests) == ("Terrace", [])
    scripted = chat(FORM).send("Ann").send("4").send("the second one", generations=["Loft"])
    assert scripted.variables["room"] == "Loft"


def test_talk_needs_no_request_but_is_an_answer_under_a_script(chat):
    fake = FakeLanguageModel()
    talk = chat(FORM, model=PromptedModel(fake)).send("repeat")
    assert (talk.reply, talk.variables, fake.requests) == ("Who is it?", {}, [])
    assert chat(FORM).send("repeat").variables == {"who": "repeat"}


@pytest.mark.parametrize(("answers_in_order", "most"), [(False, 3), (True, 1)])
def test_calls_overlap_unless_the_model_answers_in_order(agent, answers_in_order, most):
    model = PromptedModel(fake := FakeLanguageModel("a", "b", "c"))
    model.answers_in_order = answers_in_order
    assert (agent(FAN_OUT, model=model).call("all"), fake.most_at_once) == (["a", "b", "c"], most)
