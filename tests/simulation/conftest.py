import asyncio

import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.simulation.walk import walk
from tests.tables import book


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def simulate():
    """Walks a sheet. `found` is its problems as (severity, code, cell), and `said` what the user said for each."""

    def run(flow, seed=0, conversations=2, **tabs):
        graph, problems = build_graph(book(flow, **tabs))
        assert not problems.errors, [str(each) for each in problems.errors]
        result = asyncio.run(walk(graph, seed=seed, conversations=conversations))
        result.found = [(p.severity, p.code, p.address.cell) for p, _ in result.findings]
        result.said = [[text for role, text in lines if role == "user"] for _, lines in result.findings]
        return result

    return run
