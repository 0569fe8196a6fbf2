import random
import subprocess
import sys
from contextlib import suppress
from datetime import date, datetime, time

import pytest

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Unreadable
from autograms_sheet.language.types import TYPE_NAMES, TypeSpec

NOW = datetime(2027, 1, 6, 10, 0)  # a Wednesday
OPTIONS = {
    "room": ["Loft", "Garden Room", "Music Room", "Café", "Loft"],
    "grade": ["A", "B", "B+", "C++", "Non-smoking table", "under 18"],
    "slot": [time(9, 30), time(14), time(19), time(7)],
    "day": [date(2027, 1, 8), date(2027, 3, 4)],
    "size": [2, 4, 6.5],
}


def reader(name):
    """`name` is a type or a set of options, then perhaps a locale: "date en-GB"."""
    kind, _, locale = name.partition(" ")
    spec = TypeSpec("one of" if kind in OPTIONS else kind)
    return reader_for(spec, options=OPTIONS.get(kind, ()), locale=locale, now=NOW)


def pairs(table):
    return [(name, *case) for name, cases in table.items() for case in cases.items()]


# fmt: off
PLAIN = {
    "integer": {"4": 4, "four": 4, "4.": 4, "1,200": 1200, "Twenty-one, please": 21, "-3": -3, "a hundred": 100, "4.0": 4, "1,00,000": 100000},
    "number": {"$12.50": 12.5, "3.142": 3.142, ".5": 0.5, "two point five": 2.5, "minus two": -2, "1.234,56": 1234.56, "-$5": -5},
    "number de": {"1.234": 1234, "1,234": 1.234, "1,5 €": 1.5, "einundzwanzig": 21, "2.5": 2.5, "four": 4},
    "yes/no": {"nope": False, "Yes please!": True, "No, thanks.": False, "yes, of course": True, "of course not": False,
        "yes I am": True, "Yeah, we do.": True, "no I don’t": False, "No, it's not": False, "nope, I can't": False},
    "yes/no fr": {"Oui, merci": True, "non": False, "yes": True},
    "date": {
        "next Friday": date(2027, 1, 8), "Wednesday": date(2027, 1, 13), "this Wednesday": date(2027, 1, 6), "Friday next week": date(2027, 1, 15),
        "last friday": date(2027, 1, 1), "tomorrow": date(2027, 1, 7), "the day after tomorrow": date(2027, 1, 8), "3 March": date(2027, 3, 3),
        "2027-01-05": date(2027, 1, 5), "Jan. 5th": date(2028, 1, 5), "on the twenty-first of May": date(2027, 5, 21), "in two weeks": date(2027, 1, 20),
        "29 February": date(2028, 2, 29), "13/04/2027": date(2027, 4, 13), "the 5th": date(2027, 2, 5), "Wed, March 3, 2027": date(2027, 3, 3),
        "25/12/85": date(1985, 12, 25), "3-Mar-2027": date(2027, 3, 3), "a week from today": date(2027, 1, 13),
    },
    "date en-GB": {"03/04/2027": date(2027, 4, 3)},
    "date en-US": {"03/04/2027": date(2027, 3, 4), "3/4": date(2027, 3, 4)},
    "date de": {"am 3. März": date(2027, 3, 3), "übermorgen": date(2027, 1, 8), "nächsten Freitag": date(2027, 1, 8), "3.4.": date(2027, 4, 3), "in drei Tagen": date(2027, 1, 9)},
    "date es": {"el tres de marzo de 2028": date(2028, 3, 3), "mañana": date(2027, 1, 7), "el viernes que viene": date(2027, 1, 8)},
    "date fr": {"vendredi prochain": date(2027, 1, 8), "le 1er mai": date(2027, 5, 1), "aujourd'hui": date(2027, 1, 6)},
    "date ja": {"2027年3月4日": date(2027, 3, 4), "明日": date(2027, 1, 7)},
    "time": {
        "7:30 pm": time(19, 30), "half past seven pm": time(19, 30), "noon": time(12), "midnight": time(0), "12 a.m.": time(0), "19:30": time(19, 30),
        "07:30": time(7, 30), "10:30": time(10, 30), "at 7 in the evening": time(19), "quarter to eight am": time(7, 45), "730pm": time(19, 30),
        "seven thirty pm": time(19, 30), "7.30pm": time(19, 30), "ten to seven pm": time(18, 50), "tonight at 8": time(20), "quarter to midnight": time(23, 45),
    },
    "time de": {"7:30": time(7, 30), "um 19 Uhr": time(19)},
    "time fr": {"à 19h30": time(19, 30)},
    "email": {"a@b.co": "a@b.co", "Sam.Lee@Example.com, thanks": "Sam.Lee@example.com"},
    "phone": {"+44 20 7946 0958": "+44 20 7946 0958", "555-0100": "555-0100", "020 7946 0958.": "020 7946 0958"},
    "phone en-US": {"(555) 123-4567": "(555) 123-4567", "555-0100": "555-0100"},
    "text": {"Mary Jane O'Neil": "Mary Jane O'Neil", "007": "007"},
    "list": {"milk, eggs and bread": ["milk", "eggs", "bread"], "- milk\n- eggs": ["milk", "eggs"], "milk": ["milk"], "a, b, and c": ["a", "b", "c"]},
    "room": {"loft": "Loft", "the Loft please": "Loft", "garden": "Garden Room", "cafe": "Café"},
    "grade": {"a": "A", "b+": "B+", "b": "B", "non smoking table": "Non-smoking table"},
    "slot": {"2": time(14), "9:30": time(9, 30), "seven pm": time(19), "14:00": time(14)},
    "day": {"Friday": date(2027, 1, 8), "03/04/2027": date(2027, 3, 4)},
    "size": {"four": 4, "6.5": 6.5},
}
REASONS = {
    "integer": {"4.5": "whole number", "4,5": "whole number", "1.234": "whole number"},
    "number": {"1.200": "1200 or 1.2", "4,5": "one number"},
    "date": {"31 February": "calendar", "03/04/2027": "Do you mean 3 April or 4 March", "03/04/1990": "3 April 1990 or 4 March 1990", "Friday 3 March": "is a Wednesday"},
    "time": {"25:00": "clock", "7": "7 am or 7 pm", "7:30": "7:30 am or 7:30 pm", "14 am": "clock", "0 pm": "clock", "7:75 pm": "clock"},
    "email": {"sam@gmail": "full email", "a@@b.co": "full email"},
    "phone": {"12345": "digits", "+44 20": "digits"},
    "room": {"room": "Garden Room or Music Room"},
    "slot": {"7": "19:00 or 07:00", "3 pm": "Please choose"},
    "size": {"5": "2, 4 or 6.5"},
}
FOR_THE_MODEL = {
    "integer": ["4 or 5", "make that 5", "two of us, in the Loft", "4?", "4-5", "second", "a", "not 4", "4 5", "two three hundred", "nan", "1e9", "4²"],
    "yes/no": ["maybe", "yes and no", "yes, no", "yes?", "not sure", "no problem", "yes but later", "thanks", "no I am", "yes I don't", "sure I am not"],
    "date": ["a", "may", "4", "second", "not Friday", "Friday or Saturday", "next week", "3-5 March", "March 2027", "the Friday after next"],
    "time": ["7 or 8", "5 to 7", "five to seven pm", "17 to 19", "7-8 pm", "not noon", "before 7 pm", "for 2", "in 10", "2027"],
    "email": ["Sam", "it is a@b.co", "a@b.co or c@d.co"],
    "phone": ["call me on 555 0100", "2027-01-05", "()"],
    "text": ["I'm Sam", "my name is Sam", "it’s Sam", "why?", "book a table", "cancel", "Sam, two people", "one two three four"],
    "list": ["fish and chips", "I need milk, eggs", "milk, not eggs", "nothing"],
    "room": ["not the loft", "loft or garden", "loft?", "cancel", "the", "left"],
    "grade": ["b-", "c", "smoking", "18"],
}
CHECKED = {
    "integer": {4: 4, "4": 4, 5.0: 5},
    "yes/no": {"true": True, "yes": True, False: False},
    "date": {"next Friday at 7pm": date(2027, 1, 8), "2027-01-05T19:30:00": date(2027, 1, 5), NOW: NOW.date()},
    "time": {"19:30:00": time(19, 30), "tomorrow at around 7pm": time(19)},
    "list": {'["a","b"]': ["a", "b"], "a, b": ["a", "b"], ("a", 1): ["a", "1"]},
    "text": {"I would like a quiet table": "I would like a quiet table", 7: "7"},
    "room": {"loft": "Loft"},
    "size": {4.0: 4, "4": 4},
}
# A message, a value that it supports, and one that it does not.
SENTENCES = [
    ("integer", "two of us, in the Loft", 2, 4), ("integer", "just me", 1, 2), ("integer", "we are 14", 14, 4),
    ("number", "about $1,200.50 I think", 1200.5, 200), ("number", "up to 50k", 50000, -50),
    ("date", "a table for 2 on March 3 at 7", date(2027, 3, 3), date(2027, 3, 2)),
    ("date", "the day after tomorrow is best", date(2027, 1, 8), date(2027, 1, 7)),
    ("date", "Friday, or else 03/04/2027", date(2027, 1, 8), date(2027, 4, 3)),
    ("time", "make it half past seven pm then", time(19, 30), time(7, 30)), ("time", "dinner at 7", time(19), time(7)),
    ("email", "write to sam.lee@b.co.", "sam.lee@b.co", "lee@b.co"),
    ("phone", "ring (020) 7946 0958 after 6", "02079460958", "7946 0958"),
    ("room", "the gardn room for two", "Garden Room", "Music Room"), ("slot", "2 would suit me", time(14), time(19)),
]
# fmt: on


