"""Writes a reply, token by token.

A processor reads several tokens in little more than the time of one, as most of that goes on fetching the
weights. So each step also reads a guess at what follows. A guessed token is kept only if it is the one that
is then drawn, and so guessing changes nothing but the speed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from autograms_sheet.llm.local.onnx_runtime.network import Network

# A cancelled request stops only between batches, and a processor gains little from larger ones.
BATCH = 64
LONGEST_GUESS = 7
# llama.cpp's defaults, so that a sheet sounds the same on both runtimes.
TEMPERATURE, TOP_K, TOP_P, MIN_P = 0.8, 40, 0.95, 0.05


class Step(NamedTuple):
    """`logits` are those that the token was drawn from, before any grammar."""

    token: int
    logits: NDArray[np.float32]


def read_prompt(network: Network, prompt: Sequence[int]) -> Iterator[None]:
    """Pauses after each batch. The last few tokens are left for `write`, which needs their logits."""
    while len(prompt) - len(network.tokens) > BATCH:
        network.read(prompt[len(network.tokens) :][:BATCH])
        yield


def write(
    network: Network,
    prompt: Sequence[int],
    most: int,
    temperature: float,
    grammar: LLMatcher | None,
    chance: np.random.Generator,
) -> Iterator[Step]:
    """Goes on until it has written `most` tokens, or the caller stops."""
    tokens, end = list(prompt), len(prompt) + most
    while len(tokens) < end:
        guess = _guess(tokens, grammar)[: end - len(tokens) - 1]
        rows = network.read(tokens[len(network.tokens) :] + guess, 1 + len(guess))
        for logits, guessed in zip(rows, [*guess, None], strict=True):
            token = sample(_allowed(logits, grammar), temperature, chance)
            if grammar and not grammar.consume_token(token):
                raise ValueError(grammar.get_error())
            tokens.append(token)
            yield Step(token, logits)
            if token != guessed:
                break
        del network.tokens[len(tokens) - 1 :]


def _guess(tokens: list[int], grammar: LLMatcher | None) -> list[int]:
    if grammar is None:
        return repetition(tokens)
    forced = grammar.compute_ff_tokens()
    guess = forced + repetition(tokens + forced)
    return guess[: grammar.validate_tokens(guess)]


def repetition(tokens: Sequence[int]) -> list[int]:
    """What followed when the latest tokens were last seen. The more of them match, the more is guessed."""
    seen = np.array(tokens)
    ends, matched = np.arange(len(tokens) - 1), 0
    while matched < min(LONGEST_GUESS, len(tokens)):
        longer = ends[(ends >= matched) & (seen[ends - matched] == seen[-1 - matched])]
        if not longer.size:
            break
        ends, matched = longer, matched + 1
    return list(tokens[ends[-1] + 1 :][:matched]) if matched else []


def _allowed(logits: NDArray[np.float32], grammar: LLMatcher | None) -> NDArray[np.float32]:
    if grammar is None:
        return logits
    is_allowed = np.frombuffer(grammar.compute_logit_bias(), np.uint8)[: len(logits)]
    return np.where(is_allowed, logits, np.float32("-inf"))


def likeliest(logits: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    some = np.argpartition(-logits, count)[:count]
    return some[np.argsort(-logits[some])]


def sample(logits: NDArray[np.float32], temperature: float, chance: np.random.Generator) -> int:
    if temperature <= 0:
        return int(logits.argmax())
    tokens = likeliest(logits, TOP_K)
    below_best = logits[tokens].astype(float) - logits[tokens[0]]
    odds = np.exp(below_best)
    is_kept = (odds.cumsum() - odds < TOP_P * odds.sum()) & (odds >= MIN_P)
    weights = np.exp(below_best[is_kept] / temperature)
    return int(chance.choice(tokens[is_kept], p=weights / weights.sum()))
