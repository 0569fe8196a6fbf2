"""Sheets written as Markdown tables, so that a test reads like the sheet it is about."""

import re
from pathlib import Path

from autograms_sheet.sheets.cells import Book, Tab

SHARED = Path(__file__).parents[2] / "shared"


def grid(table):
    """`<br>` is a line break in a cell, and `\\|` a bar."""
    lines = [line.strip() for line in table.strip().splitlines()]
    return [
        [
            cell.strip().replace("<br>", "\n").replace("\\|", "|")
            for cell in re.split(r"(?<!\\)\|", line)[1:-1]
        ]
        for line in lines
    ]


def grids(flow, settings=None, **tabs):
    """`settings` is a dict; any other keyword is a tab's name."""
    found = {"Flow": grid(flow), **{name: grid(table) for name, table in tabs.items()}}
    if settings:
        found["Settings"] = [["setting", "value"], *([name, str(value)] for name, value in settings.items())]
    return found


def book(flow, settings=None, **tabs):
    return Book("agent", [Tab.of(name, rows) for name, rows in grids(flow, settings, **tabs).items()])
