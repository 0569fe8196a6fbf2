"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import counted

ExistingStore = Annotated[
    str,
    typer.Option(metavar="PATH_OR_URL", envvar="AUTOGRAMS_STORE", help="Where the conversations are kept."),
]


def _check_suffix(path: Path) -> Path:
    if path.suffix.lower() != ".xlsx":
        raise typer.BadParameter(f'"{printable(path.name)}" must end in .xlsx.')
    return path


def export(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT.xlsx", callback=_check_suffix, help="The file to write."),
    ],
    store: ExistingStore = DEFAULT_STORE,
) -> None:
    """Write saved conversations and their answers to a workbook.

    Example: autograms-sheet export --store conversations.db -o results.xlsx
    """
    from contextlib import closing

    from autograms_sheet.export.tables import read_tables
    from autograms_sheet.export.workbook import check_replaceable, workbook_of
    from autograms_sheet.sheets.write import save_workbook
    from autograms_sheet.store.database import Database

    check_replaceable(output)
    with closing(Database(store, must_exist=True)) as database:
        tables = read_tables(database)
    save_workbook(workbook_of(tables), output)
    print(printable(f"Wrote {counted(len(tables[0][1]), 'conversation')} to {output}"))
