from pathlib import Path

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.tasks.scripted import ScriptedModel

FLOW = """
    | action | instruction |
    | end    | Hello.      |
"""


def test_a_sheet_that_was_locked_while_it_was_saved_is_read_when_it_is_let_go(sheet_file, monkeypatch):
    path, real_open = sheet_file(FLOW), Path.open

    def locked(file, *arguments, **options):
        if file == path:
            raise PermissionError(13, "The process cannot access the file")
        return real_open(file, *arguments, **options)

    with open_agent(load_graph(path)[0], ScriptedModel([])) as agent:
        reloader = Reloader(agent, str(path), [])
        sheet_file(FLOW.replace("Hello", "Good morning"))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", locked)
            assert reloader.has_changed()
            assert reloader.read() is None
            assert not reloader.has_changed()
        assert reloader.has_changed()
        assert reloader.read() is not None
        assert not reloader.has_changed()
