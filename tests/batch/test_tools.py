"""Rows that act on the world do so once."""

import threading

import openpyxl
import pytest

from tests.batch.conftest import read_csv
from tests.llm.stand_in import Answer, Loopback

FLOW = """
    | name     | action | instruction | transitions |
    | order(n) | tool   | post(n=n)   |             |
    |          | python | 12 // n     | return      |
"""


class Shop(Loopback):
    """Takes every order, but does not answer order 3 until `let_go`."""

    def __init__(self):
        self.orders = []
        self.is_holding, self.let_go = threading.Event(), threading.Event()

    def answer(self, method, path, headers, body):
        self.orders.append(order := int(path.strip("/")))
        if order == 3:
            self.is_holding.set()
            self.let_go.wait(120)
        return Answer(b"{}")


@pytest.fixture
def shop():
    with Shop() as running:
        yield running
        running.let_go.set()


@pytest.fixture
def order_batch(shop, sheet_file, tmp_path):
    def arguments(flow=FLOW):
        tools = f"""
            | name | description     | kind | target                    | parameters |
            | post | Places an order | http | POST {shop.address}/{{n}} | n: integer |
        """
        sheet = sheet_file(flow, Tools=tools)
        return ["batch", sheet, tmp_path / "rows.csv", "--call", "order", "-o", tmp_path / "out.csv"]

    return arguments


def test_tools_need_leave(command, order_batch, shop, table_file, tmp_path):
    table_file("n", 4)
    ran = command(*order_batch())
    assert (ran.status, "--allow-tools" in ran.err, shop.orders) == (1, True, [])
    assert not list(tmp_path.glob("*out*"))


def test_a_retried_row_repeats_no_call_even_after_the_sheet_is_mended(
    command, order_batch, shop, table_file, tmp_path
):
    table_file("n", 4, 0, 4)
    assert command(*order_batch(), "--allow-tools").status == 1
    assert command(*order_batch(), "--allow-tools").status == 1
    assert command(*order_batch(FLOW.replace("12 // n", "12 * n")), "--allow-tools").status == 0
    assert sorted(shop.orders) == [0, 4, 4]
    assert [row[1] for row in read_csv(tmp_path / "out.csv")[1:]] == ["48", "0", "48"]


def test_restart_makes_the_calls_again(command, order_batch, shop, table_file):
    table_file("n", 0)
    for _ in range(2):
        command(*order_batch(), "--allow-tools", "--restart")
    assert shop.orders == [0, 0]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_call_cut_off_by_a_crash_is_reported_and_not_repeated(
    command, start, order_batch, shop, table_file, tmp_path, request, is_shared
):
    table_file("n", 2, 3, 4)
    options = ["--allow-tools", *(["--store", request.getfixturevalue("postgres_url")] if is_shared else [])]
    process = start(*order_batch(), *options, "--parallel", 1)
    assert shop.is_holding.wait(60)
    process.kill()
    process.wait()
    assert command(*order_batch(), *options).status == 1
    _, first, cut_off, last = read_csv(tmp_path / "out.csv")
    assert (first[1], "in doubt" in cut_off[2], last[1], sorted(shop.orders)) == ("6", True, "3", [2, 3, 4])


def test_rows_written_to_a_table_outlive_the_batch(command, sheet_file, table_file, tmp_path):
    sheet = sheet_file(
        "| name | action | instruction | transitions |\n| log(n) | tool | append_row(Log, seen=n) | return n |",
        Log="| seen |\n| 1 |",
    )
    ran = command("batch", sheet, table_file("n", 7, 8), "--call", "log", "-o", tmp_path / "out.csv")
    assert (ran.status, "out.csv.progress" in ran.err) == (0, True), ran.err
    command("export", "--store", tmp_path / "out.csv.progress", "-o", tmp_path / "log.xlsx")
    cells = {
        cell for tab in openpyxl.load_workbook(tmp_path / "log.xlsx") for row in tab.values for cell in row
    }
    assert {"seen", 7, 8} <= cells


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_batch_that_is_being_worked_on_is_not_restarted(
    command, start, order_batch, shop, table_file, tmp_path, request, is_shared
):
    table_file("n", 2, 3)
    store = request.getfixturevalue("postgres_url") if is_shared else tmp_path / "work.db"
    arguments = [*order_batch(), "--allow-tools", "--store", store, "--parallel", 1, "--restart"]
    process = start(*arguments)
    assert shop.is_holding.wait(60)
    ran = command(*arguments, "-o", tmp_path / "second.csv")
    shop.let_go.set()
    assert (ran.status, "was not restarted" in ran.err) == (1, True)
    assert (process.wait(60), sorted(shop.orders)) == (0, [2, 3])
