"""Reads the cases to score on, from the Tests tab or from a table."""

from dataclasses import replace
from typing import NamedTuple

from autograms_sheet.batch.table import Columns, read_inputs
from autograms_sheet.graph.checks.calls import callee_named
from autograms_sheet.graph.model import Graph, Node
from autograms_sheet.graph.parse.rows import find_flow_header
from autograms_sheet.llm.protocol import LanguageModel
from autograms_sheet.optimize.cases import Case, Conversation, TableRow
from autograms_sheet.optimize.matching import (
    Match,
    Wanted,
    by_judge,
    by_rule,
    is_exact,
    is_same_number,
    last_number,
)
from autograms_sheet.optimize.report import is_report_tab
from autograms_sheet.problems import AutogramsError, Problem, Problems, SheetError, counted, fold
from autograms_sheet.sheets.cells import Book
from autograms_sheet.testing.cases import read_cases


class Task(NamedTuple):
    """How a table is scored. `score` is exact, number or judge."""

    call: str
    expect: str | None
    score: str | None = None
    rule: str | None = None


def read_conversations(graph: Graph) -> tuple[list[Case], Problems]:
    tests, problems = read_cases(graph)
    if problems.errors:
        raise SheetError(problems)
    if not tests:
        raise AutogramsError(
            "There is nothing to score the agent on. Add a Tests tab with example conversations, or give a "
            "table of inputs and expected values with --data, --call and --expect."
        )
    return [Conversation(test) for test in tests], problems


def _read_rows(
    graph: Graph, callee: Node, table: Book, expect: str | None
) -> tuple[dict[int, Wanted], Problems]:
    """By row number. Without `expect`, nothing is expected and a rule must tell."""
    parameters = callee.parameters or ()
    if expect and fold(expect) in map(fold, parameters):
        raise AutogramsError(
            f'The column "{expect}" is an input of {callee.cells["name"]}, so it cannot also be the expected '
            "value. Give --expect the column with the right answers."
        )
    columns = Columns(f"Scoring {callee.cells['name']}", (*parameters, *filter(None, [expect])))
    # The table may be a tab of the agent's own workbook.
    tabs = [tab for tab in table.tabs if not (find_flow_header(tab, Problems()) or is_report_tab(tab))]
    inputs = read_inputs(replace(table, tabs=tabs or table.tabs), columns, graph.settings.locale)
    if inputs.faults:
        raise AutogramsError(next(iter(inputs.faults.values())))
    headings = [fold(heading) for heading in inputs.shown.columns]
    shown = inputs.shown.iloc[:, headings.index(fold(expect))] if expect else [""] * len(inputs.arguments)
    rows = {
        number: Wanted({name: row[name] for name in parameters}, row.get(expect or ""), text)
        for number, row, text in zip(inputs.shown.index, inputs.arguments, shown, strict=True)
        if text or not expect
    }
    problems = Problems(inputs.warnings)
    if not rows:
        raise AutogramsError(f"{table.name} has no row to score. Fill in the inputs and the expected values.")
    if blanks := len(inputs.arguments) - len(rows):
        message = f'Left out: {counted(blanks, "row")} with nothing in the column "{expect}".'
        problems.append(Problem("warning", "expects-nothing", message))
    return rows, problems


def _match(task: Task, callee: Node, rows: dict[int, Wanted], judge: LanguageModel | None) -> Match:
    if task.rule:
        return by_rule(task.rule, {"result", *(callee.parameters or ()), *["expected"] * bool(task.expect)})
    if task.score == "judge":
        assert judge
        return by_judge(judge)
    if task.score != "number":
        return is_exact
    for number, wanted in rows.items():
        if last_number(wanted.expected) is None:
            raise AutogramsError(
                f'In row {number}, the expected value "{wanted.shown}" has no number. Correct it, or '
                "leave out --score number."
            )
    return is_same_number


def read_table_cases(
    graph: Graph, table: Book, task: Task, judge: LanguageModel | None = None
) -> tuple[list[Case], Problems]:
    callee = callee_named(graph, task.call)
    rows, problems = _read_rows(graph, callee, table, task.expect)
    match = _match(task, callee, rows, judge)
    return [TableRow(f"row {n}", task.call, row, match, task.rule or "") for n, row in rows.items()], problems
