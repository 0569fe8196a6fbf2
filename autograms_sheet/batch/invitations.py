"""Gives each row of a table a personal link."""

import re
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from autograms_sheet.batch.results import write_table
from autograms_sheet.batch.table import Columns, Inputs, read_inputs
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, fold
from autograms_sheet.runtime.conversation import new_name
from autograms_sheet.runtime.identity import identify
from autograms_sheet.sheets.cells import Book
from autograms_sheet.sheets.read import read_book
from autograms_sheet.store.database import Database
from autograms_sheet.store.invitations import add_invitations, invitation

HEADING = "personal link"
_NAME = re.compile(r"[?&]invite=(\w+)$")


class Invited(NamedTuple):
    new: int
    kept: int


def read_people(book: Book, graph: Graph) -> Inputs:
    listed = graph.settings.from_link
    people = read_inputs(book, Columns("A link", optional=graph.filled_by_link), graph.settings.locale)
    if people.faults:
        raise AutogramsError(next(iter(people.faults.values())))
    if not people.arguments:
        raise AutogramsError(f"{people.name} has no rows below its headings. Put one person in each row.")
    if listed and people.arguments[0].keys().isdisjoint(listed):
        raise AutogramsError(
            f'{people.name} has no column that the setting "from link" names: {", ".join(listed)}. '
            f"Its columns are: {', '.join(people.shown.columns)}. Rename one."
        )
    return people


def _without_links(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, [fold(heading) != HEADING for heading in table.columns]]


def _earlier_names(tables: list[Inputs]) -> dict[tuple[str, ...], deque[str]]:
    """By all of a row's other cells, so that a link never passes to a row that was typed over."""
    names: dict[tuple[str, ...], deque[str]] = defaultdict(deque)
    for shown in (table.shown for table in tables):
        links = shown.loc[:, [fold(heading) == HEADING for heading in shown.columns]]
        for cells, link in zip(_without_links(shown).to_numpy(), links.to_numpy(), strict=True):
            names[tuple(cells)] += (found[1] for each in link if (found := _NAME.search(each)))
    return names


def invite(graph: Graph, people: Inputs, database: Database, url: str, out: Path) -> Invited:
    """A row keeps the link that it has in the table, or in the file about to be replaced, while that fits."""
    tables = [people]
    with suppress(AutogramsError):
        tables.append(read_people(read_book(out), graph))
    agent, earlier = identify(graph, database), _earlier_names(tables)
    names: dict[str, None] = {}
    new = {}
    with database.reading() as connection:
        for cells, values in zip(_without_links(people.shown).to_numpy(), people.arguments, strict=True):
            unused = (each for each in earlier[tuple(cells)] if each not in names)
            if not (name := next((n for n in unused if invitation(connection, agent, n) == values), None)):
                new[name := new_name()] = values
            names[name] = None
    with database.transaction() as connection:
        add_invitations(connection, agent, new)
    table = _without_links(people.typed if out.suffix.lower() == ".xlsx" else people.shown)
    write_table(table.assign(**{HEADING: [f"{url}?invite={name}" for name in names]}), out, "Invitations")
    return Invited(len(new), len(names) - len(new))
