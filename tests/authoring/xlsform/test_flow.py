from datetime import date, datetime

import pytest

from autograms_sheet.problems import SheetError


def test_relevance_constraints_and_hints(fill_in):
    talk = fill_in(
        """
        | type        | name  | label            | hint      | required | relevant    | constraint | constraint_message |
        | integer     | age   | Age?             | In years. | yes      |             | . < 120    | Under 120, please. |
        | begin_group | adult | About work       |           |          | ${age} > 17 |            |                    |
        | text        | job   | Job?             |           |          |             |            |                    |
        | end_group   |       |                  |           |          |             |            |                    |
        | text        | pin   | PIN?             |           |          |             | regex(., '\\d{4}') | Four digits. |
        | note        |       | ${age}: $USD {{x}} |         |          |             |            |                    |
        """,
        *("200", "9", "12345", "0123"),
    )
    assert talk.said[:4] == ["Age?", "Under 120, please.\n\nAge?", "PIN?", "Four digits.\n\nPIN?"]
    assert talk.reply.startswith("9: $USD {{x}}\n")
    assert (talk.variables["job"], talk.variables["pin"]) == (None, "0123")


def test_a_cascade_offers_what_the_answer_above_leaves(fill_in):
    talk = fill_in(
        """
        | type                       | name | label | choice_filter  | calculation |
        | select one states          | st   | St?   |                |             |
        | select_one towns or_other  | town | Town? | state = ${st}  |             |
        | calculate                  | code |       |                | ${town}     |
        """,
        "Ohio",
        choices="""
        | list name | name | label       | state |
        | states    | il   | Illinois    |       |
        | states    | oh   | Ohio        |       |
        | towns     | s_il | Springfield | il    |
        | towns     | chi  | Chicago     | il    |
        | towns     | s_oh | Springfield | oh    |
        """,
    )
    assert talk.asks["options"] == ["Springfield", "Other"]
    assert talk.send("springfield").variables["code"] == "s_oh"


def test_a_required_choice_of_several_needs_one(fill_in):
    talk = fill_in(
        "| type | name | label | required |\n| select_multiple colours | c | C? | yes |", "none", "Red"
    )
    assert (talk.said[1].endswith("C?"), talk.variables["c"]) == (True, ["Red"])


def test_other_is_asked_for(fill_in):
    talk = fill_in(
        "| type | name | label |\n| select_multiple colours or_other | c | C? |", "Red, Other", "teal"
    )
    assert (talk.variables["c"], talk.variables["c_other"]) == (["Red", "Other"], "teal")


HOUSEHOLD = """
    | type               | name   | label            | repeat_count | relevant     | calculation                 |
    | calculate          | total  |                  |              |              | sum(${{age}}[. > 0])        |
    | integer            | size   | How many?        |              |              |                             |
    | begin repeat       | person |                  | {count}      |              |                             |
    | calculate          | at     |                  |              |              | position(..)                |
    | integer            | age    | Age of ${{at}}?  |              |              |                             |
    | date               | born   | Born?            |              | ${{age}} < 5 |                             |
    | end repeat         |        |                  |              |              |                             |
    | calculate          | adults |                  |              |              | count(${{person}}[age > 17]) |
    | calculate          | second |                  |              |              | indexed-repeat(${{age}}, ${{person}}, 2) |
    | note               |        | ${{total}}/${{adults}}/${{second}} | | | |
"""


def test_a_counted_repeat_keeps_every_pass(fill_in):
    talk = fill_in(HOUSEHOLD.format(count="${size}"), "3", "40", "3", "2024-05-06", "skip")
    assert talk.said[1:3] == ["Age of 1?", "Age of 2?"]
    ages, births = ([each or None for each in talk.variables[name]] for name in ("all_age", "all_born"))
    assert (ages, births) == ([40, 3, None], [None, date(2024, 5, 6), None])
    assert talk.reply.startswith("43/1/3\n")


@pytest.mark.parametrize("size", ["0", "skip"])
def test_a_repeat_may_have_no_pass(fill_in, size):
    assert fill_in(HOUSEHOLD.format(count="${size}"), size).reply.startswith("0/0/\n")


def test_an_open_repeat_asks_whether_to_go_on(fill_in):
    talk = fill_in(HOUSEHOLD.format(count=""), "1", "40", "yes", "18", "no")
    assert (talk.said[2], talk.variables["all_age"]) == ('Add another "person"?', [40, 18])


def test_a_repeat_within_a_repeat_knows_its_own_passes(fill_in):
    talk = fill_in(
        """
        | type               | name  | label   | repeat_count | calculation  |
        | begin repeat       | farm  |         | 2            |              |
        | text               | owner | Owner?  |              |              |
        | begin repeat       | plot  |         | 2            |              |
        | integer            | area  | Area?   |              |              |
        | end repeat         |       |         |              |              |
        | calculate          | own   |         |              | sum(${area}) |
        | end repeat         |       |         |              |              |
        | calculate          | whole |         |              | sum(${area}) |
        | calculate          | third |         |              | indexed-repeat(${area}, ${farm}, 2, ${plot}, 1) |
        | select_one ${owner} | head | Head?   |              |              |
        """,
        *("Ann", "1", "2", "Bo", "10", "20"),
    )
    found = [talk.variables[name] for name in ("all_area", "plot_in_farm", "all_own", "whole", "third")]
    assert (found, talk.asks["options"]) == ([[1, 2, 10, 20], [1, 1, 2, 2], [3, 30], 33, 10], ["Ann", "Bo"])


