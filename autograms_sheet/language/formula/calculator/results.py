"""A workbook's defined names as variables: those that rows save into go in, and the others come out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, islice
from threading import RLock
from typing import Any, NamedTuple

from autograms_sheet.language import clock
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.calculator.grid import places_in
from autograms_sheet.language.formula.calculator.looks import as_formatted
from autograms_sheet.language.formula.calculator.plan import Plan, address_of, ranges_read
from autograms_sheet.language.formula.calculator.references import Added, Cell, Range, References
from autograms_sheet.language.formula.errors import FormulaError
from autograms_sheet.language.formula.mends import as_typed
from autograms_sheet.language.formula.operands import Scope, operand_of
from autograms_sheet.language.formula.process import worker
from autograms_sheet.language.formula.serials import to_cell
from autograms_sheet.language.formula.tree import Area, Call, Name, Tree, walk
from autograms_sheet.problems import Address, counted, fold
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.stored import DefinedName
from autograms_sheet.util.chance import seed_for

Target = str | Area
Cells = dict[tuple[str, int, int], Any]

# What an input holds until it is answered. Nothing else gives this error in practice.
_UNANSWERED = {"type": "Error", "kind": "Null"}


class Needs(NamedTuple):
    tree: Tree
    formulas: list[Cell]
    inputs: set[str]
    functions: set[str]


def variable_for(name: DefinedName) -> str:
    return name.name.replace(".", "_")


class Calculator:
    """Nothing is read from the tabs until a result is asked for.

    `names` are the results as they are defined and in lower case, unless that is a tab's or is `reserved`.
    """

    def __init__(
        self,
        tabs: Sequence[Tab],
        variables: Collection[str],
        locale: str = "",
        reserved: Collection[str] = (),
        added: Added | None = None,
    ) -> None:
        self._tabs, self.locale, self._references = tabs, locale, References(tabs, locale, added)
        self._grown: Calculator | None = None
        names: dict[str, list[DefinedName]] = {}
        for name in self._references.names.values():
            names.setdefault(fold(variable_for(name)), []).append(name)
        # A copied tab brings copies of its names, which belong to it alone.
        meant = {
            key: next((each for each in alike if not each.tab), alike[0]) for key, alike in names.items()
        }
        self.inputs = {
            variable: meant[fold(variable)] for variable in sorted(variables) if fold(variable) in meant
        }
        self.outputs = {key: name for key, name in meant.items() if name not in self.inputs.values()}
        titles = {fold(tab.title) for tab in tabs}
        spelt = {variable_for(name) for key, name in self.outputs.items() if key not in titles}
        self.names = frozenset({*spelt, *map(str.lower, spelt)}.difference(reserved))
        self._needs: dict[Target, Needs] = {}
        self._lock = RLock()

    @cached_property
    def plan(self) -> Plan:
        for variable, name in self.inputs.items():
            self._references.add_input(variable, name)
        return Plan(self._references)

    @property
    def tabs_read(self) -> set[str]:
        """By the names that have been followed so far."""
        return {grid.name for grid in self._references.grids.values() if grid.name} if self._needs else set()

    def inputs_with_formulas(self) -> Iterator[tuple[str, Address]]:
        for variable, cells in self._references.inputs.items():
            for place in islice(cells.grid.worked_out.within(cells.box), 1):
                yield variable, address_of((cells.grid, place))

    def _follow(self, target: Target) -> Needs:
        name = self.outputs[fold(target)] if isinstance(target, str) else None
        tree = self.plan.references.resolve(Name(f"{name.tab}!{name.name}") if name else target)  # type: ignore[arg-type]
        formulas, inputs = self.plan.follow(tree)
        trees = (tree, *(self.plan.trees[cell] for cell in formulas if cell in self.plan.trees))
        return Needs(
            tree,
            formulas,
            inputs,
            {part.name for each in trees for part in walk(each) if isinstance(part, Call)},
        )

    def faults(self, target: Target) -> list[tuple[Address, CellFault]]:
        """What is wrong in the cells that it depends on. A fault of the name itself is raised."""
        with self._lock:
            needs = self._needs.get(target) or self._follow(target)
            found = []
            for cell in needs.formulas:
                try:
                    if fault := self.plan.faults.get(cell):
                        raise fault
                    self.plan.text_of(cell)
                except CellFault as error:
                    found.append((address_of(cell), error))
            if not found:
                self.plan.text(needs.tree)
                self._needs[target] = needs
            return found

    def needs(self, target: Target) -> Needs:
        if target not in self._needs:
            for address, fault in self.faults(target):
                raise CellFault(f"{address}: {fault.message}", fault.code)
        return self._needs[target]

    def inputs_behind(self, targets: Iterable[Target]) -> set[str]:
        found = set()
        for target in targets:
            with suppress(CellFault):
                found |= self.needs(target).inputs
        return found

    def values(
        self, names: Iterable[str], scope: Scope, *, for_text: bool = False
    ) -> tuple[dict[str, Any], dict[str, CellFault]]:
        """Those of `names` that are results and can be worked out, and why the others cannot."""
        wanted = [name for name in names if name in self.names and name not in scope.variables]
        results = self.work_out(wanted, scope) if wanted else Results("")
        values = {name: results.value(name, for_text=for_text) for name in wanted if name in results.found}
        return values, {name: results.faults[name] for name in wanted if name not in values}

    def work_out(self, targets: Iterable[Target], scope: Scope) -> "Results":
        """Blocks while the engine works. What fails is raised only when it is read."""
        needs = {target: self.needs(target) for target in targets}
        if (added := self._added(scope)) != self._references.added:
            # An Excel table grows with its rows, which changes every formula that names it.
            if not (grown := self._grown) or grown._references.added != added:
                grown = self._grown = Calculator(self._tabs, self.inputs, self.locale, added=added)
                grown._references.table_ends |= self._references.table_ends
            return grown.work_out(needs, scope)
        given, missing = self._given(scope)
        used = set().union(*(each.functions for each in needs.values()))
        now = scope.now or clock.now()
        given["clock", 1, 1] = to_cell(now.date())
        given["clock", 2, 1] = to_cell(now.replace(microsecond=0)) if "NOW" in used else None
        with worker() as engine:
            with self._lock:
                known = dict(self._needs)
                size = sum(len(grid.cells) for grid in self._references.grids.values())
                model = engine.keep(
                    (id(self), len(known)), self, size, "keep_model", lambda: self._model(known)
                )
            numbers = dict(zip(known, count(), strict=False))
            wanted = [numbers[target] for target in needs]
            if "RAND" in "".join(used):
                engine.ask("seed", seed_for("calculator"))
            cells, errors = engine.ask(
                "calculate", model, given | dict.fromkeys(missing, _UNANSWERED), wanted
            )
            # IFERROR and COUNT hide an error, but then the result would differ from that with a blank.
            is_unsure = any(not each.inputs.isdisjoint(missing.values()) for each in needs.values())
            twins = (
                engine.ask("calculate", model, given | dict.fromkeys(missing), wanted)[0]
                if is_unsure
                else cells
            )
        results = Results(self.locale)
        for (target, need), grid, twin in zip(needs.items(), cells, twins, strict=True):
            unanswered = sorted(need.inputs.intersection(missing.values()))
            failed = next((cell for row in grid for cell in row if isinstance(cell, dict)), None)
            origin = self._origin(need.tree, failed["kind"], errors) if failed else None
            if unanswered and (
                failed == _UNANSWERED or (grid != twin and "RAND" not in "".join(need.functions))
            ):
                first = missing.get((origin[0].sheet, *origin[1]), unanswered[0]) if origin else unanswered[0]
                results.faults[target] = _not_answered(target, first)
            elif failed:
                results.faults[target] = FormulaError(failed["kind"], address_of(origin) if origin else None)
            else:
                results.found[target] = need.tree, grid
        return results

    def _added(self, scope: Scope) -> Added:
        return {
            end: len(rows) - len(table.rows)
            for spelling, table in scope.tables.items()
            if len(rows := scope.rows.get(spelling, ())) > len(table.rows)
            and (end := (table.name, table.row_numbers[-1])) in self._references.table_ends
        }

    def _model(self, known: Mapping[Target, Needs]) -> tuple[Any, ...]:
        cells = dict.fromkeys(cell for needs in known.values() for cell in needs.formulas)
        trees = [needs.tree for needs in known.values()]
        formulas = [(grid.sheet, *place, self.plan.text_of((grid, place))) for grid, place in cells]
        return self.plan.constants(cells, trees), formulas, list(map(self.plan.text, trees))

    def _given(self, scope: Scope) -> tuple[Cells, dict[tuple[str, int, int], str]]:
        """What this conversation puts in cells, and the cells of the inputs that it has not answered."""
        given, missing = self._written(scope), dict[tuple[str, int, int], str]()
        for variable, cells in self.plan.references.inputs.items():
            places = [(cells.grid.sheet, *place) for place in places_in(cells.box)]
            if variable not in scope.variables:
                missing |= dict.fromkeys(places, variable)
                continue
            values = [cell for row in operand_of(scope.variables[variable]).cells() for cell in row]
            if len(values) > len(places) == 1:
                values = [to_cell(", ".join(str(value) for value in scope.variables[variable]))]
            if len(values) > len(places):
                room = f"its name covers only {counted(len(places), 'cell')}. Give the name more."
                raise CellFault(f'"{variable}" has {len(values)} values, but {room}')
            given |= dict.fromkeys(places)
            for place, value in zip(places, values, strict=False):
                is_for_number = isinstance(value, str) and type(cells.grid[place[1:]].value) in (int, float)
                given[place] = as_typed(str(value), self.locale) if is_for_number else value
        return given, {place: variable for place, variable in missing.items() if place not in given}

    def _written(self, scope: Scope) -> Cells:
        """The cells of tables that tools have changed or added."""
        cells: Cells = {}
        grids = {grid.name: grid for grid in list(self._references.grids.values())}
        for spelling, table in scope.tables.items():
            if (grid := grids.get(table.name)) and (
                rows := scope.rows.get(spelling, table.rows)
            ) is not table.rows:
                numbers, blank = table.row_numbers, dict.fromkeys(table.columns)
                for at, row in enumerate(rows):
                    if row is not (old := table.rows[at] if at < len(table.rows) else blank):
                        number = (
                            numbers[at + 1] if old is not blank else numbers[-1] + at + 1 - len(table.rows)
                        )
                        for name, column in zip(table.columns, table.column_numbers, strict=True):
                            if row[name] != old[name] and (number, column) not in grid.makers:
                                cells[grid.sheet, number, column] = to_cell(
                                    row[name] if row[name] != "" else None
                                )
        return cells

    def _origin(self, tree: Tree, kind: str, errors: Cells) -> Cell | None:
        """The furthest cell back that has this error."""
        failed = [place for place, each in errors.items() if each == kind]
        origin, seen = None, set()
        while earlier := next(
            (cell for each in ranges_read(tree) for cell in _among(failed, each) if cell not in seen), None
        ):
            seen.add(origin := earlier)
            tree = self.plan.trees.get(origin, Call("", ()))
        return origin


def _among(places: list[tuple[str, int, int]], cells: Range) -> Iterator[Cell]:
    top, left, bottom, right = cells.box
    for sheet, row, column in places:
        if top <= row <= bottom and left <= column <= right and sheet == cells.grid.sheet:
            yield cells.grid, (row, column)


def _not_answered(target: Target, variable: str) -> CellFault:
    name = (
        f'"{target}"' if isinstance(target, str) else Address(target.tab, target.top or 1, target.left or 1)
    )
    return CellFault(
        f'{name} is worked out from "{variable}", which has no value yet. Make sure that a row sets it '
        "before this one is reached."
    )


class Results:
    """What was worked out for one conversation, and what could not be."""

    def __init__(self, locale: str) -> None:
        self._locale = locale
        self.found: dict[Target, tuple[Tree, list[list[Any]]]] = {}
        self.faults: dict[Target, CellFault] = {}

    def cells(self, target: Target, *, for_text: bool = False) -> list[list[Any]]:
        if target in self.faults:
            raise self.faults[target]
        tree, rows = self.found[target]

        def value(cell: Any, down: int, across: int) -> Any:
            own = tree.grid[tree.box.top + down, tree.box.left + across] if isinstance(tree, Range) else None
            return as_formatted(cell, own.format if own else "General", self._locale, for_text=for_text)

        return [[value(cell, down, at) for at, cell in enumerate(row)] for down, row in enumerate(rows)]

    def value(self, name: str, *, for_text: bool = False) -> Any:
        """A name of several cells is a list, without the blanks at its end."""
        rows = self.cells(name, for_text=for_text)
        if len(rows) == 1 == len(rows[0]):
            return rows[0][0]
        is_grid = len(rows) > 1 and len(rows[0]) > 1
        rows = rows if is_grid else [[cell] for row in rows for cell in row]
        while rows and all(cell in (None, "") for cell in rows[-1]):
            rows.pop()
        return rows if is_grid else [row[0] for row in rows]
