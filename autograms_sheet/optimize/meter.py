"""Counts what is asked of language models, and stops a search whose budget is spent."""

import asyncio
import math
import time
from dataclasses import replace
from weakref import WeakValueDictionary

from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.llm.protocol import (
    Completion,
    ContextOverflow,
    LanguageModel,
    Message,
    NoNativeTools,
    OnText,
    Request,
    Usage,
)
from autograms_sheet.optimize.wrapper import Wrapper
from autograms_sheet.problems import AutogramsError, ModelError

_ANYONE_THERE = Request([Message("user", "Reply with the word OK.")], max_tokens=8, temperature=0)


class OutOfBudget(Exception):
    pass


class ModelDown(AutogramsError):
    """Not a RunError, so that neither a case nor an on error cell takes it for the sheet's own failure."""


class Meter:
    """Give `wrap` to Models. `spent` leaves out answers from the cache, which are free."""

    def __init__(self, cache: ResponseCache) -> None:
        self.cache = cache
        self.spent = Usage()
        self.under_way = 0
        self._started = time.monotonic()
        self.allow()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def allow(self, calls: float = math.inf, seconds: float = math.inf) -> None:
        """How much more may be spent from now."""
        self._last_call, self._last_second = self.spent.requests + calls, self.seconds + seconds

    def check_time(self) -> None:
        if self.seconds >= self._last_second:
            raise OutOfBudget

    def check(self) -> None:
        self.check_time()
        if self.spent.requests + self.under_way >= self._last_call:
            raise OutOfBudget

    def wrap(self, model: LanguageModel) -> LanguageModel:
        return _MeteredModel(model, self)


class _MeteredModel(Wrapper):
    def __init__(self, model: LanguageModel, meter: Meter) -> None:
        super().__init__(meter.cache.wrap(model))
        self._uncached, self._meter = model, meter
        self._being_asked: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def complete(self, request: Request, on_text: OnText | None = None) -> Completion:
        # Of identical requests made at once, all but the first then find their answer in the cache.
        lock = self._being_asked.setdefault(repr(request), asyncio.Lock())
        async with lock:
            self._meter.check()
            self._meter.under_way += 1
            try:
                answer: Completion = await self.inner.complete(request, on_text)
            except ModelError as error:
                self._meter.spent += Usage(requests=1)
                if not isinstance(error, ContextOverflow | NoNativeTools):
                    await self._raise_if_down(error)
                raise
            finally:
                self._meter.under_way -= 1
        self._meter.spent += answer.usage
        # A cached answer is still a call that the agent will make once it is in use.
        return replace(answer, usage=Usage(requests=1))

    async def _raise_if_down(self, error: ModelError) -> None:
        """One request that is refused fails its case. A model that answers nothing must not score zero."""
        try:
            self._meter.spent += (await self._uncached.complete(_ANYONE_THERE)).usage
        except ModelError:
            raise ModelDown(error.message) from None
