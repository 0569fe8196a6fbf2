"""Numbers, dates, times and lists as people type them, in several languages."""

import json
import random
import runpy
from collections import Counter
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path

import pytest
from unicode_rbnf import RbnfEngine

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.parsers.number_words import LANGUAGES
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Unreadable
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.tasks.named_days import named_days

NOW = datetime(2027, 1, 6, 10, 0)  # a Wednesday
ROOT = Path(__file__).parents[2]
PHRASES = ROOT.parent / "shared" / "data" / "recognizers" / "dev.jsonl"


def reader(name, now=NOW):
    kind, _, locale = name.partition(" ")
    return reader_for(TypeSpec(kind), locale=locale, now=now)


def pairs(table):
    return [(name, *case) for name, cases in table.items() for case in cases.items()]


# fmt: off
READ = {
    "number en-GB": {"2 hundred": 200, "two point five million": 2500000, "£1.5 billion": 1500000000, "half a million": 500000, "1.5k": 1500,
        "two and a half": 2.5, "1 1/2": 1.5, "1000 1/2": 1000.5, "10½": 10.5, "a dozen": 12, "nought point five": 0.5, "13 lakh": 1300000},
    "number de-DE": {"zweihundertdrei": 203, "zwei komma eins zwei fünf": 2.125, "1,5 Millionen": 1500000, "dreieinhalb Millionen": 3500000,
        "anderthalb": 1.5, "minus drei": -3, "eine Billion": 10**12, "twenty-one": 21},
    "number fr-FR": {"quatre-vingt-dix-sept": 97, "septante-deux": 72, "deux cents": 200, "une demi-douzaine": 6, "trois quarts": 0.75},
    "number es-MX": {"veintiun": 21, "ciento cinco": 105, "mil millones": 10**9, "tres millones y medio": 3500000, "dos punto cinco": 2.5},
    "number pt-BR": {"cento e vinte": 120, "R$ 12,50": 12.5, "1,5 mil": 1500, "meia duzia": 6},
    "number ar-EG": {"٣": 3, "١٢٫٥": 12.5, "١٬٢٠٠": 1200, "خمسة وعشرين": 25, "أحد عشر": 11, "مئة وخمسة وعشرون": 125, "ثلاثة آلاف": 3000},
    "number ar-DZ": {"١٫٢٥٠": 1.25},
    "number hi-IN": {"५": 5, "पांच": 5, "दो सौ पचास": 250, "डेढ़ लाख": 150000, "साढ़े तीन": 3.5, "2 लाख": 200000},
    "number zh-CN": {"两位": 2, "一百零五": 105, "三百五": 350, "一万五": 15000, "1.5万": 15000, "三点五": 3.5, "１２": 12},
    "number ja-JP": {"三百五": 305},
    "time en-GB": {"half seven pm": "19:30", "12 at night": "00:00", "10:30 at night": "22:30", "in the morning at 7": "07:00", "quarter to 12 in the morning": "11:45"},
    "time nl-NL": {"half acht 's avonds": "19:30", "vijf over half negen 's ochtends": "08:35", "half een 's nachts": "00:30", "half past seven pm": "19:30"},
    "time de-DE": {"halb acht abends": "19:30", "viertel vor neun morgens": "08:45", "achtzehn Uhr dreißig": "18:30", "1 Uhr mittags": "13:00"},
    "time sv-SE": {"halv åtta på kvällen": "19:30"},
    "time da-DK": {"klokken to om eftermiddagen": "14:00"},
    "time es-ES": {"a las tres de la tarde": "15:00", "las ocho menos cuarto de la mañana": "07:45", "diez para las ocho de la noche": "19:50"},
    "time fr-FR": {"sept heures et demie du soir": "19:30", "minuit moins le quart": "23:45", "midi et demi": "12:30", "7h30": "07:30"},
    "time pt-BR": {"sete e meia da noite": "19:30", "2 da madrugada": "02:00"},
    "time ar-SA": {"٧:٣٠ م": "19:30", "الساعة الثالثة والنصف عصرا": "15:30", "الثامنة إلا ربع صباحا": "07:45", "الحادية عشرة صباحا": "11:00"},
    "time hi-IN": {"शाम को ५ बजे": "17:00", "सुबह साढ़े सात बजे": "07:30", "पौने आठ बजे शाम": "19:45"},
    "time zh-CN": {"下午三点十五": "15:15", "晚上七点半": "19:30", "晚上12点": "00:00", "早上八点零五分": "08:05"},
    "date": {"25 Dec 85": "1985-12-25", "3-Mar-27": "2027-03-03", "Mar-3-27": "2027-03-03", "4 July '76": "1976-07-04", "1 Jan 20": "2020-01-01",
        "in a month": "2027-02-06", "in two years": "2029-01-06", "3 months ago": "2026-10-06", "20270304": "2027-03-04"},
    "date ja-JP": {"27/03/04": "2027-03-04", "27/3/4": "2027-03-04", "25/12/85": "1985-12-25", "来週の火曜日": "2027-01-12"},
    "date hu-HU": {"27.03.04.": "2027-03-04", "2027. március 4.": "2027-03-04"},
    "date sv-SE": {"3/4": "2027-04-03", "85-12-25": "1985-12-25"},
    "date th-TH": {"4/3/2570": "2027-03-04"},
    "date de-DE": {"nächsten Dienstag": "2027-01-12", "heute Morgen": "2027-01-06", "morgen Abend": "2027-01-07", "vor drei Tagen": "2027-01-03"},
    "date es-ES": {"pasado mañana": "2027-01-08", "mañana por la mañana": "2027-01-07", "el martes pasado": "2027-01-05", "el miercoles": "2027-01-13"},
    "date fr-FR": {"sept mars": "2027-03-07", "3 sept": "2027-09-03", "dans un mois": "2027-02-06", "mardi de la semaine prochaine": "2027-01-12"},
    "date pt-BR": {"depois de amanhã": "2027-01-08", "dez de março": "2027-03-10", "10 dez": "2027-12-10", "dia 5": "2027-02-05"},
    "date ar-EG": {"غدا": "2027-01-07", "يوم الثلاثاء القادم": "2027-01-12", "٥ آذار": "2027-03-05", "٣/٤/٢٠٢٧": "2027-04-03"},
    "date hi-IN": {"अगले मंगलवार": "2027-01-12", "३ मार्च": "2027-03-03", "दो हफ्ते बाद": "2027-01-20"},
    "date zh-CN": {"明天": "2027-01-07", "下周二": "2027-01-12", "二〇二七年三月四日": "2027-03-04", "三天后": "2027-01-09"},
    "list": {"101,102,103": ["101", "102", "103"], "1,000 nails, 2 hammers": ["1,000 nails", "2 hammers"], "1,000, 2,000": ["1,000", "2,000"],
        "101,102 and 103": ["101", "102", "103"], "001,002": ["001", "002"], "£1,200,tea": ["£1,200", "tea"], "9:30,10:30": ["9:30", "10:30"],
        "تفاح، موز": ["تفاح", "موز"], "苹果、香蕉。": ["苹果", "香蕉"], "1,5": ["1", "5"]},
    "list de-DE": {"1,5 kg Mehl, 2 Eier": ["1,5 kg Mehl", "2 Eier"], "1,5; 2,5": ["1,5", "2,5"], "1,2,3": ["1", "2", "3"]},
    "money es-US": {"veintidós dólares": 22},
    "yes/no ar": {"نعم، شكراً": True, "لا": False},
    "yes/no hi": {"हां।": True, "जी नहीं": False},
    "yes/no zh": {"好的，谢谢": True, "不用了": False},
    "phone ar-EG": {"٠١٠٠١٢٣٤٥٦٧": "01001234567"},
}
ASKED = {
    "time en-GB": {"half seven": "7:30 am or 7:30 pm", "12 in the evening": "midnight or noon", "1 in the evening": "1 am or 1 pm"},
    "time nl-NL": {"half acht": "7:30 am or 7:30 pm", "tien voor half acht": "7:20 am or 7:20 pm"},
    "time nb-NO": {"halv åtte": "7:30 am or 7:30 pm"},
    "time de-DE": {"halb 8": "7:30 am or 7:30 pm", "um 3 Uhr": "3 am or 3 pm"},
    "time zh-CN": {"八点": "8 am or 8 pm"},
    "date hi-IN": {"कल": "7 January 2027 or 5 January 2027"},
    "date en-CA": {"27/03/04": "4 March 2027 or 27 March 2004", "03/04/2027": "3 April or 4 March"},
    "date ar-SA": {"١٤٤٨/٧/١٠": "Gregorian"},
    "list": {"99,100,101": "one number"},
    "list de-DE": {"1,5": "one number"},
}
NOT_READ = {
    "number": ["two fifty", "twenty-thirty", "one million two", "3/4", "5m", "two,three", "one second", "two thousand and a half", "1.234 million",
        "three hundred and two dozen", "a hundred and half a dozen"],
    "number de-DE": ["zwei,drei", "Millionen", "halb acht"],
    "number fr-FR": ["50 cents", "cinquante cents", "deux euros cinquante"],
    "number es-ES": ["tres cuartos", "cuatro cuartos", "un millón doscientos", "menos de dos"],
    "number zh-CN": ["三四", "两三百", "十几", "万一", "三块五"],
    "time de-DE": ["viertel zehn", "half seven", "morgen um 7", "vor 8", "14 und 15"],
    "time nl-NL": ["half seven", "over 10 uur"],
    "time pl-PL": ["half 8"],
    "time es-ES": ["en 8 horas", "mañana a las 7", "8 y 9"],
    "date": ["3 March 10", "May 10, 11", "March 3-27", "next month", "5 May at 10", "May 5 for 40", "20102010"],
    "date es-ES": ["la mañana", "mar 3", "5 de mayo a las 10"],
    "date fr-FR": ["5 mai à 18", "3 mars à dix"],
    "date zh-CN": ["13月5日", "下个月5号", "下下周二"],
    "list ar": ["تفاح، موز وبرتقال"],
    "yes/no ar": ["لا أعرف", "نعم؟"],
}
# fmt: on


