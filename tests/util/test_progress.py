import io

from rich.console import Console

from autograms_sheet.util import progress as module
from autograms_sheet.util.progress import announce, progress


def test_outside_a_terminal_there_are_a_few_plain_lines(capsys):
    announce("[red]:smile:")
    with progress("Copying", 1000) as advance:
        for _ in range(1000):
            advance(1)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines() == [
        "[red]:smile:",
        "Copying...",
        *(f"Copying: {n}%" for n in (25, 50, 75, 100)),
    ]


def test_a_bar_shows_beside_a_spinner(monkeypatch):
    terminal = Console(
        file=io.StringIO(), force_terminal=True, force_interactive=True, _environ={}, width=100
    )
    monkeypatch.setattr(module, "console", lambda: terminal)
    with terminal.status("Thinking"), progress("Copying [a]", 4_000_000, in_bytes=True) as advance:
        advance(1_000_000)
        announce("Redraw")
    assert all(text in terminal.file.getvalue() for text in ("Thinking", "Copying [a]", "4.0 MB"))
