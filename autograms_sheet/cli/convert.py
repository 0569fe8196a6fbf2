"""The `convert` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.compile import compile
from autograms_sheet.cli.options import Encoding, Source
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import SheetError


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
    """Copy an agent to a workbook, a CSV file or a folder. It reads AutoGRAMS 0.1 and XLSForms too.

    Example: autograms-sheet convert old.csv -o agent.xlsx
    """
    from autograms_sheet.authoring import convert as conversion
    from autograms_sheet.runtime.loading import is_python
    from autograms_sheet.sheets.xlsform import IS_XLSFORM

    if is_python(source):
        return compile(Path(source), out)
    try:
        notes = conversion.convert(source, out, encoding=encoding)
        lines = [f"Wrote {out}. Its rows, settings and tables read the same as before.", *notes]
    except SheetError as error:
        if error.problems[0].code != IS_XLSFORM:
            raise
        remarks = conversion.convert_form(source, out, encoding=encoding)
        lines = [
            f"Wrote {out}. {'Check these cells of the form:' if remarks else 'Every row was carried over.'}"
        ]
        lines += [f"{each.address}: {each.message}" if each.address else each.message for each in remarks]
    print(printable("\n".join(lines)))
    return None
