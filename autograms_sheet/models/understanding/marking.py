"""Rows that mark an answer. Asked merely to classify "Canberra", a small model says "none of these"."""

import re
from dataclasses import replace

from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.understanding.cautions import is_pass, is_verdict
from autograms_sheet.models.understanding.values import may_correct
from autograms_sheet.models.understanding.wording import last_asked, plain, users_message

_USERS_OWN_VERDICT = re.compile(r"\b(?:says?|confirms?|thinks?|reports?|agrees?)\b")
_OF_AN_ANSWER = re.compile(
    r"^\w+$|\b(?:answer|guess|spell|transl|tradu|respuesta|resposta|risposta|réponse|antwo|übersetz|vertal)"
)
_WORDS_OF_A_GUESS = 3


def for_marking(question: Question) -> Question | None:
    """The question as it is put to the model, or None if the row does not mark an answer."""
    message = users_message(question)
    if message is None or question.question or _asks_to_confirm(question):
        return None
    branches = [plain(option.condition) for option in question.options if not option.is_interjection]
    if not branches or not all(is_verdict(each) and not _USERS_OWN_VERDICT.search(each) for each in branches):
        return None
    is_one_sided = len(set(map(is_pass, branches))) == 1
    # Alone, "was charged incorrectly" is a complaint.
    if is_one_sided and not any(map(_OF_AN_ANSWER.search, branches)):
        return None
    # A typed value, or a correction, must still be read. Free text is its own answer.
    if any(not f.is_free_text if f.role == "asked" else may_correct(message) for f in question.fields):
        return None
    options = [*question.options]
    if is_one_sided and question.allow_none:
        options.append(Option("", "the answer is wrong" if is_pass(branches[0]) else "the answer is correct"))
    is_a_question = "?" in message and len(message.split()) > _WORDS_OF_A_GUESS
    allow_none = question.allow_none and is_a_question
    return replace(question, options=options, fields=(), allow_none=allow_none, is_marking=True)


def _asks_to_confirm(question: Question) -> bool:
    """After "Is that correct?", the verdict is the user's."""
    asked = last_asked(question)
    last_word = plain(asked).rpartition(" ")[2]
    return "?" in asked and (last_word == "right" or is_verdict(last_word))
