"""A first message, written before any question was seen."""

import pytest

from autograms_sheet.engine.state import Link, State
from tests.engine.test_built_in import Told


@pytest.mark.parametrize(
    ("question", "kind", "message", "reading", "saved"),
    [
        ("How many?", "integer", "4", {}, 4),
        ("How many?", "integer", "I want to book", {}, None),
        ("Do you agree?", "yes/no", "yes", {}, None),
        ("Your postcode?", "text", "I want to book", {}, None),
        ("Your name?", "text", "thanks", {}, None),
        ("Your name?", "text", "can you help", {"act": "why"}, None),
        ("Your name?", "text", "Hi, I am Sam", {"values": {"it": "Sam"}}, "Sam"),
        ("Your name?", "text", "Hi Doctor Smith", {"values": {"it": "Doctor Smith"}}, None),
        ("What is the problem?", "text", "My tap leaks", {}, "My tap leaks"),
    ],
)
def test_it_answers_only_what_it_surely_fits(agent, question, kind, message, reading, saved):
    talk = agent(
        f"| action | instruction | save as | type |\n| ask | {question} | it | {kind} |\n| end | Bye. |||",
        Told(),
    )
    talk.take(talk.interpreter.start(State(link=Link({}, wrote_first=True))))
    talk.model.readings = [reading]
    assert talk.send(message).variables.get("it") == saved
    assert (talk.reply, talk.state.failed_tries) == (question if saved is None else "Bye.", 0)


def test_the_next_message_is_an_ordinary_answer(agent):
    talk = agent(
        "| action | instruction | save as | type |\n| ask | Agree? | it | yes/no |\n| end | Bye. |||"
    )
    talk.take(talk.interpreter.start(State(link=Link({}, wrote_first=True))))
    assert talk.send("yes").send("yes").variables == {"it": True}