@pytest.mark.parametrize(("name", "message", "expected"), pairs(READ))
def test_an_everyday_answer_is_read(name, message, expected):
    if kind := {"date": date, "time": time}.get(name[:4]):
        expected = kind.fromisoformat(expected)
    assert reader(name).read_plain(message) == expected


@pytest.mark.parametrize(("name", "message", "question"), pairs(ASKED))
def test_an_answer_with_two_meanings_is_asked_about(name, message, question):
    with pytest.raises(Unreadable, match=question):
        reader(name).read_plain(message)


@pytest.mark.parametrize(("name", "message"), [(name, text) for name in NOT_READ for text in NOT_READ[name]])
def test_what_only_looks_like_a_value_is_not_read(name, message):
    assert reader(name).read_plain(message) is NOT_PLAIN


@pytest.mark.parametrize("mark", "\u200e\u200f\u202a\u202c\u2066\u200b\u200d\ufeff\xad")
def test_invisible_marks_change_no_answer(mark):
    answers = {"email": "sam@example.com", "phone": "+44 20 7946 0958", "integer": "12", "yes/no": "yes"}
    answers |= {"date": "3 March", "time": "7 pm", "text": "Sam", "list": "tea, milk"}
    for name, clean in answers.items():
        marked, value = f"{mark}{clean[:2]}{mark}{clean[2:]}{mark}", reader(name).read_plain(clean)
        assert reader(name).read_plain(marked) == value != NOT_PLAIN
        assert reader(name).is_grounded(value, f"well, {marked} then")


