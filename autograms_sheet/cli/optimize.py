"""The `optimize` command."""

import math
from contextlib import ExitStack
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.options import (
    AllowSelfModify,
    AllowTools,
    ApiKeyFile,
    AsJson,
    BaseUrl,
    Encoding,
    ModelName,
    Secrets,
)
from autograms_sheet.cli.output import open_graph, print_json, print_problems, printable
from autograms_sheet.cli.running import running
from autograms_sheet.cli.test import NoCache
from autograms_sheet.problems import AutogramsError, did_you_mean, fold

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.optimize.parts import Kind
    from autograms_sheet.optimize.summary import Summary

_CHANGES_LISTED, _LONGEST_LISTED = 15, 100


class Scoring(StrEnum):
    EXACT = "exact"
    NUMBER = "number"
    JUDGE = "judge"


def _listed(text: str | None) -> list[str]:
    from autograms_sheet.language.normalize import split_outside_brackets

    return [part.strip() for part in split_outside_brackets(text or "", ",") if part.strip()]


def _kinds(only: str | None) -> "list[Kind]":
    from autograms_sheet.optimize.parts import Kind

    kinds = {kind.label: kind for kind in Kind}
    names = [fold(name.replace("-", " ")) for name in _listed(only)]
    for name in (name for name in names if name not in kinds):
        hint = did_you_mean(name, Kind) or f" The kinds are: {', '.join(Kind)}."
        raise typer.BadParameter(
            printable(f'There is no kind of change "{name}".{hint}'), param_hint="--only"
        )
    return [kinds[name] for name in names] or list(Kind)


def _check_scoring(
    data: str | None, call: str | None, expect: str | None, score: object, rule: str | None
) -> None:
    if any((data, call, expect, score, rule)) and not (data and call and (expect or rule)):
        raise typer.BadParameter(
            "To score on a table, give --data, --call and --expect together. To score on the Tests tab, "
            "leave out those three, --score and --rule."
        )
    if score and rule:
        raise typer.BadParameter("Give --score or --rule, not both.")


def _check_destination(source: str, data: str | None, graph: "Graph", out: Path) -> None:
    """Before anything is paid for."""
    from autograms_sheet.authoring.places import refuse_to_replace_source

    for each in filter(None, (source, data)):
        refuse_to_replace_source(each, graph, out)
    if not out.parent.is_dir():
        raise AutogramsError(f'There is no folder "{out.parent}" to save {out.name} in. Make it first.')


def _print_summary(summary: "Summary", out: Path) -> None:
    from autograms_sheet.optimize.wording import clipped, one_line

    lines = [f"{kind}: {verdict}" for kind, verdict in summary.verdicts()]
    lines += [""] if summary.changes else []
    for address, _, new in summary.changes[:_CHANGES_LISTED]:
        lines.append(
            f"{address}: {clipped(one_line(' / '.join(filter(None, new.splitlines()))), _LONGEST_LISTED)}"
        )
    lines += [f"and {len(more)} more"] if (more := summary.changes[_CHANGES_LISTED:]) else []
    lines += ["", summary.headline, *summary.remarks(), f"Cost: {summary.cost}."]
    print(printable("\n".join([*lines, f"Wrote {out}. Its Report tab has the details."])))


