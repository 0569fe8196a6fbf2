import pytest

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.read import read_book


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.xlsx"


@pytest.fixture
def design(command, script_file, out):
    """Runs `design --json`. Each of the `attempts` is what the model gives in one turn of the designer."""

    def run(request, *attempts, source=None):
        turns = [{"generations": each if isinstance(each, list) else [each]} for each in attempts]
        options = ["--from", source] if source else []
        return command("design", request, "-o", out, "--json", "--model", script_file(*turns), *options)

    return run


@pytest.fixture
def replies(command, script_file, out):
    """What the written agent says. A message may come with the row that the model would choose for it."""

    def talk(*messages):
        pairs = [each if isinstance(each, tuple) else (each,) for each in messages]
        turns = [{"decisions": pair[1:], "generations": ["Some words."] * 2} for pair in [("",), *pairs]]
        ran = command("chat", out, "--json", "--model", script_file(*turns), say=[pair[0] for pair in pairs])
        assert ran.status == 0, ran.lines
        return [line["reply"] for line in ran.lines]

    return talk


@pytest.fixture
def written(out):
    def read():
        assert load_graph(out)[1] == []
        return {tab.name: [list(row.cells) for row in tab.rows()] for tab in read_book(out).tabs}

    return read
