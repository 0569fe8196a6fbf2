"""The readers of several of, ranges, money and lookup, and of options that are more than text."""

import random
from contextlib import suppress
from datetime import date, datetime

import pytest

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Unreadable
from autograms_sheet.language.types import parse_type

DRINKS = "several of: tea, coffee, milk, orange juice"
DISHES = "several of: Fish and chips; Fish; Salt, pepper; Mac & cheese; None of these; Other"
CELLS = ["LS1 4AB", 1002, "007", "Ann", "Ann Smith", "1-23", "12-3", date(1990, 3, 3)]


def reader(cell, locale=""):
    options = CELLS if cell.startswith("lookup") else ()
    return reader_for(parse_type(cell, ["T"]), options=options, locale=locale, now=datetime(2027, 1, 6))


def read(cell, message, locale=""):
    """As when the reader has picked out the whole of a sentence."""
    subject = reader(cell, locale)
    return subject.find(message, message) if (value := subject.read_plain(message)) is NOT_PLAIN else value


def refusal(cell, message, locale=""):
    with pytest.raises(Unreadable) as caught:
        read(cell, message, locale)
    return caught.value


# fmt: off
@pytest.mark.parametrize(("cell", "message", "chosen"), [
    (DRINKS, "all", "tea|coffee|milk|orange juice"), (DRINKS, "None.", ""), (DRINKS, "I don't want any", ""),
    (DRINKS, "all but tea", "coffee|milk|orange juice"), (DRINKS, "everything except tea and milk", "coffee|orange juice"),
    (DRINKS, "1 and 3", "tea|milk"), (DRINKS, "3,1", "tea|milk"), (DRINKS, "1-3", "tea|coffee|milk"),
    (DRINKS, "tea but not coffee", "tea"), (DRINKS, "no coffee, just tea", "tea"), (DRINKS, "nothing but tea", "tea"),
    (DRINKS, "I'd like MILK and orange please", "milk|orange juice"), (DRINKS, "milk\ntea\nmilk", "tea|milk"),
    (DISHES, "fish and chips", "Fish and chips"), (DISHES, "salt, pepper, fish", "Fish|Salt, pepper"),
    (DISHES, "mac and cheese and other", "Mac & cheese|Other"), (DISHES, "none", "None of these"),
    (DISHES, "all", "Fish and chips|Fish|Salt, pepper|Mac & cheese"),
    ("several of: Year 3, Year 1, Year 2", "1 and 3", "Year 3|Year 1"), ("several of: a, b", "both", "a|b"),
])
def test_several_options_are_read(cell, message, chosen):
    assert "|".join(reader(cell).read_plain(message)) == chosen


@pytest.mark.parametrize("message", [
    "tea or coffee", "tea and beer", "I hate tea", "not coffee", "tea, not coffee, milk", "tea but coffee", "not all",
    "no, tea", "2 tea", "5", "both", "all good", "a lot", "tea?", "juice", "cofee", "not only tea but also milk",
    "A1", "just one", "all but tea. I love milk", "all but tea, and milk too", "milk, not tea I want coffee",
])
def test_an_unclear_choice_is_never_taken(message):
    unclear = refusal(DRINKS, message)
    assert not unclear.guess or reader(DRINKS).read_plain(unclear.guess) == unclear.guess.split("\n")


@pytest.mark.parametrize(("locale", "message"), [("de-DE", "alle außer b"), ("fr-FR", "tout sauf b"), ("es-ES", "x y c pero no b")])
def test_several_options_are_read_in_the_locales_language(locale, message):
    assert reader("several of: x, b, c", locale).read_plain(message) == ["x", "c"]


@pytest.mark.parametrize(("message", "now"), [
    ("add milk too", "tea\ncoffee\nmilk"), ("remove the tea", "coffee"), ("milk instead of tea", "coffee\nmilk"),
    ("no, just milk", "milk"), ("no tea or coffee", "none"),
])
def test_a_change_to_several_options_keeps_the_rest(message, now):
    assert reader(DRINKS).change_to("tea; coffee", message).guess == now


