import sys
from textwrap import dedent

import pytest

from autograms_sheet.authoring.made import save_made
from autograms_sheet.compiler.files import compile_file
from autograms_sheet.runtime.loading import load_graph
from tests.conftest import Chat


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def python_file(tmp_path):
    """The source's first line is line 2 of the file, below the import."""

    def write(source, name="agent.py"):
        text = "from autograms_sheet import *\n" + dedent(source).lstrip("\n")
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def _started(graph, decisions, generations, **options):
    talk = Chat(graph, **options)
    return talk.take(talk.interpreter.start(), decisions, generations)


@pytest.fixture
def from_file(python_file):
    """A conversation with a .py agent, after its opening turn."""
    return lambda source, **options: _started(load_graph(python_file(source))[0], (), (), **options)


@pytest.fixture(params=["file", "workbook"])
def graph_of(request, python_file, tmp_path):
    """Runs a test twice: on the .py file, and on the workbook that it compiles to."""

    def build(source):
        path = python_file(source)
        if request.param == "workbook":
            save_made(compile_file(path, for_sheet=True), path := tmp_path / "agent.xlsx")
        graph, warnings = load_graph(path)
        assert [str(each) for each in warnings] == []
        return graph

    return build


@pytest.fixture
def talk(graph_of):
    return lambda source, decisions=(), generations=(): _started(graph_of(source), decisions, generations)
