"""The `test` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.graph import _check_suffix
from autograms_sheet.cli.options import (
    AllowSelfModify,
    AllowTools,
    ApiKeyFile,
    AsJson,
    BaseUrl,
    Encoding,
    ModelName,
    Root,
    Secrets,
    Source,
)
from autograms_sheet.cli.output import open_graph, print_json, print_problems, printable
from autograms_sheet.cli.running import running
from autograms_sheet.problems import AutogramsError, SheetError, counted, did_you_mean, fold

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.testing.cases import Case
    from autograms_sheet.testing.coverage import Coverage
    from autograms_sheet.testing.runner import CaseResult

_BRANCHES_LISTED = 30

CoveragePicture = Annotated[
    Path | None,
    typer.Option(
        "--graph",
        metavar="OUT",
        callback=lambda path: path and _check_suffix(path),
        help="Also draw which branches were taken: .png, .svg, .pdf, .html, .dot or .mmd.",
    ),
]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Ask the model again, and do not save its answers.")
]


def print_coverage(coverage: "Coverage") -> None:
    if missed := coverage.missed:
        from autograms_sheet.language.python.host import place_of

        print("\nBranches never taken:")
    for way in missed[:_BRANCHES_LISTED]:
        print(printable(f"  {place_of(way.address, coverage.graph.host)}  {way.description}"))
    if more := missed[_BRANCHES_LISTED:]:
        print(f"  and {len(more)} more, which --json or --graph shows")
    print(f"\n{coverage.summary}.")


def draw_coverage(coverage: "Coverage", picture: Path | None) -> None:
    if picture:
        from autograms_sheet.draw import draw

        print_problems(draw(coverage.graph, picture, coverage.overlay()))
        typer.echo(printable(f"Drew the coverage in {picture}"), err=True)


def _cases_to_run(graph: "Graph", only: str | None) -> "list[Case]":
    from autograms_sheet.testing.cases import COLUMNS, read_cases

    cases, problems = read_cases(graph)
    if problems.errors:
        raise SheetError(problems)
    print_problems(problems)
    if not cases:
        raise AutogramsError(
            f"There are no tests. Add a tab named Tests, with the headers {', '.join(COLUMNS)}, and "
            "one row for each message. Or talk to the agent with the chat command, and type /test to save "
            "the conversation."
        )
    chosen = [case for case in cases if only is None or fold(case.name) == fold(only)]
    if not chosen:
        hint = did_you_mean(only or "", (case.name for case in cases))
        raise typer.BadParameter(printable(f'There is no test named "{only}".{hint}'), param_hint="--only")
    return chosen


def _print_result(result: "CaseResult") -> None:
    label = typer.style("pass", fg="green") if result.passed else typer.style("FAIL", fg="red")
    typer.echo(f"{label}  {printable(result.case.name)}")
    for failure in result.failures:
        print(printable("\n".join(f"      {line}" for line in failure.lines())))


def test(
    source: Source,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    only: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run only the test with this name.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a JUnit XML report.")] = None,
    picture: CoveragePicture = None,
    no_cache: NoCache = False,
    as_json: AsJson = False,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    allow_self_modify: AllowSelfModify = False,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Run the conversations in the Tests tab.

    Example: autograms-sheet test agent.xlsx
    """
    from autograms_sheet.llm.cache import ResponseCache
    from autograms_sheet.testing.coverage import Coverage
    from autograms_sheet.testing.junit import write_junit
    from autograms_sheet.testing.runner import run_case
    from autograms_sheet.util.blocking import wait_for

    if junit and junit.suffix.lower() in (".xlsx", ".xlsm", ".csv", ".tsv", ".py"):
        raise typer.BadParameter("The report is XML, so end its name in .xml.", param_hint="--junit")
    graph = open_graph(source, encoding, root)
    cases = _cases_to_run(graph, only)
    cache, coverage, results = ResponseCache(), Coverage(graph), []
    wrap = None if no_cache else cache.wrap
    with running(
        graph,
        model,
        base_url,
        wrap=wrap,
        allow_self_modify=allow_self_modify,
        allow_tools=allow_tools,
        secrets=secret,
    ) as agent:
        for case in cases:
            results.append(result := wait_for(run_case(agent.interpreter, case)))
            coverage.add(result.events)
            if not as_json:
                _print_result(result)
    if junit:
        write_junit(graph.title, results, junit)
    draw_coverage(coverage, picture)
    failed, calls = sum(not each.passed for each in results), sum(each.model_calls for each in results)
    if as_json:
        counts = {"passed": len(results) - failed, "failed": failed, **coverage.to_dict()}
        spent = {"model_calls": calls, "cached_answers": cache.hits}
        print_json({**counts, **spent, "tests": [each.to_dict() for each in results]})
    else:
        print_coverage(coverage)
        cached = f", and {counted(cache.hits, 'answer')} from the cache (--no-cache asks again)"
        print(f"{counted(calls, 'model call')}{cached if cache.hits else ''}.")
        print(f"{len(results) - failed} passed, {failed} failed.")
    raise typer.Exit(1 if failed else 0)
