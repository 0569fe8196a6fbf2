"""Reads a rule, a sum, a call or a row of assignments, whether it is a formula or Python.

`names` is None while a sheet's names are still being gathered. Then only the spelling counts.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from autograms_sheet.language.expressions.choosing import excels_part, is_function, refuse_two_meanings
from autograms_sheet.language.expressions.doomed import refuse_as_rule, refuse_doomed
from autograms_sheet.language.expressions.names import Kind, Names
from autograms_sheet.language.expressions.translate import as_formula, outline
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FormulaSyntaxError, parse_formula
from autograms_sheet.language.formula.tree import Call as Function
from autograms_sheet.language.formula.tree import Column, Constant, Name, Tree, changed
from autograms_sheet.language.normalize import respell, split_outside_brackets
from autograms_sheet.language.python.code import (
    Call,
    Code,
    Loop,
    is_variable_name,
    parse_call,
    parse_expression,
    parse_statements,
)

_CALLED = re.compile(r"(?<![\w.])([^\W\d][\w.]*)(\s*)\(")
_EXCELS_SIGNS = re.compile(r"<>|(?<![=!<>])=(?!=)|&|\w!|\d%(?!\s*\w)|;")
_ASSIGNMENT = re.compile(r"\$?([^\W\d]\w*)\s*([-+*/]?)=(?!=)\s*(.*)", re.DOTALL)
_ARGUMENT = re.compile(
    r"(?:(where|set)\s+(?!=))?(?:\[([^\[\]]+)\]|([^\W\d][\w ]*?))\s*=(?!=)\s*(.*)", re.DOTALL | re.IGNORECASE
)
_IN_QUOTES = re.compile(r"""["“”][^"“”]*["“”]|(?<!\w)['‘][^\n]*?['’](?!\w)""")
_BARE_DATE = re.compile(r"\b(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})\b")
_GROUPS = {"where": "where", "set": "values"}
_YES_NO = {"yes": True, "no": False, "true": True, "false": False}


def _unquoted(source: str) -> str:
    return _IN_QUOTES.sub('""', source)


def functions_called(source: str) -> list[str]:
    """What stands before an opening bracket, outside quotes. With a space between, only Excel's own count."""
    return [name for name, space in _CALLED.findall(_unquoted(source)) if not space or is_function(name)]


def looks_like_formula(source: str) -> bool:
    has_function = any(name.isupper() for name in functions_called(source))
    return has_function or ("==" not in source and bool(_EXCELS_SIGNS.search(_unquoted(source))))


def read_formula(source: str, names: Names | None) -> Code:
    def joined(call: re.Match[str]) -> str:
        return f"{call[1]}({call[2]}" if call[1] and is_function(call[1]) else call[0]

    # Excel itself would take "SUM (" for two ranges that cross.
    formula = parse_formula(re.sub(f"{_IN_QUOTES.pattern}|{_CALLED.pattern}", joined, source))
    if names:
        formula.check()
    known = names or Names()
    spellings = {name: known.spelling(name) for name in formula.names | formula.tables}

    def as_meant(part: Tree) -> Tree:
        match part:
            case Name(name, fields) if name in formula.names:
                return Name(spellings[name], fields)
            case Column(table):
                return part._replace(table=spellings[table])
            # A yes/no answer is TRUE or FALSE, which Excel would find equal to no text.
            case Function("=" | "<>" as sign, (Name(name, ()) as answer, Constant(str(text)))) | Function(
                "=" | "<>" as sign, (Constant(str(text)), Name(name, ()) as answer)
            ) if known.variables.get(name) is Kind.YES_NO and text.lower() in _YES_NO:
                is_given = Function("NOT", (Function("ISBLANK", (answer,)),))
                is_same = Function(
                    "AND", (is_given, Function("=", (answer, Constant(_YES_NO[text.lower()]))))
                )
                return is_same if sign == "=" else Function("NOT", (is_same,))
        return part

    spelt = frozenset(spellings[name] for name in formula.names)
    formula = replace(formula, tree=changed(formula.tree, as_meant), names=spelt)
    refuse_doomed(formula.tree, known)
    reads = frozenset(spellings.values())
    if calculator := known.calculator:
        reads |= calculator.inputs_behind([*(reads & calculator.names), *(a for a in formula.areas if a.top)])
    statements = (ast.Expr(outline(formula.tree)),)
    return Code(source, statements, reads, frozenset(), (), formula, known.tables, calculator=calculator)


def _respelt(source: str) -> CellFault | None:
    """For a mixture, such as `age = 18 AND plan <> 'gold'`."""
    with suppress(CellFault):
        python = parse_expression(respell(f" {source}", is_rule=True))
        if (meant := as_formula(python.expression)) and meant != source.removeprefix("=").strip():
            return CellFault(f"A formula spells this differently. Write: {meant}")
    return None


