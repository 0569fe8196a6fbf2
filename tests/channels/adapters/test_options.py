import pytest

from autograms_sheet.channels.adapters.options import picked, written_out

COLOURS = ["Red", "Green", "Blue"]
SLOTS = ["Mon 9:00", "Mon 10:30", "Tue 2:00"]


@pytest.mark.parametrize(
    ("buttons", "shown"),
    [
        (COLOURS, "1. Red\n2. Green\n3. Blue"),
        (SLOTS, "A. Mon 9:00\nB. Mon 10:30\nC. Tue 2:00"),
        (["Yes", "No"], "(Yes / No)"),
        (["Keep", "Cancel"], "1. Keep\n2. Cancel"),
        (["More", "End"], "1. More\n2. End"),
        (["2", "4", "6"], "(2 / 4 / 6)"),
        (["Room 1B", "Room 2A"], "(Room 1B / Room 2A)"),
    ],
)
def test_how_options_are_written(buttons, shown):
    assert written_out(buttons) == shown


@pytest.mark.parametrize(
    ("text", "buttons", "meant"),
    [
        *((text, COLOURS, "Green") for text in ("2", " 2. ", "2)", "２", "٢")),
        ("1, 3", COLOURS, "Red, Blue"),
        ("b", SLOTS, "Mon 10:30"),
        *((text, COLOURS, text) for text in ("4", "0", "1.2", "2 please", "")),
        ("2", SLOTS, "2"),
        ("2", ["2", "4", "6"], "2"),
        ("1", ["Skip"], "1"),
        ("2", ["Yes", "No"], "2"),
    ],
)
def test_a_key_picks_only_where_it_was_shown(text, buttons, meant):
    assert picked(text, buttons) == meant
