"""A saved state leaves out its blank fields, and so rests on their defaults."""

from dataclasses import MISSING, fields

import pytest

from autograms_sheet.engine import state_json
from autograms_sheet.engine.state import Answer, Frame, State, Timer
from autograms_sheet.engine.state_json import dump_state, load_state


@pytest.mark.parametrize("blank", [None, 0, 0.0, False, "", [], {}, ()])
def test_a_blank_comes_back_as_the_same_kind_of_blank(blank):
    frame = Frame(variables={"x": blank}, output=blank, prompt=[], answers=[Answer("row", blank, "")])
    state = State(frames=[frame], timer=Timer(0.0))
    assert repr(load_state(dump_state(state))) == repr(state)


def test_no_default_that_stored_states_rest_on_has_changed():
    """To give an existing field a default that is not blank, first raise the format and migrate."""
    not_blank = {
        f"{tag}.{field.name}"
        for tag, record in state_json._RECORDS.items()
        for field in fields(record)
        if (field.default, field.default_factory) != (MISSING, MISSING)
        and state_json._SAVED_FIELDS[record].get(field.name, ...) is None
    }
    assert not_blank == {"state.id", "state.frames", "frame.scope", "frame.prompt", "timer.kind"}
