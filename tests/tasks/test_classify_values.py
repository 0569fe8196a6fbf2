import json
from dataclasses import replace

import pytest

from autograms_sheet.tasks.protocol import Field
from tests.tasks.classify_parts import WordEmbedder, question, understand

AGE = Field("age", "asked", "How old are you?", "a whole number", {"type": "integer"})
GUESTS = Field("guests", "earlier", "For how many?", "a whole number", {"type": "integer"}, current="4")
NAME = Field("full name", "asked", "Your name?", "text", {"type": "string"}, kind="text")
ROOM = Field("room", "ahead", "Which room?", "an option", {"type": "string", "enum": ["Loft", "Bar"]})


def values(message, reply, *fields):
    return understand(question(message, fields=fields), json.dumps(reply))[0].values


def test_one_request_covers_the_branch_and_the_answers():
    asked = question("parking please", "parking", "food", fields=[AGE, ROOM])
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
        ("Why do you ask?", "John Doe", None),
        ("Why do you ask?", "unknown", None),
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


def test_make_that_corrects_the_earlier_answer_even_if_the_model_takes_it_for_this_one():
    assert values("make that 5 people", {"age": 5}, AGE, GUESTS) == {"guests": 5}
    assert values("make that 5", {"age": 5}, AGE, GUESTS, replace(GUESTS, name="nights")) == {}
    assert values("make that 5", {"age": 5}, AGE) == {"age": 5}


def test_words_that_the_user_never_said_are_not_a_value():
    time = Field("time", "asked", "At what time?", "a time of day", {"type": "string"})
    assert values("around noon", {"time": "noon"}, time) == {"time": "noon"}
    assert values("we'll be three", {"time": "now"}, time) == {}
    assert values("what time do you close?", {"time": "At what time?"}, time) == {}


def test_declining_to_answer_is_not_an_answer():
    assert values("I'd rather not say", {"full name": "I'd rather not say"}, NAME) == {}
    assert values("I'm not sure", {"room": "Loft"}, ROOM) == {}
    offered = replace(ROOM, schema={"type": "string", "enum": ["Loft", "Not sure"]})
    assert values("I'm not sure", {"room": "Not sure"}, offered) == {"room": "Not sure"}


@pytest.mark.parametrize(
    ("message", "picked", "is_kept"),
    [
        ("Never mind, cancel it", "Loft", False),
        ("I don't want any of those", "Loft", False),
        ("I'd rather have the loft", "Loft", True),
        ("the one upstairs", "Loft", True),
        ("stop my plan", "Cancellation", True),
    ],
)
def test_backing_out_is_not_a_pick_from_the_list(message, picked, is_kept):
    listed = replace(ROOM, role="asked", schema={"type": "string", "enum": ["Loft", "Cancellation"]})
    assert bool(values(message, {"room": picked}, listed)) == is_kept


def test_beside_fields_a_branch_is_asked_for_by_its_words():
    found, model = understand(question("a car?", "food", "parking", fields=[AGE]), '{"choice": "parking"}')
    assert model.requests[0].schema["properties"]["choice"]["enum"] == ["food", "parking", "None of these"]
    assert found.choice == 1


@pytest.mark.parametrize(
    ("message", "is_kept"),
    [("about 30", False), ("yes, 30", True), ("sí, 30", True), ("I have a dog, and I am 30", True)],
)
def test_a_short_answer_to_another_question_is_not_also_a_yes(message, is_kept):
    pets = replace(AGE, name="pets", schema={"type": "boolean"})
    found = values(message, {"pets": True, "age": 30}, pets, replace(AGE, role="ahead"))
    assert found == {"age": 30} | ({"pets": True} if is_kept else {})
