"""Puts a condition as the user would say it: "wants a refund" becomes "I want a refund"."""

import re

from autograms_sheet.phrases import current, marked, phrase
from autograms_sheet.phrases.catalogue import base_of
from autograms_sheet.tasks.classify.wording import short_answer, topic_of
from autograms_sheet.tasks.protocol import Option

_OPENINGS = (
    (r"(?:says|reports) (?:that )?(?=(?:they|their|the|it|an? \w+ (?:is|was|has)|something)\b)", ""),
    (r"(?:asks|has) (?:a question )?about ", "I have a question about "),
    (r"asks (?:for|to get) ", "I would like "),
    (r"asks to ", "I would like to "),
    (r"asks (?=(?:how|what|when|where|which|who|why|whether|if)\b)", "I would like to know "),
    (r"(?:describes|reports) ", "I want to report "),
)
_IRREGULAR = {
    "is": "am",
    "isn't": "am not",
    "has": "have",
    "hasn't": "haven't",
    "does": "do",
    "doesn't": "don't",
}
_REGULAR = "wants|needs|asks|says|agrees|disagrees|declines|accepts|confirms|prefers|likes|thinks|feels|sees"
_UNCHANGED = "was|cannot|can't|can|would|will|won't|did|didn't|had|got|forgot|lost"
_VERB = re.compile(rf"(?:^|(?<=, )|(?<=\bor )|(?<=\band ))({'|'.join(_IRREGULAR)}|{_REGULAR})\b")
_STARTS_WITH_VERB = re.compile(
    rf"((?:yes|no), )?(?=(?:{'|'.join(_IRREGULAR)}|{_REGULAR}|{_UNCHANGED})\b)", re.I
)
_PRONOUNS = {"they are": "I am", "they were": "I was", "they": "I", "their": "my", "themselves": "myself"}
_PRONOUN = re.compile(rf"\b(?:{'|'.join(_PRONOUNS)})\b")
_WORDS_OF_A_LABEL = 2
_ANSWERS = {"yes": "Yes", "no": "No", "maybe": marked("Maybe")}


def in_users_words(option: Option) -> str:
    if answer := short_answer(option.condition):
        return phrase(_ANSWERS.get(answer) or marked("Not sure"))
    if option.translation or base_of(current().language) != "en":
        text = (option.translation or option.condition).strip('"“”').rstrip(".")
        return text[:1].upper() + text[1:]
    text = topic_of(" ".join(option.condition.split()).strip('"“”')).rstrip(".")
    text = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), text)
    for opening, replacement in _OPENINGS:
        if found := re.match(opening, text):
            text = replacement + text[found.end() :]
            break
    else:
        if found := _STARTS_WITH_VERB.match(text):
            rest = _VERB.sub(lambda verb: _IRREGULAR.get(verb[1], verb[1][:-1]), text[found.end() :])
            text = f"{found[0]}I {rest}"
        elif option.examples and len(text.split()) <= _WORDS_OF_A_LABEL:
            # A label such as "team one" means nothing to the user.
            return phrase('Something like "{example}"', example=option.examples[0])
    text = _PRONOUN.sub(lambda pronoun: _PRONOUNS[pronoun[0]], text)
    return text[:1].upper() + text[1:]
