"""The `design` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.options import ApiKeyFile, AsJson, BaseUrl, Encoding, ModelName, Trace
from autograms_sheet.cli.output import open_graph, print_json, printable
from autograms_sheet.cli.running import running
from autograms_sheet.problems import counted

if TYPE_CHECKING:
    from autograms_sheet.design.designer import Result
    from autograms_sheet.engine.events import Event


def _show(event: "Event") -> None:
    from autograms_sheet.cli.trace import trace_line

    if line := trace_line(event):
        typer.echo(printable(line), err=True)


def _report(result: "Result", out: Path) -> list[str]:
    if result.changes:
        lines = [f"Wrote {out}, with {counted(len(result.changes), 'cell')} changed:"]
        lines += [f"  {change}" for change in result.changes]
    else:
        lines = [f"Wrote {out}, from this outline:", *(f"  {line}" for line in result.outline.splitlines())]
    lines += [f"Note: {note}" for note in result.notes]
    return [*lines, f'A model wrote this, so read it through. Then: autograms-sheet chat "{out}"']


def design(
    request: Annotated[
        str,
        typer.Argument(metavar="DESCRIPTION", help="The agent that you want or, with --from, the change."),
    ],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.xlsx", help="A new file to write.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="SOURCE", help="Change a copy of this sheet.")
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    trace: Trace = False,
    as_json: AsJson = False,
    encoding: Encoding = None,
) -> None:
    """Draft a workbook from a description, or change a copy of one. It never overwrites a file.

    Example: autograms-sheet design "Book tables for up to 8 people" -o host.xlsx

    Example: autograms-sheet design --from host.xlsx "Allow up to 12" -o host2.xlsx
    """
    from autograms_sheet.design.designer import check_request, designer_graph, draft, revise
    from autograms_sheet.llm.names import kind_of
    from autograms_sheet.runtime.loading import is_python
    from autograms_sheet.util.progress import announce

    if out.suffix.lower() != ".xlsx":
        raise typer.BadParameter(f'"{printable(out.name)}" must end in .xlsx.', param_hint="--output")
    if source and is_python(source):
        raise typer.BadParameter(
            "A Python agent has no cells. Make a sheet with compile.", param_hint="--from"
        )
    check_request(request, out)
    graph = open_graph(source, encoding) if source else None
    if graph and kind_of(graph.settings.model or "") == "local":
        model = model or graph.settings.model
    with running(designer_graph(), model, base_url) as designer:
        announce("Designing...")
        on_event = _show if trace else None
        if graph:
            result = revise(graph, request, out, designer.interpreter.models, on_event)
        else:
            result = draft(request, out, designer.interpreter.models, on_event)
    if as_json:
        print_json({"file": str(out), **result.to_dict()})
    else:
        print(printable("\n".join(_report(result, out))))
