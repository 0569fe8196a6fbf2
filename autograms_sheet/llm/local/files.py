"""Gets from the name of a model to a file on this computer that a runtime can read."""

import asyncio
import hashlib
import re
import shutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from autograms_sheet.llm.local import hub
from autograms_sheet.llm.local.runtimes import (
    LLAMA_CPP,
    Runtime,
    fastest_runtime,
    runtime_of,
    usable_runtimes,
)
from autograms_sheet.llm.names import DEFAULT_BYTES, DEFAULT_MODEL
from autograms_sheet.problems import ModelError
from autograms_sheet.util import background
from autograms_sheet.util.cache_folder import cache_folder
from autograms_sheet.util.files import once_unlocked
from autograms_sheet.util.progress import Advance, announce, progress, readable_size

# Raise this when conversion changes, so that files made the old way are not used.
FORMAT_VERSION = 1
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# The converted file is at most this share of 16-bit weights.
CONVERTED_SHARE = 0.55


class ModelFile:
    """`size` is that of the download, if it is known without going online.

    With no `runtime`, a file that was prepared for either is used, so that nothing is downloaded twice.
    """

    kind = "language model"

    def __init__(self, name: str, runtime: Runtime | None = None) -> None:
        self.name = name
        self._runtime = runtime
        self.size = DEFAULT_BYTES if name == DEFAULT_MODEL else None
        self._given = Path(name).expanduser() if name.startswith(("~/", "~\\")) else Path(name)

    def is_downloaded(self) -> bool:
        return self.path().is_file()

    async def obtain(self) -> Path:
        try:
            if not self.is_downloaded():
                async with _only_one_process(self.path()):
                    if not self.is_downloaded():
                        await self._make()
            return self.path()
        except OSError as error:
            raise ModelError(
                f"The model {self.name} could not be set up: {error}. If {cache_folder()} is full or cannot "
                "be written to, set AUTOGRAMS_SHEET_CACHE to another folder."
            ) from error

    def path(self) -> Path:
        """Where the file is. If there is none yet, its suffix may turn out to be another."""
        if self._given.is_file():
            with self._given.open("rb") as file:
                if file.read(4) != b"GGUF":
                    raise ModelError(
                        f"{self.name} is not a GGUF file. Give a .gguf file or a model's folder."
                    )
            return self._given.resolve()
        if self._given.is_dir():
            folder = self._given.resolve()
            files = sorted(file for file in folder.iterdir() if file.is_file())
            state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
            stem = f"{folder.name}-{hashlib.sha256(ascii(state).encode('ascii')).hexdigest()[:12]}"
        elif HUB_NAME.fullmatch(self.name) and self._given.suffix.lower() != ".gguf":
            stem = self.name.replace("/", "--")
        else:
            raise ModelError(
                f'There is no file or folder "{self.name}". After "local:", give a .gguf file, a folder of '
                f"safetensors, or a name on Hugging Face such as {DEFAULT_MODEL}."
            )
        stem = f"{stem}.v{FORMAT_VERSION}"
        runtimes = usable_runtimes() if self._runtime is None else [self._runtime]
        files = [cache_folder() / "models" / f"{stem}{runtime.suffix}" for runtime in runtimes]
        return next(filter(Path.is_file, files), files[0])

    async def _make(self) -> None:
        runtime = self._runtime or await background.run(fastest_runtime)
        target = self.path().with_suffix(runtime.suffix)
        if self._given.is_dir():
            await self._convert(self._given, target)
        elif folder := await background.run(hub.already_downloaded, self.name):
            await self._convert(folder, target)
        else:
            await background.run(runtime.check_can_run)
            downloads = target.with_suffix(".download")
            await self._download(downloads, target)
            shutil.rmtree(downloads, ignore_errors=True)

    async def _download(self, downloads: Path, target: Path) -> None:
        listing = await hub.list_files(self.name)
        folder = downloads / listing.revision[:12]
        for older in downloads.glob("*"):
            if older != folder:
                shutil.rmtree(older)
        folder.mkdir(parents=True, exist_ok=True)
        is_gguf = not listing.settings
        if not is_gguf:
            await hub.download(listing.settings, folder, _quietly)
            await background.run(self._check, folder)

        total = sum(file.size for file in listing.weights)
        left = total - sum(file.bytes_in(folder) for file in listing.weights)
        _need_space(left + (0 if is_gguf else int(total * CONVERTED_SHARE)), target.parent)
        if left:
            carrying_on = f" Carrying on: {readable_size(left)} to go." if left < total else ""
            announce(
                f"Downloading the model {self.name} from Hugging Face ({readable_size(total)}) into "
                f"{target.parent}. This happens once; after that it works offline.{carrying_on}"
            )
        with progress("Downloading", left, in_bytes=True) if left else nullcontext(_quietly) as advance:
            await hub.download(listing.weights, folder, advance)
        if is_gguf:
            (folder / listing.weights[0].name).replace(target.with_suffix(LLAMA_CPP.suffix))
        else:
            await self._convert(folder, target)

    def _check(self, folder: Path) -> None:
        from autograms_sheet.llm.local.original import check_convertible

        check_convertible(folder, self.name)

    async def _convert(self, folder: Path, target: Path) -> None:
        total = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
        if not total:
            raise ModelError(
                f"The folder {self.name} has no .safetensors files. For a GGUF model, give the file itself."
            )
        await background.run(self._check, folder)
        _need_space(int(total * CONVERTED_SHARE), target.parent)
        announce(f"Preparing {self.name} for this computer, in {target.parent}. This happens once.")
        partial = target.with_suffix(".partial")
        stop = threading.Event()
        with progress("Preparing", total, in_bytes=True) as advance:

            def advance_or_stop(amount: int) -> None:
                if stop.is_set():
                    raise InterruptedError
                advance(amount)

            work = background.start(_convert, runtime_of(target), folder, partial, advance_or_stop)
            try:
                await asyncio.wrap_future(work)
                once_unlocked(lambda: partial.replace(target))
            finally:
                stop.set()
                # The file must be closed before the lock is released. The wait is one step of the work.
                work.exception()
                partial.unlink(missing_ok=True)


def _convert(runtime: Runtime, folder: Path, target: Path, advance: Advance) -> None:
    from autograms_sheet.llm.local.original import reading

    with reading(str(folder)):
        import_module(f"{runtime.package}.convert").convert(folder, target, advance)


def _quietly(amount: int) -> None:
    """For a step too short to need a bar."""


def _need_space(size: int, folder: Path) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise ModelError(
            f"Setting up the model needs {readable_size(size)} of free space in {folder}, and there is "
            f"{readable_size(free)}. Free some, or set AUTOGRAMS_SHEET_CACHE to a folder on another disk."
        )


@asynccontextmanager
async def _only_one_process(target: Path) -> AsyncIterator[None]:
    from filelock import FileLock, Timeout

    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    has_waited = False
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not has_waited:
                announce("Waiting for another program that is setting up the same model.")
            has_waited = True
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()
