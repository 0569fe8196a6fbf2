import shutil
import socket

import pytest

from autograms_sheet import AutogramsError, GraphBuilder, load
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.util.blocking import wait_for
from tests.store.conftest import place, postgres_url  # noqa: F401

HIRE = """
    | name | action     | instruction                                                                     | save as | on error |
    | pick | chat_exact | Which boat?                                                                     | boat    |          |
    |      | tool       | update_row(Boats, where={"boat": boat, "hirer": ""}, values={"hirer": "taken"}) |         | gone     |
    |      | end        | It is yours.                                                                    |         |          |
    | gone | end        | Already hired.                                                                  |         |          |
"""
REWRITTEN = (
    HIRE.replace("Which boat?", "Your pick?").replace("It is yours.", "Done.").replace('"taken"', '"out"')
)
BOATS = "| boat | hirer |\n| Heron | |\n| Tern | |"


@pytest.fixture
def boats(sheet_file):
    def write(name="boats.xlsx", flow=HIRE, **settings):
        settings = {"title": "Boat hire"} | {key.replace("_", " "): each for key, each in settings.items()}
        return sheet_file(flow, name, Boats=BOATS, settings=settings)

    return write


@pytest.fixture
def is_known(tmp_path, boats):
    """Heron is hired through boats.xlsx. Tells whether another source sees the hire and its conversation."""

    def check(source):
        with load(source, store=tmp_path / "store.db") as agent:
            is_hired = agent.start().send("Heron").reply == "Already hired."
            assert (agent._agent.id == "Boat hire") == is_hired
            return is_hired

    with load(boats(), store=tmp_path / "store.db") as agent:
        assert agent.session("ann").send("Heron").reply == "It is yours."
    return check


def test_a_title_is_only_a_label(boats, place):  # noqa: F811
    with load(boats(), store=place) as agent:
        agent.session("ann").send("Heron")
    with load(boats(title="Boat hire 2"), store=place) as agent:
        assert (agent.session("ann").reply, agent.start().send("Heron").reply) == (
            "It is yours.",
            "Already hired.",
        )


def test_a_workbook_can_be_moved_renamed_retitled_and_edited_at_once(is_known, boats, tmp_path):
    (tmp_path / "boats.xlsx").unlink()
    (tmp_path / "new").mkdir()
    assert is_known(boats("new/hire.xlsx", HIRE.replace("Which boat?", "Which one?"), title="Other"))


def test_a_rewritten_workbook_is_the_same_in_the_same_place(is_known, boats):
    assert is_known(boats(flow=REWRITTEN))


def test_a_workbook_that_is_rewritten_while_it_runs_is_known_when_it_has_moved(is_known, boats, tmp_path):
    with load(path := boats(), store=tmp_path / "store.db") as agent:
        reloader = Reloader(agent._agent, str(path), [])
        boats(flow=REWRITTEN, title="New")
        assert wait_for(reloader.switch_to(reloader.read()))
    assert is_known(path.rename(tmp_path / "moved.xlsx"))


@pytest.mark.parametrize("other", [{"flow": REWRITTEN}, {"title": "North shore"}, {"agent_id": "north"}])
def test_another_workbook_is_kept_apart(is_known, boats, other):
    assert not is_known(boats("north.xlsx", **other))
    assert is_known(boats())


def test_a_copy_that_may_be_either_is_asked_about(is_known, boats):
    with pytest.raises(AutogramsError, match=r'boats\.xlsx.*"agent id".*value "Boat hire"'):
        is_known(boats("boats v2.xlsx"))
    assert is_known(boats("boats v2.xlsx", agent_id="Boat hire"))


def test_servers_with_one_sheet_share(is_known, boats, tmp_path, monkeypatch):
    (tmp_path / "second").mkdir()
    assert is_known(shutil.copy(boats(), tmp_path / "second"))
    monkeypatch.setattr(socket, "gethostname", lambda: "a new container")
    assert is_known(boats(flow=HIRE.replace("Which boat?", "Which one?")))
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    with pytest.raises(AutogramsError, match="agent id"):
        is_known(boats(title="Somebody else's"))


def test_naming_an_agent_loses_nothing_and_lets_others_share_it(is_known, boats):
    assert is_known(boats(agent_id="harbour"))
    assert is_known(boats("any.xlsx", REWRITTEN, title="Any", agent_id="harbour"))


def test_a_workbook_that_takes_another_s_file_name_takes_nothing_else(is_known, boats, tmp_path):
    moved = boats().rename(tmp_path / "old.xlsx")
    flow = REWRITTEN.replace("| gone | end        | Already hired.", "| gone | end        | Sorry.")
    assert not is_known(boats(flow=flow, title="Canoes"))
    assert is_known(moved)


def test_another_agent_s_conversation_is_not_gone_on_with(is_known, boats, tmp_path):
    agent = load(boats("north.xlsx", title="North"), store=tmp_path / "store.db")
    with agent, pytest.raises(AutogramsError, match="another agent"):
        agent.session("ann")


def test_an_agent_built_in_a_program_is_known_by_its_title_and_rows(tmp_path):
    def agent_id(title, *texts):
        builder = GraphBuilder(title=title)
        for text in texts:
            builder.add_node(action="chat_exact", instruction=text)
        with load(builder, store=tmp_path / "store.db") as agent:
            return agent.start() and agent._agent.id

    assert [agent_id("A", *"xyz"), agent_id("A", *"xyw"), agent_id("B", *"xyz")] == ["A", "A", "B"]
