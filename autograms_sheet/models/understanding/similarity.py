"""Picks an option by likeness in meaning, when that is safe and the margin is clear."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograms_sheet.models.embeddings import ENGLISH, Vectors
from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.understanding import cautions
from autograms_sheet.models.understanding.later import belongs_later
from autograms_sheet.models.understanding.likeness import LONGEST_MESSAGE, Scorer, topic
from autograms_sheet.models.understanding.wording import (
    is_a_topic,
    is_specific,
    last_asked,
    plain,
    short_answer,
)


class _Limits(NamedTuple):
    close: float
    margin: float


_ENGLISH_LIMITS = _Limits(close=0.3, margin=0.12)
# Short of this, a larger model is asked too, and the two scores are averaged.
OBVIOUS = _Limits(close=0.35, margin=0.16)
_AVERAGED_LIMITS = _Limits(close=0.3, margin=0.08)
_WIDE_MARGIN = 0.25
_MULTILINGUAL_LIMITS = _Limits(close=0.45, margin=0.2)
_FAR = 0.11
FAR_BY_BOTH = 0.15
# Most messages are not interjections, so less distance is needed to say that one is not.
_FAR_FROM_INTERJECTIONS = 0.15
_CLOSE_TO_INTERRUPT = 0.55
_MOST_SHOWN = 40
_SHORTLIST = 25
# The multilingual model places a condition in any language near its English twin.
_JUDGEMENTS = (
    *("yes", "no", "maybe", "agrees", "refuses", "is not sure", "correct", "wrong"),
    *("the answer is correct", "the answer is wrong", "is angry", "the user is angry", "is satisfied"),
)
_LIKE_A_JUDGEMENT = 0.7


class Similarity:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer

    async def candidates(self, question: Question) -> list[int | None]:
        """The choices that the user's last message must be among; empty when similarity cannot tell."""
        message, options = question.exchange[-1].content, question.options
        said = plain(message)
        if question.question or question.preamble or not 0 < len(said) <= LONGEST_MESSAGE:
            return []
        if cautions.holds_back(said) or not any(map(is_a_topic, options)):
            return []
        is_english = await self._scorer.embedder.model() is ENGLISH
        if not is_english and (not cautions.is_plain_abroad(said) or await self._has_judgement(options)):
            return []
        if (scores := await self._scorer.scores(options, message)) is None:
            return []
        limits = _ENGLISH_LIMITS if is_english else _MULTILINGUAL_LIMITS
        if is_english and await self._is_unrelated(question, float(scores.max()), _FAR):
            return [None]
        if await belongs_later(self._scorer, question, options):
            return [None]
        if (
            not _is_obvious(scores)
            and (second := await self._scorer.second_scores(options, message)) is not None
        ):
            scores, limits = (scores + second) / 2, _AVERAGED_LIMITS
            if await self._is_unrelated(question, float(scores.max()), FAR_BY_BOTH):
                return [None]

        leaders = _within(scores, limits.margin)
        if await self._was_put_as_yes_or_no(question, leaders):
            return []
        only_informs = all(cautions.is_about_a_question(plain(options[n].condition)) for n in leaders)
        if cautions.supposes(said) and not only_informs:
            return []
        # Standing clear of the other options is part of the evidence. Without it, more likeness is needed.
        stands_clear = len(leaders) == 1 and len(options) > 1
        is_close = scores.max() >= (limits.close if stands_clear else limits.close + limits.margin)
        if any(options[n].is_interjection for n in leaders) and not cautions.is_asking(said):
            # "I did support by phone" answers the agent, though it is somewhat like "wants a person".
            is_close = scores.max() >= _CLOSE_TO_INTERRUPT
        may_differ = any(
            cautions.may_differ(said, plain(options[n].condition), plain(" ".join(options[n].examples)))
            for n in leaders
        )
        if is_close and not may_differ and _topic_decides(question, leaders):
            return [*leaders]
        if not is_english or not question.allow_none or not (is_close or cautions.stands_alone(said)):
            return []
        # A small model is good at "none of these", but now and then picks an option that is far off.
        near = _within(scores, _WIDE_MARGIN if may_differ else limits.margin)
        kept: list[int | None] = [
            n for n, option in enumerate(options) if n in near or not is_specific(option)
        ]
        # Only a judgement on offer stood in the way of this topic, so one of the two holds.
        is_one_of_them = stands_clear and not may_differ and scores.max() >= _CLOSE_TO_INTERRUPT
        return kept if is_one_of_them and is_specific(options[leaders[0]]) else [*kept, None]

    async def shortlist(self, question: Question) -> list[int]:
        """The options worth showing to the language model, in their own order."""
        options = question.options
        if (scores := await self._scorer.scores(options, question.exchange[-1].content)) is None:
            return list(range(len(options)))
        closest = set(np.argsort(-scores)[:_SHORTLIST].tolist())
        return [
            index
            for index, option in enumerate(options)
            if index in closest or option.is_interjection or cautions.is_judgement(plain(option.condition))
        ]

    async def _is_unrelated(self, question: Question, best: float, far: float) -> bool:
        """Whether the message is so unlike every option that it can be trusted to mean none of them."""
        options, said = question.options, plain(question.exchange[-1].content)
        only_interjections = all(option.is_interjection for option in options)
        if not question.allow_none or best >= (_FAR_FROM_INTERJECTIONS if only_interjections else far):
            return False
        if cautions.is_negative(said) or not all(map(is_specific, options)):
            return False
        if cautions.stands_alone(said):
            return True
        if not only_interjections or len(question.exchange) < 2:
            return False
        # "Yes please" means whatever the agent has just offered.
        offered = await self._scorer.scores(options, question.exchange[-2].content)
        return offered is not None and bool(offered.max() < _ENGLISH_LIMITS.close)

    async def _was_put_as_yes_or_no(self, question: Question, leaders: Sequence[int]) -> bool:
        """Every answer to "Do you have a car?" is about cars, whichever way it goes."""
        asked = last_asked(question)
        if not cautions.is_closed_question(plain(asked)):
            return False
        scores = await self._scorer.scores([question.options[index] for index in leaders], asked)
        return scores is None or bool(scores.max() >= _ENGLISH_LIMITS.close)

    async def _has_judgement(self, options: Sequence[Option]) -> bool:
        topics = await self._scorer.quick.vectors([topic(option) for option in options])
        return bool((topics @ (await self._scorer.quick.vectors(_JUDGEMENTS)).T).max() >= _LIKE_A_JUDGEMENT)


def _within(scores: Vectors, margin: float) -> list[int]:
    return [int(index) for index in np.flatnonzero(scores > scores.max() - margin)]


def _is_obvious(scores: Vectors) -> bool:
    return bool(scores.max() >= OBVIOUS.close) and len(_within(scores, OBVIOUS.margin)) == 1


def _topic_decides(question: Question, leaders: Sequence[int]) -> bool:
    """After "Anything else?", a clear topic settles it, although `no` is on offer too."""
    judged = [n for n, option in enumerate(question.options) if not is_a_topic(option)]
    return not judged or (
        cautions.invites_a_request(plain(last_asked(question)))
        and all(n not in leaders and short_answer(question.options[n].condition) for n in judged)
    )


def is_about_topics(question: Question) -> bool:
    """Whether the choice depends only on what the message is about."""
    if question.question or question.preamble:
        return False
    return all(map(is_a_topic, question.options))


def needs_shortlist(question: Question) -> bool:
    return len(question.options) > _MOST_SHOWN and bool(question.exchange) and not question.question
