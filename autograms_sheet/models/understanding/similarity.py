"""Picks an option by likeness in meaning, when that is safe and the margin is clear."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograms_sheet.models.embeddings import ENGLISH, Embedder, Vectors
from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.understanding import cautions
from autograms_sheet.models.understanding.likeness import Likeness, topic
from autograms_sheet.models.understanding.wording import (
    is_one_clause,
    last_asked,
    plain,
    short_answer,
    without_words_of,
)


class _Limits(NamedTuple):
    close: float
    margin: float


_ENGLISH_LIMITS = _Limits(close=0.3, margin=0.12)
# Short of this, a larger model is asked too, and the two scores are averaged.
_OBVIOUS = _Limits(close=0.35, margin=0.16)
_AVERAGED_LIMITS = _Limits(close=0.3, margin=0.08)
_WIDE_MARGIN = 0.25
_MULTILINGUAL_LIMITS = _Limits(close=0.45, margin=0.2)
_FAR = 0.11
_FAR_BY_BOTH = 0.15
# Most messages are not interjections, so less distance is needed to say that one is not.
_FAR_FROM_INTERJECTIONS = 0.15
_FAR_FETCHED = 0.2
_FAR_FETCHED_TO_INTERRUPT = 0.25
_CLOSE_TO_INTERRUPT = 0.55
_CLOSER_TO_LATER = 0.3
_MOST_SHOWN = 40
_SHORTLIST = 25
# A longer message says several things, and its vector is a blur of them.
_LONGEST_MESSAGE = 400
# The multilingual model places a condition in any language near its English twin.
_JUDGEMENTS = (
    *("yes", "no", "maybe", "agrees", "refuses", "is not sure", "correct", "wrong"),
    *("the answer is correct", "the answer is wrong", "is angry", "the user is angry", "is satisfied"),
)
_LIKE_A_JUDGEMENT = 0.7


class Similarity:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._quick = Likeness(embedder)
        self._thorough: Likeness | None = None

    async def candidates(self, question: Question) -> list[int | None]:
        """The choices that the user's last message must be among; empty when similarity cannot tell."""
        message, options = question.exchange[-1].content, question.options
        said = plain(message)
        if question.question or question.preamble or not 0 < len(said) <= _LONGEST_MESSAGE:
            return []
        if cautions.holds_back(said) or not any(map(_is_a_topic, options)):
            return []
        is_english = await self._embedder.model() is ENGLISH
        if not is_english and (not cautions.is_plain_abroad(said) or await self._has_judgement(options)):
            return []
        if (scores := await self._scores(options, message)) is None:
            return []
        limits = _ENGLISH_LIMITS if is_english else _MULTILINGUAL_LIMITS
        if is_english and await self._is_unrelated(question, float(scores.max()), _FAR):
            return [None]
        if await self._belongs_later(question, options):
            return [None]
        if not _is_obvious(scores) and (second := await self._second_scores(options, message)) is not None:
            scores, limits = (scores + second) / 2, _AVERAGED_LIMITS
            if await self._is_unrelated(question, float(scores.max()), _FAR_BY_BOTH):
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
            n for n, option in enumerate(options) if n in near or not _is_specific(option)
        ]
        # Only a judgement on offer stood in the way of this topic, so one of the two holds.
        is_one_of_them = stands_clear and not may_differ and scores.max() >= _CLOSE_TO_INTERRUPT
        return kept if is_one_of_them and _is_specific(options[leaders[0]]) else [*kept, None]

    async def _second_scores(self, options: Sequence[Option], text: str) -> Vectors | None:
        if self._thorough is None and (larger := await self._embedder.larger()):
            self._thorough = Likeness(larger)
        return await self._thorough.scores(options, text) if self._thorough else None

    async def is_far_fetched(self, question: Question, choice: int, *, is_sure: bool) -> bool:
        """Whether the user's last message is a plain request that has little to do with the chosen option."""
        message, option = question.exchange[-1].content, question.options[choice]
        said = plain(message)
        if question.question or question.preamble:
            return False
        if await self._belongs_later(question, [option]):
            return True
        if not _is_specific(option):
            return False
        is_plain = cautions.stands_alone(said) and not cautions.is_negative(said)
        if option.is_interjection:
            is_plain = is_plain or cautions.states_a_need(said)
        if len(said) > _LONGEST_MESSAGE or not is_plain:
            return False
        if (scores := await self._scores([option], message)) is None:
            return False
        second = await self._second_scores([option], message)
        score = float(scores[0] if second is None else (scores[0] + second[0]) / 2)
        # A wrong interjection may end the conversation, so there even a sure model is checked.
        if option.is_interjection:
            return score < _FAR_FETCHED_TO_INTERRUPT
        # Otherwise it takes both models of meaning to overrule a sure one.
        return second is not None and score < _FAR_BY_BOTH if is_sure else score < _FAR_FETCHED

    async def is_unasked(self, question: Question, choice: int) -> bool:
        """Whether the option is an interjection for a question, and the user has not asked it."""
        message, option = question.exchange[-1].content, question.options[choice]
        said = plain(message)
        if not option.is_interjection or not cautions.is_about_a_question(plain(option.condition)):
            return False
        if "?" in message or cautions.is_asking(said) or cautions.points_back(said):
            return False
        scores = await self._scores([option], message)
        return scores is not None and bool(scores[0] < _OBVIOUS.close)

    async def shortlist(self, question: Question) -> list[int]:
        """The options worth showing to the language model, in their own order."""
        options = question.options
        if (scores := await self._scores(options, question.exchange[-1].content)) is None:
            return list(range(len(options)))
        closest = set(np.argsort(-scores)[:_SHORTLIST].tolist())
        return [
            index
            for index, option in enumerate(options)
            if index in closest or option.is_interjection or cautions.is_judgement(plain(option.condition))
        ]

    async def read_ahead(self, options: Sequence[Option]) -> None:
        """Never starts a download, whose notice would break into the user's typing."""
        if await self._embedder.is_downloaded():
            await self._quick.directions(options)

    async def _scores(self, options: Sequence[Option], text: str) -> Vectors | None:
        """None when the text is in a language that cannot be read."""
        can_read = self._embedder.can_read
        # The model's vocabulary lacks words such as "refund", but the sheet's own are in its language.
        if await can_read(text) or await can_read(without_words_of(options, text)):
            return await self._quick.scores(options, text)
        return None

    async def _is_unrelated(self, question: Question, best: float, far: float) -> bool:
        """Whether the message is so unlike every option that it can be trusted to mean none of them."""
        options, said = question.options, plain(question.exchange[-1].content)
        only_interjections = all(option.is_interjection for option in options)
        if not question.allow_none or best >= (_FAR_FROM_INTERJECTIONS if only_interjections else far):
            return False
        if cautions.is_negative(said) or not all(map(_is_specific, options)):
            return False
        if cautions.stands_alone(said):
            return True
        if not only_interjections or len(question.exchange) < 2:
            return False
        # "Yes please" means whatever the agent has just offered.
        offered = await self._scores(options, question.exchange[-2].content)
        return offered is not None and bool(offered.max() < _ENGLISH_LIMITS.close)

    async def _belongs_later(self, question: Question, rivals: Sequence[Option]) -> bool:
        """Whether the message is far more like a following decide row's topic than like the rivals."""
        topics, message = list(filter(_is_a_topic, question.later)), question.exchange[-1].content
        if not (topics and question.allow_none and all(_gives_way(question, each) for each in rivals)):
            return False
        # "I need a refund, so get me your manager" is mostly about refunds too.
        if (
            len(message) > _LONGEST_MESSAGE
            or not is_one_clause(message)
            or cautions.holds_back(plain(message))
        ):
            return False
        if (scores := await self._scores([*topics, *rivals], message)) is None:
            return False
        return bool(scores[: len(topics)].max() - max(0, scores[len(topics) :].max()) >= _CLOSER_TO_LATER)

    async def _was_put_as_yes_or_no(self, question: Question, leaders: Sequence[int]) -> bool:
        """Every answer to "Do you have a car?" is about cars, whichever way it goes."""
        asked = last_asked(question)
        if not cautions.is_closed_question(plain(asked)):
            return False
        scores = await self._scores([question.options[index] for index in leaders], asked)
        return scores is None or bool(scores.max() >= _ENGLISH_LIMITS.close)

    async def _has_judgement(self, options: Sequence[Option]) -> bool:
        topics = await self._quick.vectors([topic(option) for option in options])
        return bool((topics @ (await self._quick.vectors(_JUDGEMENTS)).T).max() >= _LIKE_A_JUDGEMENT)


