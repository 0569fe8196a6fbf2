"""The command line under other systems' habits and limits."""

import json
import os
import subprocess
import sys

import pytest

FORM = """
    | action     | instruction      | save as |
    | chat_exact | Your name?       | who     |
    | end        | Hello {{ who }}. |         |
"""
PROGRAM = [sys.executable, "-m", "autograms_sheet"]


def test_piped_text_is_utf_8_with_or_without_a_mark_whatever_the_code_page(sheet_file, script_file):
    out = subprocess.check_output(
        [*PROGRAM, "chat", sheet_file(FORM), "--json", "--model", script_file({}, {})],
        input="Łukasz\r\n".encode("utf-8-sig"),
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert json.loads(out.splitlines()[-1])["variables"] == {"who": "Łukasz"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_a_graph_is_drawn_within_4_gb_of_addresses(sheet_file, tmp_path):
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh"]
    subprocess.run([*limited, *PROGRAM, "graph", sheet_file(FORM), "-o", tmp_path / "g.svg"], check=True)
    assert "Your name?" in (tmp_path / "g.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (ImportError("DLL load failed while importing _harfbuzz"), "Visual C++"),
        (MemoryError(), "enough memory"),
    ],
)
def test_what_the_computer_lacks_is_said_plainly(command, sheet_file, monkeypatch, error, advice):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("autograms_sheet.runtime.loading.check_source", fail)
    ran = command("graph", sheet := sheet_file(FORM), "-o", sheet.with_suffix(".svg"))
    assert (ran.status, advice in ran.err) == (1, True)
