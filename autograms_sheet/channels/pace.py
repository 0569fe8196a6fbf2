"""Keeps to a service's limits on messages a second."""

import time

_AT_ONCE_TO_A_CONTACT = 3


class Pace:
    """Spaces pieces evenly. A contact may have a few at once, and must then rest."""

    def __init__(self, rate: float, contact_rate: float) -> None:
        self._gap, self._contact_gap = 1 / rate, 1 / contact_rate
        self._next = 0.0
        # When each contact will have made up for what they were sent.
        self._rested: dict[int, float] = {}

    @property
    def seconds_to_wait(self) -> float:
        return max(self._next - time.monotonic(), 0)

    def count(self, contact: int) -> None:
        now = time.monotonic()
        # Timers are a millisecond or so late, which would otherwise add up.
        self._next = max(self._next, now - min(self._gap / 2, 0.005)) + self._gap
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
