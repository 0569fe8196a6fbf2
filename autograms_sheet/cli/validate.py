"""The `validate` command."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autograms_sheet.cli.options import AsJson, Encoding, Root, Source
from autograms_sheet.cli.output import print_json, print_problems, printable
from autograms_sheet.problems import Address, ModelError, Problems, counted

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph, Node
    from autograms_sheet.tasks.need import Need

_PLAIN = (ast.Expr, ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.Load)


def _expressions(node: "Node") -> "Iterator[tuple[Address, str, str]]":
    from autograms_sheet.graph.checks.names import code_in, texts_in

    in_text = [(code, address) for text, address in texts_in(node) for code in text.formulas]
    for whole, address in (*code_in(node), *in_text):
        for name, code in whole.steps or [("", whole)]:
            # What only passes values on is neither.
            is_plain = all(isinstance(part, _PLAIN) for each in code.statements for part in ast.walk(each))
            if code.formula or whole is node.code or not is_plain:
                text = f"{name} = {code.source}" if name in whole.writes else code.source
                yield address, "formula" if code.formula else "Python", " ".join(text.split())


def _describe(node: "Node") -> dict[str, Any]:
    return {
        "name": node.id,
        "action": node.action.name,
        "tab": node.tab,
        "cell": node.address().cell,
        "branches": [
            {"to": branch.target.label, "kind": branch.kind, "condition": branch.condition or None}
            for branch in node.branches
        ],
        "expressions": [
            {"cell": address.cell, "language": language, "text": text}
            for address, language, text in _expressions(node)
        ],
        **{column.replace(" ", "_"): node.cells[column] for column in node.form_rules},
        **({"timeout": node.cells["timeout"]} if node.has_timeout else {}),
    }


def _print_readings(graph: "Graph") -> None:
    from autograms_sheet.language.python.host import place_of

    branches = [b for node in graph.nodes.values() for b in node.branches if b.condition]
    if branches:
        print("How each condition is read:")
    width = max((len(place_of(branch.condition_address, graph.host)) for branch in branches), default=0)
    for branch in branches:
        reading = f"{place_of(branch.condition_address, graph.host):{width}}  {branch.kind:9}"
        condition = "" if branch.kind in ("otherwise", "no reply") else f"{branch.condition} "
        print(printable(f"  {reading}  {condition}→ {branch.target.label}"))
    found = [] if graph.host else [each for node in graph.nodes.values() for each in _expressions(node)]
    if found:
        print("How rules and formulas are read:")
    width = max((len(str(address)) for address, _, _ in found), default=0)
    for address, language, text in found:
        print(printable(f"  {address!s:{width}}  {language:9}  {shorten(text, 80, placeholder=' …')}"))


def _models_needed(graph: "Graph") -> "tuple[str, list[Need]]":
    """With the model that the chat command would choose."""
    from autograms_sheet.llm.names import kind_of
    from autograms_sheet.tasks.names import Names, default_name
    from autograms_sheet.tasks.needs import Needs

    base_url, api_key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
    try:
        name = default_name(graph, base_url, api_key)[0]
    except ModelError:  # A server is set, and its model is left to the command line.
        name = "a server"
    names = Names(name, has_server=bool(base_url or api_key), is_scripted=kind_of(name) == "script")
    return name, Needs(graph, names, may_self_modify=True).models


def _print_models(name: str, needs: "list[Need]") -> None:
    lines = [line for need in needs for line in need.lines()]
    opening = "it needs:" if needs else "it needs no download."
    print(printable("\n".join([f"Run with {name}, {opening}", *lines])))


def _print_report(graph: "Graph | None", problems: Problems) -> None:
    errors = len(problems.errors)
    warnings = counted(len(problems) - errors, "warning")
    if graph and not errors:
        _print_readings(graph)
        _print_models(*_models_needed(graph))
    print_problems(problems, to_stderr=False)
    if graph is None or errors:
        print(f"{counted(errors, 'error')} to fix, and {warnings}.")
    else:
        print(f"Ready to run: {counted(len(graph.nodes), 'row')}, {warnings if problems else 'no problems'}.")


def _annotate(source: str, graph: "Graph | None", problems: Problems, out: Path) -> list[str]:
    if graph is None:
        return [f"{out} was not written, because the sheet cannot be read."]

    from autograms_sheet.authoring.annotate import annotate

    notes = annotate(source, graph, problems, out)
    return [f"Wrote {out}, with {counted(len(problems), 'problem')} marked.", *notes]


def validate(
    source: Source,
    as_json: AsJson = False,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.xlsx", help="Also write a copy with each problem marked in its cell."),
    ] = None,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Check a sheet, and list every problem with its cell.

    Example: autograms-sheet validate agent.xlsx
    """
    from autograms_sheet.runtime.loading import check_source
    from autograms_sheet.testing.cases import check_tests

    if annotate and annotate.suffix.lower() != ".xlsx":
        raise typer.BadParameter("the copy is a workbook, so end its name in .xlsx.", param_hint="--annotate")
    graph, problems = check_source(source, encoding=encoding, root=root)
    if graph and not problems.errors:
        problems += check_tests(graph)
    notes = _annotate(source, graph, problems, annotate) if annotate else []
    if as_json:
        nodes = [_describe(node) for node in graph.nodes.values()] if graph else []
        needs = _models_needed(graph)[1] if graph and not problems.errors else []
        found = {"ok": not problems.errors, "problems": [p.to_dict() for p in problems], "nodes": nodes}
        print_json({**found, "models": [need.to_dict() for need in needs]})
    else:
        _print_report(graph, problems)
    for note in notes:
        typer.echo(printable(note), err=as_json)
    raise typer.Exit(1 if problems.errors else 0)
