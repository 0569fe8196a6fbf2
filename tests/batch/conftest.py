import csv
import subprocess
import sys
import threading

import pytest

from tests.llm.stand_in import StandIn
from tests.postgres import postgres_url  # noqa: F401

ECHO = """
    | name       | action  | instruction    | transitions |
    | echo(word) | thought | <{{ word }}>   | return      |
"""


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


class EchoServer(StandIn):
    """Says the word back in capitals. Words in `refused` fail; those in `held` wait for `let_go`."""

    def __init__(self):
        super().__init__()
        self.words, self.refused, self.held = [], set(), set()
        self.is_holding, self.let_go = threading.Event(), threading.Event()
        self.rule = self._echo

    def _echo(self, request):
        word = request["messages"][-1]["content"].partition("<")[2].partition(">")[0]
        self.words.append(word)
        if word in self.held:
            self.is_holding.set()
            self.let_go.wait(120)
        # With nothing queued, the stand-in refuses.
        return None if word in self.refused else word.upper()


@pytest.fixture
def server():
    with EchoServer() as running:
        yield running
        running.let_go.set()


@pytest.fixture
def table_file(tmp_path):
    def write(*lines):
        (tmp_path / "rows.csv").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / "rows.csv"

    return write


@pytest.fixture
def echo_batch(sheet_file, server, tmp_path):
    """The arguments of a batch over rows.csv that asks the server once a row."""
    sheet = sheet_file(ECHO)
    return lambda out="out.csv", model="echo": [
        *("batch", sheet, tmp_path / "rows.csv", "--call", "echo", "-o", tmp_path / out),
        *("--model", model, "--base-url", server.url),
    ]


@pytest.fixture
def start():
    """Runs the command line in a process of its own."""
    started = []

    def run(*arguments):
        command = [sys.executable, "-m", "autograms_sheet", *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
