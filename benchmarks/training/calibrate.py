"""Fits the few numbers that turn the reader's evidence into chances.

The cases are the model-written blocks that were kept out of training, and the tuning halves of `routing/`.
"""

import asyncio
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import torch
from examples import Drawer, load_written
from export import save_calibration
from torch.nn import functional

from autograms_sheet.embeddings.embedder import LARGE_ENGLISH, Embedder
from autograms_sheet.tasks.classify.by_reader import gather_evidence
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.protocol import Option
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.choosing import Evidence, Kind, features
from autograms_sheet.understanding.encoding import ACTS

KINDS = get_args(Kind)
_SHRINKAGE = 1e-4
# The model-written cases were made to be hard, so they count for less than what people really wrote.
_SHARE_OF_WRITTEN = 0.35


class Case(NamedTuple):
    source: str
    asked: str
    message: str
    options: list[Option]
    answer: int | None


class Weighed(NamedTuple):
    source: str
    evidence: list[Evidence]
    answer: int | None


def cases(routing: Path, seed: int) -> Iterator[Case]:
    for name in ("clinc", "banking"):
        rows = [json.loads(line) for line in (routing / f"{name}.dev.jsonl").read_text("utf-8").splitlines()]
        for row in rows[: len(rows) // 2]:
            options = [Option("", *each) for each in zip(row["options"], row["examples"], strict=True)]
            yield Case(name, row["question"], row["user"], options, row["answer"])
    chance = random.Random(seed)
    for block in load_written(kept_out=True).rows:
        labelled = [(m, n) for n, branch in enumerate(block.branches) for m in branch.messages]
        others = [*block.others, *(m for branch in block.branches for m in branch.near_misses)]
        for message, answer in [*labelled, *((m, None) for m in others)]:
            options = [
                Option("", chance.choice(branch.wordings), [m for m in branch.messages if m != message][:3])
                for branch in block.branches
            ]
            yield Case("written", chance.choice(block.questions), message, options, answer)


async def weigh(found: list[Case], likeness: Likeness) -> list[Weighed]:
    """Each case with its conditions alone, with examples, and with examples under mere labels."""
    weighed = []
    for source, asked, message, options, answer in found:
        bare = await gather_evidence(
            likeness, [Option("", each.condition) for each in options], asked, message
        )
        full = await likeness.evidence(options, message)
        full = [b if b.kind == "label" else b._replace(fit=a.fit) for a, b in zip(bare, full, strict=True)]
        labels = [each._replace(kind="label", fit=0, like_condition=0) for each in full]
        weighed += [Weighed(source, each, answer) for each in (bare, full, labels)]
    return weighed


def with_lone_options(weighed: list[Weighed], seed: int) -> list[Weighed]:
    """A row may have just one interjection on offer, which most messages do not meet."""
    chance, lone = random.Random(seed), []
    for source, evidence, answer in weighed[::2]:
        index = answer if answer is not None and chance.random() < 0.4 else chance.randrange(len(evidence))
        lone.append(Weighed(f"{source} alone", [evidence[index]], 0 if index == answer else None))
    return weighed + lone


def _minimise(loss, parameters: torch.Tensor) -> None:
    optimizer = torch.optim.LBFGS([parameters], max_iter=300, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        (value := loss()).backward()
        return value

    optimizer.step(step)


def fit_weights(weighed: list[Weighed]) -> dict[str, list[float]]:
    """A softmax over a case's options, with "none of these" at zero."""
    most, width = max(len(each.evidence) for each in weighed), len(features(weighed[0].evidence)[0])
    table = torch.zeros(len(weighed), most + 1, len(KINDS), width)
    absent = torch.zeros(len(weighed), most + 1)
    for row, (_, evidence, _) in enumerate(weighed):
        absent[row, len(evidence) : most] = -1e4
        for column, (each, own) in enumerate(zip(evidence, features(evidence), strict=True)):
            table[row, column, KINDS.index(each.kind)] = torch.tensor(own)
    answers = torch.tensor([most if each.answer is None else each.answer for each in weighed])
    shares = torch.tensor([_SHARE_OF_WRITTEN if "written" in each.source else 1 for each in weighed])
    weights = torch.zeros(len(KINDS), width, requires_grad=True)

    def loss() -> torch.Tensor:
        logits = (table * weights).sum((2, 3)) + absent
        losses = functional.cross_entropy(logits, answers, reduction="none")
        return losses @ shares / shares.sum() + _SHRINKAGE * weights.square().sum()

    _minimise(loss, weights)
    return {kind: [round(each, 4) for each in row] for kind, row in zip(KINDS, weights.tolist(), strict=True)}


def fit_temperature(data: Path, seed: int) -> float:
    drawer = Drawer(data / "reader", seed, kept_out=True)
    examples = [each for each in drawer.from_written(drawer.written) if isinstance(each.label, str)]
    logits = torch.tensor([reader.act_logits(each.asked, each.message).tolist() for each in examples])
    labels, temperature = (
        torch.tensor([ACTS.index(e.label) for e in examples]),
        torch.ones(1, requires_grad=True),
    )
    _minimise(lambda: functional.cross_entropy(logits / temperature, labels), temperature)
    return round(temperature.item(), 4)


def calibrate(data: Path, seed: int) -> None:
    weighed = asyncio.run(weigh(list(cases(data / "routing", seed)), Likeness(Embedder(LARGE_ENGLISH))))
    weights = fit_weights(with_lone_options(weighed, seed))
    save_calibration({"act temperature": fit_temperature(data, seed), "weights": weights})