def _within(scores: Vectors, margin: float) -> list[int]:
    return [int(index) for index in np.flatnonzero(scores > scores.max() - margin)]


def _is_obvious(scores: Vectors) -> bool:
    return bool(scores.max() >= _OBVIOUS.close) and len(_within(scores, _OBVIOUS.margin)) == 1


def _is_a_topic(option: Option) -> bool:
    return not cautions.is_judgement(plain(option.condition))


def _is_specific(option: Option) -> bool:
    return _is_a_topic(option) and cautions.is_specific(plain(option.condition))


def _gives_way(question: Question, option: Option) -> bool:
    """Whether a request on another topic rules the option out, as it does "no" after "Anything else?"."""
    if option.is_interjection:
        return _is_specific(option)
    return (
        not _is_a_topic(option)
        and cautions.is_negative(plain(option.condition))
        and cautions.invites_a_request(plain(last_asked(question)))
        and cautions.is_asking(plain(question.exchange[-1].content))
    )


def _topic_decides(question: Question, leaders: Sequence[int]) -> bool:
    """After "Anything else?", a clear topic settles it, although `no` is on offer too."""
    judged = [n for n, option in enumerate(question.options) if not _is_a_topic(option)]
    return not judged or (
        cautions.invites_a_request(plain(last_asked(question)))
        and all(n not in leaders and short_answer(question.options[n].condition) for n in judged)
    )


def is_about_topics(question: Question) -> bool:
    """Whether the choice depends only on what the message is about."""
    if question.question or question.preamble:
        return False
    return all(map(_is_a_topic, question.options))


def needs_shortlist(question: Question) -> bool:
    return len(question.options) > _MOST_SHOWN and bool(question.exchange) and not question.question
