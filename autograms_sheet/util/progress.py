"""Signs of life on standard error, so that standard output holds only results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

Advance = Callable[[int], None]


@cache
def console() -> "Console":
    """Spinners and bars only stack neatly when they share one console."""
    from rich.console import Console

    return Console(stderr=True, highlight=False)


def announce(text: str) -> None:
    console().print(text, markup=False, emoji=False, soft_wrap=True)


def readable_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


@contextmanager
def progress(description: str, total: int, *, in_bytes: bool = False) -> Iterator[Advance]:
    """A bar in a terminal, and a line for each quarter of the work anywhere else."""
    if not console().is_interactive:
        yield _plain_lines(description, total)
        return

    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.DownloadColumn() if in_bytes else bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=console(), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def _plain_lines(description: str, total: int) -> Advance:
    done = quarters_shown = 0
    announce(f"{description}...")

    def advance(amount: int) -> None:
        nonlocal done, quarters_shown
        done += amount
        quarters = min(4 * done // max(total, 1), 4)
        if quarters > quarters_shown:
            quarters_shown = quarters
            announce(f"{description}: {25 * quarters}%")

    return advance
