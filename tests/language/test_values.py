import copy
import json
import pickle
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest

from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.language.data import as_json, as_text
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.showing import show
from autograms_sheet.language.values import Money, Shown, currency_of, tidy

PRICE = Money("12.50", "GBP")


@pytest.mark.parametrize(
    ("value", "locale", "said"),
    [
        (["milk", "eggs"], "", "milk and eggs"),
        (list("abcdef"), "", "a, b, c, d, e and f"),
        (list("abcdef"), "en-US", "a, b, c, d, e, and f"),
        (["Milch", None, "Eier", 1.5], "de-DE", "Milch, Eier und 1,5"),
        ({10, 9}, "", "9 and 10"),
        ([], "", ""),
        (True, "", "yes"),
        (False, "fr-FR", "non"),
        (None, "", ""),
        (3 * 4.35, "", "13.05"),
        (60 / 3, "de-DE", "20"),
        (2027, "de-DE", "2027"),
        (1e-7, "", "0.0000001"),
        (Shown(0.15, "15%"), "", "15%"),
        (PRICE * 100, "en-GB", "£1,250.00"),
        (Money("1234.5", "EUR"), "de-DE", "1.234,50\xa0€"),
        (Money(1200, "JPY"), "", "¥1,200"),
        (Money("2.665", "USD"), "", "$2.67"),
        (Money("0.002", "USD"), "", "$0.002"),
        (Money(1234567), "en-IN", "12,34,567.00"),
        ([{"room": "Oak", "price": PRICE, "note": None}, {"room": "Elm"}], "", "room: Oak, price: £12.50\nroom: Elm"),
        (date(2027, 3, 4), "en-US", "2027-03-04"),
        (time(9, 30), "", "09:30"),
        (datetime(2027, 3, 4, 9, 30, 0, 5), "", "2027-03-04 09:30"),
        (timedelta(days=3), "", "3"),
        (timedelta(minutes=-90), "", "-1 hour 30 minutes"),
    ],
)  # fmt: skip
def test_a_value_is_said_as_a_person_writes_it(value, locale, said):
    assert show(value, locale) == said


def test_sums_of_money_are_exact_and_are_money():
    assert sum([Money("0.10", "GBP")] * 3).amount == Decimal("0.3")
    assert (Money("100.10", "GBP") - 100).amount == Decimal("0.1")
    assert [show(each) for each in (3 * PRICE, 1.1 * PRICE, 0.5 + PRICE, 20 - PRICE, -PRICE, PRICE / 3)] == [
        *("£37.50", "£13.75", "£13.00", "£7.50", "-£12.50", "£4.17")
    ]
    assert (PRICE / 3 * 3).amount == Decimal("12.5")
    assert [show(each) for each in (PRICE * 4 / PRICE, 25 / PRICE, Shown(0.15, "15%") * 100)] == [
        "4",
        "2",
        "15",
    ]


def test_two_currencies_are_not_added():
    with pytest.raises(CellFault, match="GBP and one in EUR"):
        PRICE + Money(1, "EUR")


@pytest.mark.parametrize("value", [PRICE, Money(12, "EUR", "12 €"), Shown(1.1, "1.10"), Shown(1200, "1,200")])
def test_programs_get_a_plain_number_and_copies_keep_the_rest(value):
    assert as_text(value) == json.dumps(value) == repr(as_json(value)) == f"{float(value):g}"
    for twin in (copy.deepcopy(value), pickle.loads(pickle.dumps(value)), load_value(dump_value(value))):
        assert (twin, type(twin), vars(twin)) == (value, type(value), vars(value))


def test_only_noise_is_tidied_away():
    assert [repr(tidy(each)) for each in (3 * 4.35, 60 / 3, 1 / 3, 1e300, -0.0)] == [
        *("13.05", "20", repr(1 / 3), "1e+300", "0")
    ]


@pytest.mark.parametrize(
    ("sign", "locale", "code"),
    [("$", "", "USD"), ("$", "en-AU", "AUD"), ("$", "en-GB", "USD"), ("kr", "sv-SE", "SEK"), ("CHF", "", "CHF"),
     ("", "de-DE", "EUR"), ("", "", ""), ("¥", "zh-CN", "CNY"), ("kg", "en-GB", "")],
)  # fmt: skip
def test_a_sign_is_read_by_the_locale(sign, locale, code):
    assert currency_of(sign, locale) == code
