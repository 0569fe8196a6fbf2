"""Keeps to a service's limits on messages a second."""

import time
from collections import deque
from math import ceil

_AT_ONCE_TO_A_CONTACT = 3
# A busy server is late for each piece, and would never reach the rate if it could not make up for that.
_SECONDS_MADE_UP = 0.25


class Pace:
    """Spaces pieces out. A contact may have a few at once, and must then rest."""

    def __init__(self, rate: float, contact_rate: float) -> None:
        self._gap, self._contact_gap = 1 / rate, 1 / contact_rate
        self._next = 0.0
        self._latest: deque[float] = deque(maxlen=ceil(rate))
        # When each contact will have made up for what they were sent.
        self._rested: dict[int, float] = {}

    @property
    def seconds_to_wait(self) -> float:
        is_full = len(self._latest) == self._latest.maxlen
        has_room = self._latest[0] + len(self._latest) * self._gap if is_full else 0
        return max(max(self._next, has_room) - time.monotonic(), 0)

    def count(self, contact: int) -> None:
        now = time.monotonic()
        self._next = max(self._next or now, now - _SECONDS_MADE_UP) + self._gap
        self._latest.append(now)
        self._rested[contact] = max(self._rested.get(contact, 0), now) + self._contact_gap

    def resting(self) -> set[int]:
        now = time.monotonic()
        self._rested = {contact: when for contact, when in self._rested.items() if when > now}
        allowed = now + (_AT_ONCE_TO_A_CONTACT - 1) * self._contact_gap
        return {contact for contact, when in self._rested.items() if when > allowed}

    @property
    def is_spent(self) -> bool:
        """Whether somebody who knows nothing of what was sent could go on from here."""
        return time.monotonic() >= max([self._next, *self._rested.values()])
