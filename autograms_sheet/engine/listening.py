"""Makes sense of a message at the row that waits for it, in at most one request to the model."""

from dataclasses import replace
from typing import Any

from autograms_sheet.engine.answers import condition_spelt_by, go_back, keep_answer, spoken
from autograms_sheet.engine.events import Decided, Noted
from autograms_sheet.engine.fields import Given, Wanted, asked_field, check_values, kind_of, other_fields
from autograms_sheet.engine.interruptions import interrupt
from autograms_sheet.engine.routing import (
    Choice,
    branches_of_kind,
    build_question,
    choice_from,
    choose_among_words,
    how_chosen,
    rule_that_holds,
    understand,
)
from autograms_sheet.engine.state import Answer
from autograms_sheet.engine.turn import Turn
from autograms_sheet.graph.model import Branch, BranchKind, Node
from autograms_sheet.models.tasks import Understanding
from autograms_sheet.problems import RunError

# Where a message leads: along one of the row's branches, or straight to a row.
Heard = Branch | Node

_NOTHING_TO_ASK = Understanding(None, "exact match")


def _ask_again(turn: Turn, node: Node, why: str, reason: str = "") -> Node:
    state = turn.state
    state.failed_tries = turn.failed_tries + 1
    if node.on_error and state.failed_tries >= turn.graph.settings.tries:
        tries, state.failed_tries = state.failed_tries, 0
        raise RunError(f"No answer could be read in {tries} tries. {reason}".strip(), node.address("type"))
    turn.emit(Decided(node, None, node.id, f"asks again: {why}"))
    turn.say(node, turn.graph.settings.retry_message or reason)
    return node


def _trying(node: Node, value: Any) -> dict[str, Any] | None:
    return {node.save_as: value} if node.save_as else None


def _accept(turn: Turn, node: Node, value: Any, choice: Choice) -> Heard:
    if choice.branch is None:
        return _ask_again(turn, node, choice.reason)
    return keep_answer(turn, node, Answer(node.id, value, turn.message, turn.state.wording), choice)


async def _hear_plain(turn: Turn, node: Node, value: Any) -> Heard:
    turn.emit(Noted(node, f"read as {spoken(value)}, with no model"))
    choice = await rule_that_holds(turn, node, _trying(node, value))
    return _accept(
        turn,
        node,
        value,
        choice or await choose_among_words(turn, node, settled=condition_spelt_by(node, value)),
    )


def _keep_for_later(turn: Turn, wanted: list[Wanted], given: Given, roles: tuple[str, ...]) -> None:
    for node, _, described in wanted:
        if described.role in roles and node.id in given.values and node.save_as:
            turn.state.early_answers[node.save_as] = Answer(node.id, given.values[node.id], turn.message)
            turn.emit(Noted(node, f"answered ahead: {node.save_as} is {spoken(given.values[node.id])}"))


def hear_correction(turn: Turn, node: Node, wanted: list[Wanted], given: Given) -> Node | None:
    earlier = [each.node.id for each in wanted if each.field.role == "earlier"]
    if corrections := {row: given.values[row] for row in earlier if row in given.values}:
        _keep_for_later(turn, wanted, given, ("asked",))
        return go_back(turn, node, corrections) or node
    if given.has_faulty_correction and node.id not in given.values:
        turn.say(node, turn.graph.settings.retry_message or given.trouble)
        return node
    return None


async def _rule_if_it_runs(turn: Turn, node: Node, value: Any) -> Choice | RunError | None:
    """A rule such as int(user_reply) > 3 must not fail a message that turns out to be an interjection."""
    try:
        return await rule_that_holds(turn, node, _trying(node, value))
    except RunError as error:
        return error


async def _hear_sentence(turn: Turn, node: Node, value: Any, asked: Wanted | None) -> Heard:
    """`asked` is the typed value still to be found in the message; without it, `value` is the answer."""
    message = turn.message
    ruled = None if asked else await _rule_if_it_runs(turn, node, value)
    words = [] if ruled else branches_of_kind(node, BranchKind.WORDS)
    wanted = [*([asked] if asked else []), *other_fields(turn, node, message)]
    interjections = turn.graph.interjections
    understanding = _NOTHING_TO_ASK
    if words or wanted or interjections:
        question = await build_question(turn, node, words, interjections)
        understanding = await understand(
            turn, node, replace(question, fields=[each.field for each in wanted])
        )
    if understanding.choice is not None and understanding.choice >= len(words):
        interjection = interjections[understanding.choice - len(words)]
        reason = how_chosen(question.options[understanding.choice].condition, understanding)
        turn.emit(Decided(node, None, interjection.id, f"interjection {reason}", understanding.confidence))
        return interrupt(turn, node, interjection)
    if understanding.unusable is not None and not words:
        turn.emit(Noted(node, f'the model gave no usable answer ("{understanding.unusable[:60]}")'))

    given = (
        check_values(wanted, understanding.values, message, trusted=understanding.method == "script")
        if wanted
        else Given()
    )
    _keep_for_later(turn, wanted, given, ("ahead",))
    if corrected := hear_correction(turn, node, wanted, given):
        return corrected
    if isinstance(ruled, RunError):
        raise ruled
    if asked:
        # Free text that answers nothing else is its own answer, whatever the model made of it.
        if node.id not in given.values and (given.values or not asked.field.is_free_text):
            choice = None if understanding.choice is None else choice_from(node, words, understanding)
            return _without_answer(turn, node, asked, given, choice)
        value = given.values.get(node.id, message)
        ruled = await rule_that_holds(turn, node, _trying(node, value))
    if ruled:
        return _accept(turn, node, value, ruled)
    settled = condition_spelt_by(node, value)
    if not words or understanding.is_undecided:
        return _accept(turn, node, value, await choose_among_words(turn, node, settled=settled))
    if settled is not None:
        understanding = replace(understanding, choice=settled)
    return _accept(turn, node, value, choice_from(node, words, understanding))


def _without_answer(turn: Turn, node: Node, asked: Wanted, given: Given, choice: Choice | None) -> Heard:
    from autograms_sheet.language.values import Unreadable

    if choice and choice.branch is not None and not given.trouble:
        # A condition such as "yes" is the value itself, and one such as "does not know" needs none.
        try:
            value = (
                asked.reader.check(node.branches[choice.branch].condition) if asked.reader.buttons else None
            )
        except Unreadable:
            value = None
        return _accept(turn, node, value, choice)
    if given.values and not given.trouble:
        return node
    return _ask_again(turn, node, "the message holds no answer", given.trouble or asked.reader.hint)


async def hear(turn: Turn, node: Node) -> Heard:
    message = turn.message
    if node.output_variable:
        turn.save(node.output_variable, turn.frame.output)
    if node.type is None:
        return await _hear_sentence(turn, node, message, None)

    from autograms_sheet.language.values import NOT_PLAIN, Unreadable

    asked = asked_field(turn, node)
    try:
        value = asked.reader.read_plain(message)
    except Unreadable as unreadable:
        return _ask_again(turn, node, "the answer does not fit the type", unreadable.reason)
    if value is NOT_PLAIN:
        return await _hear_sentence(turn, node, message, asked)
    if kind_of(node) in ("text", "list") and (turn.graph.interjections or other_fields(turn, node, message)):
        # "cancel" would pass for a name, so a short text is still checked.
        return await _hear_sentence(turn, node, value, None)
    return await _hear_plain(turn, node, value)
