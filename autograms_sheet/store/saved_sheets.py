"""Each save of an agent's sheet, and which is live. All the servers on a store go by this."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, exists, func, select, true

from autograms_sheet.problems import Conflict
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import live_sheets, sheet_files, sheet_places, sheets

# Old workbooks may list people, so few are kept, and not for long.
WORKBOOKS_KEPT = 20
DAYS_KEPT = 30
_BYTES_KEPT = 200_000_000
_PLACES_KEPT = 100
# A server says every hour that it still runs. One that was killed counts as running for so long.
_SECONDS_SERVED = 75 * 60


class Save(NamedTuple):
    """`data` holds its files. `modified` is when they were last written, by their own clock."""

    digest: str
    tab_digests: Mapping[str, str]
    data: bytes
    modified: float


class Version(NamedTuple):
    """What runs: a save, but for some `tables`. Each of those has its own save, and its tab there."""

    number: int
    tables: Mapping[str, list[Any]]

    @property
    def saves(self) -> set[int]:
        return {self.number, *(number for number, _ in self.tables.values())}


class Live(NamedTuple):
    version: Version
    uses_drafts: bool


class SavedSheets:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    def _own(self, table: Table, number: int | None = None) -> Any:
        return (table.c.agent == self._agent) & (true() if number is None else table.c.number == number)

    def _put(self, connection: Connection, table: Table, **values: Any) -> None:
        connection.execute(self._database.upsert(table), {"agent": self._agent, **values})

    def live(self, connection: Connection) -> Live | None:
        row = connection.execute(select(live_sheets).where(self._own(live_sheets))).first()
        return Live(Version(row.number, json.loads(row.tables)), row.uses_drafts) if row else None

    def files(self, connection: Connection, number: int) -> bytes | None:
        data = connection.execute(select(sheet_files.c.data).where(self._own(sheet_files, number))).scalar()
        return None if data is None else bytes(data)

    def listed(self, connection: Connection, most: int, before: int | None = None) -> list[Row[Any]]:
        """Newest first."""
        is_kept = exists().where(self._own(sheet_files), sheet_files.c.number == sheets.c.number)
        query = select(sheets, is_kept.label("is_kept")).where(self._own(sheets))
        query = query.where(sheets.c.number < before) if before else query
        return list(connection.execute(query.order_by(sheets.c.number.desc()).limit(most)))

    def _set_live(self, connection: Connection, old: Live | None, new: Live) -> None:
        number, tables = new.version
        self._put(
            connection, live_sheets, number=number, tables=json.dumps(tables), uses_drafts=new.uses_drafts
        )
        were_used = self._own(sheets) & sheets.c.number.in_(old.version.saves if old else ())
        connection.execute(sheets.update().where(were_used).values(used=time.time()))

    def _add(self, connection: Connection, save: Save) -> int:
        latest = next(iter(self.listed(connection, 1)), None)
        number, now = int(latest.number) + 1 if latest else 1, time.time()
        was = json.loads(latest.tab_digests) if latest else save.tab_digests
        changed = [tab for tab in {**save.tab_digests, **was} if was.get(tab) != save.tab_digests.get(tab)]
        tabs = {"changed_tabs": json.dumps(changed), "tab_digests": json.dumps(save.tab_digests)}
        times = {"saved": now, "modified": min(save.modified, now), "used": now}
        self._put(connection, sheets, number=number, digest=save.digest, **tabs, **times)
        return number

    def _known_as(self, connection: Connection, save: Save, had: int | None, live: Live | None) -> list[int]:
        """The saves that it is the same as, from the one that the file `had` on. The live one comes first."""
        alike = select(sheets.c.number).where(self._own(sheets), sheets.c.digest == save.digest)
        numbers = connection.execute(alike).scalars().all()
        if live and live.version.number in numbers and not live.version.tables:
            return [live.version.number]
        return sorted(each for each in numbers if each >= had) if had else sorted(numbers, reverse=True)

    def seen(self, place: str, save: Save, read: float) -> int:
        """Tells the number of what a server's file holds. A new save goes live, unless drafts are in use."""
        places = select(sheet_places).where(self._own(sheet_places)).order_by(sheet_places.c.read.desc())
        with self._database.alone() as connection:
            known, live, now = connection.execute(places).all(), self.live(connection), time.time()
            had = next((each for each in known if each.place == place), None)
            # Of two servers on one file, the slower may bring a save that the other has seen replaced.
            is_overtaken = bool(had and read < had.read <= now)
            if is_overtaken or any(each.place != place and each.served_until > now for each in known):
                # Its file may only be catching up with another server's.
                same = self._known_as(
                    connection, save, had.number if had and not is_overtaken else None, live
                )
                newest = connection.scalar(select(func.max(sheets.c.modified)).where(self._own(sheets)))
                is_older = is_overtaken or (not had and save.modified < (newest or 0))
            else:
                # Whatever its name or age, a file that is not what was last served is meant to run.
                last = known[0].number if known else None
                same = self._known_as(connection, save, last, live)
                same = [each for each in same if each == last or (live and live.version == (each, {}))]
                is_older = False
            number = same[0] if same else self._add(connection, save)
            if not same and (live is None or not (live.uses_drafts or is_older)):
                self._set_live(connection, live, Live(Version(number, {}), False))
            if not connection.execute(select(exists().where(self._own(sheet_files, number)))).scalar():
                self._put(connection, sheet_files, number=number, data=save.data)
            if not is_overtaken:
                times = {"read": read, "served_until": now + _SECONDS_SERVED}
                self._put(connection, sheet_places, place=place, number=number, **times)
            connection.execute(sheets.update().where(self._own(sheets, number)).values(used=time.time()))
            self._prune(connection, DAYS_KEPT, {number})
        return number

    def note_serving(self, place: str, is_serving: bool) -> None:
        until = time.time() + _SECONDS_SERVED if is_serving else 0
        here = self._own(sheet_places) & (sheet_places.c.place == place)
        with self._database.transaction() as connection:
            connection.execute(sheet_places.update().where(here).values(served_until=until))

    def make_live(self, version: Version, replacing: Version) -> None:
        with self._database.alone() as connection:
            live = self.live(connection)
            kept = select(func.count()).where(self._own(sheet_files), sheet_files.c.number.in_(version.saves))
            if (
                not live
                or live.version != replacing
                or connection.execute(kept).scalar() != len(version.saves)
            ):
                raise Conflict("The versions have changed in the meantime. Look at the list, and try again.")
            self._set_live(connection, live, live._replace(version=version))

    def use_drafts(self, uses_drafts: bool) -> None:
        with self._database.alone() as connection:
            connection.execute(
                live_sheets.update().where(self._own(live_sheets)).values(uses_drafts=uses_drafts)
            )

    def _in_use(self, connection: Connection) -> set[int]:
        live = self.live(connection)
        return {each.number for each in self.listed(connection, 1)} | (live.version.saves if live else set())

    def _prune(self, connection: Connection, days: float, wanted: set[int]) -> int:
        files = sheet_files.join(sheets, self._own(sheets) & (sheets.c.number == sheet_files.c.number))
        query = select(sheets.c.number, sheets.c.used, func.length(sheet_files.c.data)).select_from(files)
        kept = connection.execute(query.where(self._own(sheet_files)).order_by(sheets.c.used.desc())).all()
        wanted, total, gone = wanted | self._in_use(connection), 0, []
        for place, (number, used, size) in enumerate(kept):
            total += size
            is_old = place >= WORKBOOKS_KEPT or total > _BYTES_KEPT or used < time.time() - days * 86_400
            gone += [number] if is_old and number not in wanted else []
        connection.execute(sheet_files.delete().where(self._own(sheet_files), sheet_files.c.number.in_(gone)))
        latest = (
            select(sheet_places.c.place).where(self._own(sheet_places)).order_by(sheet_places.c.read.desc())
        )
        is_forgotten = sheet_places.c.place.not_in(latest.limit(_PLACES_KEPT).scalar_subquery())
        connection.execute(sheet_places.delete().where(self._own(sheet_places), is_forgotten))
        return len(gone)

    def expire(self, days: float = DAYS_KEPT) -> int:
        """Deletes the workbooks that have been out of use for so long. Tells how many."""
        with self._database.alone() as connection:
            return self._prune(connection, min(days, DAYS_KEPT), set())

    def discard(self, number: int) -> None:
        """Deletes a workbook. Its line in the list, and its figures, stay."""
        with self._database.alone() as connection:
            if number in self._in_use(connection):
                raise Conflict(f"Version {number} is in use, so its workbook cannot be deleted.")
            connection.execute(sheet_files.delete().where(self._own(sheet_files, number)))
        self._database.wipe_deleted()


def expire_workbooks(database: Database, days: float, agent: str | None) -> int:
    with database.reading() as connection:
        agents = [agent] if agent else connection.execute(select(live_sheets.c.agent)).scalars().all()
    return sum(SavedSheets(database, each).expire(days) for each in agents)