def test_a_calculation_is_moved_to_where_it_is_needed(fill_in):
    talk = fill_in(
        """
        | type      | name  | label          | calculation    | relevant |
        | calculate | gross |                | ${net} * ${vat} |         |
        | text      | why   | Why?           |                | ${net} > 1 |
        | decimal   | net   | Net?           |                |          |
        | note      |       | That is ${gross}. |             |          |
        | calculate | vat   |                | 1.2            |          |
        """,
        "10",
    )
    assert talk.reply.startswith("That is 12.")
    assert talk.remarks[0].startswith('survey!E3: "net" has no value yet')


def test_a_skip_takes_the_default_and_a_rule_can_require_an_answer(fill_in):
    talk = fill_in(
        """
        | type                    | name | label | default | required  | required_message |
        | integer                 | n    | N?    | 3       | yes       |                  |
        | select_multiple colours | m    | M?    | r b     |           |                  |
        | text                    | why  | Why?  |         | ${n} = 3  | Do say.          |
        """,
        *("skip", "skip", "skip", "Habit"),
    )
    assert (talk.said[0], talk.said[3]) == ('N? (Say "skip" for 3.)', "Do say.\n\nWhy?")
    assert [talk.variables[name] for name in ("n", "m", "why")] == [3, ["Red", "Blue"], "Habit"]


def test_ranges_ranks_and_moments(fill_in):
    talk = fill_in(
        """
        | type         | name  | label  | parameters               |
        | range        | stars | Stars? | start=1 end=5            |
        | range        | dose  | Dose?  | start=0;end=1;step=0.25  |
        | rank colours | order | Order? |                          |
        | dateTime     | when  | When?  |                          |
        """,
        *("4", "0.3", "0.75", "Blue", "Red", "Amber", "2027-03-04", "19:30"),
    )
    assert talk.said[2].startswith("Please give a number from 0 to 1, in steps of 0.25.")
    found = [talk.variables[name] for name in ("stars", "dose", "order", "when")]
    assert found == [4, 0.75, ["Blue", "Red", "Amber"], datetime(2027, 3, 4, 19, 30)]


def test_a_loop_asks_about_each_choice(fill_in):
    talk = fill_in(
        """
        | type                   | name  | label               |
        | begin loop over scores | each  |                     |
        | integer                | count | How many: %(label)s? |
        | end loop               |       |                     |
        """,
        "1",
    )
    assert talk.said == ["Never\n\nHow many: Never?", "Often\n\nHow many: Often?"]


def test_files_beside_the_form_become_tables(fill_in, tmp_path):
    (tmp_path / "fruit.csv").write_text("id,title,price\n01,Fig,2.5\n02,Kiwi,4\n")
    talk = fill_in(
        """
        | type                           | name | label | parameters            | calculation |
        | select_one_from_file fruit.csv | pick | Pick? | value=id, label=title |             |
        | calculate                      | cost |       |  | 2 * pulldata('fruit', 'price', 'id', ${pick}) |
        """,
        "kiwi",
    )
    assert talk.variables["cost"] == 8


def test_names_that_a_sheet_cannot_have_are_changed(fill_in):
    talk = fill_in(
        """
        | type    | name     | label                           |
        | integer | q1       | A?                              |
        | integer | Q1       | B?                              |
        | integer | class    | C?                              |
        | integer | a.b-c    | D?                              |
        | integer | end      | E?                              |
        | note    | language | =${q1}${Q1}${class}${a.b-c}${end} |
        """,
        *"12345",
    )
    assert talk.reply.startswith("=12345\n")


def test_translations_get_columns_of_their_own(convert):
    tabs, _ = convert(
        """
        | type          | name | label::Español (es) | label:English | hint::English (en) | bind::jr:constraintMsg::es | constraint | label::Ngambay 2 |
        | select_one yn | ok   | ¿Bien?              | Well?         | Be honest.         | Pues no.                   | . = 'y'    | Kari?            |
        """,
        choices="| list_name | name | label::Español (es) | label::English |\n| yn | y | Sí | Yes |",
        settings="| default_language |\n| English (en) |",
    )
    row = dict(zip(*tabs["Flow"][:2], strict=True))
    assert [row[column] for column in ("instruction", "instruction (es)", "instruction::Ngambay 2")] == [
        "Well?",
        "¿Bien?",
        "Kari?",
    ]
    assert (row["help"], row["invalid message (es)"]) == ("Be honest.", "Pues no.")
    assert tabs["yn_choices"] == [["name", "label", "label (es)"], ["y", "Yes", "Sí"]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("| txet | b | B |", 'survey!A3: There is no question type "txet". Did you mean "text"?'),
        ("| text | | B |", "survey!B3: This question has no name."),
        ("| text | a | B |", 'survey!B3: The name "a" is already used in row 2.'),
        ("| | b | B |", "survey!A3: This row has no type."),
        (
            "| select_one color | b | B |",
            'survey!A3: The choices tab has no list "color". Did you mean "colours"?',
        ),
        ("| note | b | ${aa} |", 'survey!C3: No question is named "aa".'),
        ("| begin group | g | |", "survey!A3: This group is never closed."),
        ("| end repeat | | |", "survey!A3: No repeat is open here."),
    ],
)
def test_a_fault_in_the_form_is_pinned_to_its_cell(convert, row, message):
    with pytest.raises(SheetError) as caught:
        convert(f"| type | name | label |\n| text | a | A |\n{row}")
    assert str(caught.value).startswith(message)


def test_media_are_asked_for_as_uploads(convert):
    tabs, remarks = convert("| type | name | label |\n| image | a | A? |\n| audio | b | B? |")
    assert ([row[tabs["Flow"][0].index("type")] for row in tabs["Flow"][1:3]], remarks) == (
        ["photo", "file"],
        [],
    )
