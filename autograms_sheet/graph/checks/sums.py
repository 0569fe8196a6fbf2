"""Finds sums and comparisons that cannot work, given the types of the questions whose answers they use."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from autograms_sheet.graph.checks.names import code_in, texts_in
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.language.expressions.translate import outline
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import parse_formula
from autograms_sheet.problems import Address, Problems

_TAG = re.compile(r"\{\{-?(.*?)-?\}\}|\{%-?\s*(?:el)?if\b(.*?)-?%\}", re.DOTALL)
_SPELLING = {"date": "DATE(2026, 12, 31)", "time": "TIME(17, 30, 0)"}
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# No date that anyone is asked for has a lower serial number, and no time a higher one.
_LEAST_DATE, _MOST_TIME = 3000, 1


def _type_of(node: Node) -> str:
    if not node.type:
        return "text"
    options = node.type.options if node.type.kind == "one of" else ()
    is_words = options and all(isinstance(each, str) and each[:1].isalpha() for each in options)
    return "words" if is_words or node.type.kind == "email" else node.type.kind


def _types(graph: Graph) -> dict[str, str]:
    """Of the variables that only questions of one type set."""
    types: dict[str, set[str]] = defaultdict(set)
    for node in graph.nodes.values():
        loop = [node.for_each.variable] if node.for_each else []
        for name in (*node.results, *node.writes, *loop, *(node.parameters or ())):
            types[name].add(_type_of(node) if name == node.save_as and node.is_answered else "")
    return {name: kinds.pop() for name, kinds in types.items() if len(kinds) == 1}


def _expressions(node: Node) -> Iterator[tuple[ast.AST, bool, Address]]:
    """Each as Python's tree, and whether it is a formula."""
    for code, address in code_in(node):
        for step in [step for _, step in code.steps] or [code]:
            # A longer program may give the names other meanings.
            if len(step.statements) == 1 and isinstance(step.statements[0], ast.Expr | ast.Assign):
                yield step.statements[0], bool(step.formula), address
    for text, address in texts_in(node):
        for tag in () if re.search(r"\{%-?\s*(for|set|raw)\b", text.source) else _TAG.finditer(text.source):
            source = (tag[1] or tag[2] or "").strip()
            with suppress(CellFault, SyntaxError, ValueError, RecursionError):
                if re.search(r"[A-Z]\(|(?<![=!<>])=(?!=)|&|\^|<>|\d%", source):
                    yield outline(parse_formula(source).tree), True, address
                else:
                    yield ast.parse(source), False, address


def _parts(tree: ast.AST) -> Iterator[ast.AST]:
    yield tree
    if not isinstance(tree, ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        for child in ast.iter_child_nodes(tree):
            yield from _parts(child)


def _figure(part: ast.AST) -> float | None:
    """What bare figures come to. 1/3/2027 is a division, and 2027-03-01 a subtraction."""
    match part:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return number
        case ast.BinOp(ast.BinOp(first, _, second), ast.Div() | ast.Sub(), third):
            return 2 if all(map(_figure, (first, second, third))) else None
    return None


def _fault(part: ast.AST, types: Mapping[str, str], *, is_formula: bool) -> str | None:
    def kind(side: ast.AST) -> str:
        return types.get(side.id, "") if isinstance(side, ast.Name) else ""

    match part:
        case ast.Compare(left, [op], [right]) if isinstance(op, (*_ORDERS, ast.Eq)):
            for one, other in ((left, right), (right, left)):
                if kind(one) in _SPELLING and (figure := _figure(other)):
                    is_possible = figure > _LEAST_DATE if kind(one) == "date" else figure <= _MOST_TIME
                    if not (is_formula and is_possible):
                        return (
                            f"{ast.unparse(one)} is a {kind(one)}, and is compared here with a plain number. "
                            f"Write a {kind(one)} as {_SPELLING[kind(one)]}."
                        )
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op, right):
            is_join = isinstance(op, ast.Add) and not is_formula
            for one, other in ((left, right), (right, left)):
                is_number = kind(other) in ("integer", "number", "money") or _figure(other)
                if kind(one) == "words" and (is_number or not is_join):
                    return (
                        f"{ast.unparse(one)} holds words, which are not a number. To join text, use &. To "
                        "get a number for each option, use XLOOKUP on a table."
                    )
            if is_join and kind(left) == kind(right) == "date":
                return "Two dates cannot be added. Add a number of days to one, or take one from the other."
            if not is_formula and "time" in (kind(left), kind(right)) and (_figure(left) or _figure(right)):
                return "You cannot calculate with a time and a plain number. Write start + TIME(1, 30, 0)."
    return None


def check_sums(graph: Graph, problems: Problems) -> None:
    types = {} if graph.settings.python_values else _types(graph)
    for node in graph.nodes.values() if types else ():
        for tree, is_formula, address in _expressions(node):
            for part in _parts(tree):
                if message := _fault(part, types, is_formula=is_formula):
                    problems.error("wrong-type", address, message)
                match part:
                    case ast.BinOp(ast.Name(one), ast.Add(), ast.Name(other)) if (
                        types.get(one) == types.get(other) == "text"
                    ):
                        problems.warning(
                            "wrong-type",
                            address,
                            f"{one} and {other} are text, so + fails if they are "
                            f"{'words' if is_formula else 'digits'}. To add them, give their rows the type "
                            f"number. To join them, write {one} & {other}.",
                        )
