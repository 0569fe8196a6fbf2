"""Running the same command again."""

import signal
import sys
import threading

import pytest

from tests.batch.conftest import ECHO, read_csv


def results(path):
    return [row[-2] for row in read_csv(path)[1:]]


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_stopped_run_goes_on_from_where_it_was(
    command, start, echo_batch, server, table_file, tmp_path, how
):
    if how == "interrupt" and sys.platform == "win32":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    table_file("word", *"abcde")
    server.held = {"c"}
    process = start(*echo_batch(), "--parallel", 1)
    assert server.is_holding.wait(60)
    assert "Another batch is writing" in command(*echo_batch()).err
    process.kill() if how == "kill" else process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=30)[0]
    assert ("run the same command again" in output, "Traceback" in output) == (how == "interrupt", False)
    server.held = set()
    ran = command(*echo_batch())
    assert (ran.status, "Already done: 2 of 5 rows" in ran.err) == (0, True)
    assert (results(tmp_path / "out.csv"), sorted(server.words)) == (list("ABCDE"), list("abccde"))
    assert [path.name for path in tmp_path.glob("*out*")] == ["out.csv"]


@pytest.fixture
def failed_once(command, echo_batch, server, table_file):
    table_file("word", *"abc")
    server.refused = {"b"}
    assert command(*echo_batch()).status == 1
    server.refused, server.words = set(), []


def test_only_failed_rows_are_tried_again(failed_once, command, echo_batch, server, tmp_path):
    assert command(*echo_batch()).status == 0
    assert (server.words, results(tmp_path / "out.csv")) == (["b"], list("ABC"))


def test_edited_and_new_rows_are_done_and_moved_ones_kept(
    failed_once, command, echo_batch, server, table_file, tmp_path
):
    table_file("word", *"cxaa")
    command(*echo_batch())
    assert (sorted(server.words), results(tmp_path / "out.csv")) == (["a", "x"], list("CXAA"))


@pytest.mark.parametrize("change", ["instruction", "setting", "model", "restart"])
def test_no_result_outlives_a_change(failed_once, command, echo_batch, server, sheet_file, change):
    if change == "instruction":
        sheet_file(ECHO.replace("<{{", "Say <{{"))
    if change == "setting":
        sheet_file(ECHO, settings={"temperature": "1"})
    command(
        *echo_batch(model="other" if change == "model" else "echo"), *["--restart"] * (change == "restart")
    )
    assert sorted(server.words) == list("abc")


def test_no_result_outlives_a_change_to_an_import(command, sheet_file, table_file, tmp_path):
    library = "| name | action | instruction | transitions |\n| share(n) | python | {} // n | return |"
    sheet = sheet_file(ECHO, settings={"import": "library.xlsx"})
    for total in (12, 24):
        sheet_file(library.format(total), name="library.xlsx")
        command("batch", sheet, table_file("n", 4, 0), "--call", "share", "-o", tmp_path / "out.csv")
        assert results(tmp_path / "out.csv") == [str(total // 4), ""]


@pytest.mark.parametrize("has_store", [False, True])
def test_a_finished_batch_is_remembered_only_by_a_store(
    command, echo_batch, server, table_file, tmp_path, has_store
):
    table_file("word", "a")
    for _ in range(2):
        assert command(*echo_batch(), *["--store", tmp_path / "work.db"] * has_store).status == 0
    assert len(server.words) == (1 if has_store else 2)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_forget_deletes_the_results_of_old_batches(
    command, echo_batch, server, table_file, tmp_path, request, kind
):
    store = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "work.db"
    table_file("word", "private")
    for days, times_asked in ((1, 1), (0, 1), (0, 2)):
        assert command(*echo_batch(), "--store", store).status == 0
        assert len(server.words) == times_asked
        assert command("forget", "--store", store, "--older-than", days).status == 0
    assert not any(b"PRIVATE" in file.read_bytes() for file in tmp_path.glob("work.db*"))


def test_next_months_table_is_a_new_batch(command, echo_batch, server, table_file, tmp_path):
    for words in ("ab", "ac"):
        table_file("word", *words)
        command(*echo_batch(), "--store", tmp_path / "work.db")
    assert sorted(server.words) == list("aabc")


def test_results_survive_a_destination_that_cannot_be_saved(
    command, echo_batch, server, table_file, tmp_path
):
    table_file("word", "a")
    echo = server.rule
    server.rule = lambda request: (tmp_path / "out.csv").mkdir() or echo(request)
    assert "cannot be saved" in command(*echo_batch()).err
    (tmp_path / "out.csv").rmdir()
    assert command(*echo_batch()).status == 0
    assert (server.words, results(tmp_path / "out.csv")) == (["a"], ["A"])


def test_rows_run_at_once_up_to_the_cap_and_come_out_in_order(
    command, echo_batch, server, table_file, tmp_path
):
    table_file("word", *"abcdefghi")
    echo, under_way, crowds, three = server.rule, [], [], threading.Barrier(3, timeout=30)

    def answer_in_threes(request):
        under_way.append(request)
        crowds.append(len(under_way))
        three.wait()
        under_way.remove(request)
        return echo(request)

    server.rule = answer_in_threes
    command(*echo_batch(), "--parallel", 3)
    assert (max(crowds), results(tmp_path / "out.csv")) == (3, list("ABCDEFGHI"))
