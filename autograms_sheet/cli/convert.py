"""The `convert` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.compile import compile
from autograms_sheet.cli.options import Encoding, Source
from autograms_sheet.cli.output import printable


def convert(
    source: Source,
    out: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="An .xlsx or .csv file, or a name with no ending for a folder.",
        ),
    ],
    encoding: Encoding = None,
) -> None:
    """Copy an agent to a workbook, a CSV file or a folder, and update AutoGRAMS 0.1 columns.

    Example: autograms-sheet convert old.csv -o agent.xlsx
    """
    from autograms_sheet.authoring import convert as conversion
    from autograms_sheet.runtime.loading import is_python

    if is_python(source):
        return compile(Path(source), out)
    notes = conversion.convert(source, out, encoding=encoding)
    print(
        printable("\n".join([f"Wrote {out}. Its rows, settings and tables read the same as before.", *notes]))
    )
    return None
