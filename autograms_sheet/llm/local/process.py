"""A model in a process of its own, where it cannot print to the terminal, hold up Ctrl-C or crash us."""

import asyncio
import json
import secrets
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from autograms_sheet.llm.local.runtimes import runtime_of
from autograms_sheet.problems import ModelError
from autograms_sheet.util import background
from autograms_sheet.util.python_process import python_command, python_environment


class Endpoint(NamedTuple):
    base_url: str
    api_key: str


class ModelProcess:
    def __init__(self, file: Path, context_tokens: int) -> None:
        self._file = file
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `stop`
        # llama.cpp's own variables can open it to the network, or send its work to another computer.
        variables = {key: text for key, text in python_environment().items() if not key.startswith("LLAMA_")}
        self._process = subprocess.Popen(
            python_command("-m", f"{__package__}.worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=variables,
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log)
        self._started = background.start(self._start, context_tokens)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def endpoint(self) -> Endpoint:
        return await asyncio.wrap_future(self._started)

    def _start(self, context_tokens: int) -> Endpoint:
        orders, report = self._process.stdin, self._process.stdout
        assert orders and report
        key = secrets.token_urlsafe(32)
        settings = {"file": str(self._file), "key": key, "context_tokens": context_tokens}
        with suppress(OSError):
            orders.write(json.dumps(settings).encode("ascii") + b"\n")
            orders.flush()
        with report:
            address = report.readline().decode("utf-8").strip()
        if address:
            return Endpoint(f"{address}/v1", key)
        self._process.wait()
        runtime_of(self._file).check_can_run()
        raise ModelError(
            f"The model in {self._file} could not be started. Close other programs if memory is short. "
            f"If the file is damaged, delete it and download it again. {self._last_words()}".strip()
        )

    def _last_words(self) -> str:
        if self._log.closed:
            return ""
        self._log.seek(0)
        lines = self._log.read().decode("utf-8", "replace").strip().splitlines()
        causes = [line for line in lines if "error" in line.lower()] or lines[-1:]
        return f"{runtime_of(self._file).name} said: {causes[0].strip()[:300]}" if causes else ""


def _stop(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    process.kill()
    process.wait()
    with suppress(OSError):
        if process.stdin:
            process.stdin.close()
    log.close()
