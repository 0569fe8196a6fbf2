"""Judges a revised sheet against its source, and brings its tests up to date."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from autograms_sheet.authoring import places
from autograms_sheet.authoring.grids import Cells, kept_tabs, plain_tabs, put
from autograms_sheet.authoring.legacy import rewrite_legacy_columns
from autograms_sheet.design.checking import Attempt, build, check
from autograms_sheet.design.drafting import facts_left_out
from autograms_sheet.design.editing import apply_edits
from autograms_sheet.design.parts import list_parts
from autograms_sheet.design.rehearsal import Rehearsal, Way
from autograms_sheet.design.rows import unused_name
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problem, Problems, SheetError
from autograms_sheet.testing.cases import find_tests_header, read_cases
from autograms_sheet.util.blocking import wait_for


def _in_cell(problem: Problem, tabs: Mapping[str, Cells]) -> str:
    """By its text, since rows may have moved."""
    tab, row, column = problem.address or ("", 1, 1)
    text = "".join(cell for cells in tabs.get(tab, [])[row - 1 : row] for cell in cells[column - 1 : column])
    return f'In "{text}": {problem.message}' if text else problem.message


def _gist(problem: Problem, tabs: Mapping[str, Cells]) -> tuple[str, str]:
    """What stays the same about a problem when rows move."""
    return problem.code, re.sub(r"\d", "", _in_cell(problem, tabs))


class Reviser:
    """`original` holds the source's tabs, and `parts` what the designer may change."""

    def __init__(self, source: Graph, change: str, out: Path) -> None:
        self.original, self._change, self._out = plain_tabs(source), change, out
        self._tabs = plain_tabs(source)
        self.notes = rewrite_legacy_columns(source, self._tabs)
        for address, paths in places.relinked_imports(source, out.absolute().parent).items():
            put(self._tabs[address.tab], address.row, address.column, paths)
        self._kept = kept_tabs(source, self._tabs)
        if errors := build(self._tabs, out, self._kept).errors:
            hint = f'The sheet would not work from "{out}". Save the copy beside it.'
            raise SheetError([Problem("error", "cannot-write", hint), *errors])
        self._graph, problems = check(self._tabs, out, self._kept)
        self._old_problems = {_gist(problem, self._tabs) for problem in problems}
        self.parts = list_parts(self._graph, self._tabs, change)

    def attempt(self, edits: Iterable[Mapping[str, str]]) -> Attempt:
        """It has a graph only if it differs from its source, and has no error that the source had not."""
        tabs, findings = apply_edits(self._graph, self._tabs, self.parts, edits)
        if tabs == self._tabs:
            return Attempt(tabs, findings or ["Nothing was changed."])
        checked = check(tabs, self._out, self._kept)
        new = [problem for problem in checked.problems if _gist(problem, tabs) not in self._old_problems]
        findings += [_in_cell(problem, tabs) for problem in new]
        every_cell = "\n".join(map("\n".join, chain(*tabs.values(), *self._tabs.values())))
        findings += [f"The change's {fact} is not used." for fact in facts_left_out(self._change, every_cell)]
        is_sound = all(problem.severity != "error" for problem in new)
        return Attempt(tabs, findings, checked.graph if is_sound else None)

    def update_tests(self, revision: Attempt) -> None:
        """A test that the change breaks is switched off, not rewritten: the author may want it as it was."""
        assert revision.graph
        tab = revision.graph.book.tab("Tests")
        header = find_tests_header(tab, Problems()) if tab else None
        if not (tab and header and "test" in header.columns):
            return
        grid, before, after = revision.tabs[tab.name], Rehearsal(self._graph), Rehearsal(revision.graph)
        now, problems = read_cases(revision.graph)
        was, old_problems = read_cases(self._graph)
        faulty = {each.address.row for each in problems.errors if each.address and each not in old_problems}
        wanted = revision.graph.nodes.keys() - self._graph.nodes.keys()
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
