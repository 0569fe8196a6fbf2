"""How often the right branch is taken, and how fast, beside a lettered prompt as AutoGRAMS 0.1 asks it.

    python benchmarks/routing.py --data FOLDER [--sets clinc banking] [--replies FILE]

FOLDER holds clinc.dev.jsonl, banking.dev.jsonl and circa.dev.jsonl. The first half of each is for tuning.
"""

import argparse
import asyncio
import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from routing_cases import ANSWERS, ASIDES, MARKS, TRAPS, Case

from autograms_sheet.models.embedded import EmbeddedModel
from autograms_sheet.models.embeddings import LARGE_ENGLISH, Embedder
from autograms_sheet.models.protocol import Completion, Message, OnText, Request, Usage
from autograms_sheet.models.tasks import Option, Question
from autograms_sheet.models.classify import Classifier

OWN_SETS = {"traps": TRAPS, "answers": ANSWERS, "marks": MARKS, "asides": ASIDES}
VARIANTS = ("clinc+examples", "banking+examples", "circa+none", "clinc+alone")
SETS = ("clinc", "banking", "circa", *VARIANTS, *OWN_SETS)


class RecordedModel:
    """The embedded model, whose replies and their times are kept so that a long run can be resumed."""

    def __init__(self, path: Path | None, minutes: float) -> None:
        self._model = EmbeddedModel()
        self._path = path
        self._deadline = time.monotonic() + 60 * minutes
        lines = path.read_text(encoding="utf-8").splitlines() if path and path.exists() else []
        self._replies = {reply["key"]: reply for reply in map(json.loads, lines)}
        self.name, self.context_tokens = self._model.name, self._model.context_tokens
        self._correction = 0.0

    def clock(self) -> float:
        """Counts a replayed reply's own time, and leaves out the time to load the model."""
        return time.perf_counter() + self._correction

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        entered = time.perf_counter()
        key = hashlib.sha256(repr(request).encode()).hexdigest()
        if key not in self._replies:
            if time.monotonic() >= self._deadline:
                raise TimeoutError
            await self._model.endpoint()
            start = time.perf_counter()
            reply = await self._model.complete(request)
            seconds = time.perf_counter() - start
            self._replies[key] = {
                "key": key,
                "text": reply.text,
                "sure": reply.confidence,
                "seconds": seconds,
            }
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(self._replies[key]) + "\n")
        self._correction += self._replies[key]["seconds"] - (time.perf_counter() - entered)
        return Completion(self._replies[key]["text"], Usage(requests=1), self._replies[key]["sure"])

    async def read_ahead(self, request: Request) -> None:
        """Nothing is read ahead: each decision is timed from cold."""

    async def close(self) -> None:
        await self._model.close()


@dataclass(frozen=True)
class Outcome:
    is_right: bool
    seconds: float
    used_model: bool = True


def alone(exchange: list[Message], row: Any, *, is_meant: bool) -> Case:
    """One of the conditions as an interjection, at a row with no branches: the right one, or another."""
    is_meant = is_meant and row["answer"] is not None
    condition = next(each for n, each in enumerate(row["options"]) if (n == row["answer"]) == is_meant)
    return Case(Question(exchange, [Option("row", condition, is_interjection=True)]), 0 if is_meant else None)


