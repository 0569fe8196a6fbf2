import pytest

from autograms_sheet.language.types import TYPE_NAMES, TypeSpec, check_locale, parse_type

TABLES = ["Rooms", "Time slots"]


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        *((name.upper(), TypeSpec(name)) for name in TYPE_NAMES),
        (" Whole  number", TypeSpec("integer")),
        ("Yes / No", TypeSpec("yes/no")),
        ("e-mail", TypeSpec("email")),
        ("One Of: a, b,c, a,", TypeSpec("one of", ("a", "b", "c"))),
        ("one_of:\nParis, France\nRome", TypeSpec("one of", ("Paris, France", "Rome"))),
        ("one of: 1,5; 2,5", TypeSpec("one of", ("1,5", "2,5"))),
        ("one of: $5, $10", TypeSpec("one of", ("$5", "$10"))),
        ("one of: Node.js, Vue.js", TypeSpec("one of", ("Node.js", "Vue.js"))),
        ("one of: $free", TypeSpec("one of", variable="free")),
        ("one of: time_slots.start time", TypeSpec("one of", table="Time slots", column="start time")),
    ],
)
def test_types_are_read(text, spec):
    assert parse_type(text, TABLES) == spec


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("interger", 'Did you mean "integer"'),
        ("on of: a, b", 'Did you mean "one of: a, b"'),
        ("red, green", '"one of: red, green"'),
        ("colour", "Use text, number"),
        ("one of:", "needs its options"),
        ("one of: Roms.name", 'Did you mean "Rooms"'),
        ("one of: Rooms", "which column"),
    ],
)
def test_a_wrong_type_gets_advice(text, advice):
    with pytest.raises(ValueError, match=advice):
        parse_type(text, TABLES)


def test_locales_are_normalised():
    assert [check_locale(text) for text in ("en-GB", " en_us", "DE", "")] == ["en-GB", "en-US", "de", ""]


@pytest.mark.parametrize("text", ["English", "en-UK", "xx", "en-ZZ", "12", "../en"])
def test_unknown_locales_are_refused(text):
    with pytest.raises(ValueError, match="en-GB"):
        check_locale(text)
