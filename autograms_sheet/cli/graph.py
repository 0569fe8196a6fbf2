"""The `graph` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.options import Encoding, Root, Source
from autograms_sheet.cli.output import open_graph, print_problems, printable
from autograms_sheet.problems import counted


def _check_suffix(path: Path) -> Path:
    from autograms_sheet.draw import SUFFIXES

    if path.suffix.lower() not in SUFFIXES:
        raise typer.BadParameter(f'"{printable(path.name)}" must end in one of {", ".join(SUFFIXES)}.')
    return path


Output = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        callback=_check_suffix,
        help="The file to write: .png, .svg, .pdf, .html, .dot or .mmd.",
    ),
]


def graph(source: Source, output: Output, root: Root = None, encoding: Encoding = None) -> None:
    """Draw a sheet as a flow chart, in a picture or a web page.

    Example: autograms-sheet graph agent.xlsx -o agent.png
    """
    from autograms_sheet.draw import draw

    agent = open_graph(source, encoding, root)
    print_problems(draw(agent, output))
    print(printable(f"Drew {counted(len(agent.nodes), 'row')} in {output}"))