def load(name: str, folder: Path, half: str) -> list[Case]:
    if name in OWN_SETS:
        return OWN_SETS[name]
    source, _, variant = name.partition("+")
    rows = [json.loads(line) for line in (folder / f"{source}.dev.jsonl").read_text("utf-8").splitlines()]
    cases = []
    for row in rows[: len(rows) // 2] if half == "first" else rows[len(rows) // 2 :]:
        options = [
            Option(f"row{n}", condition, row["examples"][n] if variant == "examples" else ())
            for n, condition in enumerate(row["options"])
        ]
        exchange = [Message("assistant", row["question"]), Message("user", row["user"])]
        if variant == "alone":
            cases.append(alone(exchange, row, is_meant=len(cases) % 2 == 0))
            continue
        # Every Circa answer is a yes or a no, so "none of these" is only on offer in circa+none.
        cases.append(Case(Question(exchange, options, source != "circa" or variant == "none"), row["answer"]))
    return cases


async def ours(case: Case, model: RecordedModel, classifier: Classifier, is_verbose: bool) -> Outcome:
    start = model.clock()
    found = await classifier.understand(case.question)
    seconds = model.clock() - start
    is_right = (found.choice, found.unusable) == (case.choice, None) and _same(found.values, case.values)
    if is_verbose and not is_right:
        said = " ".join(message.content for message in case.question.exchange)
        print(f"  {said!r}: {found.choice} {found.values or ''} by {found.method}, not {case.choice}")
    return Outcome(is_right, seconds, used_model=found.method == "model")


def _same(found: Any, expected: Any) -> bool:
    def tidy(values: Any) -> dict[str, Any]:
        return {name: v.lower().rstrip(".") if isinstance(v, str) else v for name, v in values.items()}

    return tidy(found) == tidy(expected)


async def lettered(case: Case, model: RecordedModel) -> Outcome:
    """The exchange, then a question, then lettered options; one constrained letter is the answer."""
    question = case.question
    answers = [option.condition for option in question.options] + ["None of these"] * question.allow_none
    letters = "ABCDEFGH"[: len(answers)]
    lines = [
        "Read this exchange, then answer the multiple-choice question about it.\n",
        *(f"{'User' if role == 'user' else 'Agent'}: {text}\n" for role, text in question.exchange),
        "Which of these is true?",
        *(f"{letter}. {answer}" for letter, answer in zip(letters, answers, strict=True)),
    ]
    request = Request([Message("user", "\n".join(lines))], max_tokens=4, temperature=0, choices=list(letters))
    start = model.clock()
    reply = await model.complete(request)
    expected = letters[-1 if case.choice is None else case.choice]
    return Outcome(reply.text.strip() == expected, model.clock() - start)


def share(outcomes: Sequence[Outcome]) -> str:
    right = sum(outcome.is_right for outcome in outcomes)
    return f"{right / len(outcomes):.1%} ({right}/{len(outcomes)})" if outcomes else "-"


def report(name: str, total: int, mine: Sequence[Outcome], peers: Sequence[Outcome]) -> None:
    quick = [outcome for outcome in mine if not outcome.used_model]
    print(f"{name}: right {share(mine)}; no language model in {len(quick) / total:.1%}, right {share(quick)}")
    if len(mine) < total:
        print(f"  INCOMPLETE: {total - len(mine)} cases still need the model; run again to go on")
    elif peers:
        seconds, peer_seconds = (median(outcome.seconds for outcome in side) for side in (mine, peers))
        print(
            f"  lettered prompt: right {share(peers)}, where ours is {share(mine[: len(peers)])}\n"
            f"  median {peer_seconds * 1000:.0f} ms against our {seconds * 1000:.0f} ms: "
            f"{peer_seconds / seconds:.1f} times"
        )


async def main(arguments: argparse.Namespace) -> None:
    model, embedder = RecordedModel(arguments.replies, arguments.minutes), Embedder()
    for each in (embedder, Embedder(LARGE_ENGLISH)):
        await each.embed(["Loading is not timed."])
    try:
        for name in arguments.sets:
            cases = load(name, arguments.data, arguments.half)[: arguments.cases]
            classifier = Classifier(model, embedder)
            mine, peers = [], []
            for number, case in enumerate(cases):
                with suppress(TimeoutError):
                    mine.append(await ours(case, model, classifier, arguments.verbose))
                    if number < arguments.peer_cases and name in ("clinc", "banking", "circa", "traps"):
                        peers.append(await lettered(case, model))
            report(name, len(cases), mine, peers)
    finally:
        await model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of cases")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--half", choices=("first", "second"), default="second")
    parser.add_argument("--cases", type=int, help="how many cases of each set; all by default")
    parser.add_argument("--peer-cases", type=int, default=150, help="how many go to the lettered prompt too")
    parser.add_argument("--replies", type=Path, help="keep the model's replies here, and reuse them")
    parser.add_argument(
        "--minutes", type=float, default=float("inf"), help="ask the model for only this long"
    )
    parser.add_argument("--verbose", action="store_true", help="show each mistake")
    asyncio.run(main(parser.parse_args()))
