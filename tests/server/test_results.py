import asyncio
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

from autograms_sheet import load
from autograms_sheet.problems import AutogramsError
from autograms_sheet.server import results
from autograms_sheet.server.results import Results
from autograms_sheet.store import inbox
from autograms_sheet.store.async_store import AsyncStore
from autograms_sheet.store.deleting import forget
from autograms_sheet.store.inbox import Origin
from autograms_sheet.store.incidents import Incident, Kind
from tests.server.conftest import until
from tests.server.sheets import COUNTER
from tests.store.conftest import place  # noqa: F401


def contents(path):
    with zipfile.ZipFile(path) as package:
        return b"".join(map(package.read, package.namelist())).decode()


def test_the_workbook_follows_the_store_and_drops_what_is_forgotten(serve, place, tmp_path, monkeypatch):  # noqa: F811
    # Only forgetting may cut this rest short.
    monkeypatch.setattr(results, "REST", 1000)
    monkeypatch.setattr(results, "SECONDS_BETWEEN_LOOKS", 0.05)
    first, path = serve(COUNTER, store=place), tmp_path / "results.xlsx"
    first.send(gone := first.start(), "xylophone")
    served = serve(first.source, store=place, results=Results(path, place, first.agent.id))
    until(path.exists)
    assert "xylophone" in contents(path) and "Summary" in openpyxl.load_workbook(path)
    served.send(served.start(), "=1+1")
    assert served.operator.delete(f"/api/sessions/{gone}").is_success
    until(lambda: "xylophone" not in contents(path))
    [cell] = [
        cell for row in openpyxl.load_workbook(path)["Transcripts"] for cell in row if cell.value == "=1+1"
    ]
    assert cell.data_type == "s"


@pytest.fixture
def kept(sheet_file, tmp_path, monkeypatch):
    """Results that are looked at on demand. `made` has the mark of each workbook, which is an empty one."""
    made, path, place = [], tmp_path / "results.xlsx", str(tmp_path / "store.db")  # noqa: F811

    async def replace(self, mark):
        made.append(mark)
        with zipfile.ZipFile(path, "w") as package:
            package.comment = mark.encode()

    monkeypatch.setattr(Results, "_replace", replace)
    monkeypatch.setattr(results, "REST", 0)
    with load(sheet_file(COUNTER), store=place) as agent, closing(AsyncStore(place)) as store:
        keeper = Results(path, place, "agent")

        def look(keeper=keeper):
            asyncio.run(keeper.update(SimpleNamespace(store=store)))
            return len(made)

        yield SimpleNamespace(look=look, path=path, place=place, send=agent.session("a").send, store=store)


def test_it_is_made_again_only_when_something_has_changed(kept):
    assert (kept.look(), kept.look(), kept.look(Results(kept.path, kept.place, "agent"))) == (1, 1, 1)
    for number, change in enumerate(
        (lambda: kept.send("hi"), kept.path.unlink, lambda: forget(kept.store.database, "a")), start=2
    ):
        change()
        assert (kept.look(), kept.look()) == (number, number)


def test_while_excel_holds_it_that_is_said_once_and_nothing_is_made(kept, monkeypatch, caplog):
    def as_on_windows(path, mode="r", *rest, opener=Path.open, **options):
        if path == kept.path and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return opener(path, mode, *rest, **options)

    kept.look()
    kept.send("hi")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", as_on_windows)
        assert (kept.look(), kept.look(), caplog.text.count("open in Excel")) == (1, 1, 1)
    assert kept.look() == 2


def test_what_someone_has_saved_over_it_is_left_alone(kept, caplog):
    kept.look()
    openpyxl.Workbook().save(kept.path)
    theirs = kept.path.read_bytes()
    kept.send("hi")
    assert (kept.look(), kept.look(), caplog.text.count("has been edited")) == (1, 1, 1)
    assert kept.path.read_bytes() == theirs
    kept.path.rename(kept.path.with_name("mine.xlsx"))
    assert kept.look() == 2


def test_it_takes_over_an_export_but_not_another_agent_s_results(kept, command):
    assert command("export", "--store", kept.place, "-o", kept.path).status == 0
    assert kept.look() == 1
    with pytest.raises(AutogramsError, match="another agent"):
        Results(kept.path, kept.place, "other")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("agent.xlsx", "not an export"), ("results.csv", "must end in .xlsx"), ("no/results.xlsx", "no folder")],
)
def test_a_file_that_is_not_for_results_stops_the_start(command, sheet_file, tmp_path, name, complaint):
    before = (sheet := sheet_file(COUNTER)).read_bytes()
    ran = command("serve", sheet, "--store", tmp_path / "store.db", "--port", 0, "--results", tmp_path / name)
    assert ran.status and complaint in ran.err and sheet.read_bytes() == before


def test_a_failed_turn_counts_as_a_change(kept):
    kept.look()
    with kept.store.database.transaction() as connection:
        inbox.record(
            connection, Origin("agent", "a", 1, "web", 1, ""), [Incident(Kind.FAILED, "hello", "hi")]
        )
    assert (kept.look(), kept.look()) == (2, 2)
