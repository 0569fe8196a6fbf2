"""The `compile` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.options import Root
from autograms_sheet.cli.output import print_problems, printable
from autograms_sheet.problems import counted


def compile(
    file: Annotated[Path, typer.Argument(metavar="FILE.py", help="An agent written in Python.")],
    out: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="OUT.xlsx", help="A workbook, or a name with no ending for a folder."
        ),
    ],
    root: Root = None,
) -> None:
    """Write a Python agent as a sheet that runs without the file.

    Example: autograms-sheet compile agent.py -o agent.xlsx
    """
    from autograms_sheet.authoring.made import save_made
    from autograms_sheet.compiler.files import compile_file
    from autograms_sheet.runtime.loading import is_python

    if not is_python(file):
        raise typer.BadParameter("it must end in .py. To copy a sheet, use convert.", param_hint="FILE.py")
    graph, warnings = save_made(compile_file(file, root, for_sheet=True), out)
    print_problems(warnings)
    print(printable(f"Wrote {counted(len(graph.nodes), 'row')} in {out}"))
