"""A message that is meant for a following decide row, whose conditions the model is not shown."""

from collections.abc import Sequence

from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.understanding import cautions
from autograms_sheet.models.understanding.likeness import LONGEST_MESSAGE, Scorer
from autograms_sheet.models.understanding.wording import (
    is_a_topic,
    is_one_clause,
    is_specific,
    last_asked,
    plain,
)

_CLOSER_TO_LATER = 0.3


async def belongs_later(scorer: Scorer, question: Question, rivals: Sequence[Option]) -> bool:
    """Whether the message is far more like a following decide row's topic than like the rivals."""
    topics, message = list(filter(is_a_topic, question.later)), question.exchange[-1].content
    if not (topics and question.allow_none and all(_gives_way(question, each) for each in rivals)):
        return False
    # "I need a refund, so get me your manager" is mostly about refunds too.
    if len(message) > LONGEST_MESSAGE or not is_one_clause(message) or cautions.holds_back(plain(message)):
        return False
    if (scores := await scorer.scores([*topics, *rivals], message)) is None:
        return False
    return bool(scores[: len(topics)].max() - max(0, scores[len(topics) :].max()) >= _CLOSER_TO_LATER)


def _gives_way(question: Question, option: Option) -> bool:
    """Whether a request on another topic rules the option out, as it does "no" after "Anything else?"."""
    if option.is_interjection:
        return is_specific(option)
    return (
        not is_a_topic(option)
        and cautions.is_negative(plain(option.condition))
        and cautions.invites_a_request(plain(last_asked(question)))
        and cautions.is_asking(plain(question.exchange[-1].content))
    )
