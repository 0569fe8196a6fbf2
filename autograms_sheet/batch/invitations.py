"""Gives each row of a table a personal link."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress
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
CODE_HEADING = "invitation code"
_SENDING = ("sent to", "invitation", "invitation note")
_NAME = re.compile(r"[?&](?:invite|start)=(\w+)$")


class Invited(NamedTuple):
    new: int
    kept: int


def read_people(book: Book, graph: Graph, *, needs_values: bool = True) -> Inputs:
    listed = graph.settings.from_link
    people = read_inputs(book, Columns("A link", optional=graph.filled_by_link), graph.settings.locale)
    if people.faults:
        raise AutogramsError(next(iter(people.faults.values())))
    if not people.arguments:
        raise AutogramsError(f"{people.name} has no rows below its headings. Put one person in each row.")
    if needs_values and listed and people.arguments[0].keys().isdisjoint(listed):
        raise AutogramsError(
            f'{people.name} has no column that the setting "from link" names: {", ".join(listed)}. '
            f"Its columns are: {', '.join(people.shown.columns)}. Rename one."
        )
    return people


def _own_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Without those that an earlier run added."""
    added = _SENDING if {*_SENDING} <= {*map(fold, table.columns)} else ()
    return table.loc[:, [fold(heading) not in (HEADING, CODE_HEADING, *added) for heading in table.columns]]


def _earlier_tables(graph: Graph, people: Inputs, out: Path) -> list[Inputs]:
    """Those that an earlier run may have written: the table itself, and the file about to be replaced."""
    with suppress(AutogramsError):
        return [people, read_people(read_book(out), graph, needs_values=False)]
    return [people]


def earlier_codes(graph: Graph, people: Inputs, out: Path) -> set[str]:
    tables = (each.shown for each in _earlier_tables(graph, people, out))
    columns = (each.loc[:, [fold(heading) == CODE_HEADING for heading in each.columns]] for each in tables)
    return {code for each in columns for code in each.to_numpy().flat}


def _earlier_names(tables: list[Inputs]) -> dict[tuple[str, ...], deque[str]]:
    """By all of a row's other cells, so that a link never passes to a row that was typed over."""
    names: dict[tuple[str, ...], deque[str]] = defaultdict(deque)
    for shown in (table.shown for table in tables):
        links = shown.loc[:, [fold(heading) == HEADING for heading in shown.columns]]
        for cells, link in zip(_own_columns(shown).to_numpy(), links.to_numpy(), strict=True):
            names[tuple(cells)] += (found[1] for each in link if (found := _NAME.search(each)))
    return names


def link_names(
    graph: Graph, people: Inputs, database: Database, out: Path, wanted: Sequence[bool]
) -> tuple[list[str], int]:
    """Each wanted row's invitation, and how many are new.

    A row keeps the one that it has in the table, or in the file about to be replaced, while that fits.
    """
    agent, earlier = identify(graph, database), _earlier_names(_earlier_tables(graph, people, out))
    names: dict[str, None] = {}
    new = {}
    rows = zip(_own_columns(people.shown).to_numpy(), people.arguments, strict=True)
    with database.reading() as connection:
        for cells, values in compress(rows, wanted):
            unused = (each for each in earlier[tuple(cells)] if each not in names)
            if not (name := next((n for n in unused if invitation(connection, agent, n) == values), None)):
                new[name := new_name()] = values
            names[name] = None
    with database.transaction() as connection:
        add_invitations(connection, agent, new)
    in_order = iter(names)
    return [next(in_order) if is_wanted else "" for is_wanted in wanted], len(new)


def write_people(people: Inputs, added: Mapping[str, Sequence[str]], out: Path) -> None:
    """A column of the table's own that has an added one's name is kept beside it."""
    table = _own_columns(people.typed if out.suffix.lower() == ".xlsx" else people.shown)
    write_table(
        pd.concat([table, pd.DataFrame(added, table.index, dtype=object)], axis=1), out, "Invitations"
    )


def invite(graph: Graph, people: Inputs, database: Database, url: str, out: Path) -> Invited:
    names, new = link_names(graph, people, database, out, [True] * len(people.arguments))
    write_people(people, {HEADING: [f"{url}?invite={name}" for name in names]}, out)
    return Invited(new, len(names) - new)
