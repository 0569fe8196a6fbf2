import gc

import pytest

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.util.resources import SAMPLE_SHEETS


@pytest.mark.parametrize("was_on", [True, False])
def test_loading_leaves_garbage_collection_as_it_was(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        load_graph(SAMPLE_SHEETS / "starter.xlsx")
        assert gc.isenabled() == was_on
    finally:
        gc.enable()
