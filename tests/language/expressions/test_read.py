"""Formulas and Python, side by side in the cells of a sheet."""

from datetime import date, timedelta

import pytest

from autograms_sheet.graph.build import build_graph
from tests.tables import book

TENANTS = """
    | postcode | Name | Monthly rent |
    | LS1 4AB  | Ann  | 500          |
    | YO1 7HH  | Bo   | 650.5        |
"""
START = 'n = 2<br>pc = "LS1 4AB"<br>size = "Large"<br>empty = None<br>items = [3, 4]<br>r = Tenants[1]'


def sheet(*rows):
    lines = [f"| | python | {START} | | | |", *rows]
    return "\n".join(["| name | action | instruction | transitions | conditions | save as |", *lines])


def ruled(rule):
    return sheet(
        f"| | decide | | y, no | {rule} | |", "| y | end | holds | | | |", "| no | end | fails | | | |"
    )


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ('AND(n > 1, size = "large")', True),
        ('=and(n > 1; size <> "LARGE")', False),
        ("OR(n = 1,<br>  n = 2)", True),
        ("ISBLANK(empty)", True),
        ("isblank(pc)", False),
        ("NOT (ISBLANK (pc))", True),
        ("COUNTIF(Tenants[postcode], pc)", True),
        ("COUNTIF(Tenants!A:A, LOWER(PC)) = 1", True),
        ('"REP-" & n = "rep-2"', True),
        ("n^3 = 8", True),
        ("=n^2 > 3", True),
        ("3 * 1.1 <= 3.3 * n / 2", True),
        ("IF(n > 5, TRUE, FALSE)", False),
        ("max(Tenants[monthly rent]) > 600", True),
        ("len(n) < 2", True),
        ("sum(n, 1, 1) > 3", True),
        ("size = “large”", True),
        ("$n = 2", True),
        ('r[name] = "bo"', True),
        # These are Python, and mean what they always have.
        ('size == "large"', False),
        ("items[n - 1] > 3", True),
        ("(n > 1) & (n < 3)", True),
        ("sum(items, 1) > 7", True),
        ("pc in Tenants.postcode", True),
        ('r.name == "Bo" and r.monthly_rent > 600', True),
        ("today() + 1 > today()", True),
    ],
)
def test_a_rule(chat, rule, holds):
    talk = chat(ruled(rule), Tenants=TENANTS)
    assert (talk.reply, talk.model_calls) == ("holds" if holds else "fails", 0)


@pytest.mark.parametrize(
    ("rule", "code", "says"),
    [
        ("ISBLNK(pc)", "unsupported-function", "Did you mean ISBLANK?"),
        ("isblnk(pc)", "unsupported-function", "Did you mean ISBLANK?"),
        ("ISBLANK(postcod)", "unknown-variable", "postcod"),
        ("ISBLANK(pc", "bad-syntax", "never closed"),
        ("when ISBLANK(pc) please", "bad-syntax", "formula"),
        ("LEFT(pc, 1, 2)", "bad-syntax", "1 to 2 arguments"),
        ("WEBSERVICE(pc)", "unsupported-function", "tool row"),
        ("COUNTIF(Tenant[postcode], pc)", "unknown-table", 'Did you mean "Tenants"?'),
        ("COUNTIF(Tenants[postcod], pc)", "unknown-column", 'Did you mean "postcode"?'),
        ("pc in Tenants.postcod", "unknown-column", 'Did you mean "postcode"?'),
        ('any(t["nme"] == pc for t in Tenants)', "unknown-column", 'Did you mean "Name"?'),
        ("n^2 > 3", "two-meanings", "POWER(n, 2)"),
        ("n & 1 > 3", "two-meanings", "operator.and_(n, 1)"),
        ("n = 2 AND size <> 'small'", "bad-syntax", 'Write: AND(n = 2, size <> "small")'),
        (
            'not ISBLANK(pc) and UPPER(size) == "A"',
            "bad-syntax",
            'Write: AND(NOT(ISBLANK(pc)), UPPER(size) = "A")',
        ),
        ("AND(size > 18)", "text-for-number", "type number"),
        ('TODAY() > "2026-01-01"', "text-for-number", "DATE(2026, 12, 31)"),
        ("TODAY() > 2026-01-01", "bad-syntax", "TODAY() > date(2026, 1, 1)"),
        ('IF(n > 1, "yes", "no")', "formula-error", "TRUE or FALSE"),
        ("size & pc", "formula-error", "gives text"),
        ("Tenants[postcode] = pc", "formula-error", "COUNTIF(Tenants[postcode]"),
        ("pc in Tenants[postcode]", "bad-syntax", "Write: COUNTIF(Tenants[postcode], pc) > 0"),
        ('="REP-" + n', "formula-error", "use &"),
    ],
)
def test_a_faulty_rule_is_an_error_and_never_words(problems, rule, code, says):
    [found] = problems(ruled(rule), Tenants=TENANTS)
    assert found[:3] == ("error", code, "E3")
    assert says in found.message


