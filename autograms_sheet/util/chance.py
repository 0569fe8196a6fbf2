"""Where a cell's random values come from, so that a turn can be taken again with the same ones."""

import secrets
from collections import Counter
from contextvars import ContextVar


class Chance:
    """One turn's. `seed` is blank until something has needed it."""

    def __init__(self, seed: str = "") -> None:
        self.seed = seed
        self._uses: Counter[str] = Counter()

    def seed_for(self, what: str) -> str:
        self.seed = self.seed or secrets.token_urlsafe(12)
        self._uses[what] += 1
        return f"{self.seed} {self._uses[what]} {what}"


CHANCE: ContextVar[Chance | None] = ContextVar("chance", default=None)


def seed_for(what: str) -> str:
    """Each `what` has seeds of its own, so that a new random cell leaves the others' values alone."""
    return (CHANCE.get() or Chance()).seed_for(what)
