"""A table's dates and times are said as their cells show them, and are still dates and times."""

import pickle
from datetime import date, time

import pytest

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.export.cells import cell_value
from autograms_sheet.language.data import as_json
from autograms_sheet.language.showing import show
from autograms_sheet.language.values import with_text

SLOTS = """
    | name | day        | start   |
    | a    | 4 Mar 2027 | 9 am    |
    | b    | 5 Mar 2027 | 2:30 pm |
"""


@pytest.mark.parametrize(
    ("action", "code", "said"),
    [
        ("set", 'x = XLOOKUP("b", Slots[name], Slots[day])', "5 Mar 2027"),
        ("set", "x = UNIQUE(Slots[start])", "9 am and 2:30 pm"),
        ("set", "x = MAX(Slots[day]) + 1", "2027-03-06"),
        ("python", 'x = min(row["day"] for row in Slots)', "4 Mar 2027"),
        ("python", 'x = Slots[1]["day"] + 1', "2027-03-06"),
        ("python", 'x = Slots[1]["day"] + Slots[1]["start"]', "2027-03-05 14:30"),
        ("python", 'x = [row["name"] for row in Slots if row["day"] < datetime(2027, 3, 4, 9)]', "a"),
    ],
)
def test_through_formulas_and_code(chat, action, code, said):
    flow = f"| action | instruction |\n| {action} | {code} |\n| end | {{{{ x }}}} |"
    assert chat(flow, Slots=SLOTS).reply == said


def test_english_names_are_not_said_in_another_language(chat):
    flow = "| action | instruction |\n| end | {{ MIN(Slots[day]) }} |"
    assert chat(flow, Slots=SLOTS, Settings="| setting | value |\n| locale | de-DE |").reply == "4. März 2027"


@pytest.mark.parametrize("moment", [date(2027, 3, 4), time(14, 30)])
def test_the_look_is_stored_but_not_sent_to_programs(moment):
    shown = with_text(moment, "then")
    for copy in (load_value(dump_value(shown)), pickle.loads(pickle.dumps(shown))):
        assert (copy, show(copy), as_json(copy), repr(copy)) == (
            moment,
            "then",
            moment.isoformat(),
            repr(moment),
        )
        assert type(cell_value(copy)) is type(moment)
