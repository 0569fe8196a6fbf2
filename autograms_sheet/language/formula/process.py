"""The engine in processes of its own, where a formula that runs away harms nothing."""

import pickle
import subprocess
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from threading import BoundedSemaphore
from typing import Any

from autograms_sheet.language.faults import CellFault
from autograms_sheet.util.python_process import python_command, python_environment

SECONDS = 3
MEGABYTES = 1024
MOST_CELLS = 2_000_000
_WORKERS = 4


class Worker:
    """Calls the methods of `engine.Engine`, in `worker.py`'s process."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            python_command("-m", f"{__package__}.worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_environment(),
        )
        self.stop = weakref.finalize(self, _stop, self._process)
        self._kept: dict[Hashable, tuple[str, object]] = {}
        self._cells_kept = 0

    @property
    def is_fit(self) -> bool:
        return self._process.poll() is None and self._cells_kept < MOST_CELLS

    def ask(self, method: str, *arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps((method, arguments)))
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise CellFault(
                f"The formula needs more than {SECONDS} seconds or {MEGABYTES:,} MB of memory. "
                "Make its lists and ranges smaller.",
                "formula-too-big",
            ) from None
        except BaseException:
            # Otherwise the next to ask would get this answer.
            self.stop()
            raise
        if isinstance(answer, RuntimeError):
            self.stop()
            raise CellFault(f"The formula could not be worked out ({answer}). Try writing it another way.")
        return answer

    def keep(self, key: Hashable, owner: object, size: int, method: str, data: Callable[[], Any]) -> str:
        """The name under which the engine holds `data`. `owner` is held too, for `key` may have its id."""
        if key not in self._kept:
            if size > MOST_CELLS:
                message = (
                    f"The formula reads more than {MOST_CELLS:,} cells. Give it only the columns needed."
                )
                raise CellFault(message, "formula-too-big")
            name = f"kept{len(self._kept)}"
            self.ask(method, name, data())
            self._kept[key] = name, owner
            self._cells_kept += size + 1000
        return self._kept[key][0]


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:
        pass


_idle: list[Worker] = []
_room = BoundedSemaphore(_WORKERS)


@contextmanager
def worker() -> Iterator[Worker]:
    """The one that was used last, since it has the most that is still of use."""
    with _room:
        try:
            while not (chosen := _idle.pop()).is_fit:
                chosen.stop()
        except IndexError:
            chosen = Worker()
        try:
            yield chosen
        finally:
            _idle.append(chosen)
