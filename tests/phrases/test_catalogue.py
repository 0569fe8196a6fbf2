import re
from datetime import date, datetime, time

import pytest

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.phrases import CATALOGUED, Phrases, speaking
from autograms_sheet.phrases.catalogue import PLACEHOLDER, catalogue
from autograms_sheet.phrases.formats import babel_locale, written_date, written_time
from autograms_sheet.phrases.guess import guess_language
from autograms_sheet.tasks.classify.commands import _COMMANDS, command_in
from tests.phrases.extract import phrases_in_use

IN_USE = phrases_in_use()
each_language = pytest.mark.parametrize("language", CATALOGUED[1:])


def read(language, kind, message, **details):
    with speaking(lambda: Phrases(language)):
        return reader_for(TypeSpec(kind, **details), locale=language, now=datetime(2027, 1, 5)).read_plain(
            message
        )


@each_language
def test_a_catalogue_has_every_phrase_in_use_and_no_other(language):
    assert {"Send", "Please give a number.", "Skip"} <= IN_USE
    own = catalogue(language)
    assert (sorted(IN_USE - own.keys()), sorted(own.keys() - IN_USE)) == ([], [])
    for english, translated in own.items():
        assert sorted(PLACEHOLDER.findall(translated)) == sorted(PLACEHOLDER.findall(english)), english


@each_language
def test_what_a_button_or_a_hint_offers_is_understood(language):
    say, options = Phrases(language), ("a1", "b2")
    assert [read(language, "yes/no", say(each)) for each in ("Yes", "No")] == [True, False]
    assert read(language, "several of", say("None"), options=options) == []
    hint = say('Please choose any of {options}, or say "all" or "none".')
    assert say("all") in hint and say("none") in hint
    assert read(language, "several of", say("all"), options=options) == list(options)
    example = re.search(r"3.*?(?=[.।。]$)", say("Please give a date, like 3 March."))[0]
    assert read(language, "date", example) == date(2027, 3, 3)
    assert read(language, "time", re.search(r"19.30", say("Please give a time, like 7:30 pm."))[0]) == time(
        19, 30
    )


@pytest.mark.parametrize("language", [*CATALOGUED, "en-US", "es-MX", "pt-PT", "fr-CA"])
def test_a_date_or_a_time_is_read_as_it_is_said(language):
    locale, day = babel_locale(language), date(2027, 4, 3)
    assert read(language, "date", written_date(day, locale)) == day
    assert read(language, "time", written_time(time(16, 5), locale)) == time(16, 5)


@each_language
def test_each_command_has_one_meaning(language):
    say = Phrases(language)
    with speaking(lambda: say):
        for words, act in _COMMANDS.items():
            said = [*say(words).split("/"), *words.split("/")]
            assert {command_in(f"{each.upper()}!") for each in said} == {act}
        assert [command_in(say(each)) for each in ("Go back", "Skip", "Start over", "Yes", "No")] == [
            *("back", "skip", "restart", None, None)
        ]
        assert command_in(f"{say('skip').split('/')[0].strip()}, {say('please').split('/')[0]}") == "skip"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Hola, quiero una mesa", "es"),
        ("Bonjour", "fr"),
        ("Ich möchte einen Tisch", "de"),
        ("Olá, preciso de ajuda", "pt"),
        ("أريد حجز طاولة", "ar"),
        ("मुझे टेबल चाहिए", "hi"),
        ("我想订位", "zh"),
        ("How do you say 你好 or gracias in English?", "en"),
        *(
            (text, None)
            for text in ("Maria de la Cruz", "Los Angeles", "soy milk", "4", "no", "こんにちは", "")
        ),
    ],
)
def test_a_language_is_told_only_from_clear_signs(text, language):
    assert guess_language(text, CATALOGUED) == language


@pytest.mark.parametrize(
    "text", ["Price per night?", "Hola! Pick one.", "Sign up: example.com", "Crème brûlée et al."]
)
def test_a_borrowed_word_does_not_make_a_sheet_foreign(text):
    assert guess_language(text) is None
