import shutil
from pathlib import Path

import pytest
from sqlalchemy import func, select

from autograms_sheet import load
from autograms_sheet.store import reports, schema
from autograms_sheet.store.database import Database
from autograms_sheet.store.search import summaries
from tests.engine.test_sheet_edits import HEIGHT, HELLO, SIZE, WIDTH, sheet

FIRST = [WIDTH, HEIGHT, SIZE]


@pytest.fixture
def opened(sheet_file, place):
    return lambda *rows: load(sheet_file(sheet(*rows)), store=place)


def counted(connection):
    [agent] = reports.agents(connection)
    return {row["node"]: (row["visits"], row["stopped"]) for row in reports.row_counts(connection, agent)}


def test_counts_and_trails_stay_with_their_rows(opened, place):
    with opened(*FIRST) as agent:
        for name in "ab":
            agent.session(name).send("40")
    with opened(HELLO, WIDTH, "tall" + HEIGHT, SIZE) as agent:
        assert agent.session("a").send("90").reply == "40 by 90"
    with Database(place).reading() as connection:
        assert counted(connection) == {"Flow+1": (0, 0), "Flow+2": (2, 0), "tall": (2, 1), "tall+1": (1, 0)}
        a, b = reports.conversations(connection, 0, 10)
        assert b["waiting_at"] == summaries(connection, [b["id"]], 0)[0]["waiting_at"] == "tall"
        for each, path in ((a, ["Flow+2", "tall", "tall+1"]), (b, ["Flow+2", "tall"])):
            steps = [step for turn in reports.steps_by_turn(connection, each["id"]) for step in turn["steps"]]
            assert [step["node"] for step in steps if step["kind"] == "row"] == path
        assert connection.execute(select(func.count()).select_from(schema.flows)).scalar() == 2


def test_a_deleted_rows_counts_do_not_pass_to_the_row_that_has_its_id(opened, place):
    with opened(*FIRST) as agent:
        agent.session("a")
    with opened(HEIGHT, "| end"), Database(place).reading() as connection:
        assert counted(connection) == {"Flow+1": (0, 0), "Flow+2": (0, 0), "Flow+1 (removed)": (1, 1)}


def test_two_servers_on_different_versions_take_turns(opened):
    depth = "| ask | Depth? | depth | integer"
    with (
        opened(WIDTH, HEIGHT, depth, SIZE) as old,
        opened(HELLO, WIDTH.replace("width", "w"), HEIGHT, depth, SIZE.replace("width", "w")) as new,
    ):
        assert old.session("a").send("40").reply == "Height?"
        assert new.session("a").send("90").variables == {"w": 40, "height": 90}
        assert old.session("a").send("5").reply == "40 by 90"


def test_a_row_is_followed_through_the_versions_that_the_store_has_seen(opened):
    with opened(*FIRST) as agent:
        agent.session("a").send("40")
    opened("| ask | How far across? | width | integer", HEIGHT, SIZE).close()
    with opened("| ask | How far across? | w | integer", HEIGHT, SIZE.replace("width", "w")) as agent:
        saved = agent.session("a").to_json()
        assert agent.session("a").send("90").reply == "40 by 90"
    with opened(HELLO, *FIRST) as agent:
        assert agent.resume(saved).send("90").reply == "40 by 90"


def test_a_store_in_format_1_goes_on_in_an_edited_sheet(tmp_path):
    folder = Path(shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format_1", tmp_path / "copy"))
    flow, store = folder / "agent" / "Flow.csv", folder / "store.db"
    text = flow.read_text(encoding="utf-8")
    for row in (",local_function", ",ask,Is"):
        text = text.replace(f"\n{row}", f"\n,say,New.,,,,,\n{row}")
    flow.write_text(text, encoding="utf-8")
    with load(folder / "agent", store=store, allow_self_modify=True) as agent:
        with Database(store).reading() as connection:
            assert counted(connection)["pick_day()+2"][1] == 1
        assert agent.session("halfway").send("yes").reply.startswith("Zoë comes on 2030-05-06. Visits: 3.")
