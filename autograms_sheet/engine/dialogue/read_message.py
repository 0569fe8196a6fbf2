"""Makes sense of a message at the row that waits for it, in at most one request to the model."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from autograms_sheet.engine.asking_back import has_weighty_branch, without_doubt
from autograms_sheet.engine.context import last_exchanges
from autograms_sheet.engine.dialogue.accepting import accept, ask_again, is_refused, skip
from autograms_sheet.engine.dialogue.answers import condition_spelt_by, spoken
from autograms_sheet.engine.dialogue.asides import with_documents_heard
from autograms_sheet.engine.dialogue.built_in import (
    allows_talk,
    read_talk,
    reply_to_talk,
    says_back,
    says_skip,
)
from autograms_sheet.engine.dialogue.corrections import keep_for_later, read_correction
from autograms_sheet.engine.dialogue.fields import Given, Wanted, asked_field, check_values, other_fields
from autograms_sheet.engine.dialogue.interruptions import interjection_chosen
from autograms_sheet.engine.dialogue.likely_reply import begin_likely_reply
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.routing import (
    Choice,
    Next,
    build_question,
    choice_from,
    choose_among_words,
    has_words,
    rule_that_holds,
    take,
    understand,
    without_words,
)
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.engine.uploads import has_room_for, keep_file
from autograms_sheet.graph.model import Node
from autograms_sheet.language.uploads import Upload
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.phrases.formats import do_you_mean
from autograms_sheet.problems import RunError, fold
from autograms_sheet.tasks.protocol import SURE, VERY_SURE, Meanwhile, Question, Understanding
from autograms_sheet.understanding.encoding import TALK

KEPT_FOR_LATER = marked("Thank you, I have kept your message. I will write again later.")
_NOTHING_TO_ASK = Understanding(None, "exact match")


async def read_message(turn: TurnContext, node: Node) -> Next:
    if node.output_variable:
        turn.save(node.output_variable, turn.frame.output)
    if turn.upload:
        return await _take_file(turn, node, turn.upload)
    if node.is_optional and says_skip(turn, node):
        return await skip(turn, node)
    if says_back(turn, node):
        return await reply_to_talk(turn, node, "back")
    if node.is_wait:
        return await _read_while_waiting(turn, node)
    if node.type is None:
        return await _read_sentence(turn, node, turn.message)

    from autograms_sheet.language.parsers.reader import NOT_PLAIN, Unreadable

    asked, kind = asked_field(turn, node), node.type.kind
    if node.takes_file:
        reading = await _read(turn, node, None, with_words=True)
        if not isinstance(reading, tuple):
            return reading
        return await _without_answer(turn, node, asked, reading[1], reading[0])
    try:
        value = asked.reader.read_plain(turn.message)
    except Unreadable as unreadable:
        return ask_again(turn, node, "the answer does not fit the type", unreadable.reason, unreadable.guess)
    if value is NOT_PLAIN and turn.model(node).reads_messages:
        value = asked.reader.by_position(turn.message)
    if value is NOT_PLAIN and kind == "lookup":
        return await _look_up(turn, node, asked)
    if value is NOT_PLAIN:
        return await _find_answer(turn, node, asked)
    if kind == "text" and " " in str(value) and turn.model(node).reads_messages:
        # The reader finds the city in "Try Leeds", though that is not worth a request to a language model.
        return await _find_answer(turn, node, asked.unhinted())
    if kind in ("text", "list") and (
        turn.graph.interjections or allows_talk(turn, node) or other_fields(turn, node)
    ):
        # "cancel" would pass for a name, so a short text is still checked.
        return await _read_sentence(turn, node, value)
    turn.emit(Noted(node, f"read as {spoken(value)}, with no model"))
    if await is_refused(turn, node, value):
        return node
    return await _accept_value(turn, node, value, await rule_that_holds(turn, node, value))


async def _read_while_waiting(turn: TurnContext, node: Node) -> Next:
    """A message that is no interjection, correction or built-in talk is only kept, and the wait goes on."""
    reading = await _read(turn, node, None, with_words=False)
    if not isinstance(reading, tuple):
        return reading
    turn.emit(Noted(node, "the message came during a wait, and answers no row"))
    timer, now = turn.state.timer, turn.clock().instant()
    if timer and now < timer.ends:
        line = await turn.render(node, node.help, "help")
        turn.say(node, line or phrase(KEPT_FOR_LATER))
    elif timer and now > timer.ends + timer.grace:
        turn.say(node, phrase("Thank you, I have kept your message."))
    return node


async def read_unasked(turn: TurnContext, node: Node) -> Node:
    """The message cannot answer a question that was never put, but it may be an interjection."""
    if not (interjections := turn.graph.interjections):
        return node
    question = await build_question(turn, node, interjections, with_words=False)
    understanding = without_doubt(turn, node, question, await understand(turn, node, question), may_ask=False)
    return interjection_chosen(turn, node, question, understanding) or node


async def _take_file(turn: TurnContext, node: Node, upload: Upload) -> Next:
    """It leaves by a rule or by otherwise, if it can: conditions in words are for what is said instead."""
    from autograms_sheet.language.parsers.reader import Unreadable

    try:
        turn.reader(node).check_upload(upload)
    except Unreadable as unreadable:
        return ask_again(turn, node, "the file does not fit the type", unreadable.reason)
    if not has_room_for(turn, upload):
        return ask_again(
            turn, node, "there is no room for the file", phrase("Sorry, I cannot take any more files.")
        )
    if await is_refused(turn, node, turn.message):
        return node
    keep_file(turn, node, upload)
    choice = await rule_that_holds(turn, node, turn.message) or without_words(node)
    return await _accept_value(turn, node, turn.message, None if choice.branch is None else choice)


async def _read_sentence(turn: TurnContext, node: Node, value: Any) -> Next:
    """`value` is the answer, unless the message turns out to be about something else."""
    ruled, failure = None, None
    try:
        ruled = await rule_that_holds(turn, node, value)
    except LimitReached:
        raise
    except RunError as error:
        # A rule such as int(user_reply) > 3 must not fail a message that turns out to be an interjection.
        failure = error
    meanwhile = None if failure else begin_likely_reply(turn, node, value, ruled)
    reading = await _read(turn, node, None, with_words=not (ruled or failure), meanwhile=meanwhile)
    if not isinstance(reading, tuple):
        return reading
    if await is_refused(turn, node, value):
        return node
    if failure:
        raise failure
    return await _accept_value(turn, node, value, ruled, reading[0])


async def _find_answer(turn: TurnContext, node: Node, asked: Wanted) -> Next:
    """For a typed value that is somewhere in the message, if it is there at all."""
    reading = await _read(turn, node, asked, with_words=True)
    if not isinstance(reading, tuple):
        return reading
    understanding, given = reading
    # Free text that answers nothing else is its own answer, whatever the model made of it.
    # But a question on some other matter is not, unless the user insists.
    is_aside = understanding.act == "other" and not turn.failed_tries
    if node.id not in given.values and (given.values or is_aside or not asked.field.is_free_text):
        return await _without_answer(turn, node, asked, given, understanding)
    value = given.values.get(node.id, turn.message)
    if await is_refused(turn, node, value):
        return node
    return await _accept_value(turn, node, value, await rule_that_holds(turn, node, value), understanding)


async def _look_up(turn: TurnContext, node: Node, asked: Wanted) -> Next:
    """The cell must be in the user's own words. A model is asked only what else the message may be."""
    from autograms_sheet.language.parsers.reader import Unreadable

    claims_words = asked.unhinted() if turn.model(node).reads_messages else None
    reading = await _read(turn, node, claims_words, with_words=True)
    if not isinstance(reading, tuple):
        return reading
    understanding, given = reading
    try:
        value = asked.reader.find(turn.message, turn.message)
    except Unreadable:
        given.values.pop(node.id, None)
        return await _without_answer(turn, node, asked, given, understanding)
    if await is_refused(turn, node, value):
        return node
    return await _accept_value(turn, node, value, await rule_that_holds(turn, node, value), understanding)


