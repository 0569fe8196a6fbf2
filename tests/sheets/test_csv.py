import csv
import io
import random

import pytest

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets.cells import Mark, MarkKind
from autograms_sheet.sheets.read import read_book
from tests.sheets.books import grid, problem, rows

FLOW = [
    ["name", "action", "instruction", "transitions", "conditions"],
    ["hello", "chat", "Café: red, green, blue, white, pink, or black?", "a|b|c", "x; y; z"],
    ["a", "say", 'It’s "ready",\nnow', "b, c", "None"],
    ["b", "end", "007"],
]


def as_text(cells, separator=",", ending="\r\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=ending).writerows(cells)
    return buffer.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("titles", [[], [["Booking, tables, and more"], ["Draft; v2"], []]])
def test_separators_below_any_title(text_file, separator, titles):
    assert grid(text_file(as_text(titles + FLOW, separator))) == [row for row in titles + FLOW if row]


def test_one_column_is_not_split_at_its_own_semicolons(text_file):
    assert grid(text_file("question\nWhy; how?\nWhen?\n")) == [["question"], ["Why; how?"], ["When?"]]


def test_a_sep_line_takes_no_row_number(text_file):
    assert [(row.number, row.cells) for row in rows(text_file("sep=;\na,b,c;d\n"))] == [(1, ["a,b,c", "d"])]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_row_numbers_are_the_spreadsheets(text_file, ending):
    text = 'a,"one\ntwo"\n\n , \nb,c'.replace("\n", ending)
    assert [(row.number, row.cells) for row in rows(text_file(text))] == [
        (1, ["a", "one\ntwo"]),
        (4, ["b", "c"]),
    ]


@pytest.mark.parametrize(
    ("encoding", "warns"), [("utf-8", False), ("utf-8-sig", False), ("utf-16", True), ("cp1252", True)]
)
def test_encodings(text_file, encoding, warns):
    path = text_file(as_text(FLOW), encoding=encoding)
    assert grid(path) == FLOW
    assert ["--encoding" in warning.message for warning in read_book(path).warnings] == [True] * warns


def test_utf8_is_never_taken_for_anything_else(text_file):
    chance = random.Random(3)
    for _ in range(300):
        cell = "".join(chance.choices("aeÉé£€’“→✓退款שלוםд🙂{}$<>_", k=chance.randint(1, 12)))
        assert grid(text_file(f"name,text\nx,{cell}\n"))[1] == ["x", cell]


def test_a_named_encoding(text_file):
    path = text_file("a,Привет", encoding="cp1251")
    assert grid(path, encoding="cp1251") == [["a", "Привет"]]
    assert problem(path, encoding="utf-8").code == "wrong-encoding"
    assert problem(path, encoding="klingon").code == "unknown-encoding"


@pytest.mark.parametrize(
    "rest", ["c,d\n", 'c,"d, e"\nf,g\n', "c,d\n" * 40_000], ids=["end", "later quote", "long"]
)
def test_an_unclosed_quote_names_its_row(text_file, rest):
    found = problem(text_file(f'name,text\nx,"two\nlines"\na,"Hello\n{rest}'))
    assert found.address.row == 3
    assert "quote" in found.message


def test_hand_typed_quotes(text_file):
    assert grid(text_file('a, "b, c" , name == "x" , "say ""hi"" , ok" \n')) == [
        ["a", "b, c", 'name == "x"', 'say "hi" , ok']
    ]


def test_errors_are_marked_and_comments_are_not(text_file):
    assert rows(text_file("#old,#REF!,#NAME?"))[0].marks == {
        1: Mark(MarkKind.ERROR, "#REF!"),
        2: Mark(MarkKind.ERROR, "#NAME?"),
    }


def test_a_rule_that_opens_with_an_apostrophe_keeps_it(text_file):
    assert grid(text_file("a,'@' in email,'=1+1")) == [["a", "'@' in email", "=1+1"]]


def test_a_null_character_names_its_cell(text_file):
    assert str(problem(text_file("name,instruction\na,b\0c")).address) == "Flow!B2"


def test_short_cp1252_files(text_file):
    for cell in ("é", "£5", "It’s", "Größe – 5 €", "¿Qué?", "naïve…"):
        assert grid(text_file(f"a,{cell}", encoding="cp1252")) == [["a", cell]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["€", "5€", "£5", "ÄÖÜ", "«oui»", "“Hi”", "½"])
def test_signs_that_look_garbled_are_read_wherever_they_stand(text_file, encoding, cell):
    for cells in ([[cell]], [[cell, "a"]], [["name", "price"], ["x", cell]], [["Tea", cell]] * 400):
        assert grid(text_file(as_text(cells), encoding=encoding)) == cells


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le", "utf-32"])
def test_other_encodings_get_a_message_that_names_the_option(text_file, encoding):
    try:
        found = read_book(text_file("name,text\nx,Привет\n", encoding=encoding)).warnings
    except SheetError as error:
        found = error.problems
    assert ["--encoding" in each.message for each in found] == [True]
