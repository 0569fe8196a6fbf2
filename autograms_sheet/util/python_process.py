"""Starts this Python again, for work that must not crash us or hold us up."""

import os
import subprocess
import sys
from pathlib import Path


def python_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", *arguments]


def python_environment() -> dict[str, str]:
    """With this and `python_command`, it finds modules just where this process does."""
    # Importing passes over any that is not text.
    paths = [*(each for each in sys.path if isinstance(each, str)), str(Path(__file__).parents[2])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def run_python(*arguments: str) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(
        python_command(*arguments), stdin=subprocess.DEVNULL, capture_output=True, env=python_environment()
    )
