"""Goes back to an answer that the user has corrected, and keeps those given before they are asked for."""

from collections.abc import Mapping
from typing import Any, NoReturn

from autograms_sheet.engine.asking_back import offer
from autograms_sheet.engine.dialogue.answers import for_user, label_of, spoken
from autograms_sheet.engine.dialogue.fields import Given, Wanted
from autograms_sheet.engine.dialogue.form_rules import objection_to
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.state import Answer, Doubt
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.phrases import phrase
from autograms_sheet.phrases.formats import listed
from autograms_sheet.tasks.protocol import VERY_SURE, Understanding

ASK_AFRESH = object()


def go_back(turn: TurnContext, node: Node, corrections: Mapping[str, Any]) -> Node | None:
    """Undoes the flow as far as the first corrected row, which is returned; None if it is too late.

    A row whose correction is ASK_AFRESH is asked again.
    """
    state, frame, nodes, settings = turn.state, turn.frame, turn.graph.nodes, turn.graph.settings
    start = next((index for index, answer in enumerate(frame.answers) if answer.row in corrections), None)
    if start is None or frame.answers[start].effects_before != state.effects:
        row = next(iter(corrections)) if start is None else frame.answers[start].row
        turn.say(node, phrase(settings.too_late_message, name=label_of(turn, nodes[row].save_as)))
        return None
    undone, first = frame.answers[start:], frame.answers[start]
    for row, value in corrections.items():
        if value is not ASK_AFRESH:
            shown = for_user(turn, value)
            turn.say(
                node,
                phrase(settings.correction_message, name=label_of(turn, nodes[row].save_as), value=shown),
            )
    del frame.answers[start:]
    for answer in undone:
        if answer.row not in corrections:
            state.answers_to_pass[answer.row] = answer
        elif (value := corrections[answer.row]) is not ASK_AFRESH:
            state.answers_to_pass[answer.row] = Answer(answer.row, value, spoken(value))
    answered = {nodes[answer.row].save_as for answer in undone if answer.row in nodes}
    for name in [name for name in frame.variables if name in turn.graph.worked_out or name in answered]:
        del frame.variables[name]
    frame.variables.update(first.variables_before)
    if corrections[first.row] is ASK_AFRESH:
        frame.variables.pop(nodes[first.row].save_as or "", None)
    state.pause, turn.is_correcting, turn.back_at = None, True, first.row
    if state.catch_up:
        state.catch_up.detours.clear()
    return nodes[first.row]


def keep_for_later(turn: TurnContext, answered: list[Wanted], given: Given) -> None:
    for node, _, _ in answered:
        if node.save_as:
            turn.state.early_answers[node.save_as] = Answer(node.id, given.values[node.id], turn.message)
            turn.emit(Noted(node, f"answered ahead: {node.save_as} is {spoken(given.values[node.id])}"))


async def _refuse_invalid(turn: TurnContext, node: Node, corrections: dict[str, Any]) -> bool:
    """Takes out the corrections that break their row's `valid if`, so that the old answers stand."""
    nodes, count = turn.graph.nodes, len(corrections)
    corrected = {nodes[row].save_as or "": value for row, value in corrections.items()}
    for index, answer in enumerate([each for each in turn.answers if each.row in corrections]):
        row, value = nodes[answer.row], corrections.get(answer.row)
        # What an earlier correction will change is not known yet. Such a rule is tested on the way back.
        if index and row.valid_if and row.valid_if.reads & turn.graph.worked_out - corrected.keys():
            continue
        if objection := await objection_to(
            turn, row, value, spoken(value), answer.variables_before | corrected
        ):
            del corrections[row.id], corrected[row.save_as or ""]
            turn.emit(Noted(row, f"not corrected: {row.cells['valid if']} does not hold"))
            turn.say(
                node,
                " ".join([objection, phrase("I have not changed {name}.", name=label_of(turn, row.save_as))]),
            )
    return len(corrections) < count


async def read_correction(
    turn: TurnContext, node: Node, wanted: list[Wanted], given: Given, understanding: Understanding
) -> Node | None:
    """The row to enter if the message corrects an answer. If not, `given` is left with no corrections."""
    earlier = given.of_role(wanted, "earlier")
    corrections = {each.node.id: given.values.pop(each.node.id) for each in earlier}
    is_refused = not turn.restated and await _refuse_invalid(turn, node, corrections)
    if corrections and not turn.restated:
        # A language model gives no chances, and is believed only where the message hints at a change.
        chances = (understanding.value_confidence.get(e.field.name, int(e.field.is_hinted)) for e in earlier)
        # A lone "12" says nothing of what it is for, and may be a slip meant for some other question.
        is_bare = turn.message.strip().isdigit() and turn.has_built_in_replies(node)
        if min(chances) >= VERY_SURE and not (given.has_guessed_correction or is_bare):
            keep_for_later(turn, given.of_role(wanted, "asked"), given)
            return go_back(turn, node, corrections) or node
        if turn.has_built_in_replies(node):
            _confirm_change(turn, node, corrections, given)
    # A "yes, but" at a review must not go through with the old answer.
    stays = node.id not in given.values or node.action.name == "review"
    if is_refused and stays:
        return node
    if given.has_faulty_correction and stays:
        turn.say(node, phrase(turn.graph.settings.retry_message) or given.trouble)
        return node
    return None


def _confirm_change(turn: TurnContext, node: Node, corrections: dict[str, Any], given: Given) -> NoReturn:
    """The doubt also holds the value, if any, that the same message gave for the row's own question."""
    answer = [given.values[node.id]] if node.id in given.values and node.action.name == "ask" else []
    nodes = turn.graph.nodes
    changes = [
        phrase("{name} to {value}", name=label_of(turn, nodes[row].save_as), value=for_user(turn, value))
        for row, value in corrections.items()
    ]
    question = phrase("Shall I change {changes}?", changes=listed(changes))
    doubt = Doubt("change", turn.message, ["Yes", "No"], [[corrections, answer], None])
    offer(turn, node, doubt, "asks again: the message may be a correction", question)
