"""The program that holds the engine. It answers one request after another until its input closes."""

import faulthandler
import pickle
import signal
import sys

from autograms_sheet.language.formula.engine import Engine
from autograms_sheet.language.formula.process import MEGABYTES, SECONDS


def main() -> None:
    # Ctrl-C reaches every process in the terminal, but it may only mean "stop this reply".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Other systems enforce no such limit. There the limit on time is what bounds memory.
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    engine = Engine()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        # The engine looks at its own deadline only between cells, and this watchdog needs no turn to run.
        faulthandler.dump_traceback_later(SECONDS * (20 if method.startswith("keep") else 1), exit=True)
        try:
            answer = getattr(engine, method)(*arguments)
        except MemoryError:
            return
        except BaseException as error:  # A panic in the engine is no Exception.
            answer = RuntimeError(str(error)[:200])
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(pickle.dumps(answer))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
