"""Keeps a language model's answers on disk, so that asking the same again is free."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict
from pathlib import Path

from autograms_sheet.llm.protocol import Completion, LanguageModel, OnText, Request, Usage
from autograms_sheet.util.cache_folder import cache_folder, make_private
from autograms_sheet.util.files import once_unlocked
from autograms_sheet.util.progress import announce

FORMAT_VERSION = 1

_times_asked: ContextVar[Counter[str] | None] = ContextVar("times_asked", default=None)


@contextmanager
def separate_samples() -> Iterator[None]:
    """In here, a request that is repeated gets an answer of its own each time, as three voters must."""
    token = _times_asked.set(Counter())
    try:
        yield
    finally:
        _times_asked.reset(token)


class ResponseCache:
    """Give `wrap` to Models. `hits` and `misses` count the requests of every model that it wraps."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or cache_folder() / "responses") / f"v{FORMAT_VERSION}"
        self.hits = self.misses = 0
        self._can_write = True

    def wrap(self, model: LanguageModel) -> LanguageModel:
        return _CachedModel(model, self)

    def _file(self, model: LanguageModel, asked: str) -> Path:
        identity = getattr(model, "identity", [model.name, type(model).__name__])
        digest = hashlib.sha256(json.dumps([identity, asked]).encode("ascii")).hexdigest()
        return self.folder / digest[:2] / f"{digest}.json"

    def read(self, model: LanguageModel, asked: str) -> Completion | None:
        """A cached answer has no usage. A missing or damaged entry is simply asked for again."""
        with suppress(OSError, ValueError):
            match json.loads(self._file(model, asked).read_bytes()):
                case {
                    "text": str(text),
                    "confidence": float() | int() | None as sure,
                    "cut_short": bool(cut),
                } as entry:
                    self.hits += 1
                    return Completion(text, Usage(), sure, cut, entry.get("calls", ()))
        self.misses += 1
        return None

    def write(self, model: LanguageModel, asked: str, answer: Completion) -> None:
        file = self._file(model, asked)
        entry = {"text": answer.text, "confidence": answer.confidence, "cut_short": answer.cut_short}
        try:
            make_private(self.folder)
            file.parent.mkdir(exist_ok=True)
            draft = file.with_suffix(f".{os.urandom(6).hex()}.tmp")
            calls = {"calls": answer.calls} if answer.calls else {}
            draft.write_text(json.dumps(entry | calls), encoding="ascii")
            once_unlocked(lambda: draft.replace(file))
        except OSError as error:
            if self._can_write:
                announce(
                    f"The model's answers cannot be kept in {self.folder}: {error.strerror}. To keep them, "
                    "set AUTOGRAMS_SHEET_CACHE to another folder."
                )
            self._can_write = False


class _CachedModel:
    def __init__(self, model: LanguageModel, cache: ResponseCache) -> None:
        self._model = model
        self._cache = cache

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def context_tokens(self) -> int:
        return self._model.context_tokens

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        asked, sample = (
            json.dumps(
                {k: v for k, v in asdict(request).items() if v or not k.startswith(("tool", "photos"))}
            ),
            0,
        )
        if request.temperature != 0 and (times := _times_asked.get()) is not None:
            sample = times[asked]
            times[asked] += 1
        asked += f" {sample}"
        if answer := self._cache.read(self._model, asked):
            if on_text:
                on_text(answer.text)
            return answer
        answer = await self._model.complete(request, on_text)
        self._cache.write(self._model, asked, answer)
        return answer

    async def read_ahead(self, request: Request) -> None:
        """Does nothing, as it would load a model that may never be needed."""

    async def close(self) -> None:
        await self._model.close()
