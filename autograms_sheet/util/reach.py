"""Follows links as far as they go."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reachable(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(successors(pending.pop())) - found
        found |= new
        pending += new
    return found
