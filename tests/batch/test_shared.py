"""Several workers on one real PostgreSQL."""

import signal
import sys
from collections import Counter

import pytest

from tests.batch.conftest import read_csv
from tests.postgres import pooled_url  # noqa: F401

pytest.importorskip("dbos")

WORDS = [f"w{number}" for number in range(10)]
EXPECTED = [["word", "result", "error"], *([word, word.upper(), ""] for word in WORDS)]


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_worker_that_never_returns_loses_no_row(
    start, echo_batch, server, table_file, postgres_url, tmp_path, how
):
    if how == "interrupt" and sys.platform == "win32":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    table_file("word", *WORDS)
    server.held = {"w3"}
    shared = ["--store", postgres_url, "--parallel", 1]
    first = start(*echo_batch("first.csv"), *shared)
    assert server.is_holding.wait(90)
    server.held = {WORDS[-1]}
    server.is_holding.clear()
    second = start(*echo_batch("second.csv"), *shared)
    assert server.is_holding.wait(90)
    assert server.words.count("w3") == 1, "a living worker's row was taken from it"
    first.kill() if how == "kill" else first.send_signal(signal.SIGINT)
    assert "Traceback" not in first.communicate(timeout=30)[0]
    server.let_go.set()
    output = second.communicate(timeout=90)[0]
    assert (second.returncode, "Traceback" in output) == (0, False), output
    assert read_csv(tmp_path / "second.csv") == EXPECTED
    assert Counter(server.words) == Counter([*WORDS, "w3"])


def test_a_rerun_retries_failures_and_then_has_nothing_to_do(
    command, echo_batch, server, table_file, postgres_url, tmp_path
):
    table_file("word", *WORDS)
    server.refused = {"w7"}
    assert "1 of 10 rows failed" in command(*echo_batch(), "--store", postgres_url).err
    server.refused = set()
    for out in ("retried.csv", "late.csv"):
        assert command(*echo_batch(out), "--store", postgres_url).status == 0
        assert read_csv(tmp_path / out) == EXPECTED
    assert Counter(server.words) == Counter([*WORDS, "w7"])


def test_the_missing_extra_is_named(command, echo_batch, table_file, postgres_url, monkeypatch):
    monkeypatch.setitem(sys.modules, "dbos", None)
    table_file("word", "a")
    ran = command(*echo_batch(), "--store", postgres_url)
    assert (ran.status, 'pip install ".[queue]"' in ran.err) == (1, True)


def test_a_batch_runs_through_pgbouncer(command, echo_batch, table_file, pooled_url, tmp_path):  # noqa: F811
    table_file("word", *WORDS)
    ran = command(*echo_batch(), "--store", pooled_url)
    assert ran.status == 0, ran.err
    assert read_csv(tmp_path / "out.csv") == EXPECTED
