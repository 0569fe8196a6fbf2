import pytest

from autograms_sheet.phrases import Phrases, phrase, speaking
from autograms_sheet.phrases.languages import Languages, preferred


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("es-MX,es;q=0.9,en;q=0.8", "es"),
        ("en;q=0.5, pt-PT", "pt-BR"),
        ("ja, en-GB;q=0.7", "en"),
        ("es;q=0, ja", None),
        ("*", None),
        (";;q=,", None),
    ],
)
def test_a_browser_gets_the_best_language_on_offer(header, expected):
    assert Languages("en", ("es", "pt-BR")).closest(*preferred(header)) == expected


def test_a_sheet_in_one_language_keeps_to_it():
    assert Languages().phrases("ar").language == "en"
    assert Languages("ar").phrases("en").direction == "rtl"


def test_a_rewording_gets_the_values_as_they_are():
    with speaking(lambda: Phrases("en", {"Is it {a}?": "{a} {a.__class__} {b}"})):
        assert phrase("Is it {a}?", a="{a}!") == "{a}! {a.__class__} {b}"
    assert phrase("Is it {a}?", a=1) == "Is it 1?"
