from tests.simulation.conftest import _own_cache  # noqa: F401
