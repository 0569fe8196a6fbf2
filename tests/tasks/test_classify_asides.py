import asyncio
from dataclasses import replace

import pytest

from autograms_sheet.tasks.protocol import Field, Option
from tests.tasks.classify_parts import QueuedModel, classifier, question, understand

PERSON = Option("person", "asks to speak to a person", is_interjection=True)
OTHER_REQUEST = "makes some other request"


@pytest.mark.parametrize(
    ("reply", "choice"), [(PERSON.condition, 0), (OTHER_REQUEST, None), ("B", None), ("None of these", None)]
)
def test_an_ordinary_message_has_options_of_its_own_which_take_no_interjection(reply, choice):
    found, model = understand(question("I need a refund", PERSON), reply)
    assert (found.choice, found.unusable, len(model.requests)) == (choice, None, 1)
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
    asyncio.run(classifier(model).read_ahead(replace(asked, exchange=asked.exchange[:1])))
    assert OTHER_REQUEST in model.hints[0].messages[-1].content
