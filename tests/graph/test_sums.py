import pytest


@pytest.fixture
def found(problems):
    def check(first, second, action, cell):
        flow = f"""
            | action   | instruction | save as | type     |
            | ask      | One?        | a       | {first}  |
            | ask      | Two?        | b       | {second} |
            | {action} | {cell}      |         |          |
            | end      | Bye         |         |          |
        """
        return [(each.severity, each.cell) for each in problems(flow) if each.code != "unused-variable"]

    return check


@pytest.mark.parametrize(
    ("first", "second", "action", "cell"),
    [
        ("time", "text", "say", "{{ a > 17 }}"),
        ("time", "text", "say", "{{ IF(a > 17, 1, 0) }}"),
        ("time", "text", "set", "late = a >= 17.3"),
        ("time", "text", "python", "later = a + 1"),
        ("date", "text", "say", "{% if a > 1/3/2027 %}Late{% endif %}"),
        ("date", "text", "say", "{{ IF(a > 1/3/2027, 1, 0) }}"),
        ("date", "date", "say", "{{ a + b }}"),
        ("one of: tea, milk", "integer", "set", "total = a * b"),
        ("email", "integer", "python", "total = a + b"),
    ],
)
def test_what_can_only_fail_or_mislead_is_an_error(found, first, second, action, cell):
    assert found(first, second, action, cell) == [("error", "B4")]


@pytest.mark.parametrize(("action", "cell"), [("say", "{{ a + b }}"), ("set", "both = a + b")])
def test_plus_between_two_texts_is_doubted(found, action, cell):
    assert found("text", "text", action, cell) == [("warning", "B4")]


@pytest.mark.parametrize(
    ("first", "second", "action", "cell"),
    [
        ("time", "text", "set", "late = a > 0.5"),
        ("time", "text", "set", "hours = a * 24"),
        ("date", "time", "say", "{{ a + b }}"),
        ("date", "date", "set", "long = b - a > 3"),
        ("one of: 1, 2", "integer", "set", "total = a * b"),
        ("one of: tea, milk", "text", "python", 'both = a + " " + b'),
        ("time", "text", "python", "few = [a for a in range(30) if a > 17]"),
    ],
)
def test_what_can_work_is_left_alone(found, first, second, action, cell):
    assert found(first, second, action, cell) == []


def test_a_vlookup_past_its_range_is_an_error(problems):
    flow = "| action | instruction |\n| end | {{ VLOOKUP(1, Rooms!A:B, 3, FALSE) }} |"
    assert "its range has only 2" in problems(flow, Rooms="| n | name |\n| 1 | Loft |")[0].message
