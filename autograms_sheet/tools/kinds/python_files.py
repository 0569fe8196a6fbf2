"""Python tools. They run in processes of their own, which can be stopped and are given no secret."""

import asyncio
import json
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from autograms_sheet.language.data import without_formats
from autograms_sheet.tools.failures import MAX_BYTES, InDoubt, ToolFailed, too_large

_WORKER = Path(__file__).with_name("python_worker.py")
_MOMENTS: dict[str, type[date | time]] = {"date": date, "time": time}
_MOST_AT_ONCE = 16


def _untagged(value: dict[str, Any]) -> Any:
    if value.keys() != {"$moment", "text"}:
        return value
    return _MOMENTS.get(value["$moment"], datetime).fromisoformat(value["text"])


async def _stop(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    # A process that the function started may hold the pipe open.
    with suppress(TimeoutError):
        await asyncio.wait_for(worker.communicate(), 1)


async def _ask(worker: Process, function: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    assert worker.stdin and worker.stdout
    worker.stdin.write(
        pickle.dumps((function, without_formats(dict(arguments)))).hex().encode("ascii") + b"\n"
    )
    try:
        line = await worker.stdout.readline()
    except ValueError:
        raise too_large() from None
    if not line.endswith(b"\n"):
        raise InDoubt("Python stopped in the middle of the function.")
    return dict(json.loads(line, object_hook=_untagged))


class PythonCalls:
    """A worker is used again, so a file is loaded once unless it is edited or calls overlap."""

    def __init__(self, environment: Callable[[], Mapping[str, str]]) -> None:
        self._environment = environment
        self._idle: dict[Path, list[tuple[int, Process]]] = {}
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)

    async def _worker(self, file: Path) -> tuple[int, Process]:
        saved = file.stat().st_mtime_ns
        while idle := self._idle.get(file):
            loaded, worker = idle.pop()
            if loaded == saved and worker.returncode is None:
                return saved, worker
            await _stop(worker)
        # -P keeps our own folder off the path, and -B keeps the author's free of cache files.
        command = (sys.executable, "-P", "-B", _WORKER, file)
        return saved, await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, cwd=file.parent, env=self._environment(), limit=MAX_BYTES
        )

    async def call(self, file: Path, function: str, arguments: Mapping[str, Any]) -> Any:
        async with self._room:
            try:
                saved, worker = await self._worker(file)
            except OSError as error:
                raise ToolFailed(f'"{file.name}" cannot be run: {error.strerror}.') from None
            try:
                answer = await _ask(worker, function, arguments)
            except BaseException:
                await _stop(worker)
                raise
            self._idle.setdefault(file, []).append((saved, worker))
        if "error" in answer:
            raise (InDoubt if "ran" in answer else ToolFailed)(answer["error"])
        return answer["result"]

    async def close(self) -> None:
        while self._idle:
            for _, worker in self._idle.popitem()[1]:
                await _stop(worker)
