"""Finds the globals that a file sets from the environment, the clock or chance. No sheet may hold those."""

import ast
import inspect
import sys
from contextlib import suppress

from autograms_sheet.compiler.syntax import bound_names, changed_in_place, found_in, names_in
from autograms_sheet.language.python.objects import Objects

_NAMES = {"environ", "getenv", "now", "utcnow", "today", "random", "urandom", "secrets", "uuid"}
_MODULES = {"random", "secrets", "uuid", "time", "getpass", "dotenv", "decouple", "keyring"}


def _used(*nodes: ast.AST) -> set[str]:
    return names_in(nodes) | {each.attr for each in found_in(nodes, ast.Attribute)}


def _own_source(module: str) -> str:
    with suppress(KeyError, OSError, TypeError):
        return inspect.getsource(sys.modules[module]) if Objects(()).is_own(sys.modules[module]) else ""
    return ""


def _read(text: str, importers: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """The names that hold such a value, and those that give one, such as getenv or a def that calls it."""
    tree, holding, giving = ast.parse(text), set[str](), set(_NAMES)
    for statement in (each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)):
        for alias in statement.names:
            module, held = getattr(statement, "module", None) or alias.name, set[str]()
            if module not in importers and (source := _own_source(module)):
                held, given = _read(source, (*importers, module))
                giving |= held | given
            holding |= held if alias.name == "*" else bound_names([alias]) if alias.name in held else set()
            if alias.name in giving or module.partition(".")[0] in _MODULES:
                giving |= bound_names([alias])
    definitions = [each for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
    while more := {each.name for each in definitions if _used(each) & giving} - giving:
        giving |= more
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
            holding |= {node.name} if _used(*defaults) & (giving | holding) else set()
            giving |= {node.name} if _used(node) & holding else set()
        elif node not in definitions and _used(node) & (giving | holding):
            holding |= bound_names([node]) | changed_in_place([node])
    return holding, giving


def fleeting_globals(text: str) -> frozenset[str]:
    """A function is among them if one of its defaults is."""
    return frozenset(_read(text, ())[0])