@pytest.mark.parametrize(("name", "message", "expected"), pairs(PLAIN))
def test_a_plain_answer_is_read(name, message, expected):
    value = reader(name).read_plain(message)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(("name", "message", "reason"), pairs(REASONS))
def test_a_faulty_answer_gets_a_reason(name, message, reason):
    with pytest.raises(Unreadable) as caught:
        reader(name).read_plain(message)
    assert reason in caught.value.reason


@pytest.mark.parametrize(
    ("name", "message"), [(name, text) for name, texts in FOR_THE_MODEL.items() for text in texts]
)
def test_anything_else_is_left_to_the_model(name, message):
    assert reader(name).read_plain(message) is NOT_PLAIN


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("date", "03/04/2027"),
        ("date", "1/2/90"),
        ("time", "7:30"),
        ("number", "1.200"),
        ("room", "room"),
        ("slot", "7"),
    ],
)
def test_both_answers_to_a_clarifying_question_are_plain(name, message):
    with pytest.raises(Unreadable) as caught:
        reader(name).read_plain(message)
    answers = caught.value.reason.removeprefix("Do you mean ").removesuffix("?").split(" or ")
    assert len({reader(name).read_plain(answer) for answer in answers} - {NOT_PLAIN}) == 2


@pytest.mark.parametrize(("name", "raw", "expected"), pairs(CHECKED))
def test_what_a_model_gives_is_converted(name, raw, expected):
    value = reader(name).check(raw)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize("name", [*TYPE_NAMES, *OPTIONS])
