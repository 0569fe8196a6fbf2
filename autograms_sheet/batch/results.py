"""The table that comes out of a batch."""

import csv
import json
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from autograms_sheet.batch.job import RowOutcome
from autograms_sheet.batch.table import Inputs
from autograms_sheet.language.data import as_text
from autograms_sheet.problems import AutogramsError, fold
from autograms_sheet.sheets.read import CSV_SUFFIXES
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS, save_workbook, write_tabs

_CUT = " … (cut short: a cell holds no more)"


def check_destination(out: Path, sources: Iterable[str | Path]) -> None:
    """Called before any row is paid for."""
    if out.suffix.lower() not in (".xlsx", *CSV_SUFFIXES) or out.is_dir():
        raise AutogramsError(f'"{out}" cannot hold the results. Give a file name that ends in .xlsx or .csv.')
    if not out.parent.is_dir():
        raise AutogramsError(f'There is no folder "{out.parent}" to save {out.name} in. Make it first.')
    is_tab = out.suffix.lower() in CSV_SUFFIXES
    for source in (Path(each).resolve() for each in sources):
        if source == out.resolve() or (is_tab and source == out.resolve().parent):
            raise AutogramsError(
                f'Writing "{out}" would change {source.name}, which this batch reads. Choose another name or place.'
            )


def _added_headings(inputs: Inputs) -> list[str]:
    """The results of one batch may be the table of the next."""
    taken = {fold(heading) for heading in inputs.shown.columns}
    pairs = ([f"result {n}", f"error {n}"] if n > 1 else ["result", "error"] for n in count(1))
    return next(pair for pair in pairs if taken.isdisjoint(pair))


def _plain(result: Any) -> Any:
    return json.dumps(result, ensure_ascii=False) if isinstance(result, list | dict) else result


def _csv_text(value: Any) -> str:
    text = "" if value is None else as_text(value).replace("\0", "\ufffd")
    room = csv.field_size_limit() - 2
    return text if len(text) <= room else text[: room - len(_CUT)] + _CUT


def write_results(inputs: Inputs, outcomes: Sequence[RowOutcome], out: Path) -> list[str]:
    """Gives notes for the person running the batch."""
    is_workbook = out.suffix.lower() == ".xlsx"
    headings = _added_headings(inputs)
    added = pd.DataFrame(
        [(_plain(result), error) for result, error in outcomes], inputs.shown.index, headings, dtype=object
    )
    if is_workbook:
        from autograms_sheet.export.workbook import workbook_of

        save_workbook(workbook_of([("Results", pd.concat([inputs.typed, added], axis="columns"))]), out)
    else:
        table = pd.concat([inputs.shown, added], axis="columns")
        rows = [table.columns, *table.itertuples(index=False, name=None)]
        write_tabs({"Results": [[_csv_text(value) for value in row] for row in rows]}, out)

    notes = []
    if headings[0] != "result":
        notes.append(
            f'The table has a result or error column already, so the new ones are "{headings[0]}" and "{headings[1]}".'
        )
    room = MAX_CELL_CHARACTERS if is_workbook else csv.field_size_limit() - 2
    if too_long := [str(number) for number, each in added[headings[0]].items() if len(str(each)) > room]:
        notes.append(
            f"Results longer than a cell's {room:,} characters were cut short, first in row {too_long[0]}."
        )
    return notes
