"""Learns which optional inputs to keep, by REINFORCE over sampled graphs, as GPTSwarm does."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import permutations
from statistics import fmean

import numpy as np

from autograms_sheet.graph.checks.calls import callee_named
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.optimize.parts import Changes, Editor, Kind, Part
from autograms_sheet.optimize.search import TOLERANCE, Edge, Search
from autograms_sheet.problems import AutogramsError, RunError, SheetError
from autograms_sheet.util.reach import reachable

_STEPS_A_ROUND = 5
_GRAPHS_A_STEP, _CASES_A_STEP = 4, 4
RUNS_A_ROUND = _STEPS_A_ROUND * _GRAPHS_A_STEP * _CASES_A_STEP
_LEARNING_RATE, _GRADIENTS_REMEMBERED = 0.3, 10
_OPTIONAL = re.compile(r"\s*\?\s*(off)?$", re.IGNORECASE)


class Wiring:
    """The edges that may be on or off: those marked ?, and all between the rows in `connect`."""

    def __init__(self, editor: Editor, connect: Sequence[str] = ()) -> None:
        self._editor, nodes = editor, editor.graph.nodes
        written = {Edge(edge.source, node.id): edge for node in nodes.values() for edge in node.inputs}
        free = {part.node for part in editor.parts(Kind.EDGES)}
        self._names = self._named(connect)
        proposed = [Edge(*pair) for pair in permutations(self._names, 2) if Edge(*pair) not in written]
        self._proposed = [edge for edge in proposed if editor.may_change(Part(Kind.EDGES, edge.receiver))]
        marked = [edge for edge, each in written.items() if each.is_optional and edge.receiver in free]
        self.edges = [*marked, *self._proposed]
        self.on_at_first = {edge for edge in marked if written[edge].is_on}
        self._fixed = [edge for edge, each in written.items() if each.is_on and edge not in marked]
        for edge in self._proposed:
            problems = editor.build({Part(Kind.EDGES, edge.receiver): self._cell(edge.receiver, {edge})})[1]
            if errors := [each for each in problems.errors if each.code != "input-cycle"]:
                raise SheetError(errors)

    def _named(self, connect: Sequence[str]) -> dict[str, str]:
        try:
            found = {callee_named(self._editor.graph, n).id: n.partition("(")[0].strip() for n in connect}
        except RunError as error:
            raise AutogramsError(f"--connect: {error.message}") from None
        if len(found) == 1:
            raise AutogramsError("--connect needs two or more callable rows, with commas between them.")
        return found

    def _cell(self, receiver: str, on: Collection[Edge]) -> str:
        node = self._editor.graph.nodes[receiver]
        cell = node.cells.get("inputs", "")
        names = list(filter(None, split_outside_brackets(cell, "\n,;|")))
        for index, each in enumerate(node.inputs):
            if each.is_optional and each.is_on != (Edge(each.source, receiver) in on):
                names[index] = _OPTIONAL.sub("?off" if each.is_on else "?", names[index])
        names += [f"{self._names[e.source]}?" for e in self._proposed if e.receiver == receiver and e in on]
        return ("\n" if "\n" in cell else ", ").join(names)

    def changes(self, on: set[Edge]) -> Changes:
        receivers = sorted({edge.receiver for edge in on ^ self.on_at_first})
        return {Part(Kind.EDGES, receiver): self._cell(receiver, on) for receiver in receivers}

    def draw(self, wishes: Iterable[tuple[Edge, bool]]) -> dict[Edge, bool]:
        """Grants each wish in turn. An edge that would close a cycle is left out: it had no choice."""
        feeds: dict[str, list[str]] = defaultdict(list)
        for edge in self._fixed:
            feeds[edge.source].append(edge.receiver)
        drawn = {}
        for edge, is_wanted in wishes:
            if edge.source not in reachable([edge.receiver], feeds.__getitem__):
                drawn[edge] = is_wanted
                feeds[edge.source] += [edge.receiver] if is_wanted else []
        return drawn

    def sample(self, search: Search, probabilities: dict[Edge, float]) -> dict[Edge, bool]:
        order = search.rng.sample(self.edges, len(self.edges))
        return self.draw((edge, search.rng.random() < probabilities[edge]) for edge in order)

    def likeliest(self, probabilities: dict[Edge, float]) -> dict[Edge, bool]:
        """An edge about which nothing was learnt stays as the author had it."""
        order = sorted(self.edges, key=lambda edge: -probabilities[edge])
        return self.draw(
            (edge, edge in self.on_at_first if probabilities[edge] == 0.5 else probabilities[edge] > 0.5)
            for edge in order
        )

    def version(self, start: Changes, drawn: dict[Edge, bool]) -> Changes:
        return {**start, **self.changes({edge for edge, is_on in drawn.items() if is_on})}


def _gradient(search: Search, wiring: Wiring, start: Changes) -> np.ndarray:
    """Several graphs run the same cases, and the baseline for each is the mean reward of the others."""
    cases = search.rng.sample(search.cases, min(_CASES_A_STEP, len(search.cases)))
    graphs = [wiring.sample(search, search.probabilities) for _ in range(_GRAPHS_A_STEP)]
    versions = [wiring.version(start, drawn) for drawn in graphs]
    rewards = [
        search.value(search.scorer.trials(each, cases)) if search.scorer.graph_with(each) else 0.0
        for each in versions
    ]
    advantages = np.subtract.outer(rewards, rewards).sum(axis=1) / (len(rewards) - 1)
    # An edge that had no choice gets no credit and no blame.
    surprises = [[drawn.get(edge, p) - p for edge, p in search.probabilities.items()] for drawn in graphs]
    return np.asarray(advantages @ np.array(surprises) / len(graphs))


def _prune(search: Search, wiring: Wiring, start: Changes, drawn: dict[Edge, bool]) -> None:
    """An edge that makes no difference may drift above even odds. One that is added must earn its place."""
    for edge in sorted(drawn, key=search.probabilities.__getitem__):
        without = drawn | {edge: False}
        is_added = drawn[edge] and edge not in wiring.on_at_first
        if is_added and search.offer(Kind.EDGES, wiring.version(start, without), wins_ties=True):
            drawn = without


def learn_edges(search: Search, wiring: Wiring) -> None:
    start = offered = search.best
    best: dict[Edge, bool] = {}
    logits, sizes = np.zeros(len(wiring.edges)), []
    search.probabilities = dict.fromkeys(wiring.edges, 0.5)
    for step in range(1, search.rounds * _STEPS_A_ROUND + 1):
        gradient = _gradient(search, wiring, start)
        if (size := float(np.mean(gradient**2))) > TOLERANCE**2:
            # Scaled by recent gradients, so that a small charge for calls counts once nothing else does.
            sizes.append(size)
            logits += _LEARNING_RATE * gradient / np.sqrt(fmean(sizes[-_GRADIENTS_REMEMBERED:]))
            probabilities = 0.5 + np.tanh(logits / 2) / 2
            search.probabilities = dict(zip(wiring.edges, probabilities.tolist(), strict=True))
        drawn = wiring.likeliest(search.probabilities)
        if step % _STEPS_A_ROUND == 0 and (version := wiring.version(start, drawn)) != offered:
            offered = version
            # Among equals the later has more evidence behind it, but the author's own wiring must be beaten.
            if search.offer(Kind.EDGES, version, wins_ties=search.best != start):
                best = drawn
    _prune(search, wiring, start, best)
