import pytest

from autograms_sheet.util.json_reply import read_json


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (' {"a": 1} ', {"a": 1}),
        ('```json\n{"a": 1}\n```', {"a": 1}),
        ('```JSON\r\n{"a": 1}\r\n```', {"a": 1}),
        ('```json{"a": 1}```', {"a": 1}),
        ("Here it is:\n```\n[1, 2]\n```\nAnything else?", [1, 2]),
        ("```true\n```", True),
        ('{"a": "```1```"}', {"a": "```1```"}),
        ('```json\n{"a": "```1```"}\n```', {"a": "```1```"}),
        ("null", None),
    ],
)
def test_json_is_read_bare_or_fenced(text, value):
    assert read_json(text) == value


@pytest.mark.parametrize(
    "text",
    ["", "Sure!", '{"a": ', "```\n```", "NaN", '{"a": 1e999}', "[" * 100_000],
    ids=lambda text: text[:12],
)
def test_anything_else_is_a_value_error(text):
    with pytest.raises(ValueError):
        read_json(text)
