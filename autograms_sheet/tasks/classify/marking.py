"""Rows that mark an answer. Asked merely to classify "Canberra", a small model says "none of these"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autograms_sheet.tasks.classify.values import may_correct
from autograms_sheet.tasks.classify.wording import is_pass, is_verdict, last_asked, plain, users_message
from autograms_sheet.tasks.protocol import Option, Question

_USERS_OWN_VERDICT = re.compile(r"\b(?:says?|confirms?|thinks?|reports?|agrees?)\b")
_OF_AN_ANSWER = re.compile(
    r"^\w+$|\b(?:answer|guess|spell|transl|tradu|respuesta|resposta|risposta|réponse|antwo|übersetz|vertal)"
)
_WORDS_OF_A_GUESS = 3


def marks_an_answer(conditions: Sequence[str], asked: str) -> bool:
    """Whether any of the conditions is a verdict that the agent, and not the user, must give."""
    verdicts = [c for c in map(plain, conditions) if is_verdict(c) and not _USERS_OWN_VERDICT.search(c)]
    last_word = plain(asked).rpartition(" ")[2]
    if "?" in asked and (last_word == "right" or is_verdict(last_word)):
        return False
    # Alone, "was charged incorrectly" is a complaint.
    return len(set(map(is_pass, verdicts))) == 2 or any(map(_OF_AN_ANSWER.search, verdicts))


def for_marking(question: Question) -> Question | None:
    """The question as it is put to the model, or None if the row does more than mark an answer."""
    message = users_message(question)
    branches = [plain(option.condition) for option in question.options if not option.is_interjection]
    if message is None or question.question or not marks_an_answer(branches, last_asked(question)):
        return None
    if not all(map(is_verdict, branches)):
        return None
    # A typed value, or a correction, must still be read. Free text is its own answer.
    if any(not f.is_free_text if f.role == "asked" else may_correct(message) for f in question.fields):
        return None
    options = [*question.options]
    if len(set(map(is_pass, branches))) == 1 and question.allow_none:
        options.append(Option("", "the answer is wrong" if is_pass(branches[0]) else "the answer is correct"))
    is_a_question = "?" in message and len(message.split()) > _WORDS_OF_A_GUESS
    allow_none = question.allow_none and is_a_question
    return replace(question, options=options, fields=(), allow_none=allow_none, is_marking=True)
