"""The expected values are XPath 1.0's, and those of ODK's documentation for its own functions."""

from datetime import date

import pytest

QUESTIONS = """
    | type                    | name | label | calculation |
    | integer                 | n    | N?    |             |
    | integer                 | gap  | Gap?  |             |
    | text                    | t    | T?    |             |
    | date                    | d    | D?    |             |
    | time                    | at   | At?   |             |
    | select_one scores       | s    | S?    |             |
    | select_one colours      | c    | C?    |             |
    | select_multiple colours | m    | M?    |             |
    | select_multiple colours | none | None? |             |
"""
ANSWERS = ("-7", "skip", "Ann Lee", "2027-03-04", "18:00", "Often", "Red", "Red and Blue", "skip")
CASES = {
    "${n} * 2 + 1 div 4": -13.75,
    "${n} mod 3": -1,
    "int(${n} div 2)": -3,
    "2 - (3 - ${n})": -8,
    "-${n}": 7,
    "1 div (${n} + 7)": "",
    "round(pow(2, 0.5), 2)": 1.41,
    "${gap} + 1": "",
    "${gap} < 5": False,
    "${gap} = 0": False,
    "${gap} != 0": True,
    "${gap} = ''": True,
    "coalesce(${gap}, 10) + 1": 11,
    "if(${n} < 0, ${gap}, 1) > 0": False,
    "max(${n}, 2)": 2,
    "${s} * 10": 20,
    "${s} = '2' and ${s} = 2": True,
    "${c}": "r",
    "${c} = 'Red'": False,
    "jr:choice-name(${c}, '${c}')": "Red",
    "jr:choice-name('b', '${c}')": "Blue",
    "${m}": "r b",
    "selected(${m}, 'b') and not(selected(${m}, 'o'))": True,
    "selected(${m}, ${c})": True,
    "selected(${none}, 'r')": False,
    "count-selected(${m}) + count-selected(${none})": 2,
    "selected-at(${m}, 1)": "b",
    "instance('colours')/root/item[name = ${c}]/warm": "yes",
    "count(instance('colours')/root/item[warm = 'yes'])": 2,
    "${t} = 'ann lee'": False,
    "concat(${t}, ' \"', ${gap}, ${n}, ${d})": 'Ann Lee "-72027-03-04',
    "concat(${t}, ${t})": "Ann LeeAnn Lee",
    "substr(${t}, 1, 3)": "nn",
    "substr(${t}, -3)": "Lee",
    "substring-after(${t}, ' ')": "Lee",
    "translate(${t}, 'e ', '3')": "AnnL33",
    "string-length(../t) = 7 and starts-with(/data/t, 'Ann')": True,
    "regex(${t}, '[A-Z]\\w+ Lee') and not(regex(${t}, 'Ann'))": True,
    "${d} > '2027-03-03' and ${d} = date('2027-03-04')": True,
    "${d} - date('2027-02-01')": 31,
    "date(${d} + 28)": date(2027, 4, 1),
    "int(${d})": 20881,
    "date(decimal-date-time(${d}) + 1)": date(2027, 3, 5),
    "format-date(${d}, '%e %b %Y')": "4 Mar 2027",
    "decimal-time(${at})": 0.75,
}


def test_each_expression_gives_what_it_does_in_a_form(fill_in):
    rows = "".join(f"| calculate | v_{at} | | {source} |\n" for at, source in enumerate(CASES))
    talk = fill_in(QUESTIONS + rows, *ANSWERS)
    assert talk.remarks == []
    assert {source: talk.variables[f"v_{at}"] for at, source in enumerate(CASES)} == CASES


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("distance(${t})", "Excel has no equal of distance()"),
        ("1 +", "it stops too soon"),
        ("if(1, 2)", "if() does not take 2 arguments"),
        ("pulldata('../prices', 'a', 'b', 1)", "../prices.csv is not in the form's folder"),
        ("(" * 3000 + "1" + ")" * 3000, "it is too long"),
        ("coalesce(" * 30 + "${t}" + ", 1)" * 30, "its formula would pass Excel's limit"),
    ],
    ids=range(6),
)
def test_what_cannot_be_carried_over_is_named(convert, source, why):
    (remark,) = convert(QUESTIONS + f"| calculate | v | | {source} |").remarks
    assert str(remark).startswith(f"survey!D11: This calculation is left out, because {why}")
