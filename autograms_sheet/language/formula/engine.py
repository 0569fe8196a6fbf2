"""formualizer, with our mends. Only the worker process imports this."""

import random
from typing import Any

import formualizer

from autograms_sheet.language.formula.errors import error_cell
from autograms_sheet.language.formula.mends import MENDED
from autograms_sheet.problems import column_letters

Cells = dict[tuple[str, int, int], Any]

_MOST_PASSES = 100


def _new_workbook() -> formualizer.Workbook:
    settings = formualizer.EvaluationConfig()
    settings.enable_parallel = False
    # Like Excel, and unlike the default, this finds no circle through a branch that is not taken.
    settings.cycle_detection = "runtime"
    mode = formualizer.WorkbookMode.Ephemeral
    workbook = formualizer.Workbook(config=formualizer.WorkbookConfig(mode=mode, eval_config=settings))
    workbook.set_temporal_egress("serial")
    own: dict[str, Any] = {"EACH": _each, "FIT": _fit}
    for name, mend in (MENDED | own).items():
        workbook.register_function(f"_{name}", mend, volatile=name == "RAND", deterministic=name != "RAND")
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


def _each(template: str, marks: str, *given: Any) -> Any:
    """Works out a call for each value of the arguments that are marked "*"."""
    pad, places, varying, top = _Pad(), [], [], 1
    for mark, grid in zip(marks, map(_grid, given), strict=True):
        if mark == "*":
            varying.append((top, grid))
            grid = [[None]]
        pad.workbook.set_values_batch("given", top, 1, grid)
        corner = f":{column_letters(len(grid[0]))}{top + len(grid) - 1}" if grid[1:] or grid[0][1:] else ""
        places.append(f"given!A{top}{corner}")
        top += len(grid)
    pad.set(template.format(*places))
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
        return error_cell("#N/A")


def _grid(value: Any) -> list[list[Any]]:
    return value if isinstance(value, list) else [[value]]


def _fit(value: Any, height: float, width: float) -> Any:
    """An array formula fills exactly the cells that it was given."""
    rows = [
        [_spread(_grid(value), row, column) for column in range(int(width))] for row in range(int(height))
    ]
    return rows if height * width > 1 else rows[0][0]


class _Model:
    """A calculator. Each call says all that differs from the author's cells, so nothing is left over."""

    def __init__(
        self,
        constants: dict[str, dict[tuple[int, int], Any]],
        formulas: list[tuple[str, int, int, str]],
        results: list[str],
    ) -> None:
        self._workbook = workbook = _new_workbook()
        self._constants, self._formulas = constants, formulas
        self._taken = {each[:3] for each in formulas}
        self._given: Cells = {}
        self._spills: dict[tuple[str, int, int], Cells] = {}
        workbook.register_function("_SPILL", self._spill)
        self._results: dict[int, Any] = {}
        workbook.register_function(
            "_RESULT", lambda number, value: self._results.update({int(number): value})
        )
        for sheet in ("clock", "result", *constants):
            workbook.add_sheet(sheet)
        for sheet, cells in constants.items():
            for (row, column), value in cells.items():
                workbook.set_value(sheet, row, column, value)
        for sheet, row, column, formula in formulas:
            workbook.set_formula(sheet, row, column, f"={formula}")
        for number, formula in enumerate(results):
            workbook.set_formula("result", number + 1, 1, f"=_RESULT({number},{formula})")

    def _spill(self, sheet: str, row: float, column: float, value: Any) -> Any:
        """The engine's own spills can leave what reads them out of date, with someone else's values."""
        top, left = int(row), int(column)
        cells = {
            (sheet, top + down, left + across): 0.0 if cell is None else cell
            for down, line in enumerate(_grid(value))
            for across, cell in enumerate(line)
        }
        first = cells.pop((sheet, top, left))
        is_blocked = any(key in self._taken or key[1:] in self._constants[sheet] for key in cells)
        self._spills[sheet, top, left] = {} if is_blocked else cells
        return error_cell("#SPILL!") if is_blocked else first

    def _put(self, given: Cells) -> None:
        gone = self._given.keys() - given.keys()
        for key, value in (
            given | {key: self._constants.get(key[0], {}).get(key[1:]) for key in gone}
        ).items():
            if key in gone or repr(self._given.get(key, ...)) != repr(value):
                self._workbook.set_value(*key, value)
        self._given = given

    def calculate(self, given: Cells, wanted: list[int]) -> tuple[list[list[list[Any]]], Cells]:
        """The results, and if any has failed, the kind of error in each cell that has one."""
        # Each pass takes the lists that spill one step further.
        for _ in range(_MOST_PASSES):
            self._put({key: value for cells in self._spills.values() for key, value in cells.items()} | given)
            before = dict(self._spills)
            self._workbook.evaluate_all()
            if self._spills == before:
                break
        else:
            return [[[error_cell("a circular reference")]] for _ in wanted], {}
        results = []
        for number in wanted:
            shown = self._workbook.get_value("result", number + 1, 1)
            results.append(_grid(shown if isinstance(shown, dict) else self._results[number]))
        if not any(isinstance(cell, dict) for grid in results for row in grid for cell in row):
            return results, {}
        cells = {
            (sheet, *place): value for sheet, each in self._constants.items() for place, value in each.items()
        }
        cells |= self._given | {each[:3]: self._workbook.get_value(*each[:3]) for each in self._formulas}
        return results, {key: value["kind"] for key, value in cells.items() if isinstance(value, dict)}


class Engine:
    def __init__(self) -> None:
        self._pad = _Pad()
        self._models: dict[str, _Model] = {}

    def seed(self, seed: str) -> None:
        random.seed(seed)

    def keep_model(self, name: str, parts: tuple[Any, ...]) -> None:
        self._models[name] = _Model(*parts)

    def calculate(self, name: str, given: Cells, wanted: list[int]) -> Any:
        return self._models[name].calculate(given, wanted)

    def keep_cells(self, sheet: str, cells: list[list[Any]]) -> None:
        self._pad.workbook.add_sheet(sheet)
        self._pad.workbook.set_values_batch(sheet, 1, 1, cells)

    def work_out(self, formula: str, given: list[list[Any]]) -> Any:
        workbook = self._pad.workbook
        workbook.set_values_batch("given", 1, 1, given)
        try:
            self._pad.set(formula)
            return self._pad.get()
        finally:
            workbook.set_values_batch("given", 1, 1, [[None] * len(row) for row in given])
