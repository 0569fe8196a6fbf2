import pytest

from autograms_sheet.store.async_store import AsyncStore
from tests.postgres import postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    """Where an empty store is, in each kind of database."""
    return (
        str(tmp_path / "store.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    )


@pytest.fixture
def store(place):
    opened = AsyncStore(place)
    yield opened
    opened.close()
