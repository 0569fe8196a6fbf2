import json
from dataclasses import replace

import pytest

from autograms_sheet.models.tasks import Field
from tests.models.understanding_parts import WordEmbedder, question, understand

AGE = Field("age", "asked", "How old are you?", "a whole number", {"type": "integer"})
GUESTS = Field("guests", "earlier", "For how many?", "a whole number", {"type": "integer"}, current="4")
NAME = Field("full name", "asked", "Your name?", "text", {"type": "string"}, is_free_text=True)
ROOM = Field("room", "ahead", "Which room?", "an option", {"type": "string", "enum": ["Loft", "Bar"]})


def values(message, reply, *fields):
    return understand(question(message, fields=fields), json.dumps(reply))[0].values


def test_one_request_covers_the_branch_and_the_answers():
    asked = question("parking", "parking", "food", fields=[AGE, ROOM])
    found, model = understand(
        asked, '```json\n{"choice": "A", "age": 30, "room": null, "x": 1}\n```', embedder=WordEmbedder()
    )
    assert (found.choice, found.values, found.method) == (0, {"age": 30}, "model")
    schema = model.requests[0].schema
    assert (list(schema["properties"]), schema["required"]) == (["choice", "age", "room"], ["choice"])
    assert "Loft, Bar" in model.prompt


def test_a_field_may_be_named_choice():
    asked = question("the loft", "parking", fields=[replace(ROOM, name="choice")])
    found, _ = understand(asked, '{"choice_": "B", "choice": "Loft"}')
    assert (found.choice, found.unusable, found.values) == (None, None, {"choice": "Loft"})


def test_prose_gives_no_values():
    found, _ = understand(question("I'm 30", fields=[AGE]), "They are 30.", "30 years")
    assert (found.values, found.unusable) == ({}, "30 years")


def test_zero_and_false_are_values():
    pets = replace(AGE, name="pets", role="ahead", schema={"type": "boolean"})
    assert values("0, no pets", {"age": 0, "pets": False}, AGE, pets) == {"age": 0, "pets": False}


@pytest.mark.parametrize(
    ("message", "reply", "kept"),
    [
        ("make that 5 people", {"age": 5, "guests": 5}, {"guests": 5}),
        ("she is 5", {"age": 5, "guests": 5}, {"age": 5}),
        ("she is 5, and there are 5 of us", {"age": 5, "guests": 5}, {"age": 5, "guests": 5}),
        ("I'm 30", {"age": 30, "guests": 4}, {"age": 30}),
        ("she is 4", {"age": 4, "guests": 4}, {"age": 4}),
    ],
)
def test_a_value_said_once_lands_in_one_variable(message, reply, kept):
    assert values(message, reply, AGE, GUESTS) == kept


@pytest.mark.parametrize(
    ("message", "reported", "kept"),
    [
        ("My name is sam o’neil", "Sam O'Neil", "sam o’neil"),
        ("I'd rather not say", "John Doe", None),
        ("I'd rather not say", "unknown", None),
        ("It's the same as before", "Sam", None),
        (
            "the printer keeps jamming on page two",
            "printer jamming on page 2",
            "the printer keeps jamming on page two",
        ),
    ],
)
def test_free_text_is_the_users_own(message, reported, kept):
    assert values(message, {"full_name": reported}, NAME).get("full name") == kept


def test_a_long_text_is_kept_whole_though_the_model_copies_only_its_start():
    story = "The printer jams. " * 100 + "Help!"
    assert values(f"Well: {story}", {"full name": story[:120]}, NAME) == {"full name": story}
