"""Puts worked examples before an instruction: what the row was given, and what it should write."""

from typing import NamedTuple

from autograms_sheet.engine.events import Entered, ModelUsed, Said, Thought
from autograms_sheet.optimize.cases import Case, TableRow
from autograms_sheet.optimize.parts import Kind
from autograms_sheet.optimize.scoring import Trial
from autograms_sheet.optimize.search import Search
from autograms_sheet.optimize.wording import as_literal
from autograms_sheet.util.resources import render_template

_SHOWN, _SETS_TRIED = 3, 3
_LONGEST = 600


class Worked(NamedTuple):
    case: Case
    given: str
    written: str


def written_by(node: str, trial: Trial) -> tuple[str, str] | None:
    """What the latest turn that reached the row was given, and what the row wrote, as far as can be told."""
    for given, outcome in reversed(trial.attempt.turns):
        own = [
            event
            for event in outcome.events
            if isinstance(event, Thought | Entered) and event.node.id == node
        ]
        if own:
            return given, own[-1].text if isinstance(own[-1], Thought) else outcome.state.reply or ""
    return None


def _is_one_voice(node: str, trial: Trial) -> bool:
    """A reply is a row's own only if no other row spoke in that turn."""
    for _, outcome in reversed(trial.attempt.turns):
        writers = [e for e in outcome.events if isinstance(e, ModelUsed) and e.purpose != "understanding"]
        if own := [event for event in writers if event.node.id == node]:
            speakers = sum(event.purpose == "reply" for event in writers)
            has_exact_text = any(isinstance(event, Said) for event in outcome.events)
            return own[-1].purpose != "reply" or (speakers == 1 and not has_exact_text)
    return False


def _worked(node: str, trial: Trial) -> Worked | None:
    if not (found := written_by(node, trial)) or not _is_one_voice(node, trial):
        return None
    given, written = found
    if not trial.attempt.passed:
        # Where the row's text is the call's result, the table says what it should have been.
        if not isinstance(trial.case, TableRow) or written != trial.attempt.actual:
            return None
        written = trial.case.wanted.shown
    return (
        Worked(trial.case, given, written) if given and written and len(given + written) <= _LONGEST else None
    )


def add_worked_examples(search: Search) -> None:
    for part in search.scorer.editor.parts(Kind.WORKED_EXAMPLES):
        start, trials = search.best, search.best_trials
        if not any(written_by(part.node, trial) for trial in trials if not trial.attempt.passed):
            continue
        known = [worked for trial in trials if (worked := _worked(part.node, trial))]
        for _ in range(min(search.rounds, _SETS_TRIED) if known else 0):
            chosen = search.rng.sample(known, min(_SHOWN, len(known), max(len(trials) // 2, 1)))
            pairs = [(as_literal(each.given), as_literal(each.written)) for each in chosen]
            changes = {**start, part: render_template("prompts/optimize_worked.j2", pairs=pairs).strip()}
            # A case whose answer is in the prompt proves nothing, so the others must gain.
            others = [case for case in search.cases if all(case is not each.case for each in chosen)]
            if others and search.scorer.graph_with(changes):
                with_them, without = (search.scorer.trials(each, others) for each in (changes, search.best))
                if search.value(with_them) > search.value(without):
                    search.offer(Kind.WORKED_EXAMPLES, changes)