async def _question(
    turn: TurnContext, node: Node, wanted: list[Wanted], *, with_words: bool = True
) -> Question | None:
    """None if there is nothing to find out about a message."""
    interjections, may_talk = turn.graph.interjections, allows_talk(turn, node)
    if not (wanted or interjections or may_talk or (with_words and has_words(node))):
        return None
    question = await build_question(turn, node, interjections, with_words=with_words)
    return replace(question, fields=[each.field for each in wanted], allows_talk=may_talk)


async def question_ahead(turn: TurnContext, node: Node) -> Question | None:
    """What will probably be asked about the next message, which the exchange lacks as yet."""
    question = await _question(turn, node, [asked_field(turn, node)] if node.type else [])
    return question and replace(question, exchange=last_exchanges(turn, node, awaiting_message=True))


async def _read(
    turn: TurnContext,
    node: Node,
    asked: Wanted | None,
    *,
    with_words: bool,
    meanwhile: Meanwhile | None = None,
) -> Next | tuple[Understanding, Given]:
    """Where talk, an interjection or a correction leads; or else what the message gives the row itself."""
    wanted = [*([asked] if asked else []), *other_fields(turn, node)]
    if (question := await _question(turn, node, wanted, with_words=with_words)) is None:
        return _NOTHING_TO_ASK, Given()
    understanding = await understand(
        turn, node, replace(question, meanwhile=meanwhile) if meanwhile else question
    )
    if following := await read_talk(turn, node, understanding):
        return following
    understanding = await with_documents_heard(turn, question, understanding)
    corrects = any(each.role == "earlier" and each.name in understanding.values for each in question.fields)
    if not (corrects and understanding.choice is None):
        understanding = without_doubt(turn, node, question, understanding)
    if interjection := interjection_chosen(turn, node, question, understanding):
        return interjection
    if understanding.unusable is not None and not (with_words and has_words(node)):
        turn.emit(Noted(node, f'the model gave no usable answer ("{understanding.unusable[:60]}")'))
    if not wanted:
        return understanding, Given()
    given = check_values(wanted, understanding, turn.message)
    if asked and _is_doubtful_answer(turn, asked, question, understanding):
        given.values.pop(node.id, None)
    keep_for_later(turn, given.of_role(wanted, "ahead"), given)
    return await read_correction(turn, node, wanted, given, understanding) or (understanding, given)


