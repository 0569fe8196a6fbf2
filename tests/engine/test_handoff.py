import pytest

from autograms_sheet.engine.history import transcript
from autograms_sheet.problems import RunError

DESK = """
    | name  | action     | instruction        | transitions |
    | hello | chat_exact | Hi.                |             |
    | human | handoff    | Fetching a person. |             |
    | after | chat_exact | Anything else?     | hello       |
"""


def test_the_agent_is_silent_until_the_conversation_is_given_back(chat):
    talk = chat(DESK).send("help")
    assert (talk.reply, talk.with_person) == ("Fetching a person.", True)
    assert (talk.send("hello?").reply, talk.visited) == (None, [])
    assert (
        talk.take(talk.interpreter.person_says(talk.state, "I am here, {{ x }}")).reply
        == "I am here, {{ x }}"
    )
    talk.take(talk.interpreter.give_back(talk.state))
    assert (talk.reply, talk.with_person) == ("Anything else?", False)
    assert {"role": "user", "content": "hello?"} in transcript(talk.state.history.since(0))


def test_a_person_cannot_speak_for_the_agent(chat):
    talk = chat(DESK)
    with pytest.raises(RunError, match="with the agent"):
        talk.take(talk.interpreter.person_says(talk.state, "Hello"))
