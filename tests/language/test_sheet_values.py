"""Sums and comparisons give the same on the fast path, in the sandbox and in text."""

import asyncio
from datetime import date, datetime, time

import pytest

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python.code import parse_statements
from autograms_sheet.language.python.evaluate import evaluate_in_sandbox, evaluate_quickly
from autograms_sheet.language.python.sheet_values import with_sheet_values
from autograms_sheet.language.showing import show
from autograms_sheet.language.template.text import parse_text
from autograms_sheet.language.values import Money, Shown

ROOMS = [
    {"room": "Oak", "price": Money(12.5, "GBP", "£12.50"), "vat": Shown(0.15, "15%"), "beds": 12},
    {"room": "Elm", "price": Money(12, "GBP", "£12"), "vat": Shown(0.2, "20%"), "beds": 2},
]
NAMES = {
    "id": "1002", "code": "00123", "tbc": "tbc", "eighty": "80", "star": "★", "blank": None, "agreed": True,
    "day": date(2027, 3, 4), "moment": datetime(2027, 3, 4, 9), "slot": time(9, 30), "ids": [1001, 1002],
    "codes": ["00122", "00123"], "user_reply": "REFUND please", "price": ROOMS[0]["price"],
    "vat": ROOMS[0]["vat"], "euros": Money(3, "EUR"), "items": ["milk", "eggs"],
    # None of these hides what the operators use.
    "type": "a", "date": "b", "math": "c", "isinstance": "d",
}  # fmt: skip


def in_sandbox(source, names=NAMES):
    code = with_sheet_values(parse_statements(source))
    return asyncio.run(evaluate_in_sandbox(code, names, {"Rooms": ROOMS}))[0]


def said(source, locale="", **names):
    return parse_text(source).render(NAMES | {"Rooms": ROOMS} | names, locale)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("3 * 4.35", 13.05), ("60 / 3", 20), ("1 / 3 * 3", 1), ("100.1 - 100", 0.1), ("1 - 1 / 3 - 2 / 3", 0),
        ("0.3 // 0.1", 3), ("0.3 % 0.1", 0), ("-7 % 3", 2), ("1.1 ** 2", 1.21), ("int(4.35 * 100)", 435),
        ("sum([0.1] * 1000)", 100), ("sum([1, blank, eighty])", 81), ("round(2.5)", 3), ("round(2.675, 2)", 2.68),
        ("round(-1250, -2)", -1300), ("2 ** 70 + 1", 2**70 + 1), ("str(60 / 3)", "20"),
        ("3 * 1.1 <= 3.3", True), ("0 < 0.1 + 0.2 <= 0.3", True), ("1 / 3 == 0.333333333333333", True),
        ("id == 1002", True), ("id != 1002", False), ("id > 999", True), ("id in ids", True),
        ("code == 123", True), ("code == '123'", False), ("123 in codes", True), ("124 not in codes", True),
        ("eighty < id", True), ("eighty in range(100)", True), ("tbc == 80", False), ("blank == ''", True), ("agreed == 'Yes'", True), ("agreed == 'no'", False),
        ("day == '2027-03-04'", True), ("'2027-03-05' > day", True), ("day == tbc", False), ("moment > day", True),
        ("slot == '9:30'", True), ("day in ['2027-03-04']", True), ("day + 1", date(2027, 3, 5)),
        ("day - (day - 4) > 3", True), ("(day - (day - 4)) * price", Money(50, "GBP")), ("1e18 % 7.0", 1),
        ("price == '£12.50'", True), ("vat == '15%'", True), ("'$1,200' > 999", True), ("'1,2' == 12", False),
        ("eighty * 2", 160), ("eighty + 2", 82), ("id - eighty", 922), ("eighty / 8", 10), ("star * 3", "★★★"),
        ("'0' + id", "01002"), ("'0' * 3", "000"), ("str(id) + str(eighty)", "100280"), ("code + id", "001231002"),
        ("tbc + tbc", "tbctbc"), ("'%.2f' % price", "12.50"), ("ids + ids", [1001, 1002] * 2),
        ("'refund' in user_reply", True), ("'Refund' in user_reply", True), ("'PLEASE' in user_reply", True),
        ("'refund' not in user_reply", False), ("'EA' in user_reply", False), ("'r' in user_reply", False),
        ("'straße' in 'STRASSE 5'", True), ("user_reply == 'refund please'", True), ("user_reply == 'refund'", False),
        ("user_reply in ['no', 'Refund please']", True), ("user_reply == 'ReFund please'", False),
        ("price * 3", Money(37.5, "GBP")), ("price * (1 + vat)", Money(14.375, "GBP")), ("price / price", 1),
        ("round(price / 4, 2)", Money(3.13, "GBP")), ("-price", Money(-12.5, "GBP")), ("float(price)", 12.5),
        ("vat * 100", 15), ("price if agreed else 0", ROOMS[0]["price"]), ("Rooms[1]['vat']", ROOMS[1]["vat"]),
    ],
)  # fmt: skip
def test_every_way_of_working_out_agrees(source, expected):
    quick = evaluate_quickly(with_sheet_values(parse_statements(source)), NAMES, {"Rooms": ROOMS})
    for value in (in_sandbox(source), *(quick or ())[:1]):
        assert (value, type(value), show(value)) == (expected, type(expected), show(expected))
    assert said(f"{{{{ {source} }}}}") == show(expected)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("tbc * 2", '"tbc" is text'), ("2 + tbc", '"tbc" is text'), ("code * 2", '"00123" is text'),
        ("id + eighty", "could add them or join them"), ("tbc < 100", '"tbc" cannot be compared with a number'),
        ("day == '04/03/2027'", "text .* with a date"), ("slot == '7 pm'", "text .* with a time"),
        ("'1,200' == 1200", "not the same number in every country"), ("price + euros", "GBP and one in EUR"),
    ],
)  # fmt: skip
def test_what_could_be_misread_is_refused(source, words):
    assert evaluate_quickly(with_sheet_values(parse_statements(source)), NAMES, {}) is None
    for work_out in (in_sandbox, lambda source: said(f"{{{{ {source} }}}}")):
        with pytest.raises(CellFault, match=words):
            work_out(source)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('min(r["price"] for r in Rooms)', "£12"),
        ('sum(r["price"] * r["beds"] for r in Rooms)', "£174.00"),
        ('max(r["beds"] for r in Rooms)', "12"),
        ('[r["vat"] for r in Rooms]', "15% and 20%"),
        ('sorted(Rooms, key=lambda r: r["price"])[0]', "room: Elm, price: £12, vat: 20%, beds: 2"),
        ('{r["room"]: r["price"] for r in Rooms}["Oak"]', "£12.50"),
        ('t = 0\nfor r in Rooms:\n    if r["beds"] > 1:\n        t += r["price"]\nt', "£24.50"),
        ('a, b = Rooms[1]["price"], Rooms[0]["beds"]\n[a, b]', "£12 and 12"),
        ('[{"cost": r["price"] * 2, "n": len(r)} for r in Rooms][0]', "cost: £25.00, n: 4"),
        ('xs = []\nfor i, r in enumerate(Rooms):\n    xs.append(r["vat"])\nxs', "15% and 20%"),
        ('out = ""\nfor c in id:\n    out += c\nout', "1002"),
        ('user_reply.startswith("refund")', "yes"),
        ('{r["beds"]: r["price"] for r in Rooms}.get(id[-1], "none")', "£12"),
        ('"You ordered $items for £$price."', "You ordered milk and eggs for £12.50."),
        ('["$price * 2", "https://pay.example/?rate=$vat"]', "12.5 * 2 and https://pay.example/?rate=0.15"),
        ('list(map(lambda r: r["vat"], Rooms))', "15% and 20%"),
        ("[i * 4.35 for i in range(3, 4)] + [i * 2 for i in [eighty]]", "13.05 and 160"),
        ("(timedelta(days=1) * 2).days", "2"),
        ("def sum(x): return 7\nsum([1])", "7"),
    ],
)
def test_formats_come_back_from_the_sandbox(source, expected):
    assert show(in_sandbox(source)) == expected