def _is_doubtful_answer(
    turn: TurnContext, asked: Wanted, question: Question, understanding: Understanding
) -> bool:
    """Free text is never in doubt: at worst it is kept whole."""
    if understanding.method == "user" and understanding.choice is not None:
        # The user has picked the answer itself, whatever was made of their first message.
        picked = fold(question.options[understanding.choice].condition)
        if picked in map(
            fold, (*asked.reader.buttons, *(asked.node.type.options if asked.node.type else ()))
        ):
            return True
    confidence = understanding.value_confidence.get(asked.field.name, 1)
    if asked.field.is_free_text or confidence >= VERY_SURE:
        return False
    return confidence < SURE or has_weighty_branch(turn.graph, asked.node)


async def _accept_value(
    turn: TurnContext,
    node: Node,
    value: Any,
    ruled: Choice | None,
    understanding: Understanding | None = None,
) -> Next:
    """By the rule that holds, else by the words: as the model has judged them, if it has."""
    if ruled:
        return accept(turn, node, value, ruled)
    settled = condition_spelt_by(node, value)
    if understanding is None or understanding.is_undecided or not has_words(node):
        return accept(turn, node, value, await choose_among_words(turn, node, settled=settled))
    if settled is not None and understanding.method != "user":
        understanding = replace(understanding, choice=settled)
    return accept(turn, node, value, choice_from(node, understanding))


async def _without_answer(
    turn: TurnContext, node: Node, asked: Wanted, given: Given, understanding: Understanding
) -> Next:
    from autograms_sheet.language.parsers.reader import Unreadable

    if understanding.choice is not None and not given.trouble:
        # A condition such as "yes" is the value itself, and one such as "does not know" needs none.
        choice, value = choice_from(node, understanding), None
        if asked.reader.buttons and choice.branch is not None:
            with suppress(Unreadable):
                value = asked.reader.check(node.branches[choice.branch].condition)
        return node if await is_refused(turn, node, value) else accept(turn, node, value, choice)
    if given.values and not given.trouble:
        return node
    if (
        understanding.method == "reader"
        and not given.trouble
        and (guess := asked.reader.guess_in(turn.message))
    ):
        given.trouble, given.guess = do_you_mean(guess), guess
    return ask_again(
        turn, node, "the message holds no answer", given.trouble or asked.reader.hint, given.guess
    )


async def read_at_decision(turn: TurnContext, node: Node) -> Next:
    """At a row that only waits because it asked back. It has done its work, so only its choice is left."""
    choice = await rule_that_holds(turn, node)
    if choice or not has_words(node):
        return take(turn, node, choice or without_words(node))
    # An interjection resumes by running the row again, which only a decide row can safely do.
    interjections = turn.graph.interjections if node.action.name == "transition" else ()
    question = replace(await build_question(turn, node, interjections), allows_talk=allows_talk(turn, node))
    understanding = await understand(turn, node, question)
    if understanding.act in TALK:
        return await reply_to_talk(turn, node, understanding.act)
    understanding = without_doubt(turn, node, question, understanding)
    interjection = interjection_chosen(turn, node, question, understanding)
    return interjection or take(turn, node, choice_from(node, understanding))