@pytest.mark.parametrize(
    "words",
    [
        "day(s) off",
        "Other (say which)",
        "not (sure of the size)",
        "asks about VAT(tax)",
        "fish & chips",
        "TRUE",
    ],
)
def test_words_with_brackets_stay_words(words):
    graph, found = build_graph(book(ruled(words), Tenants=TENANTS))
    assert not found.errors
    assert list(graph.nodes.values())[1].branches[0].kind == "words"


def test_commas_and_semicolons_in_a_formula_split_nothing(chat):
    rows = ["| | decide | | a, b; c | AND(n > 2, n < 9); OR(n = 1; n = 2) | |"]
    rows += [f"| {name} | end | {name} | | | |" for name in "abc"]
    assert chat(sheet(*rows), Tenants=TENANTS).reply == "b"


@pytest.mark.parametrize(
    ("action", "instruction", "value"),
    [
        ("set", 'XLOOKUP("ls1 4ab", Tenants[postcode], Tenants[name], "")', "Ann"),
        ("set", "n^2", 4),
        ("set", "=ROUND(2.5; 0)", 3),
        ("set", "round(2.5)", 3),
        ("set", 'size = "large"', True),
        ("set", "v = n + 1", 3),
        ("set", 'a = n + 1<br>v = IF(a > 2,<br>a & "!", 0)', "3!"),
        ("set", "v + 1", 1),
        ("set", "v += 5", 5),
        ("set", "items[0]", 3),
        ("set", "None", None),
        ("set", "FILTER(Tenants[name], Tenants[monthly rent] > 1)", ["Ann", "Bo"]),
        ("python", 'v = "REP-" & n', "REP-2"),
        ("python", "a = [n]<br>v = SUM(a, items)", 9),
        ("python", "{1, 2} ^ {2}", {1}),
        ("python", "a = {1, 2}<br>b = {2}<br>a & b", {2}),
        ("python", "Tenants.name", ["Ann", "Bo"]),
    ],
)
def test_a_value_is_worked_out(chat, action, instruction, value):
    talk = chat(sheet(f"| | {action} | {instruction} | | | v |"), Tenants=TENANTS)
    assert repr(talk.variables["v"]) == repr(value)


def test_tomorrow(chat):
    before = date.today()
    talk = chat(
        sheet("| | set | a = TODAY() + 1 | | | |", "| | python | b = today() + 1 | | | |"), Tenants=TENANTS
    )
    assert {talk.state.frames[0].variables[name] - timedelta(1) for name in "ab"} <= {before, date.today()}


