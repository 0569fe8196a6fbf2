"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import counted
from autograms_sheet.util.progress import announce

_DAMAGED_LISTED = 10

ExistingStore = Annotated[
    str,
    typer.Option(metavar="PATH_OR_URL", envvar="AUTOGRAMS_STORE", help="Where conversations are kept."),
]


def check_suffix(path: Path | None) -> Path | None:
    if path and path.suffix.lower() != ".xlsx":
        raise typer.BadParameter(f'"{printable(path.name)}" must end in .xlsx.')
    return path


def export(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT.xlsx", callback=check_suffix, help="The file to write."),
    ],
    store: ExistingStore = DEFAULT_STORE,
) -> None:
    """Write saved conversations and their answers to a workbook.

    Example: autograms-sheet export --store conversations.db -o results.xlsx
    """
    from contextlib import closing

    from autograms_sheet.export.files import write_files
    from autograms_sheet.export.live import MARK
    from autograms_sheet.export.summary import Summary
    from autograms_sheet.export.tables import Export
    from autograms_sheet.export.workbook import check_replaceable, temporary_workbook
    from autograms_sheet.sheets.write import replace_files
    from autograms_sheet.store.database import Database

    check_replaceable(output)
    with (
        closing(Database(store, must_exist=True)) as database,
        temporary_workbook(
            tables := Export(database, folder=f"{output.stem} files"), Summary(database), MARK
        ) as workbook,
    ):
        write_files(tables, output.parent)
        replace_files({output: workbook})
    for name, part in tables.damaged[:_DAMAGED_LISTED]:
        announce(printable(f'"{name}" has damage in its {part}. What could be read is in the workbook.'))
    if more := tables.damaged[_DAMAGED_LISTED:]:
        announce(f"The Damaged tab lists {len(more)} more.")
    files = f', and {counted(len(tables.files), "file")} to "{output.stem} files"' if tables.files else ""
    print(printable(f"Wrote {counted(tables.conversations, 'conversation')} to {output}{files}"))
