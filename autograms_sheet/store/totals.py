"""Running totals over an agent's conversations, which take no longer to read as the store grows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import totals
from autograms_sheet.store.versions import LatestIds

# How a conversation stands. Each is a figure too, counted at the row where the conversation is.
STANDINGS = ("finished", "left", "talking", "with a person")
# The author's own conversations.
TRIES = ("studio", "terminal")
# Begins the figures of a saved sheet, whose `version` is its number.
_OF_SHEET = "sheet "


class Tally(NamedTuple):
    """What one conversation adds to the totals. `checksum` changes whenever it is saved.

    `sheet` is the number of the save that it began in, or 0.
    """

    agent: str
    version: str
    is_try: bool
    standing: str
    waiting_at: str
    reached: list[str]
    misunderstood: dict[str, int]
    checksum: int
    sheet: int

    def dumps(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    def figures(self) -> Iterable[tuple[str, str, int]]:
        yield self.standing, self.waiting_at, 1
        yield from (("reached", node, 1) for node in self.reached)
        yield from (("misunderstood", node, times) for node, times in self.misunderstood.items())
        yield "checksum", "", self.checksum

    def sheet_keys(self) -> Iterable[tuple[Any, ...]]:
        for figure in (self.standing, *(["misunderstood"] if self.misunderstood else [])):
            if self.sheet:
                yield self.agent, str(self.sheet), self.is_try, _OF_SHEET + figure, ""


class Total(NamedTuple):
    """`node` is a row's id in that `version` of the flow, or blank."""

    version: str
    is_try: bool
    figure: str
    node: str
    number: int


def adjust(
    database: Database, connection: Connection, added: Iterable[Tally], removed: Iterable[str]
) -> None:
    """`removed` are tallies as they were saved."""
    changes: Counter[tuple[Any, ...]] = Counter()
    for sign, tallies in ((1, added), (-1, (Tally(*json.loads(saved)) for saved in removed))):
        for tally in tallies:
            for figure, node, number in tally.figures():
                changes[tally.agent, tally.version, tally.is_try, figure, node] += sign * number
            changes.update(dict.fromkeys(tally.sheet_keys(), sign))
    _add(database, connection, changes)


def count_deleted(database: Database, connection: Connection, tallies: Iterable[Tally]) -> None:
    """They go on counting for their sheets. Whoever had not finished has now left."""
    changes: Counter[tuple[Any, ...]] = Counter()
    for tally in tallies:
        changes[tally.agent, "", False, "deleted", ""] += 1
        changes.update(
            (tally if tally.standing == "finished" else tally._replace(standing="left")).sheet_keys()
        )
    _add(database, connection, changes)


def _add(database: Database, connection: Connection, changes: Counter[tuple[Any, ...]]) -> None:
    if rows := [dict(zip(totals.c.keys(), (*key, n), strict=True)) for key, n in changes.items() if n]:
        add = database.insert(totals)
        summed = {"number": totals.c.number + add.excluded.number}
        add = add.on_conflict_do_update(index_elements=list(totals.primary_key), set_=summed)
        connection.execute(add, rows)


def read_totals(connection: Connection, agent: str) -> list[Total]:
    query = select(*list(totals.c)[1:]).where(totals.c.agent == agent, totals.c.number != 0)
    return [Total(*row) for row in connection.execute(query)]


def conversations_elsewhere(connection: Connection, agent: str) -> int:
    others = select(func.sum(totals.c.number)).where(totals.c.agent != agent, totals.c.figure.in_(STANDINGS))
    return int(connection.execute(others).scalar() or 0)


def checksum(connection: Connection, agent: str) -> tuple[int, int]:
    """How many conversations have been deleted, and a number that changes with any of the others."""
    found = read_totals(connection, agent)
    deleted = sum(each.number for each in found if each.figure == "deleted")
    return deleted, sum(each.number for each in found if each.figure == "checksum")


def sheet_figures(connection: Connection, agent: str) -> defaultdict[int, Counter[str]]:
    """By each save's number: the standings of those who began in it, and how many were misunderstood."""
    found = defaultdict[int, Counter[str]](Counter)
    for each in read_totals(connection, agent):
        if each.figure.startswith(_OF_SHEET):
            found[int(each.version)][each.figure.removeprefix(_OF_SHEET)] += each.number
    return found


def drop_outs(connection: Connection, agent: str, *, with_tries: bool) -> dict[str, Any]:
    """The figures of the whole agent, and of each row by its id in the latest version."""
    ids, whole = LatestIds(connection), dict.fromkeys((*STANDINGS, "tries"), 0)
    rows: dict[str, dict[str, int]] = {}
    for version, is_try, figure, node, number in read_totals(connection, agent):
        whole["tries"] += number if is_try and figure in STANDINGS else 0
        if is_try and not with_tries:
            continue
        if figure in STANDINGS:
            whole[figure] += number
        if node:
            zeros = dict.fromkeys(("reached", "misunderstood", *STANDINGS), 0)
            rows.setdefault(ids.of(agent, version)(node), zeros)[figure] += number
    return {"totals": whole, "rows": [{"node": node, **figures} for node, figures in rows.items()]}