@pytest.mark.parametrize(
    ("action", "instruction", "says"),
    [
        ("set", "n + 1", "where to keep its result"),
        ("set", "a = 1,500", "no commas"),
        ("set", "a = 2027-12-25", "DATE("),
        ("set", "a = 17:30", "TIME(17, 30, 0)"),
        ("set", 'a = "Hi {{ pc }}"', "& pc"),
        ("tool", "find_rows(Tenants, where name > 5)", "FILTER("),
        ("set", "a =", "Write a formula"),
        ("set", "a = n / 0", "divides by zero"),
        ("python", "a = n^2", "POWER(n, 2)"),
        ("python", "for i in items:<br>  a = UPPER(pc)", "set row"),
        ("say", "{{ UPER(pc) }}", "Did you mean UPPER?"),
        ("say", "{{ SUM(Tenants[rant]) }}", 'no column "rant"'),
        ("say", "{% for t in Tenants %}{{ t.nme }}{% endfor %}", 'Did you mean "Name"?'),
    ],
)
def test_a_faulty_instruction(problems, action, instruction, says):
    [found] = problems(sheet(f"| | {action} | {instruction} | | | |"), Tenants=TENANTS)
    assert (found.severity, found.cell) == ("error", "C3")
    assert says in found.message


def test_python_values_keep_pythons_meaning(chat):
    flow = sheet("| | python | a = n^2<br>b = round(2.5) | | | |")
    variables = chat(flow, settings={"python values": "yes"}, Tenants=TENANTS).variables
    assert (variables["a"], variables["b"]) == (0, 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{{ IF(n = 1, "person", "people") }}', "people"),
        ('{{ "REP-" & n }} {{ n^3 }} {{ =n = 2 }}', "REP-2 8 yes"),
        ('{{ TEXT(SUM(Tenants[monthly rent]); "0.00") }}', "1150.50"),
        ("{{ sum(Tenants[monthly_rent]) }}", "1150.5"),
        ('{{ SORT(Tenants[name], 1, -1) \\| join("/") }}', "Bo/Ann"),
        ("{% for t in Tenants %}{{ UPPER(t.name) }}{% endfor %}", "ANNBO"),
        ("{% for i in range(2) %}{{ Tenants[i].name }}{% endfor %}", "AnnBo"),
        ("{% for t in FILTER(Tenants, Tenants[monthly rent] < 600) %}{{ t.name }}{% endfor %}", "Ann"),
        ('{% if n = 1 %}a{% elif AND(n > 1, size = "large") %}b{% endif %}', "b"),
        ("{{ r.name }} {{ Tenants.postcode }}", "Bo LS1 4AB and YO1 7HH"),
        ("a?{ {{ UPPER(empty) }}}?{ {{ UPPER(size) }}}", "a LARGE"),
        ('="Size " & size', "Size Large"),
        ("=) hello", "=) hello"),
        ("{% raw %}{{ SUM(n) }}{% endraw %}", "{{ SUM(n) }}"),
    ],
)
def test_text(chat, text, said):
    assert chat(sheet(f"| | end | {text} | | | |"), Tenants=TENANTS).reply == said


def test_arguments_loops_and_returns(chat):
    flow = """
        | name    | action | instruction                     | transitions             | save as | for each |
        |         | set    | n = 3                           |                         |         |          |
        |         | call   | f(UPPER(t); b = IF(n > 2, n, 0)) |                        | all     | t in Tenants[name] |
        |         | end    | {{ all }}                       |                         |         |          |
        | f(a, b) | decide |                                 | return CONCAT(a, "-", b) |        |          |
    """
    assert chat(flow, Tenants=TENANTS).reply == "ANN-3 and BO-3"


def test_tables_are_changed_with_no_dictionary(chat):
    talk = chat(
        sheet(
            '| | tool | add_row(Tenants, postcode = "N" & n, name = "Cy", monthly rent = n * 100) | | | |',
            '| | tool | update_row(Tenants, name = "Cy", postcode = "N2", set [Monthly rent] = MAX(n, 7)) | | | |',
            "| | tool | find_rows(Tenants, where monthly rent = 7) | | | found |",
            "| | end | {{ found[name] }} {{ SUM(Tenants[monthly rent]) }} | | | |",
        ),
        Tenants=TENANTS,
    )
    assert talk.reply == "Cy 1157.5"
