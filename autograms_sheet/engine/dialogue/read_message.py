"""Makes sense of a message at the row that waits for it, in at most one request to the model."""

from dataclasses import replace
from typing import Any

from autograms_sheet.engine.asking_back import has_weighty_branch, without_doubt
from autograms_sheet.engine.dialogue.accepting import Next, accept, ask_again, rule_if_it_runs, skip, trying
from autograms_sheet.engine.dialogue.answers import condition_spelt_by, go_back, spoken
from autograms_sheet.engine.dialogue.built_in import (
    allows_talk,
    confirm_change,
    read_talk,
    reply_to_talk,
    says_skip,
)
from autograms_sheet.engine.dialogue.fields import (
    Given,
    Wanted,
    asked_field,
    check_values,
    kind_of,
    other_fields,
)
from autograms_sheet.engine.dialogue.interruptions import interrupt
from autograms_sheet.engine.events import Decided, Noted
from autograms_sheet.engine.routing import (
    Choice,
    branches_of_kind,
    build_question,
    choice_from,
    choose_among_words,
    how_chosen,
    rule_that_holds,
    take,
    understand,
    without_words,
)
from autograms_sheet.engine.state import Answer
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.problems import RunError, fold
from autograms_sheet.tasks.protocol import SURE, VERY_SURE, Understanding
from autograms_sheet.understanding.encoding import TALK

_NOTHING_TO_ASK = Understanding(None, "exact match")


async def _read_plain(turn: TurnContext, node: Node, value: Any) -> Next:
    turn.emit(Noted(node, f"read as {spoken(value)}, with no model"))
    choice = await rule_that_holds(turn, node, trying(node, value))
    return accept(
        turn,
        node,
        value,
        choice or await choose_among_words(turn, node, settled=condition_spelt_by(node, value)),
    )


def _keep_for_later(turn: TurnContext, wanted: list[Wanted], given: Given, roles: tuple[str, ...]) -> None:
    for node, _, described in wanted:
        if described.role in roles and node.id in given.values and node.save_as:
            turn.state.early_answers[node.save_as] = Answer(node.id, given.values[node.id], turn.message)
            turn.emit(Noted(node, f"answered ahead: {node.save_as} is {spoken(given.values[node.id])}"))


def read_correction(
    turn: TurnContext, node: Node, wanted: list[Wanted], given: Given, understanding: Understanding
) -> Node | None:
    earlier = [each for each in wanted if each.field.role == "earlier" and each.node.id in given.values]
    if earlier and not turn.restated:
        corrections = {each.node.id: given.values[each.node.id] for each in earlier}
        # A language model gives no chances, and is believed only where the message hints at a change.
        chances = (understanding.value_confidence.get(e.field.name, int(e.field.is_hinted)) for e in earlier)
        if min(chances) >= VERY_SURE:
            _keep_for_later(turn, wanted, given, ("asked",))
            return go_back(turn, node, corrections) or node
        if turn.has_built_in_replies(node):
            answer = [given.values[node.id]] if node.id in given.values and node.action.name == "ask" else []
            confirm_change(turn, node, corrections, answer)
    for each in earlier:
        del given.values[each.node.id]
    if given.has_faulty_correction and node.id not in given.values:
        turn.say(node, turn.graph.settings.retry_message or given.trouble)
        return node
    return None


def _interject(turn: TurnContext, node: Node, row: Node, understanding: Understanding) -> Node:
    assert row.interjection
    reason = how_chosen(row.interjection.condition, understanding)
    turn.emit(Decided(node, None, row.id, f"interjection {reason}", understanding.confidence))
    return interrupt(turn, node, row)


async def read_at_decision(turn: TurnContext, node: Node) -> Next:
    """At a row that only waits because it asked back. It has done its work, so only its choice is left."""
    # An interjection resumes by running the row again, which only a decide row can safely do.
    interjections = turn.graph.interjections if node.action.name == "transition" else ()
    choice, words = await rule_that_holds(turn, node), branches_of_kind(node, BranchKind.WORDS)
    if choice is None and words:
        question = await build_question(turn, node, words, interjections)
        question = replace(question, allows_talk=allows_talk(turn, node))
        understanding = await understand(turn, node, question)
        if understanding.act in TALK:
            return await reply_to_talk(turn, node, understanding.act)
        understanding = without_doubt(turn, node, question, understanding)
        if understanding.choice is not None and understanding.choice >= len(words):
            return _interject(turn, node, interjections[understanding.choice - len(words)], understanding)
        choice = choice_from(node, words, understanding)
    return node.branches[take(turn, node, choice or without_words(node))]


