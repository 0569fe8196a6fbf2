"""Files that another program holds for a moment."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Elsewhere an open file is in nobody's way, and a refusal is final.
PAUSES = (0.02, 0.05, 0.1, 0.3, 0.5, 1.0) if sys.platform == "win32" else ()


def once_unlocked(use: Callable[[], T]) -> T:
    """On Windows a file cannot be replaced while a virus scanner, OneDrive or anything else has it open."""
    for pause in PAUSES:
        try:
            return use()
        except PermissionError:
            time.sleep(pause)
    return use()
