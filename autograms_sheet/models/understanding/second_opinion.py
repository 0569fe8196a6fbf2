"""A small model would rather guess than say "none of these", so its choice needs some likeness too."""

from dataclasses import replace

from autograms_sheet.models.tasks import Question, Understanding
from autograms_sheet.models.understanding import cautions
from autograms_sheet.models.understanding.later import belongs_later
from autograms_sheet.models.understanding.likeness import LONGEST_MESSAGE, Scorer
from autograms_sheet.models.understanding.similarity import FAR_BY_BOTH, OBVIOUS
from autograms_sheet.models.understanding.wording import is_specific, only_asks_back, plain, users_message

_SURE = 0.9
_FAR_FETCHED = 0.2
_FAR_FETCHED_TO_INTERRUPT = 0.25


async def second_opinion(scorer: Scorer, question: Question, found: Understanding) -> Understanding:
    if found.choice is None or not question.allow_none or users_message(question) is None:
        return found
    is_sure = found.confidence is None or found.confidence >= _SURE
    is_overruled = (
        only_asks_back(question, found.choice)
        or await _is_unasked(scorer, question, found.choice)
        or await _is_far_fetched(scorer, question, found.choice, is_sure=is_sure)
    )
    return replace(found, choice=None, confidence=None) if is_overruled else found


async def _is_far_fetched(scorer: Scorer, question: Question, choice: int, *, is_sure: bool) -> bool:
    """Whether the user's last message is a plain request that has little to do with the chosen option."""
    message, option = question.exchange[-1].content, question.options[choice]
    said = plain(message)
    if question.question or question.preamble:
        return False
    if await belongs_later(scorer, question, [option]):
        return True
    if not is_specific(option):
        return False
    is_plain = cautions.stands_alone(said) and not cautions.is_negative(said)
    if option.is_interjection:
        is_plain = is_plain or cautions.states_a_need(said)
    if len(said) > LONGEST_MESSAGE or not is_plain:
        return False
    if (scores := await scorer.scores([option], message)) is None:
        return False
    second = await scorer.second_scores([option], message)
    score = float(scores[0] if second is None else (scores[0] + second[0]) / 2)
    # A wrong interjection may end the conversation, so there even a sure model is checked.
    if option.is_interjection:
        return score < _FAR_FETCHED_TO_INTERRUPT
    # Otherwise it takes both models of meaning to overrule a sure one.
    return second is not None and score < FAR_BY_BOTH if is_sure else score < _FAR_FETCHED


async def _is_unasked(scorer: Scorer, question: Question, choice: int) -> bool:
    """Whether the option is an interjection for a question, and the user has not asked it."""
    message, option = question.exchange[-1].content, question.options[choice]
    said = plain(message)
    if not option.is_interjection or not cautions.is_about_a_question(plain(option.condition)):
        return False
    if "?" in message or cautions.is_asking(said) or cautions.points_back(said):
        return False
    scores = await scorer.scores([option], message)
    return scores is not None and bool(scores[0] < OBVIOUS.close)