def optimize(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A workbook, a CSV file, a folder of CSV files or a Google Sheets link."
        ),
    ],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.xlsx", dir_okay=False, help="The improved copy.")
    ],
    data: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Score on this table's rows, not on the Tests tab.")
    ] = None,
    call: Annotated[
        str | None, typer.Option(metavar="NAME", help="The callable row that --data is for.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of expected results.")
    ] = None,
    score: Annotated[
        Scoring | None,
        typer.Option(metavar="HOW", help="How to compare: exact, number or judge. [default: exact]"),
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="RULE", help='Score by a rule instead: "expected in result".')
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS", help="Some of: examples, edges, conditions, instructions, worked-examples."
        ),
    ] = None,
    connect: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Also try every edge between these callable rows.")
    ] = None,
    call_cost: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="Score lost for each model call: 0.01 is one point."),
    ] = 0.0,
    max_calls: Annotated[int, typer.Option(min=1, metavar="N", help="The most model calls to make.")] = 2000,
    max_minutes: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="The most minutes to take.")
    ] = None,
    max_cases: Annotated[int, typer.Option(min=2, metavar="N", help="The most cases to use.")] = 200,
    rounds: Annotated[int, typer.Option(min=1, metavar="N", help="Rounds for each kind of change.")] = 10,
    seed: Annotated[int, typer.Option(metavar="N", help="Another number splits the cases another way.")] = 0,
    model: ModelName = None,
    rewrite_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A stronger model, to rewrite and to judge.")
    ] = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    no_cache: NoCache = False,
    as_json: AsJson = False,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    allow_self_modify: AllowSelfModify = False,
    encoding: Encoding = None,
) -> None:
    """Write a copy with better examples, conditions, instructions and edges. The source is never changed.

    Example: autograms-sheet optimize agent.xlsx -o better.xlsx

    Example: autograms-sheet optimize agent.xlsx --data tickets.csv --call sort --expect team -o better.xlsx
    """
    _check_scoring(data, call, expect, score, rule)
    if out.suffix.lower() != ".xlsx":
        raise typer.BadParameter(
            "The copy has colours and a chart, so end its name in .xlsx.", param_hint="-o"
        )

    from autograms_sheet.llm.cache import ResponseCache
    from autograms_sheet.optimize import run, sources
    from autograms_sheet.optimize.meter import Meter
    from autograms_sheet.optimize.report import write_result
    from autograms_sheet.optimize.summary import Summary
    from autograms_sheet.runtime.loading import is_python
    from autograms_sheet.sheets.read import read_book
    from autograms_sheet.tasks.choose import Models
    from autograms_sheet.util.blocking import wait_for
    from autograms_sheet.util.progress import announce

    if is_python(source):
        raise AutogramsError(
            "Only a sheet can be optimised. Make one from this file with the compile command."
        )
    minutes = math.inf if max_minutes is None else max_minutes
    plan = run.Plan(_kinds(only), _listed(connect), call_cost, max_calls, minutes, max_cases, rounds, seed)
    graph = open_graph(source, encoding)
    _check_destination(source, data, graph, out)
    with ExitStack() as stack:
        meter = Meter(ResponseCache(Path(stack.enter_context(TemporaryDirectory())) if no_cache else None))
        interpreter = stack.enter_context(
            running(
                graph,
                model,
                base_url,
                wrap=meter.wrap,
                secrets=secret,
                allow_self_modify=allow_self_modify,
                allow_tools=allow_tools,
            )
        ).interpreter
        models = interpreter.models
        settings = {"Model": models.main_name, "Seed": str(seed)}
        if rewrite_model and rewrite_model != models.main_name:
            models = Models(graph, rewrite_model, base_url, meter.wrap)
            settings["Rewriting model"] = rewrite_model
            stack.callback(lambda: wait_for(models.close()))
        rewriter = models.main.language_model
        if rewriter is None and (rewrite_model or score is Scoring.JUDGE):
            raise AutogramsError(
                "A script can neither rewrite nor judge. Name a real model with --rewrite-model."
            )
        if data and call:
            table = read_book(data, encoding=encoding)
            cases, problems = sources.read_table_cases(
                graph, table, sources.Task(call, expect, score, rule), rewriter
            )
            settings["Scored on"] = f"{table.name}, through {call}, by {rule or score or Scoring.EXACT}"
        else:
            cases, problems = sources.read_conversations(graph)
            settings["Scored on"] = "the tests"
        print_problems(problems)
        if allow_tools:
            announce("Tools really run, as they do in a test. Ctrl-C stops.")
        settings |= {"Charge for each model call": f"{call_cost:g}"} if call_cost else {}
        is_embedded = models.main_name.partition(":")[0].lower() == "local"
        plan = replace(plan, spares_rewriter=is_embedded and not (only or rewrite_model))
        summary = Summary(run.optimize(interpreter, cases, meter, rewriter, plan), settings)
    for note in write_result(source, summary, out):
        announce(note)
    if as_json:
        print_json(summary.to_dict())
    else:
        _print_summary(summary, out)
