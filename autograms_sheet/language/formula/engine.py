"""formualizer, with our mends. Only the worker process imports this."""

from typing import Any

import formualizer

from autograms_sheet.language.formula.mends import MENDED
from autograms_sheet.problems import column_letters

_MISSING = {"type": "Error", "kind": "Na"}


def _new_workbook() -> formualizer.Workbook:
    settings = formualizer.EvaluationConfig()
    settings.enable_parallel = False
    # Like Excel, and unlike the default, this finds no circle through a branch that is not taken.
    settings.cycle_detection = "runtime"
    mode = formualizer.WorkbookMode.Ephemeral
    workbook = formualizer.Workbook(config=formualizer.WorkbookConfig(mode=mode, eval_config=settings))
    workbook.set_temporal_egress("serial")
    for name, mend in {**MENDED, "EACH": _each}.items():
        workbook.register_function(f"_{name}", mend)
    workbook.add_sheet("given")
    return workbook


class _Pad:
    """Works out one formula at a time."""

    def __init__(self) -> None:
        self.workbook = _new_workbook()
        self.workbook.add_sheet("result")
        self._results: list[Any] = []
        # A list is caught whole on its way out, so that it needs no cells to spill into.
        self.workbook.register_function("_RESULT", self._results.append)

    def set(self, formula: str) -> None:
        self.workbook.set_formula("result", 1, 1, f"=_RESULT({formula})")

    def get(self) -> Any:
        shown = self.workbook.evaluate_cell("result", 1, 1)
        result = self._results[-1] if self._results else shown
        self._results.clear()
        return result


def _each(name: str, marks: str, *given: Any) -> Any:
    """Calls a function for each value of the arguments marked "*". A space marks one that is left out."""
    pad, places, top = _Pad(), [], 1
    grids = iter(each if isinstance(each, list) else [[each]] for each in given)
    varying = []
    for mark in marks:
        grid = next(grids) if mark != " " else [[]]
        if mark == ".":
            pad.workbook.set_values_batch("given", top, 1, grid)
        elif mark == "*":
            varying.append((top, grid))
            grid = [[None]]
        corner = f":{column_letters(len(grid[0]))}{top + len(grid) - 1}" if grid[1:] or grid[0][1:] else ""
        places.append(f"given!A{top}{corner}" if mark != " " else "")
        top += len(grid)
    pad.set(f"{name}({','.join(places)})")
    known: dict[str, Any] = {}

    def at(row: int, column: int) -> Any:
        values = [_spread(grid, row, column) for _, grid in varying]
        if (key := repr(values)) not in known:
            for (top, _), value in zip(varying, values, strict=True):
                pad.workbook.set_value("given", top, 1, value)
            result = pad.get()
            known[key] = result[0][0] if isinstance(result, list) else result
        return known[key]

    height, width = max(len(grid) for _, grid in varying), max(len(grid[0]) for _, grid in varying)
    return (
        [[at(row, column) for column in range(width)] for row in range(height)]
        if height * width > 1
        else at(0, 0)
    )


def _spread(grid: list[list[Any]], row: int, column: int) -> Any:
    """A single row or column stands for as many as are needed."""
    try:
        return grid[row if grid[1:2] else 0][column if grid[0][1:2] else 0]
    except IndexError:
        return _MISSING


class Engine:
    def __init__(self) -> None:
        self._pad = _Pad()

    def keep_cells(self, sheet: str, cells: list[list[Any]]) -> None:
        self._pad.workbook.add_sheet(sheet)
        self._pad.workbook.set_values_batch(sheet, 1, 1, cells)

    def work_out(self, formula: str, given: list[list[Any]]) -> Any:
        workbook = self._pad.workbook
        workbook.set_values_batch("given", 1, 1, given)
        try:
            self._pad.set(formula)
            return self._pad.get()
        except formualizer.ExcelEvaluationError:
            return {"kind": "Value"}
        finally:
            workbook.set_values_batch("given", 1, 1, [[None] * len(row) for row in given])