@pytest.mark.parametrize("raw", [None, "", {"a": 1}, [["a"]], float("nan"), float("inf")])
def test_junk_from_a_model_is_refused(name, raw):
    with pytest.raises(Unreadable):
        reader(name).check(raw)


def test_true_is_not_a_number():
    with pytest.raises(Unreadable):
        reader("number").check(True)


@pytest.mark.parametrize(("name", "message", "said", "invented"), SENTENCES)
def test_only_a_value_in_the_message_is_grounded(name, message, said, invented):
    assert reader(name).might_be_in(message)
    assert reader(name).is_grounded(said, message)
    assert not reader(name).is_grounded(invented, message)
    assert not reader(name).might_be_in("could you tell me where you are")


def test_text_is_grounded_by_whole_words():
    assert reader("text").is_grounded("Sam", "hi, I'm sam.")
    assert not reader("text").is_grounded("Sam", "the same again")
    assert not reader("list").is_grounded(["milk", "tea"], "milk and eggs")


def test_options_are_offered_once_and_only_when_few():
    assert (
        reader("room").schema["enum"]
        == list(reader("room").buttons)
        == ["Loft", "Garden Room", "Music Room", "Café"]
    )
    assert reader_for(TypeSpec("one of"), options=range(13), now=NOW).buttons == ()


