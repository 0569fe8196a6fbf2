import pytest
from typer.testing import CliRunner

from autograms_sheet.cli import make_app
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.util.resources import SAMPLE_SHEETS
from tests.draw.sheets import BOOKING, HEADER


def run(tmp_path, tabs, output):
    write_tabs(tabs, tmp_path / "agent.xlsx")
    return CliRunner().invoke(
        make_app(), ["graph", str(tmp_path / "agent.xlsx"), "-o", str(tmp_path / output)]
    )


@pytest.mark.parametrize(
    ("name", "beginning"),
    [
        ("a.png", b"\x89PNG"),
        ("a.svg", b"<svg"),
        ("a.pdf", b"%PDF"),
        ("a.html", b"<!doctype"),
        ("a.dot", b"digraph"),
        ("a.mmd", b"---"),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, name, beginning):
    result = run(tmp_path, BOOKING, name)
    assert (result.exit_code, result.stderr) == (0, "")
    assert (tmp_path / name).read_bytes().startswith(beginning)


def test_another_suffix_is_wrong_usage(tmp_path):
    result = run(tmp_path, BOOKING, "a.jpg")
    assert result.exit_code == 2
    assert '"a.jpg" must end in one of .png' in result.stderr


def test_a_sheet_with_errors_is_not_drawn(tmp_path):
    result = run(tmp_path, {"Flow": [HEADER, ["hello", "chat", "Talk.", "nowhere"]]}, "a.svg")
    assert result.exit_code == 1
    assert 'Flow!D2: There is no row named "nowhere"' in result.stderr
    assert not (tmp_path / "a.svg").exists()


def test_a_missing_folder_is_named(tmp_path):
    result = run(tmp_path, BOOKING, "absent/a.svg")
    assert result.exit_code == 1
    assert "There is no folder" in result.stderr


@pytest.mark.parametrize("sample", sorted(SAMPLE_SHEETS.glob("*.xlsx")), ids=lambda path: path.stem)
def test_every_sample_is_drawn(sample, tmp_path):
    result = CliRunner().invoke(make_app(), ["graph", str(sample), "-o", str(tmp_path / "a.svg")])
    assert (result.exit_code, result.stderr) == (0, "")
    assert "data-node" in (tmp_path / "a.svg").read_text(encoding="utf-8")
