import random
from types import SimpleNamespace

import pytest

from autograms_sheet.channels import pace


@pytest.mark.parametrize("rate", [0.5, 1, 5, 30, 80])
def test_a_server_that_is_often_late_reaches_the_rate_and_never_passes_it(monkeypatch, rate):
    now, chance, times = 1000.0, random.Random(rate), []
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now))
    limit = pace.Pace(rate, 1)
    for contact in range(600):
        if seconds := limit.seconds_to_wait:
            now += seconds + chance.uniform(0, 0.1)
        limit.count(contact)
        times.append(now)
    at_most = max(1, int(rate))
    assert min(later - earlier for earlier, later in zip(times, times[at_most:], strict=False)) >= 1 - 1e-9
    assert len(times) / (times[-1] - times[0]) > 0.85 * rate
