import pytest

from autograms_sheet.authoring.xlsform.sheet import sheet_of
from autograms_sheet.graph.build import build_graph
from autograms_sheet.sheets.cells import Book, Tab
from tests.conftest import Chat
from tests.tables import grid

COLOURS = """
    | list_name | name  | label | warm |
    | colours   | r     | Red   | yes  |
    | colours   | o     | Amber | yes  |
    | colours   | b     | Blue  | no   |
    | scores    | 0     | Never |      |
    | scores    | 2     | Often |      |
"""


@pytest.fixture
def convert(tmp_path):
    def run(survey, choices=COLOURS, **tabs):
        tables = {"survey": survey, "choices": choices, **tabs}
        return sheet_of(Book("form", [Tab.of(name, grid(each)) for name, each in tables.items()], tmp_path))

    return run


@pytest.fixture
def fill_in(convert):
    """Holds a conversation with the converted form. `said` is all that the agent said."""

    def run(survey, *answers, **tabs):
        sheet, remarks = convert(survey, **tabs)
        graph, problems = build_graph(Book("form", [Tab.of(*each) for each in sheet.items()]))
        assert [str(each) for each in problems] == []
        talk = Chat(graph)
        talk.remarks = [str(each) for each in remarks]
        talk.said = [talk.take(talk.interpreter.start()).reply]
        talk.said += [talk.send(answer).reply for answer in answers]
        return talk

    return run
