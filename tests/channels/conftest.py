from tests.channels.serving import channel, on  # noqa: F401
from tests.store.conftest import place, postgres_url  # noqa: F401
