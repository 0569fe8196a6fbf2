import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograms_sheet.channels.rich_text import RichText, Stretch, rich_texts, utf16_length
from autograms_sheet.graph.build import build_graph
from tests.tables import book

GRAPH = build_graph(book("| action | instruction |\n| end | See https://example.org/own |"))[0]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("# Title\ntext", "Title\n\ntext"),
        ("- a\n  - b\n- c\n\nafter", "- a\n   - b\n- c\n\nafter"),
        ("3. a\n\n4. b", "3. a\n4. b"),
        ("> said\n\nso", "> said\n\nso"),
        ("| a | b |\n|-|-|\n| 1 | |\n| 2 | 3 |", "a | b\n1 | \n2 | 3"),
        ("```\nx < 1\n  &amp;\n```", "x < 1\n  &amp;"),
        ("**a** www.example.org, s@example.org", "a www.example.org, s@example.org"),
        ("[call](tel:+15550100)", "call (+15550100)"),
    ],
)
def test_markdown_as_plain_text(written, shown):
    assert [each.text for each in rich_texts([(written, "sheet")], GRAPH)] == [shown]


def test_a_model_links_only_where_the_sheet_does():
    written = "[a](https://example.org/own) [b](https://other.example)"
    [text] = rich_texts([(written, "model"), ("**plain**", "")], GRAPH, lambda address: True)
    assert text == RichText(
        "a b (https://other.example)\n\n**plain**", (Stretch(0, 1, "link", "https://example.org/own"),)
    )


def split(text, longest):
    return text.split(lambda each: utf16_length(each.text) <= longest, longest)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("One two three.\n\nFour. Five six seven", "One two three."),
        ("One two three four. Five six seven", "One two three four."),
        ("Hi. One two three four fivesix", "Hi. One two three four"),
        ("👩‍👩‍👧" * 5, "👩‍👩‍👧" * 3),
    ],
)
def test_a_split_falls_at_the_best_place_past_half_way(text, first):
    assert split(RichText(text), 26)[0].text == first


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text("ab .\n😀\u0301", max_size=120), st.integers(2, 30), st.integers(0, 60), st.integers(1, 60))
def test_a_split_loses_no_character_and_no_style(text, longest, start, length):
    def letters(*texts):
        return [
            (c, styles) for each in texts for words, styles in each.runs() for c in words if not c.isspace()
        ]

    whole = RichText(text, (Stretch(start, start + length, "bold"),))
    pieces = split(whole, longest)
    assert letters(*pieces) == letters(whole)
    assert all(0 < utf16_length(each.text) <= longest for each in pieces)