def _mixed(part: ast.AST) -> CellFault:
    return CellFault(
        f"{ast.unparse(part)[:60]} is spelt as in Excel, and the rest is Python. Work that part out in a set "
        "row first, or write all of it as a formula."
    )


def read_expression(source: str, names: Names | None, *, formula_first: bool = False) -> Code:
    """`formula_first` is for a cell that is meant for formulas, where Python is taken only if it must be."""
    source = source.strip()
    python: Code | CellFault | None = None
    part = None
    if not source.startswith("="):
        try:
            python = parse_expression(source)
        except CellFault as fault:
            if fault.code != "bad-syntax":
                raise
            python = fault
        else:
            part = excels_part(python, names) if names else None
            if not (part or formula_first):
                refuse_two_meanings(python, names or Names(is_python=True))
                return python
    try:
        code = read_formula(source, names)
    except CellFault as fault:
        if isinstance(python, Code) and not part and fault.code in ("bad-syntax", "unsupported-function"):
            refuse_two_meanings(python, names or Names(is_python=True))
            return python
        if isinstance(python, CellFault) and not (formula_first or looks_like_formula(source)):
            raise python from None
        if isinstance(fault, FormulaSyntaxError):
            raise _respelt(source) or (_mixed(part) if part else fault) from None
        raise
    if isinstance(python, Code) and names and not part and _is_only_python(python, code, names):
        return python
    return code


def is_sheets_formula(source: str, names: Names) -> bool:
    """Whether it uses a variable or a table, which Excel could not work out. "=)" is no formula."""
    try:
        formula = parse_formula(source)
    except CellFault:
        return False
    return any(map(names.is_own, formula.names | formula.tables))


def read_rule(source: str, names: Names | None) -> Code:
    code = read_expression(source, names)
    if not code.formula:
        return code
    refuse_as_rule(code.formula.tree, names or Names())
    return replace(code, is_rule=True)


def _is_only_python(python: Code, formula: Code, names: Names) -> bool:
    """`None`, `visit.year` and `scores[0]` fit a formula's grammar, but have no meaning there."""
    assert formula.formula
    for part in ast.walk(python.statements[0]):
        match part:
            case ast.Subscript(slice=ast.Constant(int() | str()) | ast.UnaryOp() | ast.Slice()):
                return True
            case ast.Attribute(ast.Name(name)) if names.variables.get(name) is Kind.MOMENT:
                return True
            case ast.Constant(None):
                return True
    return any(not names.is_own(name) and names.is_callable(name) for name in formula.formula.names)


def _in_steps(source: str, steps: Sequence[tuple[str, Code]], statements: Sequence[ast.stmt]) -> Code:
    own = {name for name, _ in steps if name.startswith("_argument")}
    reads = frozenset(name for _, code in steps for name in code.reads) - own
    writes = frozenset(name for name, _ in steps if name) - own
    inserts = tuple(alias for _, code in steps for alias in code.inserts)
    return Code(source, tuple(statements), reads, writes, inserts, steps=tuple(steps))


def _lines(source: str) -> list[str]:
    return [line for line in split_outside_brackets(source, "\n") if line and not line.startswith("#")]


def _roughly(source: str) -> Code:
    try:
        return read_expression(source, None, formula_first=True)
    except CellFault:
        return parse_expression("None")


def _read_value(source: str, names: Names | None, formula_first: bool) -> Code:
    """Refuses what would be a value if typed into a cell, but is something else in a formula."""
    if formula_first and (tag := re.search(r"\{\{\s*(\w+)\s*\}\}", source)):
        message = f'{{{{ }}}} is for text. In a formula, write {tag[1]} alone, or "Hello, " & {tag[1]}.'
        raise CellFault(message)
    if formula_first and (day := _BARE_DATE.search(_unquoted(source))):
        raise CellFault(f"{day[0]} would be read as a calculation. Write a date as DATE(2026, 12, 31).")
    code = read_expression(source, names, formula_first=formula_first)
    if formula_first and isinstance(code.expression, ast.Tuple) and not source.startswith("("):
        raise CellFault("Write a number with no commas, as 1500 or 1.5, and a list as VSTACK(a, b).")
    return code


def _assignments(source: str, lines: list[str], names: Names | None, *, formula_first: bool) -> Code:
    steps = []
    for line in lines:
        match = _ASSIGNMENT.fullmatch(line)
        if not match or not is_variable_name(match[1]):
            raise CellFault(
                f'"{line[:60]}" does not say where to keep its result. Start each line with name =, such '
                'as total = price * guests. Or write one formula, and a variable under "save as".'
            )
        name, sign, rest = match.groups()
        rest = f"{name} {sign} ({rest})" if sign else rest
        if not rest:
            raise CellFault(f'Write a formula after "{name} =". To leave it blank, write {name} = ""')
        # At the first reading only the name counts, so that one fault does not leave it unknown.
        steps.append((name, _read_value(rest, names, formula_first) if names else _roughly(rest)))
    outlines = [ast.Assign([ast.Name(name, ast.Store())], code.expression) for name, code in steps]  # type: ignore[arg-type]
    return _in_steps(source, steps, outlines)


