"""Writes a copy of a sheet with each problem marked in its cell."""

from collections.abc import Sequence
from pathlib import Path

from autograms_sheet.authoring.copies import Markup, Remark, write_copy
from autograms_sheet.authoring.problems_tab import COLOURS, LONGEST_MESSAGE, fill_problems, is_problems_tab
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import Problem


def annotate(source: str | Path, graph: Graph, problems: Sequence[Problem], out: Path) -> list[str]:
    """Gives notes for the author on anything that the copy lacks."""
    remarks = [
        Remark(p.address, COLOURS[p.severity], f"{p.severity.title()}: {p.message[:LONGEST_MESSAGE]}")
        for p in problems
        if p.address
    ]
    markup = Markup(
        "[autograms-sheet validate]",
        (COLOURS["warning"], COLOURS["error"]),
        remarks,
        "Problems",
        lambda sheet, titles: fill_problems(sheet, problems, titles),
        is_problems_tab,
    )
    return write_copy(source, graph, markup, out)
