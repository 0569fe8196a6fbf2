"""The only if, valid if and invalid message columns, as they are read."""

import pytest

TOP = """
    | action | instruction | transitions | conditions | save as | type    | only if | valid if | invalid message |
    | ask    | A pet?      |             |            | has_pet | yes/no  |         |          |                 |
    | ask    | Age?        |             |            | age     | integer |         |          |                 |
"""


@pytest.mark.parametrize(
    ("row", "expected", "words"),
    [
        ("say | Hi | | | | | agee > 3 | |", ("error", "unknown-variable", "G4"), '"age"'),
        ("say | Hi | | | | | has_pett | |", ("error", "not-a-rule", "G4"), 'Did you mean "has_pet"'),
        ("say | Hi | | | | | they have a pet | |", ("error", "not-a-rule", "G4"), "under conditions"),
        ("say | Hi | | | | | age | |", ("error", "not-a-rule", "G4"), "Compare the variable"),
        ('say | Hi | | | | | has_pet == "yes" | |', ("warning", "never-equal", "G4"), "True or False"),
        ("say | Hi | | | | | | age > 3 |", ("warning", "no-effect", "H4"), "asks for none"),
        ("ask | N? | | | n | | | | Bad", ("warning", "no-effect", "I4"), "this row has none"),
        ("ask | N? | | | n | | | looks sensible |", ("error", "not-a-rule", "H4"), "n >= 18"),
        ("ask | N? | | | n | | | age > 3 |", ("warning", "ignores-answer", "H4"), '"only if"'),
        ("ask | N? | | | n | | | len(n) > 3 | {{ m }}", ("error", "unknown-variable", "I4"), '"m"'),
        ("ask | N? | end, end | yes; no | n | | has_pet | |", ("error", "no-otherwise", "G4"), "nowhere"),
        ("ask | N? | | | age | | has_pet | |", ("warning", "empties-variable", "G4"), "row 3"),
    ],
)
def test_a_mistake_is_pinned_to_its_cell(problems, row, expected, words):
    (found,) = problems(f"{TOP}| {row} |")
    assert (found[:3], words in found.message) == (expected, True)


def test_an_end_row_that_may_be_passed_leads_on(problems):
    assert problems(f"{TOP}| end | No | | | | | age < 18 | | |\n| end | Yes | | | | | | | |") == []
