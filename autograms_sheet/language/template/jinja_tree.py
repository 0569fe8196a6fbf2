"""Rewrites a template, so that it counts against the limits and compares values as the sheet's code does."""

from functools import reduce
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from autograms_sheet.language.python.sheet_values import REPLIES, are_words
from autograms_sheet.language.template.jinja_sandbox import ENVIRONMENT

_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "in"}


class _AddMeters(NodeTransformer):
    def __init__(self, loop_cost: int) -> None:
        self._loop_cost = loop_cost

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, nodes.TemplateData):
            return _through("?own", nodes.Const(node.data, lineno=node.lineno))
        if isinstance(node, nodes.Add | nodes.Mul):
            node.left, node.right = map(_marked_if_text, (node.left, node.right))
        elif isinstance(node, nodes.Compare) and not (node.ops[1:] and node.find(nodes.Compare)):
            node = _as_tests(node)
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("?each", node.iter, nodes.Const(self._loop_cost))
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through("string", part) for part in node.nodes]
        elif (
            isinstance(node, nodes.List | nodes.Dict)
            or (isinstance(node, nodes.Tuple) and node.ctx == "load")
            or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice))
        ):
            return _through("?charged", node)
        return node


def _marked_if_text(node: nodes.Expr) -> nodes.Expr:
    match node:
        case (
            nodes.Const(value=str())
            | nodes.Concat()
            | nodes.Filter(name="string" | "join" | "format")
            | nodes.Call(node=nodes.Name(name="str"))
            | nodes.Getitem(arg=nodes.Slice())
        ):
            return _through("?quoted", node)
    return node


def _as_tests(node: nodes.Compare) -> nodes.Expr:
    tests: list[nodes.Expr] = []
    left = node.expr
    for each in node.ops:
        words = each.expr.items if isinstance(each.expr, nodes.List | nodes.Tuple) else [each.expr]
        texts = [getattr(word, "value", None) for word in words]
        if isinstance(left, nodes.Name) and left.name in REPLIES and are_words(texts):
            left = _through("?spelt", left, nodes.Const(tuple(texts)))
        test = _through("?test", left, nodes.Const(_SIGNS[each.op]), each.expr)
        tests.append(nodes.Not(test, lineno=node.lineno) if each.op == "notin" else test)
        left = each.expr
    return reduce(lambda one, other: nodes.And(one, other, lineno=node.lineno), tests)


def _through(name: str, subject: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(subject, name, list(arguments), [], None, None, lineno=subject.lineno)


def add_meters(tree: nodes.Template, source_length: int) -> nodes.Template:
    """Makes every loop and every new list or text count against the limits."""
    _AddMeters(source_length).visit(tree)
    tree.set_environment(ENVIRONMENT)
    return tree
