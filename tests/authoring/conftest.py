import pytest
from typer.testing import CliRunner

from autograms_sheet.cli import make_app


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(make_app(), [str(each) for each in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
