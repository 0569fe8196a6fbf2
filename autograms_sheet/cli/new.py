"""The `new` command."""

import re
from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.authoring.starter import STARTER, find_template, templates, write_new
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import did_you_mean


def new(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="An .xlsx or .csv file, or a name with no ending for a folder."),
    ],
    template: Annotated[
        str, typer.Option(metavar="NAME", help=f"The sample to copy: {', '.join(templates())}.")
    ] = STARTER,
    calculator: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="WORKBOOK", help="Copy this calculator, and add the questions for it."
        ),
    ] = None,
) -> None:
    """Make a new sheet from the starter, a sample or your own calculator. It never overwrites a file.

    Example: autograms-sheet new agent.xlsx --template support_triage
    """
    if not (sample := find_template(template)):
        hint = did_you_mean(template, templates())
        message = f'there is no template "{template}".{hint} The templates are: {", ".join(templates())}.'
        raise typer.BadParameter(printable(message), param_hint="--template")
    if calculator is None:
        notes = write_new(sample, file)
    elif template != STARTER:
        raise typer.BadParameter("give --template or --from, not both.", param_hint="--from")
    else:
        from autograms_sheet.authoring.calculator.draft import write_from_calculator

        notes = write_from_calculator(calculator, file)
    name = str(file) if re.fullmatch(r"[\w./\\:-]+", str(file)) else f'"{file}"'
    steps = [
        "Open it in Excel or Google Sheets and make it yours. Then:",
        f"  autograms-sheet validate {name}",
        f"  autograms-sheet chat {name}",
        f"  autograms-sheet graph {name} -o graph.png",
    ]
    print(printable("\n".join([f"Wrote {file}.", *notes, *steps])))
