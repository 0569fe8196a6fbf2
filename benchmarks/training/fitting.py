"""The training loop."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch
from examples import Example
from network import Network
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from autograms_sheet.understanding.encoding import ACTS, Encoded, encode

_TOKENS_A_BATCH = 480
_BATCHES_A_STEP = 2
_EXAMPLES_A_STEP = 30
_FROZEN_LAYERS = 3
_WARM_UP_STEPS = 60
_STEPS_A_CHECKPOINT = 50


class Item(NamedTuple):
    example: Example
    encoded: Encoded


def batches(examples: Sequence[Example], tokenizer: Tokenizer, seed: int) -> list[list[Item]]:
    """Of like length, so that little work goes on padding."""
    order = random.Random(seed)
    items = [Item(each, encode(tokenizer, *each[:3])) for each in examples]
    items.sort(key=lambda item: len(item.encoded.ids) + 3 * order.random())
    found: list[list[Item]] = [[]]
    for item in items:
        if (len(found[-1]) + 1) * len(item.encoded.ids) > _TOKENS_A_BATCH:
            found.append([])
        found[-1].append(item)
    order.shuffle(found)
    return found


def losses(network: Network, batch: list[Item]) -> Iterator[tuple[str, Tensor, bool]]:
    """Each example's task, its loss, and whether the network's best guess is right."""
    ids = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(item.encoded.ids) for item in batch], batch_first=True
    )
    for (example, encoded), fit, act, span in zip(batch, *network(ids), strict=True):
        label = example.label
        if isinstance(label, bool):
            loss = functional.binary_cross_entropy_with_logits(fit, torch.tensor(0.99 if label else 0.01))
            yield "fit", loss, bool(fit > 0) == label
        elif isinstance(label, str):
            target = torch.tensor(ACTS.index(label))
            task = "yes or no" if label in ("yes", "no") else "act"
            yield (
                task,
                functional.cross_entropy(act, target, label_smoothing=0.01),
                bool(act.argmax() == target),
            )
        else:
            places = [(0, 0), *encoded.places.values()]
            inside = [index for index, (a, b) in enumerate(places) if a < label[1] and b > label[0]] or [0]
            ends, logits = torch.tensor([inside[0], inside[-1]]), span[[0, *encoded.places]].T
            yield "span", functional.cross_entropy(logits, ends), bool((logits.argmax(1) == ends).all())


def fit(network: Network, drawn: list[list[Item]], rate: float, checkpoint: Path) -> None:
    """Goes on from the checkpoint, if there is one."""
    for part in (network.words, network.word_norm, network.layers[:_FROZEN_LAYERS], network.positions):
        part.requires_grad_(False)
    tuned = [(name, weights) for name, weights in network.named_parameters() if weights.requires_grad]
    groups = [[weights for name, weights in tuned if ("_head" in name) == is_new] for is_new in (False, True)]
    optimizer = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
    steps, done = len(drawn) // _BATCHES_A_STEP, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]

    def gradients(batch: list[Item]) -> tuple[tuple[Tensor, ...], list[tuple[str, Tensor, bool]]]:
        outcomes = list(losses(network, batch))
        total = torch.stack([loss for _, loss, _ in outcomes]).sum() / _EXAMPLES_A_STEP
        return torch.autograd.grad(total, groups[0] + groups[1], materialize_grads=True), outcomes

    # A batch to each core is half as fast again as both cores on one batch.
    torch.set_num_threads(1)
    threads = ThreadPoolExecutor(_BATCHES_A_STEP)
    started, right = time.monotonic(), defaultdict(list)
    for step in range(done + 1, steps + 1):
        for group, boost in zip(optimizer.param_groups, (1, 8), strict=True):
            group["lr"] = boost * rate * min(step / _WARM_UP_STEPS, 1, 1.5 * (1 - step / steps) + 0.02)
        chosen = drawn[(step - 1) * _BATCHES_A_STEP : step * _BATCHES_A_STEP]
        found = list(threads.map(gradients, chosen))
        for weights, *parts in zip(groups[0] + groups[1], *(each for each, _ in found), strict=True):
            weights.grad = sum(parts[1:], parts[0])
        for task, _, is_right in (outcome for _, outcomes in found for outcome in outcomes):
            right[task].append(is_right)
        torch.nn.utils.clip_grad_norm_(groups[0] + groups[1], 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        if step % _STEPS_A_CHECKPOINT == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "done": step}, partial
            )
            partial.replace(checkpoint)
            shares = ", ".join(f"{task} {sum(each) / len(each):.1%}" for task, each in sorted(right.items()))
            print(f"step {step} of {steps}, {time.monotonic() - started:.0f} s: {shares}", flush=True)
            right.clear()
