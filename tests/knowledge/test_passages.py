import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograms_sheet.knowledge.formats.markup import read_html, read_markdown
from autograms_sheet.knowledge.formats.plain import read_text
from autograms_sheet.knowledge.passages import PASSAGE_WORDS, Block, count_words, passage_at, sentences_of


def passage(blocks, words):
    sentences = sentences_of(blocks)
    return passage_at("a", sentences, next(n for n, each in enumerate(sentences) if words in each.text))


@pytest.mark.parametrize(
    "parts",
    [
        ["Ask Dr. Jones or J. Smith, e.g. by phone. ", "It costs £4.50. ", "“Why?” ", "Nobody knows."],
        ["3.1. Rent is due on Monday. ", "Bins go out at 7 a.m. on Friday."],
        ["¿Dónde está el Sr. Ruiz? ", "Él vive aquí."],
        ["房租每月一日到期。", "可以养猫。"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(parts):
    assert [each.text for each in sentences_of([Block("".join(parts))])] == parts


def test_an_item_comes_with_the_words_that_open_its_list():
    items = "".join(f"- thing number {n} of a very long list\n" for n in range(40))
    found = passage(read_markdown(f"# Rules\nYou must **never** bring:\n{items}".encode()), "number 30")
    assert found.text.startswith("You must never bring:\n- thing number 30 ")
    assert (found.heading, found.sources[0].quote) == ("Rules", "You must never bring:")


def test_a_row_comes_with_the_first_row_of_its_table():
    rows = "".join(f"| room {n} | {n} pounds a week |\n" for n in range(40))
    found = passage(read_markdown(f"| Room | Rent |\n|--|--|\n{rows}".encode()), "room 30")
    assert found.text.startswith("Room | Rent\nroom 30 | 30 pounds a week\n")


def test_a_passage_stops_at_a_heading_and_a_question_heads_its_answer():
    faq = b"Can I keep a pet?\r\n\r\nYes, one.\r\n\r\nParking\r\n-------\r\nThere is none."
    assert passage(read_text(faq), "Yes")[:2] == ("Yes, one.", "Can I keep a pet?")
    assert passage(read_text(faq), "none")[:2] == ("There is none.", "Parking")


def test_short_lines_of_an_address_are_not_lost_as_headings():
    text = b"Harbourside Homes\n14 Quay Street\nBristol\n\nWe are open on weekdays."
    assert passage(read_text(text), "Quay").text == "14 Quay Street\nBristol\nWe are open on weekdays."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_wrapped_text_reads_alike_however_notepad_saved_it(encoding):
    text = "The café’s rent of £400 is due on the first day of each month, to\nHarbourside Homes."
    assert [each.text for each in read_text(text.encode(encoding))] == [text.replace("\n", " ")]


def test_only_what_a_browser_shows_is_read():
    page = """<meta charset="windows-1251"><title>T</title><style>p{}</style><nav>Home</nav><script>a<b</script>
    <p>Кошки &amp; <b>dogs</b><p hidden>Secret<p style="display: none">Secret<!-- secret --><![odd]><ul><li>one<li>two</ul>
    <table><tr><td><p>a</p><p>b</p><td>c<tr><td>d<td>e</table>"""
    blocks = [(each.kind, each.text) for each in read_html(page.encode("cp1251"))]
    assert blocks == [
        ("text", "Кошки & dogs"),
        ("item", "one"),
        ("item", "two"),
        ("row", "a b\tc"),
        ("row", "d\te"),
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.lists(
                st.sampled_from(["word ", "End. ", "list: ", "a\tb ", "Why? ", "long " * 60]), min_size=1
            ),
            st.sampled_from(["text", "item", "row", "heading"]),
        )
    )
)
def test_every_passage_is_short_and_every_quote_is_in_the_document(parts):
    blocks = [Block("".join(words).strip(), None, kind, 1) for words, kind in parts]
    whole, sentences = "\n".join(each.text for each in blocks), sentences_of(blocks)
    for place in range(len(sentences)):
        found = passage_at("a", sentences, place)
        assert count_words(found.text) <= PASSAGE_WORDS
        assert all(each.quote in whole for each in found.sources)
