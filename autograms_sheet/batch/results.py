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
from autograms_sheet.export.cells import continued
from autograms_sheet.export.workbook import check_replaceable, temporary_workbook
from autograms_sheet.language.data import as_text
from autograms_sheet.problems import AutogramsError, counted, fold
from autograms_sheet.sheets.read import CSV_SUFFIXES
from autograms_sheet.sheets.write import MAX_CELL_CHARACTERS, replace_files, write_tabs

_REASONS_SHOWN, _REASON_CHARACTERS = 3, 300
_MOST_FIELDS = 200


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
                f'Writing "{out}" would change {source.name}, which this command reads. '
                "Choose another name or place."
            )
    check_replaceable(out)


def _added_headings(inputs: Inputs) -> list[str]:
    """The results of one batch may be the table of the next."""
    taken = {fold(heading) for heading in inputs.shown.columns}
    pairs = ([f"result {n}", f"error {n}"] if n > 1 else ["result", "error"] for n in count(1))
    return next(pair for pair in pairs if taken.isdisjoint(pair))


def _cell_value(result: Any) -> Any:
    return json.dumps(result, ensure_ascii=False) if isinstance(result, list | dict) else result


def _fields(results: "pd.Series[Any]") -> pd.DataFrame:
    """A column for each key of the results that are dictionaries, in order of first appearance."""
    records = {number: each for number, each in results.items() if isinstance(each, dict)}
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    if len(keys) > _MOST_FIELDS:
        raise AutogramsError(
            f"The results have {len(keys):,} different keys, and --spread makes at most {_MOST_FIELDS} "
            "columns. They are saved: run the command again without --spread."
        )
    cells = [{key: _cell_value(value) for key, value in record.items()} for record in records.values()]
    fields = pd.DataFrame(cells, list(records), keys, dtype=object).reindex(results.index)
    return fields.where(fields.notna(), None).add_prefix(f"{results.name}.")


def _write_csv(table: pd.DataFrame, out: Path, room: int) -> None:
    def text(value: Any) -> str:
        return "" if value is None else as_text(value).replace("\0", "\ufffd")

    columns = continued(((str(name), [*map(text, values)]) for name, values in table.items()), room)
    rows = zip(*([heading, *map(text, values)] for heading, values in columns), strict=True)
    write_tabs({"Results": list(rows)}, out)


def write_table(table: pd.DataFrame, out: Path, title: str) -> int:
    """Tells how many characters a cell had room for."""
    if out.suffix.lower() == ".xlsx":
        with temporary_workbook([((title,), table)]) as workbook:
            replace_files({out: workbook})
        return MAX_CELL_CHARACTERS
    # A CSV cell may gain two apostrophes, which keep it from being a formula.
    _write_csv(table, out, room := csv.field_size_limit() - 2)
    return room


def write_results(inputs: Inputs, outcomes: Sequence[RowOutcome], out: Path, *, spread: bool) -> list[str]:
    """Gives notes for the person running the batch."""
    is_workbook = out.suffix.lower() == ".xlsx"
    result, error = headings = _added_headings(inputs)
    added = pd.DataFrame(outcomes, inputs.shown.index, headings, dtype=object)
    fields = [_fields(added[result])] if spread else []
    # Series.map would infer a type, and turn 1 beside None into 1.0 and NaN.
    added[result] = pd.Series([_cell_value(each.result) for each in outcomes], added.index, dtype=object)
    table = pd.concat([inputs.typed if is_workbook else inputs.shown, added, *fields], axis="columns")
    room = write_table(table, out, "Results")

    notes = []
    if result != "result":
        notes.append(f'The table has a result or error column, so the new ones are "{result}" and "{error}".')
    if fields and fields[0].columns.empty:
        notes.append('--spread added no columns: no result is a dictionary, such as {"topic": topic}.')
    if len(too_long := added.index[added[result].map(lambda each: len(str(each))) > room]):
        notes.append(
            f"Results of over {room:,} characters go on in later columns, first in row {too_long[0]}."
        )
    return notes


def commonest_failures(inputs: Inputs, outcomes: Sequence[RowOutcome]) -> list[str]:
    failures = pd.DataFrame({"row": inputs.shown.index, "error": [each.error for each in outcomes]})
    reasons = failures.groupby("error", sort=False)["row"].agg(["size", "first"])
    return [
        f"{counted(rows, 'row')}, from row {first}: {error[:_REASON_CHARACTERS]}"
        for error, rows, first in reasons.nlargest(_REASONS_SHOWN, "size").itertuples(name=None)
    ]
