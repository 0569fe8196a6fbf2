"""Makes the cases' messages examples of the branches that they should take. No model writes anything."""

from collections.abc import Collection, Sequence

from autograms_sheet.optimize.cases import Case
from autograms_sheet.optimize.parts import Changes, Editor, Kind, Part
from autograms_sheet.optimize.routes import Route, right_routes, wrong_routes
from autograms_sheet.optimize.scoring import Scorer, Trial
from autograms_sheet.optimize.search import Search
from autograms_sheet.tasks.classify.wording import plain

# A conversation shows its next wrong turn only once the one before is mended.
_MOST_ROUNDS = 3
_LONGEST_EXAMPLE, _CHARACTERS_A_BRANCH = 500, 8000


def _with_examples(editor: Editor, changes: Changes, routes: Sequence[Route]) -> Changes:
    """Short messages go first, as a prompt shows only the first few."""
    added = dict(changes)
    for route in sorted(routes, key=lambda route: len(route.message)):
        if route.right is None or not plain(route.message) or len(route.message) > _LONGEST_EXAMPLE:
            continue
        part = route.right._replace(kind=Kind.EXAMPLES)
        lines = added.get(part, "").splitlines()
        is_new = plain(route.message) not in map(plain, [*editor.examples(part), *lines])
        text = "\n".join([*lines, route.message])
        if is_new and len(text) <= _CHARACTERS_A_BRANCH and editor.may_change(part):
            added[part] = text
    return added


def _with_rivals(editor: Editor, changes: Changes, routes: Sequence[Route], passed: list[Route]) -> Changes:
    """A branch with examples draws messages away from its rivals, unless they have some too."""
    changed = {part._replace(kind=Kind.CONDITIONS) for part in changes if part.kind is Kind.EXAMPLES}
    rivals: set[Part] = {part for route in routes for part in route.offered}
    rivals |= {part for route in passed if not changed.isdisjoint(route.offered) for part in route.offered}
    return _with_examples(
        editor, changes, [route for route in passed if route.right in rivals and route.is_telling]
    )


def _versions(scorer: Scorer, changes: Changes, trials: Sequence[Trial]) -> list[Changes]:
    """With every message that can be placed, and then with only those that went wrong."""
    wrong = wrong_routes(scorer, changes, trials)
    mended = _with_examples(scorer.editor, changes, wrong)
    full = _with_rivals(scorer.editor, mended, wrong, right_routes(trials))
    versions = [full] if full == mended else [full, mended]
    return [each for each in versions if each != changes and scorer.graph_with(each)]


def add_examples(search: Search) -> None:
    for _ in range(min(search.rounds, _MOST_ROUNDS)):
        versions = _versions(search.scorer, search.best, search.best_trials)
        if not any(search.offer(Kind.EXAMPLES, version) for version in versions):
            return


def with_all_examples(scorer: Scorer, changes: Changes, cases: Sequence[Case]) -> Changes:
    """For after the score is taken: adds the messages of all the cases, unless that would break one."""
    for _ in range(_MOST_ROUNDS):
        trials = scorer.trials(changes, cases)
        for version in _versions(scorer, changes, trials):
            pairs = zip(trials, scorer.trials(version, cases), strict=True)
            if all(new.attempt.progress >= old.attempt.progress for old, new in pairs):
                changes = version
                break
        else:
            break
    return changes


def count_examples(changes: Changes) -> int:
    return sum(len(text.splitlines()) for part, text in changes.items() if part.kind is Kind.EXAMPLES)


def repeating_an_example(trials: Collection[Trial]) -> int:
    return sum(
        any(
            plain(question.exchange[-1].content) in map(plain, option.examples)
            for _, question, *_ in trial.decisions
            for option in question.options
        )
        for trial in trials
    )