def test_the_commonest_answers_load_no_library():
    script = """
import sys, datetime
from autograms_sheet.language import tables, types
from autograms_sheet.language.parsers.by_type import reader_for
for kind, message in [("integer", "4"), ("yes/no", "yes")]:
    assert reader_for(types.TypeSpec(kind), locale="de", now=datetime.datetime.now()).read_plain(message) in (4, True)
print({"babel", "dateparser", "unicode_rbnf", "phonenumbers", "email_validator", "rapidfuzz", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").strip() == "set()"


@pytest.mark.parametrize("locale", ["", "de", "ja"])
@pytest.mark.parametrize("kind", [*TYPE_NAMES, *OPTIONS])
def test_no_text_causes_a_crash(kind, locale):
    chance = random.Random(4)
    pieces = [word for cases in PLAIN.values() for message in cases for word in message.split()]
    pieces += [*"0123456789.,:/-+@[]\"'\n\0²٣½İ", "\ud83d", "00", "0000", "9999", "9" * 40]
    subject = reader(f"{kind} {locale}")
    messages = [
        chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(150)
    ]
    for message in [*messages, "9" * 32_000, "one " * 2_000]:
        assert subject.might_be_in(message) in (True, False)
        with suppress(Unreadable):
            assert subject.read_plain(message) is not None
        with suppress(Unreadable):
            assert subject.is_grounded(subject.check(message), message) in (True, False)


@pytest.mark.parametrize(
    ("message", "is_zero"), [("we have no pets", True), ("No thanks", False), ("no I can't", False)]
)
def test_a_refusal_is_not_the_number_zero(message, is_zero):
    assert reader("integer").is_grounded(0, message) == is_zero


# fmt: off
FOUND = {
    "integer": {"about 5 years": 5, "three tickets": 3, "45k": 45000, "just me": 1, "me and my wife": 2, "£30 each": None, "A-1234": None,
        "four adults and two kids": None, "my wife and 2 kids": None, "3 or 4": None, "a couple hundred": None, "under 5": None},
    "number": {"two and a half years": 2.5, "roughly $12.50": 12.5},
    "time": {"evening 5:45": time(17, 45), "night 10:30": time(22, 30), "morning 11:15": time(11, 15), "afternoon 12:30": time(12, 30), "5:45": None},
    "email": {"sam at example dot com": "sam@example.com"},
    "list": {"Python and SQL": ["Python", "SQL"], "tea, fish and chips, cake": ["tea", "fish and chips", "cake"]},
    "room": {"the lotf": "Loft", "loft or garden": None, "not the loft": None, "the attic": None},
    "grade": {"smoking": None},
}
# fmt: on


@pytest.mark.parametrize(("name", "words", "value"), pairs(FOUND))
def test_words_picked_from_a_message_give_one_value_or_none(name, words, value):
    found = None
    with suppress(Unreadable):
        found = reader(name).find(words, words)
    assert found == value


@pytest.mark.parametrize(
    ("name", "message", "value"),
    [
        ("room", "The second one, please", "Garden Room"),
        ("room", "last one", "Café"),
        ("slot", "the earliest one", time(7)),
        ("room", "the later one", NOT_PLAIN),
        ("room", "not the first one", NOT_PLAIN),
        ("day", "the third one", NOT_PLAIN),
    ],
)
def test_an_option_can_be_picked_by_its_position(name, message, value):
    assert reader(name).by_position(message) == value
