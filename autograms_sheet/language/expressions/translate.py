"""Between the two spellings: a formula's outline as Python's tree, and Python respelt as a formula."""

import ast

from autograms_sheet.language.formula import FUNCTIONS
from autograms_sheet.language.formula.tree import Array, Call, Column, Constant, Name, Tree

_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "=": ast.Eq, "<>": ast.NotEq, "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE,
}  # fmt: skip
_SUMS: dict[str, type[ast.operator]] = {
    "+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "^": ast.Pow, "&": ast.BitAnd,
}  # fmt: skip
_SIGNS = {kind: sign for sign, kind in (_COMPARISONS | _SUMS).items()} | {ast.BitXor: "^"}
_RANKS = {"&": 1, "+": 2, "-": 2, "*": 3, "/": 3, "^": 4}


def _constant(value: float | str | bool | None) -> ast.expr:
    return ast.Constant(int(value) if isinstance(value, float) and value.is_integer() else value)


def outline(tree: Tree) -> ast.expr:
    """Never run. It lets the checks and the simulator look into a formula as they do into Python."""
    match tree:
        case Constant(value):
            return _constant(value)
        case Array(rows):
            return ast.List([_constant(item) for row in rows for item in row], ast.Load())
        case Name(name, (*fields, last)):
            return ast.Subscript(outline(Name(name, tuple(fields))), ast.Constant(last), ast.Load())
        case Name(name):
            return ast.Name(name, ast.Load())
        case Column(table, first):
            return outline(Name(table, (first,) if first else ()))
        case Call(sign, (left, right)) if sign in _COMPARISONS:
            return ast.Compare(outline(left), [_COMPARISONS[sign]()], [outline(right)])
        case Call(sign, (left, right)) if sign in _SUMS:
            return ast.BinOp(outline(left), _SUMS[sign](), outline(right))
        case Call("-" | "NOT" as sign, (operand,)):
            return ast.UnaryOp(ast.USub() if sign == "-" else ast.Not(), outline(operand))
        case Call("%", (Constant(float(number)),)):
            return _constant(number / 100)
        case Call("AND" | "OR" as name, arguments):
            return ast.BoolOp(ast.And() if name == "AND" else ast.Or(), list(map(outline, arguments)))
        case Call(name, arguments):
            return ast.Call(ast.Name(name.lower(), ast.Load()), list(map(outline, arguments)), [])
    return ast.List([], ast.Load())


class _OnlyPython(Exception):
    pass


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _call(name: str, *arguments: ast.expr) -> str:
    return f"{name}({', '.join(map(_spelled, arguments))})"


def _spelled(python: ast.expr, outer_rank: int = 0) -> str:
    """`outer_rank` is that of the weakest sign that needs no brackets here."""
    match python:
        case ast.Constant(str(text)):
            return quoted(text)
        case ast.Constant(int() | float() as value):
            return str(value).upper()
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(name), column):
            return f"{name}.{column}"
        case ast.Subscript(ast.Name(name), ast.Name(column) | ast.Constant(str(column))):
            return f"{name}[{column}]"
        case ast.BoolOp(op, values):
            return _call(type(op).__name__.upper(), *values)
        case ast.UnaryOp(ast.Not(), operand):
            return _call("NOT", operand)
        case ast.UnaryOp(ast.USub(), operand):
            return f"-{_spelled(operand, 5)}"
        case ast.IfExp(test, body, orelse):
            return _call("IF", test, body, orelse)
        case ast.BinOp(left, ast.Mod(), right):
            return _call("MOD", left, right)
        case ast.Compare(left, [ast.Is() | ast.Eq()], [ast.Constant(None)]):
            return _call("ISBLANK", left)
        case ast.Compare(left, [ast.IsNot() | ast.NotEq()], [ast.Constant(None)]):
            return f"NOT({_call('ISBLANK', left)})"
        case ast.Compare(left, [ast.In()], [ast.List(items) | ast.Tuple(items)]) if items:
            return _call("OR", *(ast.Compare(left, [ast.Eq()], [item]) for item in items))
        case ast.Compare(left, [ast.In()], [ast.Subscript(slice=ast.Name()) as column]):
            return _spelled(
                ast.Compare(ast.Call(ast.Name("COUNTIF"), [column, left], []), [ast.Gt()], [ast.Constant(0)]),
                outer_rank,
            )
        case ast.Compare(left, [_, _, *_] as signs, others):
            triples = zip([left, *others], signs, others, strict=False)
            return _call("AND", *(ast.Compare(one, [sign], [other]) for one, sign, other in triples))
        case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right) if type(op) in _SIGNS:
            rank = _RANKS.get(sign := _SIGNS[type(op)], 0)
            text = f"{_spelled(left, max(rank, 1))} {sign} {_spelled(right, rank + 1)}"
            return f"({text})" if rank < outer_rank else text
        case ast.Call(ast.Name("round"), [number], []):
            return _call("ROUND", number, ast.Constant(0))
        case ast.Call(ast.Name("time"), [hour, minute], []):
            return _call("TIME", hour, minute, ast.Constant(0))
        case ast.Call(ast.Name(name), arguments, []) if name.upper() in FUNCTIONS:
            return _call(name.upper(), *arguments)
    raise _OnlyPython


def as_formula(python: ast.expr | None) -> str | None:
    """None if it uses something that only Python has."""
    try:
        return _spelled(python) if python else None
    except (_OnlyPython, RecursionError):
        return None
