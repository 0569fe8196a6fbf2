"""Has the trained reader decide: what a message does, and which option it takes."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autograms_sheet.language.parsers.reader import Unreadable
from autograms_sheet.tasks.classify.commands import command_in
from autograms_sheet.tasks.classify.finding import find_values, is_closed
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.classify.spans import Found
from autograms_sheet.tasks.classify.wording import last_asked, short_answer
from autograms_sheet.tasks.protocol import VERY_SURE, Option, Question, Understanding
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.choosing import Evidence, log_odds
from autograms_sheet.understanding.encoding import TALK, Act

# The network reads only the options most like the message, which bounds the time that a row takes.
_MOST_READ = 6
_LONGEST_TALK = 300
# Taking an answer for talk costs the user a turn, and most messages are answers.
_SURE_OF_ACT = 0.75
# One word gives the network little to go by, so one that is no listed command must be all but sure.
_SURE_OF_ONE_WORD = 0.95
_UNREAD = -5.0
_WORTH_OFFERING = 0.05
_ACTS_OF: dict[str, Act] = {
    "yes": "yes",
    "no": "no",
    "maybe": "unsure",
    "not sure": "unsure",
    "unsure": "unsure",
}


class Chosen(NamedTuple):
    """`claimed` is the best chance of any condition of the author's, here or further on."""

    choice: int | None
    confidence: float
    likely: list[int]
    claimed: float


def act_for(option: Option) -> Act | None:
    """The act that is all that the option asks for, as "yes" does."""
    return _ACTS_OF.get(short_answer(option.condition))


async def gather_evidence(
    likeness: Likeness, options: Sequence[Option], asked: str, message: str
) -> list[Evidence]:
    found = await likeness.evidence(options, message)
    described = [index for index, each in enumerate(found) if each.kind != "label"]
    described.sort(key=lambda index: -found[index].likeness)
    read = described[:_MOST_READ]
    conditions = [options[index].condition for index in read]
    fits = dict(zip(read, await asyncio.to_thread(reader.fits, asked, message, conditions), strict=True))
    return [
        each if each.kind == "label" else each._replace(fit=fits.get(n, _UNREAD))
        for n, each in enumerate(found)
    ]


async def choose(likeness: Likeness, question: Question, acts: Mapping[Act, float]) -> Chosen:
    """The conditions of a following decide row take part too, and count as "none of these" here."""
    asked, message = last_asked(question), question.exchange[-1].content
    options = [*question.options, *(option for option in question.later if not act_for(option))]
    on_offer = {act for option in options if (act := act_for(option))}
    neither = sum(chance for act, chance in acts.items() if act not in on_offer)
    odds = {n: math.log(acts[act] / neither) for n, option in enumerate(options) if (act := act_for(option))}
    # The examples of a yes or a no count only when they are repeated, since any reply is like them in topic.
    if worded := [index for index in range(len(options)) if index not in odds]:
        evidence = await gather_evidence(likeness, [options[index] for index in worded], asked, message)
        odds |= dict(zip(worded, log_odds(evidence), strict=True))
    own = len(question.options)
    *chances, unclaimed = reader.softmax(np.array([*(odds[n] for n in range(len(options))), 0.0])).tolist()
    outcomes: dict[int | None, float] = {}
    # Conditions that lead to one row are no rivals.
    firsts: dict[object, int] = {}
    for index in sorted(range(own), key=lambda index: -chances[index]):
        first = firsts.setdefault((options[index].row or index, options[index].is_interjection), index)
        outcomes[first] = outcomes.get(first, 0) + chances[index]
    if question.allow_none or not outcomes:
        outcomes[None] = unclaimed + sum(chances[own:])
    total = sum(outcomes.values())
    ranked = sorted(outcomes, key=lambda each: -outcomes[each])
    likely = [each for each in ranked if each is not None and outcomes[each] >= _WORTH_OFFERING * total]
    return Chosen(ranked[0], outcomes[ranked[0]] / total, likely, max(chances, default=0))


def clear_act(acts: Mapping[Act, float], message: str) -> Act | None:
    if command := command_in(message):
        return command
    act = max(acts, key=lambda each: acts[each])
    if act in TALK and len(message) > _LONGEST_TALK:
        return None
    # Talk of two kinds may share the chance, and is then still not to be saved as an answer.
    chance = sum(acts[each] for each in TALK) if act in TALK else acts[act]
    if act in TALK and len(message.split()) == 1:
        return act if acts[act] >= _SURE_OF_ONE_WORD else None
    return act if chance >= _SURE_OF_ACT else None


def _is_outweighed(question: Question, found: Understanding, values: Mapping[str, Found]) -> bool:
    """A mere guess at an interjection gives way to a value that fits the question. Any text would fit."""
    if found.choice is None or not question.options[found.choice].is_interjection:
        return False
    asked = [
        values.get(each.name) for each in question.fields if each.role == "asked" and not each.is_free_text
    ]
    is_answered = any(each and not isinstance(each.value, Unreadable | bool) for each in asked)
    return is_answered and (found.confidence or 1) < VERY_SURE


async def understand(likeness: Likeness, question: Question, same: int | None) -> Understanding:
    """`same` is the option whose example the message repeats."""
    asked, message, acts = last_asked(question), question.exchange[-1].content, {}
    if question.allows_talk or any(map(is_closed, question.fields)) or any(map(act_for, question.options)):
        acts = await asyncio.to_thread(reader.acts, asked, message)
    act = clear_act(acts, message) if question.allows_talk and same is None else None
    found = Understanding(same, "reader" if same is None else "exact match", act=act)
    if same is None and (question.options or (act in TALK and question.later)):
        choice, confidence, likely, claimed = await choose(likeness, question, acts)
        # The author's own conditions come first, but a mere guess at one does not.
        if act not in TALK or claimed >= VERY_SURE:
            found = Understanding(
                choice, "reader", confidence=confidence, likely=likely, act=None if act in TALK else act
            )
    if found.act in TALK or not question.fields:
        return found
    values = await asyncio.to_thread(find_values, question.fields, asked, message, acts)
    if _is_outweighed(question, found, values):
        found = replace(found, choice=None, confidence=None, likely=())
    return replace(
        found,
        values={name: each.value for name, each in values.items()},
        value_confidence={name: each.chance for name, each in values.items()},
    )
