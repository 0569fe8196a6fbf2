import asyncio
from dataclasses import replace

import pytest

from autograms_sheet.models.embeddings import Embedder
from autograms_sheet.models.tasks import Field, Option
from autograms_sheet.models.classify import Classifier
from tests.models.classify_parts import QueuedModel, WordEmbedder, question, understand

PERSON = Option("person", "asks to speak to a person", is_interjection=True)
OTHER_REQUEST = "makes some other request"


@pytest.mark.parametrize(
    ("reply", "choice"), [(PERSON.condition, 0), (OTHER_REQUEST, None), ("B", None), ("None of these", None)]
)
def test_an_ordinary_message_has_options_of_its_own_which_take_no_interjection(reply, choice):
    found, model = understand(question("I need a refund", PERSON), reply)
    assert (found.choice, found.unusable, len(model.requests)) == (choice, None, 1)
    assert f'"{OTHER_REQUEST}"' in model.requests[0].choices


def test_they_stay_on_offer_when_similarity_narrows_the_choice():
    parking = Option("parking", "asks about parking", is_interjection=True)
    _, model = understand(
        question("each person here had good long talks", PERSON, parking), "C", embedder=WordEmbedder()
    )
    assert f'"{parking.condition}"' not in model.requests[0].choices
    assert f'"{OTHER_REQUEST}"' in model.requests[0].choices


def test_a_row_with_conditions_or_a_form_does_not_get_them():
    amount = Field("amount", "asked", "How much?", "a number", {"type": "number"})
    assert OTHER_REQUEST not in understand(question("Hello", "wants a refund", PERSON), "A")[1].prompt
    assert (
        OTHER_REQUEST
        not in understand(question("Hello", PERSON, fields=[amount]), '{"choice":"B"}')[1].prompt
    )


def test_they_are_read_ahead():
    asked, model = question("", PERSON), QueuedModel()
    asyncio.run(Classifier(model, None).read_ahead(replace(asked, exchange=asked.exchange[:1])))
    assert OTHER_REQUEST in model.hints[0].messages[-1].content


REFUND = Option("billing", "wants a refund", ["I need a refund"])


@pytest.mark.parametrize("embedder", [WordEmbedder, pytest.param(Embedder, marks=pytest.mark.real_model)])
@pytest.mark.parametrize(
    ("message", "choice", "requests"),
    [
        ("I need a refund", None, 0),
        ("I need a refund, let me speak to a person", 0, 1),
        ("I need a person and no refund", 0, 1),
    ],
)
def test_a_message_on_a_later_rows_topic_is_left_for_that_row(embedder, message, choice, requests):
    found, model = understand(question(message, PERSON, later=[REFUND]), "A", embedder=embedder())
    assert found.choice == choice
    assert len(model.requests) <= requests


def test_a_later_topic_overrules_the_model_but_not_a_judgement_or_the_rows_own_condition():
    angry = Option("angry", "is angry", is_interjection=True)
    asked = question("refund", "needs nothing else", PERSON, angry, later=[REFUND])
    assert [understand(asked, letter, embedder=WordEmbedder())[0].choice for letter in "ABC"] == [0, None, 2]


@pytest.mark.parametrize("others", [(), (PERSON,)])
@pytest.mark.parametrize(
    ("asked", "message", "choice"),
    [
        ("Anything else?", "I need another refund", None),
        ("Anything else?", "thanks for the refund", 0),
        ("Shall I send a new one?", "I need a refund", 0),
    ],
)
def test_a_new_request_is_not_the_no_that_ends_the_conversation(asked, message, choice, others):
    put = question(message, "no, needs nothing else", *others, asked=asked, later=[REFUND])
    assert understand(put, "A", embedder=WordEmbedder())[0].choice == choice
