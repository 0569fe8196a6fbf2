"""Works out a row's `only if` and `valid if` rules."""

import ast
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from autograms_sheet.engine.events import Passed
from autograms_sheet.engine.limits import LimitReached
from autograms_sheet.engine.routing import choice_for_skipped, without_words
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.data_flow import USERS_WORDS
from autograms_sheet.graph.model import Branch, Node
from autograms_sheet.language.python.code import Code, parse_expression
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.problems import RunError

_NOT_VALID = marked("Sorry, I cannot accept that answer.")


async def _holds(
    turn: TurnContext, node: Node, rule: Code, column: str, extra: Mapping[str, Any]
) -> bool | None:
    """None if that cannot be told for want of an answer, as with age < 16 when the age was passed."""
    try:
        return bool(await turn.evaluate(node, rule, column, extra))
    except RunError as error:
        names = ChainMap(dict(extra), turn.variables)
        if isinstance(error, LimitReached) or all(names.get(name, "") is not None for name in rule.reads):
            raise
    if not isinstance(rule.expression, ast.BoolOp) or rule.inserts:
        return None
    # Another part of an "or" may hold all the same, and another part of an "and" may not.
    decisive = isinstance(rule.expression.op, ast.Or)
    for part in rule.expression.values:
        if await _holds(turn, node, parse_expression(ast.unparse(part)), column, extra) is decisive:
            return decisive
    return None


async def pass_unless_wanted(turn: TurnContext, node: Node) -> Branch | None:
    """The branch by which to leave a row whose `only if` does not hold."""
    if node.only_if is None or await _holds(turn, node, node.only_if, "only if", {}):
        return None
    state = turn.state
    state.answers_to_pass.pop(node.id, None)
    state.early_answers = {name: each for name, each in state.early_answers.items() if each.row != node.id}
    state.pause = None
    for name in sorted(node.results | {name for name in node.writes if name not in turn.variables}):
        turn.save(name, None)
    is_only_a_choice = node.action.family is Family.DECISION and node.branches[0].condition
    choice = without_words(node) if is_only_a_choice else await choice_for_skipped(turn, node, is_asked=False)
    assert choice.branch is not None
    turn.emit(Passed(node, choice.branch))
    return node.branches[choice.branch]


async def objection_to(
    turn: TurnContext, node: Node, value: Any, message: str, others: Mapping[str, Any] | None = None
) -> str | None:
    """What to say if an answer breaks the row's `valid if`. `others` stand in for variables."""
    if node.valid_if is None or value is None:
        return None
    extra = {**(others or {}), **dict.fromkeys(USERS_WORDS, message), node.save_as or "": value}
    if await _holds(turn, node, node.valid_if, "valid if", extra) is not False:
        return None
    said = await turn.render(node, node.invalid_message, "invalid message", extra)
    return said.strip() or phrase(turn.graph.settings.retry_message or _NOT_VALID)
