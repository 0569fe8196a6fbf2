import sys

from autograms_sheet.util.python_process import run_python


def test_modules_are_found_where_this_process_finds_them(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("print('found')", encoding="ascii")
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path / "not text", str(tmp_path)])
    assert run_python("-c", "import only_here").stdout.strip() == b"found"
