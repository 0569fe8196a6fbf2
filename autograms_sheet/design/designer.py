"""Talks to the designer, which is a sheet: it proposes, and is told what the checks found."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from autograms_sheet.authoring.grids import Cells, kept_tabs
from autograms_sheet.authoring.workbook import write_sheet
from autograms_sheet.design.changes import Change, list_changes
from autograms_sheet.design.checking import Attempt
from autograms_sheet.design.drafting import facts_made_up, make_draft, tests_tab, without_unsound_steps
from autograms_sheet.design.parts import cells_tab
from autograms_sheet.design.revising import Reviser
from autograms_sheet.engine.events import Event, ModelUsed, OnEvent
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.model import Graph
from autograms_sheet.problems import AutogramsError, ModelError, RunError, SheetError, counted
from autograms_sheet.sheets.cells import Tab
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import read_book
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import announce
from autograms_sheet.util.resources import TEMPLATES

LONGEST_REQUEST = 8000
_FINDINGS_SENT = 5


@dataclass
class Result:
    """`notes` are what the author should look at. A draft has an `outline`, and a revision `changes`."""

    outline: str = ""
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    repairs: int = 0
    used: list[ModelUsed] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {
            "outline": self.outline,
            "changes": [change.to_dict() for change in self.changes],
            "notes": self.notes,
            "repairs": self.repairs,
            "model_calls": sum(each.usage.requests for each in self.used),
            "model_seconds": round(sum(each.seconds for each in self.used), 1),
            "tokens_written": sum(each.usage.output_tokens for each in self.used),
        }


def designer_graph(cells: Cells | None = None) -> Graph:
    """With `cells` on its Cells tab it revises, and without them it drafts."""
    book = read_book(TEMPLATES / "design")
    tabs = [Tab.of(tab.name, cells) if cells and tab.name == "Cells" else tab for tab in book.tabs]
    graph, problems = build_graph(replace(book, tabs=tabs))
    if problems.errors:
        raise SheetError(problems)
    return graph


def check_request(request: str, out: Path) -> None:
    if os.path.lexists(out):
        raise refusal("file-exists", f'"{out}" already exists, and was left as it is. Choose another name.')
    if not out.absolute().parent.is_dir():
        raise refusal("folder-not-found", f'There is no folder "{out.parent}". Make it, or choose another.')
    if not request.strip() or len(request) > LONGEST_REQUEST:
        raise AutogramsError(
            f"Say what you want in plain words, and in {LONGEST_REQUEST:,} characters at most."
        )


def _best_attempt(
    designer: Interpreter,
    request: str,
    attempt: Callable[[Mapping[str, Any]], Attempt],
    result: Result,
    on_event: OnEvent | None,
) -> Attempt:
    """Repairs stop when the designer gives up, or one brings a workable attempt no further."""

    def watch(event: Event) -> None:
        result.used += [event] if isinstance(event, ModelUsed) else []
        if on_event:
            on_event(event)

    try:
        state = wait_for(designer.start(None, watch, request)).state
    except RunError as error:
        # Its cell is in the designer, not in a sheet of the user's.
        raise ModelError(error.message) from None
    best = latest = attempt(state.public_variables())
    while latest.findings:
        announce(f"The checks found {counted(len(latest.findings), 'fault')}. Repairing...")
        try:
            state = wait_for(designer.send(state, "\n".join(latest.findings[:_FINDINGS_SENT]), watch)).state
        except RunError as error:
            result.notes.append(f"A repair failed. {error.message}")
            break
        result.repairs += 1
        before, latest = best, attempt(state.public_variables())
        best = min(best, latest, key=lambda each: (each.graph is None, len(each.findings)))
        if state.done or (best is before and best.graph):
            break
    return best


def _gave_up(findings: list[str]) -> AutogramsError:
    return AutogramsError(
        f"Nothing was written, as the model's work did not pass the checks. {' '.join(findings[:3])} "
        "Say it in other words, or choose a stronger model with --model."
    )


def draft(description: str, out: Path, models: Models, on_event: OnEvent | None = None) -> Result:
    """Writes a new workbook that has no error, or else nothing."""
    check_request(description, out)
    result, description = Result(), description.strip()

    def attempt(variables: Mapping[str, Any]) -> Attempt:
        return make_draft(variables["outline"], description, out)

    best = _best_attempt(Interpreter(designer_graph(), models), description, attempt, result, on_event)
    best = without_unsound_steps(best, description, out)
    if best.graph is None:
        raise _gave_up(best.findings)
    check_request(description, out)
    write_sheet(best.tabs | {"Tests": tests_tab(best.graph)}, out)
    made_up = [f"{fact} is not in your description." for fact in facts_made_up(description, best.outline)]
    return replace(result, outline=best.outline, notes=[*result.notes, *best.findings, *made_up])


def revise(source: Graph, change: str, out: Path, models: Models, on_event: OnEvent | None = None) -> Result:
    """Writes a changed copy that has no new error, or else nothing."""
    check_request(change, out)
    result, reviser = Result(), Reviser(source, change, out)
    designer = Interpreter(designer_graph(cells_tab(reviser.parts)), models)
    best = _best_attempt(
        designer, change.strip(), lambda given: reviser.attempt(given["edits"]), result, on_event
    )
    if best.graph is None:
        raise _gave_up(best.findings)
    reviser.update_tests(best)
    check_request(change, out)
    write_sheet(
        best.tabs,
        out,
        hidden=[tab.name for tab in source.book.tabs if tab.hidden],
        kept=kept_tabs(source, best.tabs),
    )
    changes = list_changes(reviser.original, best.tabs)
    return replace(result, changes=changes, notes=[*result.notes, *best.findings, *reviser.notes])