def test_a_list_that_the_sandbox_changes_keeps_its_formats_and_its_other_names():
    basket, seen = [ROOMS[1]["price"]], {1, 2}
    names = {"basket": basket, "mixed": [ROOMS[1]["price"], 12], "seen": seen, "other": {1}}
    in_sandbox(
        'basket += [r["price"] for r in Rooms]\nbasket.append(basket[0] * len(mixed))\nseen -= other', names
    )
    assert (show(basket), show(names["mixed"]), seen) == ("£12, £12.50, £12 and £24.00", "£12 and 12", {2})


@pytest.mark.parametrize(
    ("source", "locale", "expected"),
    [
        ("$items, $agreed, [$blank] {{ blank }}.", "", "milk and eggs, yes, [] ."),
        ("$items: {{ 1.5 }}, {{ agreed | capitalize }}", "de-DE", "milk und eggs: 1,5, Ja"),
        ("£$price, £{{ price * 2 }}, {{ '£' ~ price }}, €{{ price * 2 }}", "", "£12.50, £25.00, £12.50, €25.00"),
        ("$price GBP, $price pounds, $vat%, $price $price", "", "12.50 GBP, 12.50 pounds, 15%, £12.50 £12.50"),
        ("$euros € und $euros $euros", "de-DE", "3,00 € und 3,00\xa0€ 3,00\xa0€"),
        ("https://pay.example/?a=$price&b={{ 1.5 }}&c=$items is $price", "de-DE", "https://pay.example/?a=12.5&b=1.5&c=milk,eggs is £12.50"),
        ("{{ Rooms | sum(attribute='price') }} {{ Rooms | map(attribute='vat') | join('/') }}", "", "£24.50 15%/20%"),
        ("{{ Rooms | selectattr('beds', 'eq', '2') | map(attribute='room') | list }}", "", "Elm"),
        ("{{ blank | default('none') }} {{ 0 | default('none') }}", "", "none 0"),
        ("{{ 2.5 | round }} {{ (price / 3) | round(1, 'ceil') }} {{ 4.35 | round(2, 'floor') }}", "", "3 £4.20 4.35"),
        ("$items $agreed {{ blank }} {{ 60 / 3 }} $price {{ id == 1002 }} {{ eighty * 2 }} {{ round(2.5) }}", None, "['milk', 'eggs'] True None 20.0 12.5 False 8080 2"),
    ],
)  # fmt: skip
def test_a_value_is_worded_to_suit_its_place(source, locale, expected):
    assert said(source, locale) == expected
