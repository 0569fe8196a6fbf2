"""Rewords conditions and instructions by reflecting on failures. The gepa library runs the search."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from autograms_sheet.llm.protocol import Completion, Message, Request
from autograms_sheet.optimize.cases import Case
from autograms_sheet.optimize.parts import Changes, Kind, Part
from autograms_sheet.optimize.routes import right_routes, wrong_routes
from autograms_sheet.optimize.scoring import Trial
from autograms_sheet.optimize.search import Search, passes
from autograms_sheet.optimize.wording import (
    clipped,
    one_line,
    placeholders,
    read_condition,
    read_instruction,
)
from autograms_sheet.optimize.worked import written_by
from autograms_sheet.problems import ModelError
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.resources import render_template

_CASES_A_REFLECTION = 4
_MESSAGES_SHOWN, _EARLIER_TRIES_SHOWN = 5, 2
_LONGEST_SHOWN = 400
_WORDS_OF_A_BARE_ANSWER = 3
_TOKENS_FOR_A_CONDITION, _TOKENS_FOR_A_DIAGNOSIS, _TOKENS_TO_GROW = 60, 50, 250

Candidate = dict[str, str]
Records = Mapping[str, Sequence[Mapping[str, Any]]]


def _shown(text: str) -> str:
    return clipped(one_line(text), _LONGEST_SHOWN)


class _Rewriting:
    """gepa's adapter, and also its choice of what to rewrite, its listener, its logger and its stopper."""

    def __init__(self, search: Search, kind: Kind) -> None:
        self._search, self._scorer, self._kind = search, search.scorer, kind
        self._start = search.best
        self._parts = {str(number): part for number, part in enumerate(self._scorer.editor.parts(kind))}
        self._tries: dict[str, list[str]] = {name: [] for name in self._parts}
        self._reflections: Counter[str] = Counter()
        self.seed = {name: self._scorer.editor.original(part) for name, part in self._parts.items()}
        self.failure: Exception | None = None

    def _changes(self, candidate: Candidate) -> Changes:
        reworded = {self._parts[name]: text for name, text in candidate.items() if text != self.seed[name]}
        return {**self._start, **reworded}

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        """gepa would swallow it, and go on."""
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error

    def evaluate(
        self, batch: list[Case], candidate: Candidate, capture_traces: bool = False
    ) -> EvaluationBatch[Trial, None]:
        trials = self._scorer.trials(self._changes(candidate), batch)
        return EvaluationBatch([None] * len(trials), [each.attempt.progress for each in trials], trials)

    def _blamed(self, candidate: Candidate, trials: Sequence[Trial]) -> Counter[Part | None]:
        if self._kind is Kind.CONDITIONS:
            routes = wrong_routes(self._scorer, self._changes(candidate), trials)
            return Counter(part for route in routes for part in (route.right, route.right, route.taken))
        failed = [trial for trial in trials if not trial.attempt.passed]
        # A turn that fails outright leaves no trace of the rows that it reached.
        return Counter(
            part
            for trial in failed
            for part in self._parts.values()
            if written_by(part.node, trial) or trial.attempt.is_error
        )

    def pick_part(
        self, _state: object, trials: list[Trial], _scores: object, _index: int, candidate: Candidate
    ) -> list[str]:
        """The part with most failures to answer for, though each gets its turn."""
        blamed = self._blamed(candidate, trials)
        weights = {name: blamed[part] / (1 + self._reflections[name]) for name, part in self._parts.items()}
        name = max(weights, key=weights.__getitem__)
        return [name] if weights[name] else []

    def _about_condition(self, part: Part, candidate: Candidate) -> dict[str, Any]:
        changes = self._changes(candidate)
        trials = self._search.trials(changes)
        routes = [*wrong_routes(self._scorer, changes, trials), *right_routes(trials)]
        fitting = [route.message for route in routes if route.right == part]
        drawn_in = [route.message for route in routes if route.taken == part and route.right != part]
        return {
            "fitting": [*map(_shown, dict.fromkeys(fitting))][:_MESSAGES_SHOWN],
            "unfitting": [*map(_shown, dict.fromkeys(drawn_in))][:_MESSAGES_SHOWN],
        }

    def _about_instruction(self, part: Part, trials: Sequence[Trial]) -> dict[str, Any]:
        failures = []
        for trial in dict.fromkeys(trials):
            attempt, found = trial.attempt, written_by(part.node, trial)
            if not attempt.passed and (found or attempt.is_error):
                given, written = found or (attempt.given, "")
                # The row's own text is worth showing where it is not the whole result.
                written = "" if one_line(written) in one_line(attempt.actual) else written
                failures.append([_shown(each) for each in (given, written, attempt.actual, attempt.expected)])
        return {
            "failures": failures,
            "are_short": all(
                not written and len(expected.split()) <= _WORDS_OF_A_BARE_ANSWER
                for _, written, _, expected in failures
            ),
            "placeholders": [*dict.fromkeys(placeholders(self._scorer.editor.original(part)))],
        }

    def make_reflective_dataset(
        self, candidate: Candidate, batch: EvaluationBatch[Trial, None], names: list[str]
    ) -> Records:
        with self._keeping_failure():
            if self._kind is Kind.CONDITIONS:
                return {name: [self._about_condition(self._parts[name], candidate)] for name in names}
            trials = batch.trajectories or []
            return {name: [self._about_instruction(self._parts[name], trials)] for name in names}
        return {}

    def _ask(self, prompt_name: str, room: int, **values: Any) -> Completion:
        assert self._search.rewriter
        prompt = render_template(f"prompts/optimize_{prompt_name}.j2", **values).strip()
        return wait_for(self._search.rewriter.complete(Request([Message("user", prompt)], room, 0)))

    def _rewritten(self, name: str, current: str, about: Mapping[str, Any]) -> str | None:
        self._reflections[name] += 1
        tried = [_shown(each) for each in self._tries[name] if each != current][-_EARLIER_TRIES_SHOWN:]
        values = {**about, "current": current, "tried": tried}
        with suppress(ModelError):
            if self._kind is Kind.CONDITIONS:
                reply = self._ask("condition", _TOKENS_FOR_A_CONDITION, **values)
                is_whole = not reply.cut_short or "\n" in reply.text.strip()
                return read_condition(reply.text) if is_whole else None
            # Asked to do both at once, a small model only paraphrases the old instruction.
            diagnosis = one_line(self._ask("diagnosis", _TOKENS_FOR_A_DIAGNOSIS, **values).text)
            reply = self._ask(
                "instruction", len(current) // 2 + _TOKENS_TO_GROW, diagnosis=diagnosis, **values
            )
            return None if reply.cut_short else read_instruction(reply.text, self.seed[name])
        return None

    def propose_new_texts(self, candidate: Candidate, records: Records, _names: list[str]) -> Candidate:
        with self._keeping_failure():
            for name, (about,) in records.items():
                text = self._rewritten(name, candidate[name], about)
                if text and text != candidate[name]:
                    self._tries[name].append(text)
                    if self._scorer.graph_with(self._changes({**candidate, name: text})):
                        return {name: text}
        return {}

    def on_valset_evaluated(self, event: Mapping[str, Any]) -> None:
        with self._keeping_failure():
            if event["iteration"]:
                self._search.offer(self._kind, self._changes(event["candidate"]))

    def should_stop(self, state: Any) -> bool:
        search = self._search
        # A condition is short and quick to rewrite, and a row has several.
        most = search.rounds * (2 if self._kind is Kind.CONDITIONS else 1)
        epoch = len(search.cases) // _CASES_A_REFLECTION + 1
        is_perfect = passes(search.best_trials) == len(search.cases)
        return (
            bool(self.failure) or is_perfect or self._reflections.total() >= most or state.i >= most * epoch
        )

    def log(self, message: str) -> None:
        """Progress is shown by the search."""


def rewrite(search: Search, kind: Kind) -> None:
    rewriting: Any = _Rewriting(search, kind)
    optimize(
        rewriting.seed,
        list(search.cases),
        adapter=rewriting,
        module_selector=rewriting.pick_part,
        reflection_minibatch_size=min(_CASES_A_REFLECTION, len(search.cases)),
        stop_callbacks=rewriting.should_stop,
        callbacks=[rewriting],
        logger=rewriting,
        track_best_outputs=False,
        seed=search.rng.randrange(2**32),
    )
    if rewriting.failure:
        raise rewriting.failure