@pytest.mark.parametrize(("locale", "message", "amount", "currency"), [
    ("", "£12.50", "12.5", "GBP"), ("", "12,50 €", "12.5", "EUR"), ("", "twelve pounds fifty", "12.5", "GBP"),
    ("", "1.2k", "1200", ""), ("en-GB", "1.2k", "1200", "GBP"), ("en-GB", "50p", "0.5", "GBP"),
    ("en-GB", "I can do £20 all in", "20", "GBP"), ("en-GB", "2 million", "2000000", "GBP"),
    ("en-CA", "$1,234.56", "1234.56", "CAD"), ("en-US", "12 dollars and 5 cents", "12.05", "USD"),
    ("de-DE", "1.200", "1200", "EUR"), ("de-DE", "zwölf Euro fünfzig", "12.5", "EUR"), ("en-IE", "20 euro cents", "0.2", "EUR"), ("pl-PL", "20 zł", "20", "PLN"),
])
def test_money_is_read(locale, message, amount, currency):
    money = read("money", message, locale)
    assert (str(money.amount), money.currency) == (amount, currency)


@pytest.mark.parametrize(("message", "reason"), [
    *((each, "in British pounds") for each in ("$12", "12,50 €", "12 usd", "99 cents", "500 yen", "20 zł", "I have 9 euros")),
    *((each, "one amount") for each in ("£10-20", "10 or 20 pounds", "twelve fifty", "20%", "20 pounds 2 people", "half a million", "a quarter of a million", "0.001")),
    ("1.200", "Do you mean £1,200.00?"),
])
def test_money_is_asked_for_again(message, reason):
    assert reason in refusal("money", message, "en-GB").reason


def test_a_currency_is_not_lost_by_whatever_picks_out_the_number():
    pounds = reader("money: GBP")
    for attempt in (lambda said: pounds.find("20", said), lambda said: pounds.as_said(pounds.check(20), said)):
        assert attempt("up to 20 quid").currency == "GBP"
        with pytest.raises(Unreadable, match="British pounds"):
            attempt("up to 20 dollars")


@pytest.mark.parametrize("message", ["4", "four", "4/5", "a 4", "4 stars", "★★★★☆", "I'd say 4 out of 5"])
def test_a_rating_is_read(message):
    assert read("1 to 5", message) == 4


@pytest.mark.parametrize("message", ["4.5", "7", "0", "-1", "4 out of 10", "3 or 4"])
def test_a_rating_outside_its_range_is_refused(message):
    assert refusal("1 to 5", message).reason == "Please give a whole number from 1 to 5."


@pytest.mark.parametrize(("message", "cell"), [
    ("ls14ab", "LS1 4AB"), ("ls1–4ab", "LS1 4AB"), ("I live at 14 High St, ls1 4ab.", "LS1 4AB"), ("#01002", 1002),
    ("１００２", 1002), ("7", "007"), ("not 1003, it's 1002", 1002), ("I'm ann smith", "Ann Smith"), ("12-3", "12-3"),
    ("3 March 1990", date(1990, 3, 3)),
])
def test_a_lookup_finds_its_cell(message, cell):
    assert read("lookup: T.c", message) == cell


@pytest.mark.parametrize("message", [
    "ls1", "ls14abx", "order 1002-3", "I have 7 kids", "123", "ls2 7hy or ls1 4ab", "try 1001, 1002",
    " ".join(map(str, range(1000, 1050))), "1 22 333 55555 666666 1002", "Al Bo Cy Di Ed Flo Gus Hal Ivy Ann",
])
def test_a_lookup_gives_nothing_away(message):
    subject = reader("lookup: T.c")
    assert (refusal("lookup: T.c", message).reason, subject.buttons, subject.schema) == (subject.hint, (), {"type": "string"})


