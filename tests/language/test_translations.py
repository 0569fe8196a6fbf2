import pytest

from autograms_sheet.language.translations import split_header


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("instruction (es)", ("instruction", "es")),
        ("instruction::Español (es)", ("instruction", "es")),
        ("help (Spanish)", ("help", "es")),
        ("label (pt_BR)", ("label", "pt-BR")),
        ("label::Our dialect", ("label", "Our dialect")),
        ("instruction (draft)", ("instruction (draft)", "")),
        ("instruction", ("instruction", "")),
    ],
)
def test_a_header_is_split_into_its_column_and_language(header, parts):
    assert split_header(header) == parts


def test_a_translated_column_is_no_misspelling(problems):
    found = problems("| action | instruction | instruction (es) | instructon |\n| end | Bye | Adiós | |")
    assert [(each.code, each.cell) for each in found] == [("unknown-header", "D1")]
