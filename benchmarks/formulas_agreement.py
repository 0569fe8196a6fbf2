"""Works out the same formulas here and in LibreOffice, and lists where they differ."""

import random
import subprocess
from collections.abc import Iterator
from datetime import time
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl import Workbook

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula import FormulaError, Scope, evaluate_formula, parse_formula
from autograms_sheet.language.formula.calculator.results import Calculator
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.language.formula.tree import Area
from autograms_sheet.language.tables import Table
from autograms_sheet.problems import Address
from autograms_sheet.sheets.read import read_book
from benchmarks.formulas_calculators import Kind, as_stored, made
from benchmarks.formulas_seeded import LETTERS, seeded_cases, seeded_table

ERROR = "an error"


class Difference(NamedTuple):
    formula: str
    ours: Any
    theirs: Any


def recalculate(path: Path, *others: Path) -> Path:
    """LibreOffice's copy of the workbook, with every result stored."""
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = [
        "soffice",
        "--headless",
        profile,
        "--convert-to",
        "xlsx",
        "--outdir",
        path.parent / "peer",
        path,
    ]
    subprocess.run([*command, *others], check=True, capture_output=True, timeout=300)
    return path.parent / "peer" / path.name


def stored_results(path: Path, tab: str) -> dict[tuple[int, int], Any]:
    cells = read_book(path).tab(tab).workbook.cells(tab)
    return {place: ERROR if cell.is_error else cell.value for place, cell in cells.items()}


def agree(ours: Any, theirs: Any) -> bool:
    """Numbers agree to 9 digits. LibreOffice stores TRUE as 1, and no text as nothing."""
    if isinstance(ours, time) and isinstance(theirs, float):
        theirs %= 1
    ours = to_cell(ours)
    if isinstance(ours, float | bool) and isinstance(theirs, float | bool):
        return isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-11)
    return (ours or "") == (theirs or "") and (ours, theirs) not in ((0, None), ("", 0))


def outcome(work: Any, *arguments: Any) -> Any:
    try:
        result = work(*arguments)
    except FormulaError:
        return ERROR
    except CellFault as fault:
        return fault.message
    return result[0] if isinstance(result, list) and len(result) == 1 else result


def seeded_differences(seed: int, count: int, folder: Path) -> Iterator[Difference]:
    """Each formula is worked out twice here: in a calculator's cell, and in a row."""
    chance = random.Random(seed)
    rows, cases = seeded_table(chance), seeded_cases(chance, count)
    book = Workbook()
    ours, peers, data = book.active, book.create_sheet("Peer"), book.create_sheet("Data")
    for row in (list(LETTERS), *(list(row.values()) for row in rows)):
        data.append(row)
    for number, case in enumerate(cases, 1):
        ours.cell(number, 1, f"={case.for_cell}")
        peers.cell(number, 1, as_stored(f"={case.for_peer}"))
    book.save(path := folder / f"seed_{seed}.xlsx")
    theirs = stored_results(recalculate(path), "Peer")

    calculator = Calculator(read_book(path).tabs, ())
    cells = [Area(ours.title, number, 1, number, 1) for number in range(1, count + 1)]
    results = calculator.work_out(cells, Scope({}))
    variables = {f"{name}{at}": value for at, row in enumerate(rows, 1) for name, value in row.items()}
    scope = Scope(variables, {"Data": Table("Data", tuple(LETTERS), rows)})
    for cell, case in zip(cells, cases, strict=True):
        expected = theirs.get((cell.top, 1))
        if not agree(found := outcome(lambda cell: results.cells(cell)[0][0], cell), expected):
            yield Difference(f"={case.for_cell}", found, expected)
        elif not agree(found := outcome(evaluate_formula, parse_formula(case.for_row), scope), expected):
            yield Difference(case.for_row, found, expected)


def calculator_differences(kind: Kind, seed: int, count: int, folder: Path) -> tuple[int, list[Difference]]:
    """How many cells were compared, and those that differ.

    One calculator, read from a file that LibreOffice saved, is given each set of answers in turn.
    """
    chance = random.Random(seed)
    answers = [kind.answers(chance) for _ in range(count + 1)]
    paths = [folder / f"{kind.fill.__name__}{number}.xlsx" for number in range(count + 1)]
    for each, path in zip(answers, paths, strict=True):
        made(kind, each).save(path)
    tabs = read_book(recalculate(*paths)).tabs
    calculator = Calculator(tabs, answers[0])
    places = {tab.name: stored_results(folder / "peer" / paths[0].name, tab.name) for tab in tabs}
    areas = [Area(tab, 1, 1, *map(max, zip(*cells, strict=True))) for tab, cells in places.items()]
    compared, differences = 0, []
    for each, path in zip(answers[1:], paths[1:], strict=True):
        results = calculator.work_out(areas, Scope(each))
        for area in areas:
            ours = results.cells(area)
            for (row, column), theirs in stored_results(folder / "peer" / path.name, area.tab).items():
                compared += 1
                if not agree(found := ours[row - 1][column - 1], theirs):
                    differences.append(
                        Difference(f"{Address(area.tab, row, column)} for {each}", found, theirs)
                    )
    return compared, differences
