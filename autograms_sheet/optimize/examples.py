"""Adds messages that took a wrong branch to the examples of the right one. No model writes anything."""

from collections.abc import Sequence

from autograms_sheet.optimize.parts import Changes, Kind, Part
from autograms_sheet.optimize.routes import Route, right_routes, wrong_routes
from autograms_sheet.optimize.search import Search

_MOST_ROUNDS = 3
_MOST_ADDED, _ADDED_FOR_BALANCE = 10, 3
_LONGEST_EXAMPLE = 200


def _with_examples(search: Search, changes: Changes, routes: Sequence[Route], most: int) -> Changes:
    """Short messages go first, as a prompt shows only the first few."""
    added = dict(changes)
    for route in sorted(routes, key=lambda route: len(route.message)):
        if route.right is None or not 0 < len(route.message) <= _LONGEST_EXAMPLE:
            continue
        part = route.right._replace(kind=Kind.EXAMPLES)
        lines = added.get(part, "").splitlines()
        if search.scorer.editor.may_change(part) and len(lines) < most and route.message not in lines:
            added[part] = "\n".join([*lines, route.message])
    return added


def add_examples(search: Search) -> None:
    for _ in range(min(search.rounds, _MOST_ROUNDS)):
        trials = search.best_trials
        wrong = wrong_routes(search.scorer, search.best, trials)
        mended = _with_examples(search, search.best, wrong, _MOST_ADDED)
        if mended == search.best:
            return
        # A branch with examples draws messages away from its neighbours, unless they have some too.
        neighbours: set[Part] = {part for route in wrong for part in route.offered}
        right = [route for route in right_routes(trials) if route.right in neighbours]
        balanced = _with_examples(search, mended, right, _ADDED_FOR_BALANCE)
        versions = [balanced] if balanced == mended else [balanced, mended]
        if not any(search.offer(Kind.EXAMPLES, version) for version in versions):
            return
