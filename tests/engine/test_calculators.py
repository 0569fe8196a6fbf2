import asyncio

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.problems import RunError
from autograms_sheet.sheets.read import read_book
from tests.calculators import calculator
from tests.conftest import Chat

CELLS = {"A1": 99, "A2": 4.35, "A3": "=A1*A2", "A4": "=A3/A1", "A5": "=A1>0"}
NAMES = {"Guests": "A1", "price": "A2", "Total": "A3", "each": "A4", "has.guests": "A5"}
ASK = """
    | name | action | instruction | transitions | conditions | save as | type    | on error |
    | ask  | ask    | How many?   |             |            | guests  | integer |          |"""


@pytest.fixture
def built(tmp_path):
    def build(flow, cells=None, names=None, **tabs):
        formats = {"A3": '"£"#,##0.00'}
        path = calculator(
            tmp_path / "a.xlsx", CELLS | (cells or {}), NAMES | (names or {}), flow, formats, **tabs
        )
        return build_graph(read_book(path))

    return build


@pytest.fixture
def start(built):
    def start(*arguments, **options):
        graph, problems = built(*arguments, **options)
        assert not problems, [str(each) for each in problems]
        talk = Chat(graph)
        return talk.take(talk.interpreter.start())

    return start


def test_a_name_reads_in_text_formulas_and_python(start):
    talk = start(f"""{ASK}
    |      | set    | TOTAL * 2 + Calc!A2 |      |            | twice   |
    |      | python | half = round(total / 2, 2) | big | AND(has_guests, total > 13) |
    |      |        |             | ask         | otherwise  |
    | big  | end    | {{{{ total }}}}, $Total, {{{{ twice }}}}, {{{{ half }}}}, {{{{ TEXT(each, "0.0") }}}} |
    """)
    assert talk.send("2").reply == "How many?"
    assert talk.send("3").reply == "£13.05, £13.05, £30.45, £6.53, 4.4"
    assert "total" not in talk.variables


def test_conversations_at_the_same_time_see_only_their_own(start):
    interpreter = start(f"{ASK}\n| | end | {{{{ total }}}} |").interpreter

    async def talk(guests):
        return (await interpreter.send((await interpreter.start()).state, str(guests))).state.reply

    async def all_at_once():
        return await asyncio.gather(*map(talk, range(1, 21)))

    assert asyncio.run(all_at_once()) == [f"£{4.35 * guests:.2f}" for guests in range(1, 21)]


def test_a_result_before_its_answer_is_an_error_and_not_the_authors_own(built):
    graph, _ = built(ASK.replace("How many?", "{{ price }} each. [[So far $total.]] Or {{ total }}?"))
    talk = Chat(graph)
    with pytest.raises(
        RunError, match='Flow!C2: "total" is worked out from "guests", which has no value yet'
    ):
        talk.take(talk.interpreter.start())


def test_an_error_fails_the_row_only_if_the_name_is_needed(start):
    flow = ASK + "\n| | end | {} |"
    assert start(flow.format("{% if has_guests %}{{ each }}{% endif %}Bye")).send("0").reply == "Bye"
    assert start(flow.format('{{ IFERROR(each, "none") }}')).send("0").reply == "none"
    for text in ("{{ each }}", "{% if each %}Yes{% endif %}", "{{ SUM(each, 1) }}", "$each"):
        with pytest.raises(RunError, match="Flow!C3: The formula in Calc!A4 gives #DIV/0!"):
            start(flow.format(text)).send("0")


def test_formulas_and_calculators_see_the_rows_that_tools_write(start):
    flow = f"""{ASK}
    | | tool | append_row(table="Bookings", values={{"guests": guests}}) |
    | | say | {{{{ booked }}}} {{{{ SUM(Bookings[guests]) }}}} {{{{ COUNTIF(Bookings[guests], guests) }}}} | ask |
    """
    bookings = "| guests |\n" + "| 1 |\n" * 60
    talk = start(flow, {"A9": "=SUM(Bookings!A:A)"}, {"booked": "A9"}, Bookings=bookings)
    assert [talk.send(n).reply.split("\n")[0] for n in "552"] == ["65 65 1", "70 70 2", "72 72 1"]


@pytest.mark.parametrize(
    ("cells", "code", "cell", "message"),
    [
        (
            {"A2": "=B1", "B1": "=SUM(A1:A3)"},
            "circular-formula",
            "Calc!A3",
            "Calc!A3 → Calc!A2 → Calc!B1 → Calc!A3",
        ),
        ({"A2": '=WEBSERVICE("x")'}, "unsupported-function", "Calc!A2", "reaches outside"),
        ({"A2": "=MyMacro(1)"}, "unsupported-function", "Calc!A2", "MYMACRO is not a function"),
        ({"A2": "=[1]Prices!A1"}, "external-link", "Calc!A2", "another workbook"),
        ({"A2": "='[Old prices.xlsx]Sheet 1'!A1"}, "external-link", "Calc!A2", "another workbook"),
        ({"A2": "=[1]!rate"}, "external-link", "Calc!A2", "another workbook"),
        ({"A2": "=gusts"}, "unknown-name", "Calc!A2", 'Did you mean "Guests"?'),
        ({"A2": "=Calc!#REF!*2"}, "excel-error", "Calc!A2", "deleted"),
    ],
)
def test_validate_names_the_cell(built, cells, code, cell, message):
    _, problems = built(f"{ASK}\n| | end | {{{{ total }}}} |", cells)
    assert (code, cell) in [(each.code, str(each.address)) for each in problems if message in each.message]


def test_validate_knows_the_names_and_ignores_formulas_that_no_row_needs(built):
    _, problems = built(f"{ASK}\n| | end | {{{{ totl }}}} {{{{ price }}}} |", {"A4": '=INDIRECT("A4")'})
    assert [each.message for each in problems] == [
        'No row sets a variable named "totl". Did you mean "total"?'
    ]


def test_saving_over_a_formula_is_pointed_out(built):
    _, problems = built(f"{ASK}\n| | ask | Total? | | | total | number |\n| | end | {{{{ each }}}} |")
    assert [(each.code, str(each.address)) for each in problems] == [("input-has-formula", "Calc!A3")]
