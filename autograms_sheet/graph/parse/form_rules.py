"""Reads a row's `only if`, `valid if` and `invalid message` cells."""

from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.graph.parse.conditions import read_condition
from autograms_sheet.graph.parse.rows import FlowRow
from autograms_sheet.graph.vocabulary import Vocabulary
from autograms_sheet.language.python.code import Code, parse_expression
from autograms_sheet.problems import Problems, fold


def _instead_of_words(text: str, node: Node, column: str, vocabulary: Vocabulary) -> str:
    if text in vocabulary.variables.names:
        return f'Compare the variable with something, as in {text} = "yes" or {text} > 0.'
    if text.isidentifier() and (meant := vocabulary.suggest(text)):
        return f'Did you mean "{meant}"?'
    example = f"{node.save_as or 'age'} >= 18" if column == "valid if" else "guests > 8"
    return f"Write one such as {example}. To have words judged, put them under conditions."


def _read_rule(
    node: Node, step: FlowRow, column: str, vocabulary: Vocabulary, problems: Problems
) -> Code | None:
    if not (text := step.cells.get(column)):
        return None
    if fold(text) in ("true", "false"):
        return parse_expression(text.title())
    # What is said about words that look like a rule assumes that a model will judge them.
    found = Problems()
    reading = read_condition(text, step.address(column), vocabulary, found)
    if reading.kind is BranchKind.RULE:
        problems += found
    else:
        fix = _instead_of_words(text, node, column, vocabulary)
        message = f'"{column}" needs a rule that can be worked out, and "{text}" is not one. {fix}'
        problems.error("not-a-rule", step.address(column), message)
    return reading.rule


def read_form_rules(node: Node, step: FlowRow, vocabulary: Vocabulary, problems: Problems) -> None:
    node.only_if = _read_rule(node, step, "only if", vocabulary, problems)
    if "valid if" not in step.cells:
        if "invalid message" in step.cells:
            message = 'This is said when an answer breaks the rule under "valid if", and this row has none.'
            problems.warning("no-effect", step.address("invalid message"), f"{message} Write one there.")
    elif not node.action.waits or node.action.name in ("review", "handoff", "wait"):
        message = (
            f'"valid if" checks an answer, and a {node.action.name} row asks for none. Move it to the row '
            'that asks. To run this row only sometimes, use "only if".'
        )
        problems.warning("no-effect", step.address("valid if"), message)
    else:
        node.valid_if = _read_rule(node, step, "valid if", vocabulary, problems)
        node.invalid_message = step.read("invalid message", step.text, problems)