def read_set(source: str, names: Names | None, save_as: str | None) -> Code:
    """With a `save_as`, `size = "large"` is a comparison, as it is after Excel's own equals sign."""
    lines = _lines(source)
    first = _ASSIGNMENT.fullmatch(lines[0]) if lines else None
    is_named = first and (not save_as or first[1] == save_as or first[2] or len(lines) > 1)
    if source.startswith("=") or (save_as and not is_named):
        return _read_value(source, names, True)
    return _assignments(source, lines, names, formula_first=True)


def read_python(source: str, names: Names | None) -> Code:
    """A python row may also be a formula, or plain assignments of formulas."""
    try:
        code = parse_statements(source)
    except CellFault as fault:
        if fault.code != "bad-syntax" or not looks_like_formula(re.sub(r"(?m)^\s*\w+\s*=", "", source)):
            raise
        refusal = fault
    else:
        if not names or not (part := excels_part(code, names)):
            if names and ("^" in source or "&" in source):
                for statement in code.statements:
                    alone = ast.Expr(statement.value) if isinstance(statement, ast.Assign) else statement
                    refuse_two_meanings(replace(code, statements=(alone,)), names)
            return code
        refusal = _mixed(part)
    lines = _lines(source)
    if all(map(_ASSIGNMENT.fullmatch, lines)):
        return _assignments(source, lines, names, formula_first=False)
    if len(lines) == 1 and not re.match(r"(?:for|if|while|def|del)\s", source):
        return read_expression(source, names)
    raise refusal


def read_loop(source: str, names: Names | None) -> Loop:
    match = re.fullmatch(r"(?:for\s+)?(?:each\s+)?\$?(\w+)\s+in\s+(.+?):?", source, re.IGNORECASE | re.DOTALL)
    if not match or not is_variable_name(match[1]):
        raise CellFault("Name the item and the list, such as: q in Questions")
    return Loop(match[1], read_expression(match[2], names))


def read_call(source: str, names: Names | None) -> Call:
    """`price(3, nights = MAX(n, 2))`, or `update_row(Slots, where day = day, set patient = name)`."""
    source = source.strip().removeprefix("=").strip()
    try:
        call = parse_call(source)
    except CellFault as fault:
        if fault.code != "bad-syntax" or "unpacked" in fault.message or not source.endswith(")"):
            raise
        return _call_with_formulas(source, names, fault)
    if names and (excels_part(call.arguments, names) or "^" in source or "&" in source):
        return _call_with_formulas(source, names, None)
    return call


def _call_with_formulas(source: str, names: Names | None, refusal: CellFault | None) -> Call:
    """Each argument is worked out in a step of its own, and a last step puts them in their places."""
    function, _, inside = source[:-1].partition("(")
    pieces = split_outside_brackets(inside, ";")
    pieces = pieces if len(pieces) > 1 else split_outside_brackets(inside, ",")
    steps: list[tuple[str, Code]] = []
    plain: list[str] = []
    groups: dict[str, list[str]] = {}
    # Whatever is named before "set" says which row.
    group = "where" if any(re.match(r"(?i)set\s+[^\s=]", piece) for piece in pieces) else ""
    for piece in filter(None, map(str.strip, pieces)):
        alias = f"_argument_{len(steps)}"
        named = _ARGUMENT.fullmatch(piece)
        if not named and re.match(r"(?i)where\s", piece):
            raise CellFault(
                "After where, write column = value. For other tests, use a set row with a formula such as "
                "FILTER(Rooms, Rooms[seats] > 4)."
            )
        try:
            steps.append((alias, read_expression(named[4] if named else piece, names)))
        except CellFault as fault:
            raise (refusal if refusal and not looks_like_formula(inside) else fault) from None
        group = _GROUPS[named[1].lower()] if named and named[1] else group
        if named and group and (named[3], named[1]) != ("table", None):
            groups.setdefault(group, []).append(f"{(named[2] or named[3])!r}: {alias}")
        elif named:
            plain.append(f"{'_'.join((named[2] or named[3]).split())}={alias}")
        elif groups or any("=" in each for each in plain):
            raise CellFault(f'"{piece[:60]}" needs a name, as those before it have. Write: name = value')
        else:
            plain.append(alias)
    plain += [f"{group}={{{', '.join(pairs)}}}" for group, pairs in groups.items()]
    call = parse_call(f"{function}({', '.join(plain)})")
    outlined = _WithOutlines(dict(steps)).visit(ast.parse(ast.unparse(call.arguments.statements[0])).body[0])
    return replace(call, arguments=_in_steps(source, [*steps, ("", call.arguments)], [outlined]))


class _WithOutlines(ast.NodeTransformer):
    def __init__(self, steps: dict[str, Code]) -> None:
        self._steps = steps

    def visit_Name(self, node: ast.Name) -> ast.expr | None:
        return self._steps[node.id].expression