def test_an_hour_after_a_date_is_not_its_year():
    assert reader("date").mentioned("could we come on 5 May at 10") == {date(2027, 5, 5)}
    assert reader("date").mentioned("I was born on 25 Dec 85") == {date(1985, 12, 25)}


def test_a_joiner_that_shapes_a_word_is_kept():
    assert reader("text").read_plain("علی\u200cرضا") == "علی\u200cرضا"


def test_a_month_on_from_the_31st_is_the_end_of_the_next():
    assert reader("date", datetime(2027, 1, 31)).read_plain("in a month") == date(2027, 2, 28)
    assert named_days("remind me in a month", date(2027, 1, 31)) == {"in a month": date(2027, 2, 28)}


@pytest.mark.parametrize("language", sorted({*LANGUAGES} - {"nb"}))
def test_a_number_that_is_spelt_out_is_read_back_or_not_at_all(language):
    chance, engine = random.Random(1), RbnfEngine.for_language(language)
    numbers = [chance.randrange(10**power) for power in range(1, 9) for _ in range(12)]
    read = {}
    for number in numbers:
        with suppress(Unreadable):
            read[number] = reader(f"number {language}").read_plain(engine.format_number(number).text)
    assert [number for number, value in read.items() if value not in (number, NOT_PLAIN)] == []
    assert sum(read.get(number) == number for number in numbers) > 0.7 * len(numbers)


@pytest.mark.skipif(not PHRASES.exists(), reason="needs the phrases of Recognizers-Text")
def test_most_published_phrases_are_read_and_hardly_any_misread():
    outcome = runpy.run_path(str(ROOT / "benchmarks" / "values.py"))["outcome"]
    cases = map(json.loads, PHRASES.read_text(encoding="utf-8").splitlines())
    counts = Counter(outcome(case)[0] for case in cases)
    assert counts["right"] >= 0.7 * counts.total()
    assert counts["misread"] <= 0.01 * counts.total()
