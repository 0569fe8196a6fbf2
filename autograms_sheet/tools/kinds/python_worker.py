"""The program that runs a sheet's Python file. It is run as a script and imports nothing of ours.

It answers each line of input, a pickled call, with a line of JSON, and lives until its input closes.
"""

import dataclasses
import importlib.util
import inspect
import json
import numbers
import os
import pickle
import signal
import sys
from datetime import date, time
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


@cache
def _module(file: Path) -> ModuleType:
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(f"_tool_{file.stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _plain(value: Any) -> Any:
    if isinstance(value, date | time):
        return {"$moment": type(value).__name__, "text": value.isoformat()}
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, numbers.Real | Decimal):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(
        f"it returned a {type(value).__name__}. Return text, numbers, dates, lists or dictionaries"
    )


def _answer(file: Path, name: str, arguments: dict[str, Any]) -> str:
    try:
        result = getattr(_module(file), name)(**arguments)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
    except (Exception, SystemExit) as error:  # The author's own code can raise anything.
        return json.dumps({"error": f"{type(error).__name__}: {error}"})
    try:
        return json.dumps({"result": result}, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        return json.dumps({"error": f"The function ran, but {error}.", "ran": True})


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What the function prints or reads must not get mixed up with calls and answers.
    calls, answers = os.fdopen(os.dup(0), encoding="ascii"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # On Windows, standard output would fail on any letter that the local code page lacks.
    sys.stdout = sys.stderr
    for line in calls:
        answer = _answer(Path(sys.argv[1]), *pickle.loads(bytes.fromhex(line)))
        sys.stdout.flush()
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
