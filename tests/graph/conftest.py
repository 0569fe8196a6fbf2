import pytest

from autograms_sheet.graph.build import build_graph
from tests.tables import book


@pytest.fixture
def graph():
    """The graph of a sheet that has no error."""

    def build(flow, **tabs):
        built, found = build_graph(book(flow, **tabs))
        assert not found.errors, [str(each) for each in found.errors]
        return built

    return build
