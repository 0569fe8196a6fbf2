"""The review action: reads answers back, and asks which of them to change."""

from typing import NoReturn

from autograms_sheet.engine.asking_back import offer, stay
from autograms_sheet.engine.dialogue.answers import for_user, label_of
from autograms_sheet.engine.state import Doubt
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.phrases import phrase


def _reviewed(turn: TurnContext, node: Node) -> list[str]:
    """A listed variable that has no value belongs to a branch not taken, or to a row that was passed."""
    saved = (row.save_as or "" for row in turn.graph.nodes.values() if row.is_answered)
    answered = dict.fromkeys(name for name in saved if not name.startswith("_"))
    given = {answer.row for answer in turn.answers}
    passed = {row.save_as for row in turn.graph.nodes.values() if row.only_if and row.id not in given}
    names = (name for name in node.reviewed or answered if name in turn.variables)
    return [name for name in names if turn.variables[name] is not None or name not in passed]


def read_back(turn: TurnContext, node: Node) -> str:
    lines = [phrase("Here is what I have:")]
    for name in _reviewed(turn, node):
        value = turn.variables[name]
        # Indented, so that a line inside an answer cannot pass for another answer.
        shown = phrase("(skipped)") if value is None else "\n    ".join(for_user(turn, value).splitlines())
        lines.append(f"- {label_of(turn, name)}: {shown}")
    return "\n".join([*lines, "", phrase("Is that right?")])


def ask_what_to_change(turn: TurnContext, node: Node) -> NoReturn:
    names, nodes = _reviewed(turn, node), turn.graph.nodes
    rows = [nodes[each.row] for each in turn.answers]
    acted_on = {each.row for each in turn.answers if each.effects_before != turn.state.effects}
    # A variable that was worked out is changed through the answers behind it.
    is_all_asked = set(names) <= {row.save_as for row in rows}
    offered = {
        label_of(turn, row.save_as).capitalize(): row.id
        for row in rows
        if row.is_answered and row.id not in acted_on and (row.save_as in names or not is_all_asked)
    }
    if not offered:
        sorry = phrase("Sorry, I cannot change those answers now.")
        stay(turn, node, "built-in reply: nothing can be changed", sorry, read_back(turn, node))
    doubt = Doubt("review", turn.message, [*offered], [*offered.values()])
    offer(turn, node, doubt, "built-in reply: asks what to change", phrase("Which would you like to change?"))