@pytest.mark.parametrize(("options", "message", "guess"), [
    ("Decaf coffee, Tea", "coffee", "Decaf coffee"), ("Decaf coffee, Tea", "some strong coffee", "Decaf coffee"),
    ("Coke (diet), Tea", "coke", "Coke (diet)"), ("Vegan sausage roll, Pie", "sausage roll", "Vegan sausage roll"),
    ("बेटा, माँ", "बेटी", ""), ("बेटा, माँ", "मेरी बेटी", ""), ("má, ba", "mà", ""), ("மகன், தாய்", "மகள்", ""),
    ("ข้าว, นม", "ข่าว", ""), ("мой, твой", "мои", ""), ("£1,000, £2,500", "500", ""),
])
def test_an_option_is_not_taken_for_a_word_that_is_only_like_it(options, message, guess):
    assert refusal(f"one of: {options}", message).guess == guess


@pytest.mark.parametrize(("options", "message"), [("Dr Smith, Nurse Lee", "smith"), ("má, ba", "ma"), ("बेटा, बेटी", "मेरा बेटा")])
def test_an_option_is_still_found_by_its_own_word(options, message):
    assert read(f"one of: {options}", message) == options.partition(",")[0]


@pytest.mark.parametrize(("written", "options"), [
    ("£1,000, £2,500", ("£1,000", "£2,500")), ("£1,000,£2,500", ("£1,000", "£2,500")), ("100,200,300", ("100", "200", "300")),
    ("under 1,500, more", ("under 1,500", "more")), ("9:00,10:00, 11:00", ("9:00", "10:00", "11:00")),
])
def test_a_comma_in_a_number_parts_no_options(written, options):
    assert parse_type(f"one of: {written}", ()).options == options


@pytest.mark.parametrize(("cell", "advice"), [
    ("one of: 1,5 kg, 2,5 kg", "Put ; between"), ("one of: 1,000,2,000", "Put ; between"), ("5 to 1", '"1 to 5"'),
    ("0.5 to 3", "whole numbers"), ("lookup: T", "one of its columns"), ("lookup: Tenant.id", 'Did you mean "Tenants"'),
    ("sevral of: a, b", '"several of: a, b"'), ("several of", '"several of" needs'), ("money: zz", "three-letter"),
])
def test_a_wrong_type_gets_advice(cell, advice):
    with pytest.raises(ValueError, match=advice):
        parse_type(cell, ["T", "Tenants"])
# fmt: on


@pytest.mark.parametrize("cell", [DRINKS, DISHES, "money", "-2 to 2", "lookup: T.c"])
def test_no_text_causes_a_crash(cell):
    chance, subject = random.Random(2), reader(cell, "en-GB")
    pieces = [
        "tea",
        "fish",
        "all",
        "but",
        "not",
        "1",
        "3",
        "99",
        "-",
        ",",
        ".",
        "£",
        "€",
        "k",
        "p",
        "/",
        "out",
        "of",
        "²",
        "٣",
        "(",
        "\\",
        "\n",
        "1,000",
        ".5",
        "1002",
        "and",
        "�",
    ]
    for _ in range(300):
        message = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 6)))
        assert subject.might_be_in(message) in (True, False)
        with suppress(Unreadable):
            value = read(cell, message, "en-GB")
            assert subject.check(value) == value


@pytest.mark.parametrize(
    ("question", "answer", "saved"),
    [
        ("Rate? (in per cent)", "6%", 6),
        ("What percentage?", "4.5 %", 4.5),
        ("Rate, in %?", "six percent", 6),
        ("Rate?", "6%", None),
        ("How many, at 10% off?", "6%", None),
    ],
)
def test_a_per_cent_sign_is_read_where_the_question_asks_for_one(chat, question, answer, saved):
    flow = f"| action | instruction | save as | type |\n| ask | {question} | n | number |\n| end | Bye | | |"
    talk = chat(flow).send(answer, generations=[] if saved else ["null"])
    assert talk.state.frames[-1].variables.get("n") == saved
