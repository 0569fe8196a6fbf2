import pytest

from tests.channels.adapters.harness import STAND_INS, line_to


@pytest.fixture(params=STAND_INS)
def each(request, monkeypatch):
    with line_to(request.param, monkeypatch) as line:
        yield line


@pytest.fixture
def line(request, monkeypatch):
    """For the channel that the test's file is named after."""
    with line_to(request.path.stem.removeprefix("test_"), monkeypatch) as line:
        yield line
