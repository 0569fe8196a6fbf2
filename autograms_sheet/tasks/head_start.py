"""A reply that is begun before it is known to be wanted. None of it is shown until it is."""

import asyncio

from autograms_sheet.llm.protocol import OnText
from autograms_sheet.tasks.protocol import Model, Writing, Written


class HeadStart:
    def __init__(self, model: Model, task: Writing) -> None:
        self._model, self._task = model, task
        self._held_back: list[str] = []
        self._on_text: OnText = self._held_back.append
        self._writing = asyncio.create_task(model.write(task, lambda piece: self._on_text(piece)))
        # The failure of a reply that nobody wants is no failure.
        self._writing.add_done_callback(lambda done: done.cancelled() or done.exception())

    def is_for(self, model: Model, task: Writing) -> bool:
        return model is self._model and task == self._task

    async def finish(self, on_text: OnText) -> Written:
        for piece in self._held_back:
            on_text(piece)
        self._on_text = on_text
        return await self._writing

    def cancel(self) -> None:
        self._writing.cancel()