async def _read_sentence(turn: TurnContext, node: Node, value: Any, asked: Wanted | None) -> Next:
    """`asked` is the typed value still to be found in the message; without it, `value` is the answer."""
    message = turn.message
    ruled = None if asked else await rule_if_it_runs(turn, node, value)
    words = [] if ruled else branches_of_kind(node, BranchKind.WORDS)
    wanted = [*([asked] if asked else []), *other_fields(turn, node, message)]
    interjections, may_talk = turn.graph.interjections, allows_talk(turn, node)
    understanding = _NOTHING_TO_ASK
    if words or wanted or interjections or may_talk:
        question = await build_question(turn, node, words, interjections)
        question = replace(question, fields=[each.field for each in wanted], allows_talk=may_talk)
        understanding = await understand(turn, node, question)
        if following := await read_talk(turn, node, understanding):
            return following
        corrects = any(
            each.role == "earlier" and each.name in understanding.values for each in question.fields
        )
        if not (corrects and understanding.choice is None):
            understanding = without_doubt(turn, node, question, understanding)
    if understanding.choice is not None and understanding.choice >= len(words):
        return _interject(turn, node, interjections[understanding.choice - len(words)], understanding)
    if understanding.unusable is not None and not words:
        turn.emit(Noted(node, f'the model gave no usable answer ("{understanding.unusable[:60]}")'))

    given = check_values(wanted, understanding, message) if wanted else Given()
    if asked and _is_doubtful_answer(turn, node, asked, understanding, words):
        given.values.pop(node.id, None)
    _keep_for_later(turn, wanted, given, ("ahead",))
    if corrected := read_correction(turn, node, wanted, given, understanding):
        return corrected
    if isinstance(ruled, RunError):
        raise ruled
    if asked:
        # Free text that answers nothing else is its own answer, whatever the model made of it.
        # But a question on some other matter is not, unless the user insists.
        is_aside = understanding.act == "other" and not turn.failed_tries
        if node.id not in given.values and (given.values or is_aside or not asked.field.is_free_text):
            choice = None if understanding.choice is None else choice_from(node, words, understanding)
            return _without_answer(turn, node, asked, given, choice)
        value = given.values.get(node.id, message)
        ruled = await rule_that_holds(turn, node, trying(node, value))
    if ruled:
        return accept(turn, node, value, ruled)
    settled = condition_spelt_by(node, value)
    if not words or understanding.is_undecided:
        return accept(turn, node, value, await choose_among_words(turn, node, settled=settled))
    if settled is not None and understanding.method != "user":
        understanding = replace(understanding, choice=settled)
    return accept(turn, node, value, choice_from(node, words, understanding))


def _is_doubtful_answer(
    turn: TurnContext, node: Node, asked: Wanted, understanding: Understanding, words: list[int]
) -> bool:
    """Free text is never in doubt: at worst it is kept whole."""
    if understanding.method == "user" and understanding.choice is not None:
        # The user has picked the answer itself, whatever was made of their first message.
        picked = fold(node.branches[words[understanding.choice]].condition)
        if picked in map(fold, asked.reader.buttons):
            return True
    confidence = understanding.value_confidence.get(asked.field.name, 1)
    if asked.field.is_free_text or confidence >= VERY_SURE:
        return False
    return confidence < SURE or has_weighty_branch(turn.graph, node)


def _without_answer(
    turn: TurnContext, node: Node, asked: Wanted, given: Given, choice: Choice | None
) -> Next:
    from autograms_sheet.language.parsers import Unreadable

    if choice and choice.branch is not None and not given.trouble:
        # A condition such as "yes" is the value itself, and one such as "does not know" needs none.
        try:
            value = (
                asked.reader.check(node.branches[choice.branch].condition) if asked.reader.buttons else None
            )
        except Unreadable:
            value = None
        return accept(turn, node, value, choice)
    if given.values and not given.trouble:
        return node
    return ask_again(turn, node, "the message holds no answer", given.trouble or asked.reader.hint)


async def read_message(turn: TurnContext, node: Node) -> Next:
    message = turn.message
    if node.output_variable:
        turn.save(node.output_variable, turn.frame.output)
    if node.is_optional and says_skip(turn, node):
        return await skip(turn, node)
    if node.type is None:
        return await _read_sentence(turn, node, message, None)

    from autograms_sheet.language.parsers import NOT_PLAIN, Unreadable

    asked = asked_field(turn, node)
    try:
        value = asked.reader.read_plain(message)
    except Unreadable as unreadable:
        return ask_again(turn, node, "the answer does not fit the type", unreadable.reason)
    if value is NOT_PLAIN and turn.model(node).reads_messages:
        value = asked.reader.by_position(message)
    if value is NOT_PLAIN:
        return await _read_sentence(turn, node, message, asked)
    if kind_of(node) == "text" and " " in str(value) and turn.model(node).reads_messages:
        # The reader finds the city in "Try Leeds", though that is not worth a request to a language model.
        return await _read_sentence(
            turn, node, value, asked._replace(field=replace(asked.field, is_hinted=False))
        )
    if kind_of(node) in ("text", "list") and (
        turn.graph.interjections or allows_talk(turn, node) or other_fields(turn, node, message)
    ):
        # "cancel" would pass for a name, so a short text is still checked.
        return await _read_sentence(turn, node, value, None)
    return await _read_plain(turn, node, value)
