"""Puts tabs that are not yet a file through the validator and the simulator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from autograms_sheet.authoring.grids import Cells
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problem
from autograms_sheet.sheets.cells import Book, Tab
from autograms_sheet.sheets.write import Grid
from autograms_sheet.simulation.walk import walk
from autograms_sheet.util.blocking import wait_for

_RANDOM_CONVERSATIONS = 5


class Checked(NamedTuple):
    """The simulator's problems are among them only if the validator found no error."""

    graph: Graph
    problems: list[Problem]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


@dataclass
class Attempt:
    """A draft or a revision. It has a `graph` only if it is fit to be written.

    `findings` are worded for the model. `unsound` holds the lines of a draft's `outline` that cause errors.
    """

    tabs: dict[str, Cells]
    findings: list[str]
    graph: Graph | None = None
    outline: str = ""
    unsound: Collection[str] = ()


def build(tabs: Mapping[str, Grid], out: Path, kept: Collection[Tab] = ()) -> Checked:
    """`kept` are a calculator's tabs, which have more to them than their text."""
    found = {name: Tab.of(name, grid) for name, grid in tabs.items()} | {tab.name: tab for tab in kept}
    book = Book(out.stem, list(found.values()), out.absolute().parent)
    return Checked(*build_graph(book))


def check(tabs: Mapping[str, Grid], out: Path, kept: Collection[Tab] = ()) -> Checked:
    built = build(tabs, out, kept)
    if built.errors:
        return built
    # A simulated conversation's changes to its own rows go no further than the simulation.
    found = wait_for(walk(built.graph, conversations=_RANDOM_CONVERSATIONS, allow_self_modify=True))
    return Checked(built.graph, [*built.problems, *(finding.problem for finding in found.findings)])
