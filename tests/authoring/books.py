"""Sheets written as tables in a test, and short ways to look at them."""

from pathlib import Path

import openpyxl

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.read import read_book
from autograms_sheet.sheets.write import write_tabs

SAMPLES = ["clinic_booking", "quiz", "recruiter_screen", "starter", "support_triage", "tutor"]
HELLO = """
    | name  | action | instruction |
    | hello | end    | Hi          |
"""


def grid_of(table):
    if not isinstance(table, str):
        return table
    return [[cell.strip() for cell in line.strip()[1:-1].split("|")] for line in table.strip().splitlines()]


def write(path, **tabs):
    write_tabs({name: grid_of(table) for name, table in tabs.items()}, Path(path))
    return Path(path)


def edit(path, change):
    workbook = openpyxl.load_workbook(path)
    change(workbook)
    workbook.save(path)


def cells(source):
    return {tab.name: [list(row.cells) for row in tab.rows()] for tab in read_book(source).tabs}


def graph_of(source):
    return load_graph(source)[0]
