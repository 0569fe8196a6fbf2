"""Judges a revised sheet against its source, and brings its tests up to date."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from autograms_sheet.authoring import places
from autograms_sheet.authoring.grids import Cells, plain_tabs, put
from autograms_sheet.authoring.legacy import rewrite_legacy_columns
from autograms_sheet.design.checking import build, check
from autograms_sheet.design.drafting import facts_left_out
from autograms_sheet.design.editing import apply_edits
from autograms_sheet.design.parts import list_parts
from autograms_sheet.design.rehearsal import Rehearsal, Way
from autograms_sheet.design.rows import unused_name
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problem, Problems, SheetError
from autograms_sheet.testing.cases import find_tests_header, read_cases
from autograms_sheet.util.blocking import wait_for


@dataclass
class Revision:
    """It has a graph only if it differs from its source, and has no error that the source had not."""

    tabs: dict[str, Cells]
    findings: list[str]
    graph: Graph | None = None


def _in_cell(problem: Problem, tabs: Mapping[str, Cells]) -> str:
    """By its text, since rows may have moved."""
    tab, row, column = problem.address or ("", 1, 1)
    text = "".join(cell for cells in tabs.get(tab, [])[row - 1 : row] for cell in cells[column - 1 : column])
    return f'In "{text}": {problem.message}' if text else problem.message


class Reviser:
    """`original` holds the source's tabs, and `parts` what the designer may change."""

    def __init__(self, source: Graph, change: str, out: Path) -> None:
        self.original, self._change, self._out = plain_tabs(source), change, out
        self._tabs = plain_tabs(source)
        self.notes = rewrite_legacy_columns(source, self._tabs)
        for address, paths in places.relinked_imports(source, out.absolute().parent).items():
            put(self._tabs[address.tab], address.row, address.column, paths)
        if errors := build(self._tabs, out).errors:
            hint = Problem(
                "error", "cannot-write", f'The sheet would not work from "{out}". Save the copy beside it.'
            )
            raise SheetError([hint, *errors])
        self._graph, self._problems = check(self._tabs, out)
        self.parts = list_parts(self._graph, self._tabs, change)

    def _is_new(self, problem: Problem, tabs: Mapping[str, Cells]) -> bool:
        def key(each: Problem, among: Mapping[str, Cells]) -> tuple[str, str]:
            return each.code, "".join(c for c in _in_cell(each, among) if not c.isdigit())

        return all(key(problem, tabs) != key(old, self._tabs) for old in self._problems)

    def attempt(self, edits: Iterable[Mapping[str, str]]) -> Revision:
        tabs, findings = apply_edits(self._graph, self._tabs, self.parts, edits)
        if tabs == self._tabs:
            return Revision(tabs, findings or ["Nothing was changed."])
        checked = check(tabs, self._out)
        new = [problem for problem in checked.problems if self._is_new(problem, tabs)]
        findings += [_in_cell(problem, tabs) for problem in new]
        every_cell = "\n".join(
            cell for t in (tabs, self._tabs) for grid in t.values() for row in grid for cell in row
        )
        findings += [f"The change's {fact} is not used." for fact in facts_left_out(self._change, every_cell)]
        return Revision(
            tabs, findings, None if any(problem in checked.errors for problem in new) else checked.graph
        )

    def update_tests(self, revision: Revision) -> None:
        """A test that the change breaks is switched off, not rewritten: the author may want it as it was."""
        assert revision.graph
        tab = revision.graph.book.tab("Tests")
        header = find_tests_header(tab, Problems()) if tab else None
        if not (tab and header and "test" in header.columns):
            return
        grid, before, after = revision.tabs[tab.name], Rehearsal(self._graph), Rehearsal(revision.graph)
        now, problems = read_cases(revision.graph)
        was, old_problems = read_cases(self._graph)
        faulty = {
            problem.address.row
            for problem in problems.errors
            if problem.address and problem not in old_problems
        }
        nodes = revision.graph.nodes
        wanted = {row for row, node in nodes.items() if row not in self._graph.nodes}
        covered: set[Way] = set()
        names = [case.name for case in was]
        for old, case, following in zip(was, now, [*now[1:], None], strict=False):
            if case.address.tab != tab.name:
                continue
            last = following.address.row if following and following.address.tab == tab.name else len(grid) + 1
            rows = range(case.address.row, last)
            old_ways, ways = wait_for(before.ways_of(old)), wait_for(after.ways_of(case))
            if faulty.isdisjoint(rows) and (ways or not old_ways):
                covered |= ways or set()
                continue
            wanted |= {row for row, _ in old_ways or ()}
            for row in rows:
                # The name may be filled down the column.
                if row == rows[0] or case.name in grid[row - 1][header.columns["test"] - 1 :][:1]:
                    put(grid, row, header.columns["test"], f"#{case.name}")
            self.notes.append(f'The test "{case.name}" no longer passes, so it is switched off with #.')
        for test in wait_for(after.tests(covered, wanted)) if wanted else ():
            names.append(unused_name(test[0]["test"], names))
            test[0]["test"] = names[-1]
            for row, turn in enumerate(test, start=len(grid) + 1):
                for column in header.columns.keys() & turn.keys():
                    put(grid, row, header.columns[column], turn[column])
