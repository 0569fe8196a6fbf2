"""Has a language model decide. The reader still spots talk in English, which costs no request."""

import asyncio
from dataclasses import replace

from autograms_sheet.llm.protocol import LanguageModel, Request
from autograms_sheet.tasks.classify import request
from autograms_sheet.tasks.classify.abroad import clearly_meant
from autograms_sheet.tasks.classify.by_reader import act_for, clear_act
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.classify.request import ask_model
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.classify.wording import is_neither_yes_nor_no, is_verdict, last_asked, plain
from autograms_sheet.tasks.protocol import SURE, Option, Question, Understanding
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.encoding import TALK, Act
from autograms_sheet.understanding.english import is_foreign

_MOST_SHOWN, _SHORTLIST = 40, 25
SECONDS_BEFORE_GUESSING = 0.1
_MOST_GUESSED_AMONG = 5
_UNCLEAR = Option("", "is unclear: it could equally mean two of these")
# For a server, in a language that the reader lacks. So many more options would distract a small model.
_TALK_OPTIONS: dict[Option, Act] = {
    Option("", "asks to hear the question again"): "repeat",
    Option("", "asks the agent to wait a moment"): "wait",
    Option("", "asks why the agent needs this, or what its question means"): "why",
    Option("", "asks to go back to the previous question"): "back",
    Option("", "asks to skip the question, or refuses to answer it"): "skip",
    Option("", "asks to end this conversation"): "stop",
    Option("", "asks to start again from the beginning"): "restart",
}


async def understand(
    model: LanguageModel, setup: Setup, likeness: Likeness | None, question: Question, same: int | None
) -> Understanding:
    """`same` is the option whose example the message repeats."""
    asked, message = last_asked(question), question.exchange[-1].content
    hinted = [field for field in question.fields if field.is_hinted]
    # A server that is being asked anyway may as well look for the rest.
    if not (setup.is_server and (question.options or hinted)):
        question = replace(question, fields=hinted)
    if same is not None:
        found = await ask_model(model, question, [same]) if hinted else Understanding(same, "exact match")
        return Understanding(same, "exact match", found.usage, values=found.values)
    is_readable = question.allows_talk and setup.is_english() and not is_foreign(message)
    act = clear_act(await asyncio.to_thread(reader.acts, asked, message), message) if is_readable else None
    if act in TALK:
        return await _unless_claimed(model, question, act)
    if not question.fields and is_neither_yes_nor_no(question, message):
        return Understanding(None, "exact match", act=act)
    offers_talk = question.allows_talk and not is_readable and setup.is_server
    if not (question.options or question.fields or offers_talk):
        return Understanding(None, "exact match", act=act)
    if likeness and question.options and (alike := await _by_likeness(model, setup, likeness, question)):
        return alike
    added = [*(_TALK_OPTIONS if offers_talk else ()), *_unclear(setup, question)]
    put = replace(question, options=[*question.options, *added])
    is_guessing = setup.is_server and question.meanwhile
    found = await (_ask_and_guess(model, setup, question, put) if is_guessing else ask_model(model, put))
    if found.choice is None:
        return replace(found, act=act)
    if found.choice >= len(question.options):
        if (picked := added[found.choice - len(question.options)]) is not _UNCLEAR:
            return replace(found, choice=None, values={}, act=_TALK_OPTIONS[picked])
        return replace(found, choice=None, confidence=0.0, likely=await _ranked(question))
    if setup.is_server and not question.needs_language_model and (found.confidence or 1) < SURE:
        others = [index for index in await _ranked(question) if index != found.choice]
        return replace(found, likely=[found.choice, *others[:1]])
    return found


async def _ask_and_guess(
    model: LanguageModel, setup: Setup, question: Question, put: Question
) -> Understanding:
    """The pause spares a quick server a second request, and puts this one first in a slow server's queue."""
    assert question.meanwhile
    # Getting the client ready is no part of the server's time.
    await model.read_ahead(Request(()))
    answer = asyncio.create_task(ask_model(model, put))
    try:
        await asyncio.wait([answer], timeout=SECONDS_BEFORE_GUESSING)
        own = [each.condition for each in question.options if not each.is_interjection]
        message = question.exchange[-1].content
        can_guess = not own or (
            len(own) <= _MOST_GUESSED_AMONG
            and setup.is_english()
            and not (question.needs_language_model or is_foreign(message))
        )
        if can_guess and not answer.done():
            fits = await asyncio.to_thread(reader.fits, last_asked(question), message, own)
            is_chosen = fits and (max(fits) > 0 or question.none_target is None)
            if not answer.done():
                await question.meanwhile(fits.index(max(fits)) if is_chosen else None)
        return await answer
    finally:
        answer.cancel()


async def _unless_claimed(model: LanguageModel, question: Question, act: Act) -> Understanding:
    """The author's own conditions come first. But a model gives a yes, a no or a verdict on anything."""
    kept = [
        index
        for index, option in enumerate(question.options[:_MOST_SHOWN])
        if not (act_for(option) or is_verdict(plain(option.condition)))
    ]
    later = [option for option in question.later if not act_for(option)][:_SHORTLIST]
    if not (options := [*question.narrowed(kept).options, *later]):
        return Understanding(None, "reader", act=act)
    found = await ask_model(model, replace(question, options=options, fields=(), allow_none=True))
    if found.choice is None:
        return replace(found, act=act, unusable=None)
    return found.among(kept) if found.choice < len(kept) else replace(found, choice=None)


async def _by_likeness(
    model: LanguageModel, setup: Setup, likeness: Likeness, question: Question
) -> Understanding | None:
    is_abroad = not setup.is_english() and not question.fields
    if is_abroad and (meant := await clearly_meant(likeness, question)) is not None:
        return Understanding(meant, "similarity")
    if len(question.options) <= _MOST_SHOWN:
        return None
    evidence = await likeness.evidence(question.options, question.exchange[-1].content)
    ranked = sorted(range(len(evidence)), key=lambda index: -evidence[index].likeness)
    kept = [
        n for n, option in enumerate(question.options) if option.is_interjection or n in ranked[:_SHORTLIST]
    ]
    return (await ask_model(model, question.narrowed(kept))).among(kept)


def _unclear(setup: Setup, question: Question) -> list[Option]:
    """Many servers never tell how sure they are, so they are given a way to say that they are not."""
    rivals = [option for option in question.options if not (option.is_interjection or act_for(option))]
    may_doubt = setup.is_server and question.may_ask_back and not question.needs_language_model
    return [_UNCLEAR] if may_doubt and len(rivals) > 1 else []


async def _ranked(question: Question) -> list[int]:
    """A server says only that it is unsure, so the reader puts the options in order."""
    conditions = [option.condition for option in question.options[:_MOST_SHOWN]]
    fits = await asyncio.to_thread(
        reader.fits, last_asked(question), question.exchange[-1].content, conditions
    )
    return sorted(range(len(fits)), key=lambda index: (question.options[index].is_interjection, -fits[index]))


async def read_ahead(model: LanguageModel, setup: Setup, question: Question) -> None:
    if (question.options or question.fields) and len(question.options) <= _MOST_SHOWN:
        await request.read_ahead(
            model, replace(question, options=[*question.options, *_unclear(setup, question)])
        )
