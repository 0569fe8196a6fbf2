"""Changes from a store in format 1, which knew a row by its cells, and kept no version of its table."""

from collections import defaultdict

from autograms_sheet.problems import fold
from autograms_sheet.tools.tables.log import Change, Version, comparable


class Format1:
    """Gives one agent's old changes the ids of their rows. It must see them all, in order."""

    def __init__(self) -> None:
        self._ids: dict[object, str] = {}
        self._names: dict[str, str] = {}
        self._latest: dict[str, dict[str, tuple[int, dict[str, str]]]] = defaultdict(dict)

    def upgraded(self, change: Change) -> Change:
        if change.row_id:
            return change
        self._names.setdefault(table := fold(change.table), change.table)
        if change.added_at is not None:
            return change._replace(row_id=f"+{change.added_at}")
        cells = {fold(column): comparable(value) for column, value in (change.origin or {}).items()}
        # The keys picked out one row, whatever its other cells have been edited to since.
        keys = {fold(column): cells.get(fold(column)) for column in change.keys}
        names = [(table, change.nth, *sorted(each.items())) for each in (cells, keys) if each]
        row_id = next((self._ids[name] for name in names if name in self._ids), f"old {len(self._ids)}")
        self._ids |= dict.fromkeys(names, row_id)
        self._latest[table][row_id] = change.nth, cells
        return change._replace(row_id=row_id)

    def versions(self) -> list[Version]:
        """Each has only the rows that were written to, and no digest."""
        return [self._version(name, self._latest[table]) for table, name in self._names.items()]

    def _version(self, name: str, latest: dict[str, tuple[int, dict[str, str]]]) -> Version:
        known = [cells for _, cells in latest.values()]
        columns = [column for column in (known or [{}])[-1] if all(column in cells for cells in known)]
        equals: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
        for row_id, (nth, cells) in latest.items():
            places = equals[tuple(cells[column] for column in columns)]
            places[max(places) + 1 if nth in places else nth] = row_id
        # The equals that came before a written row stand in its way again.
        found = [
            (places.get(nth, f"{places[max(places)]} after {nth}"), row)
            for row, places in equals.items()
            for nth in range(max(places) + 1)
        ]
        ids, rows = [row_id for row_id, _ in found], [row for _, row in found]
        return Version(name, name, "", [], columns, {column: column for column in columns}, ids, rows)
