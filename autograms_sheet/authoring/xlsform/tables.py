"""Lists of choices, and the CSV files beside a form, as the sheet's tables."""

import re
from collections import defaultdict
from datetime import date
from pathlib import Path

from autograms_sheet.authoring.xlsform.form import MEDIA, Entry, Field, Form, read_entries
from autograms_sheet.authoring.xlsform.names import Names
from autograms_sheet.authoring.xlsform.values import JOIN, Options, Value, as_text, quoted
from autograms_sheet.authoring.xlsform.xpath import Unsupported
from autograms_sheet.language.columns import typed_column
from autograms_sheet.language.translations import join_header
from autograms_sheet.problems import Problems, SheetError, fold
from autograms_sheet.sheets.read import read_book

_LONGEST_TAB = 28


def _header(column: str) -> str:
    return fold(re.sub(r"\W", " ", column)).replace(" ", "_")


def _literal(value: object) -> str | None:
    if isinstance(value, str):
        return quoted(value)
    return str(value).upper() if isinstance(value, bool) or type(value) in (int, float) else None


class Table:
    def __init__(self, name: str, rows: list[dict[str, str]]) -> None:
        self.name, self.rows = name, rows
        self.headers = list(dict.fromkeys(header for row in rows for header in row))

    def grid(self) -> list[list[str]]:
        return [self.headers, *([row.get(header, "") for header in self.headers] for row in self.rows)]

    def _values(self, header: str) -> list[object]:
        """As the sheet will read them."""
        return typed_column([row.get(header, "") for row in self.rows], "")[0]

    def column(self, written: str) -> Value:
        if (header := _header(written)) not in self.headers:
            raise Unsupported(f'the list has nothing in a column "{written}"')
        values = self._values(header)
        filled = [each for each in values if each not in (None, "")]
        formula, has_gaps = f"{self.name}[{header}]", len(filled) < len(values)
        if all(isinstance(each, str) for each in values):
            return Value(formula, "text", is_many=True)
        for kind, types in (("number", int | float), ("date", date)):
            if all(isinstance(each, types) and not isinstance(each, bool) for each in filled):
                return Value(formula, kind, blanks=(formula,) * has_gaps, is_many=True)
        return Value(f'{formula} & ""', "text", JOIN, is_many=True)

    def options(self, offered: str = "") -> Options:
        """`offered` is the filter, which tells apart choices that have the same label."""
        names, labels = defaultdict(set), defaultdict(set)
        for row, label in zip(self.rows, self._values("label"), strict=True):
            names[row["label"].casefold()].add(row["name"])
            labels[row["name"]].add((row["label"].casefold(), _literal(label)))
        constants = {
            name: constant
            for name, found in labels.items()
            for label, constant in found
            if constant and len(found) == len(names[label]) == 1
        }
        column = self.column("name")
        lookup = f'XLOOKUP({{}}, {self.name}[label], {column.formula}, "")'
        if offered and any(len(each) > 1 for each in names.values()):
            among = f"FILTER({self.name}[label], {offered}), FILTER({column.formula}, {offered})"
            lookup = f'IFERROR(XLOOKUP({{}}, {among}), "")'
        reverse = f'XLOOKUP({{}}, {as_text(column).formula}, {self.name}[label], "")'
        return Options(lookup, reverse, column.kind, constants)


class Tables:
    """Each is made when it is first used."""

    def __init__(self, form: Form, folder: Path | None, names: Names, problems: Problems) -> None:
        self._form, self._folder, self._names, self._problems = form, folder, names, problems
        self.made: dict[tuple[object, ...], Table] = {}

    def _file(self, name: str) -> list[Entry]:
        if Path(name).suffix.lower() != ".csv":
            raise Unsupported(f"only CSV files are read. Save {name} as one, and name that")
        if self._folder is None or Path(name).name != name or not (self._folder / name).is_file():
            raise Unsupported(f"{name} is not in the form's folder. Put it there")
        try:
            entries = read_entries(read_book(self._folder / name).tabs[0], self._problems, has_aliases=False)
        except SheetError as error:
            raise Unsupported(f"{name} cannot be read: {error.message.rstrip('.')}") from None
        if not entries:
            raise Unsupported(f"{name} has no rows")
        return entries

    def _add(self, key: tuple[object, ...], wanted: str, rows: list[dict[str, str]]) -> Table:
        self.made[key] = Table(self._names.new(wanted, _LONGEST_TAB), rows)
        return self.made[key]

    def _row(self, entry: Entry) -> dict[str, str]:
        labels = self._form.by_language(entry.texts("label"))
        return {
            **({"name": entry["name"]} if entry["name"] else {}),
            **{join_header("label", language): text for language, text in labels.items()},
            **{
                _header(column): text
                for (column, _), text in entry.cells.items()
                if column not in ("list name", "name", "label", *MEDIA) and _header(column)
            },
        }

    def data(self, name: str) -> Table:
        """What instance() and pulldata() name: a list of choices, or a CSV file."""
        if (key := (name, False, "name", "label")) in self.made:
            return self.made[key]
        if (name,) not in self.made:
            entries = self._form.lists.get(name) or self._file(f"{name.removesuffix('.csv')}.csv")
            self._add((name,), f"{name[:20]}_data", [self._row(each) for each in entries])
        return self.made[name,]

    def choices(self, select: Field, parameters: dict[str, str]) -> Table:
        source, has_other = select.type.source, select.type.has_other
        value, label = (_header(parameters.get(*each)) for each in (("value", "name"), ("label", "label")))
        if (key := (source, has_other, value, label)) in self.made:
            return self.made[key]
        entries = self._form.lists.get(source) or self._file(source)
        rows = [self._row(each) for each in entries]
        if not all(value in row for row in rows):
            raise Unsupported(f'some rows of {source} have no "{value}". Fill that column')
        rows = [row | {"name": row[value], "label": row.get(label, row[value])} for row in rows]
        if has_other and all(row["name"] != "other" for row in rows):
            rows.append({"name": "other", "label": "Other"})
        selects = [each for each in self._form.root.walk() if each.type.source == source]
        if not all(each.entry["choice filter"] for each in selects):
            first: dict[str, str] = {}
            for row in rows:
                if first.setdefault(row["label"].casefold(), row["name"]) != row["name"]:
                    row["label"] += f" ({row['name']})"
        self._report(source, entries)
        return self._add(key, f"{source.removesuffix('.csv')[:20].rstrip('_')}_choices", rows)

    def _report(self, source: str, entries: list[Entry]) -> None:
        for entry in entries:
            if media := next((each for each in MEDIA if entry.texts(each)), None):
                message = f'The {media} of the choice "{entry["name"]}" is left out: options are only text.'
                self._problems.warning("cannot-convert", entry.address(media), message)
            if any("${" in text for text in entry.texts("label").values()):
                message = (
                    f"An option cannot show an answer, so this label of {source} is as typed. Reword it."
                )
                self._problems.warning("cannot-convert", entry.address("label"), message)
