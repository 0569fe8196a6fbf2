"""Sheets in a language that the reader lacks. A plain request that is clearly like one condition is spared
the language model.

"No quiero cancelar" is very like "quiere cancelar", so refusals are ruled out by their wording.
"""

import numpy as np

from autograms_sheet.tasks.classify.likeness import Likeness, topic
from autograms_sheet.tasks.classify.wording import any_of, may_turn_down, plain
from autograms_sheet.tasks.protocol import Question

_CLOSE, _MARGIN, _CLOSE_TO_INTERRUPT = 0.45, 0.2, 0.55
_LONGEST_MESSAGE = 400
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


async def clearly_meant(likeness: Likeness, question: Question) -> int | None:
    message, options = question.exchange[-1].content, question.options
    said = plain(message[: _LONGEST_MESSAGE + 1])
    if len(message) > _LONGEST_MESSAGE or not _PLAIN_REQUEST.search(said) or may_turn_down(said):
        return None
    topics = await likeness.vectors([topic(option) for option in options])
    if (topics @ (await likeness.vectors(_JUDGEMENTS)).T).max() >= _LIKE_A_JUDGEMENT:
        return None
    scores = np.array([e.likeness for e in await likeness.evidence(options, message)])
    best = int(scores.argmax())
    described = plain(" ".join([options[best].condition, *options[best].examples]))
    if any(kind.search(said) and not kind.search(described) for kind in _UNDOING):
        return None
    least = (
        _CLOSE + _MARGIN
        if len(options) == 1
        else _CLOSE_TO_INTERRUPT
        if options[best].is_interjection
        else _CLOSE
    )
    return best if scores[best] >= least and (scores > scores[best] - _MARGIN).sum() == 1 else None
