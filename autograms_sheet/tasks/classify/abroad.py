"""Conversations in a language that the reader lacks. A message that is clearly like one condition needs no
language model. With none at hand, the user is asked about any other.

"No quiero cancelar" is very like "quiere cancelar", so refusals are ruled out by their wording.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from autograms_sheet.language.parsers.by_type import reader_for
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Reader, Unreadable
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.phrases import current
from autograms_sheet.phrases.catalogue import babel_locale, base_of
from autograms_sheet.phrases.formats import do_you_mean
from autograms_sheet.tasks.classify.commands import command_in
from autograms_sheet.tasks.classify.likeness import Likeness, topic
from autograms_sheet.tasks.classify.wording import any_of, may_turn_down, plain, yes_or_no
from autograms_sheet.tasks.protocol import Field, Option, Question, Understanding

_CLOSE, _MARGIN, _CLOSE_TO_INTERRUPT = 0.45, 0.2, 0.55
_UNLIKE, _WORTH_INTERRUPTING = 0.2, 0.35
# Sure enough to go on, but not to call a tool or end the conversation unasked.
_FAIRLY_SURE = 0.8
_LONGEST_MESSAGE, _MOST_WORDS, _LONGEST_VALUE = 400, 30, 6
_PLAIN_REQUEST = any_of(
    r"""quiero, quisiera, necesito, puedo, dónde, cuándo, cuánto, cuál, cómo, qué, ich, wann, welche, je,
    j'ai, j'aimerais, où, quand, quels?, quelles?, combien, voglio, vorrei, posso, quando, quanto, quero,
    gostaria, preciso, onde, ik, waar, wanneer, hoeveel"""
)
# Each kind is close in meaning to the thing that it undoes: "anular mi reserva" to "quiere reservar".
_UNDOING = (
    any_of(
        r"""cancel\w*, ann?ul\w+, storn\w+, absag\w+, kündig\w+, résili\w+, disd\w+, desmarc\w+,
        afzeg\w+, opzeg\w+"""
    ),
    any_of(
        r"cambiar\w*, modifi\w+, changer, ändern, verschieben, spostare, alterar, mudar, wijzigen, verzetten"
    ),
)
# The multilingual model places a condition in any language near its English twin.
_JUDGEMENTS = (
    *("yes", "no", "maybe", "agrees", "refuses", "is not sure", "correct", "wrong"),
    *("the answer is correct", "the answer is wrong", "is angry", "the user is angry", "is satisfied"),
)
_LIKE_A_JUDGEMENT = 0.7


async def _scores(likeness: Likeness, options: list[Option], message: str) -> list[float]:
    """By a condition or its translation, whichever is closer."""
    twins = [replace(option, condition=option.translation or option.condition) for option in options]
    found = [each.likeness for each in await likeness.evidence([*options, *twins], message)]
    return list(map(max, found[: len(options)], found[len(options) :]))


async def _stands_out(
    likeness: Likeness, options: list[Option], scores: list[float], said: str
) -> int | None:
    if len(said) > _LONGEST_MESSAGE or may_turn_down(said):
        return None
    topics = await likeness.vectors([topic(option) for option in options])
    if (topics @ (await likeness.vectors(_JUDGEMENTS)).T).max() >= _LIKE_A_JUDGEMENT:
        return None
    best = int(np.argmax(scores))
    described = plain(" ".join([options[best].condition, options[best].translation, *options[best].examples]))
    if any(bool(kind.search(said)) != bool(kind.search(described)) for kind in _UNDOING):
        return None
    least = _CLOSE_TO_INTERRUPT if options[best].is_interjection else _CLOSE
    least = _CLOSE + _MARGIN if len(options) == 1 else least
    return (
        best if scores[best] >= least and sum(each > scores[best] - _MARGIN for each in scores) == 1 else None
    )


async def clearly_meant(likeness: Likeness, question: Question) -> int | None:
    """Where a language model could be asked instead, only a plain request is taken."""
    message, options = question.exchange[-1].content[: _LONGEST_MESSAGE + 1], list(question.options)
    if not _PLAIN_REQUEST.search(said := plain(message)):
        return None
    return await _stands_out(likeness, options, await _scores(likeness, options, message), said)


def _yes_or_no(text: str) -> bool | None:
    """For "claro", and for "sí, adelante" if the rest takes nothing back."""
    language = base_of(current().language)
    reader = reader_for(
        TypeSpec("yes/no"), locale=language if babel_locale(language) else "", now=datetime.now()
    )
    first, *rest = re.split("[,，،]", text, maxsplit=1)
    answer = reader.read_plain(text)
    if (
        not isinstance(answer, bool)
        and not re.search("[?？؟]", text)
        and not may_turn_down(plain("".join(rest)))
    ):
        answer = reader.read_plain(first)
    return answer if isinstance(answer, bool) else None


def _plain_spans(parser: Reader, words: list[str]) -> Iterator[tuple[str, object]]:
    """The longest runs of words that are each a plain value."""
    start = 0
    while start < len(words):
        for end in range(min(start + _LONGEST_VALUE, len(words)), start, -1):
            span = " ".join(words[start:end]).strip("¿¡?!.,")
            with suppress(Unreadable):
                if (value := parser.read_plain(span)) is not NOT_PLAIN:
                    yield span, value
                    break
        start = end


def _value(field: Field, message: str) -> object:
    """The one value in a sentence. "Tengo una pregunta" holds a number too, so most are only a guess."""
    if field.kind == "yes/no":
        return _yes_or_no(message)
    is_worded = field.kind in ("text", "list", "several of", "lookup")
    if not field.parser or is_worded or len(words := message.split()) > _MOST_WORDS:
        return None
    if len(spans := list(_plain_spans(field.parser, words))) != 1:
        return None
    span, value = spans[0]
    is_clear = field.kind in ("one of", "email") and "?" not in message and not may_turn_down(plain(message))
    return value if is_clear else Unreadable(do_you_mean(span), span)


async def _choose(likeness: Likeness, question: Question) -> Understanding:
    message, options = question.exchange[-1].content[: _LONGEST_MESSAGE + 1], question.options
    meanings = [yes_or_no(each.condition) for each in options]
    meanings = [
        _yes_or_no(each.condition) if own is None and "," not in each.condition else own
        for each, own in zip(options, meanings, strict=True)
    ]
    if (answer := _yes_or_no(message)) is not None and meanings.count(answer) == 1:
        return Understanding(meanings.index(answer), "exact match")
    bare = [index for index, meaning in enumerate(meanings) if meaning is not None]
    worded = [index for index in range(len(options)) if index not in bare]
    own = [options[index] for index in worded]
    scores = await _scores(likeness, own, message) if own else []
    if own and (best := await _stands_out(likeness, own, scores, plain(message))) is not None:
        return Understanding(worded[best], "similarity", confidence=_FAIRLY_SURE, likely=[worded[best]])
    likely = [
        index
        for score, index in sorted(zip(scores, worded, strict=True), reverse=True)
        if score >= (_WORTH_INTERRUPTING if options[index].is_interjection else _UNLIKE)
    ] + bare
    if not question.allow_none:
        likely = likely or [worded[int(np.argmax(scores))]]
    # A guess is made only so that the user is asked about it.
    is_guessed = likely and (question.may_ask_back or not question.allow_none)
    return Understanding(
        likely[0] if is_guessed else None, "similarity", confidence=0.0 if likely else None, likely=likely
    )


async def understand(likeness: Likeness, question: Question, same: int | None) -> Understanding:
    """With no language model. It reads only the answer that was asked for: no corrections, and none ahead."""
    message = question.exchange[-1].content
    found = Understanding(same, "exact match")
    if same is None and question.options:
        found = await _choose(likeness, question)
    asked = (each for each in question.fields if each.role == "asked")
    values = {each.name: value for each in asked if (value := _value(each, message)) is not None}
    # A mere guess at an interjection gives way to a value that fits the question.
    is_answered = any(not isinstance(each, Unreadable) for each in values.values())
    if (
        is_answered
        and found.confidence == 0
        and all(question.options[n].is_interjection for n in found.likely)
    ):
        found = Understanding(None, "similarity")
    return replace(found, values=values, value_confidence=dict.fromkeys(values, _FAIRLY_SURE))


async def talk_in(likeness: Likeness | None, question: Question) -> Understanding | None:
    """A plain command, unless it is clearly one of the author's own conditions."""
    message, options = question.exchange[-1].content, [*question.options, *question.later]
    if not (question.allows_talk and (act := command_in(message))):
        return None
    if likeness and options and max(await _scores(likeness, options, message)) >= _CLOSE + _MARGIN:
        return None
    return Understanding(None, "exact match", act=act)
