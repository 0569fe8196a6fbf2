"""Notes each choice among words conditions that a run makes, and can overrule one."""

from dataclasses import replace
from typing import Any, NamedTuple

from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Model, Question, Understanding
from autograms_sheet.understanding.encoding import TALK


class Asked(NamedTuple):
    question: Question
    understanding: Understanding


class Overruling(NamedTuple):
    question: Question
    understanding: Understanding
    choice: int | None


class WatchedModels:
    """Stands in for Models during one run of one case."""

    def __init__(self, models: Models, overruling: Overruling | None) -> None:
        self._models = models
        self._watched: dict[int, _WatchedModel] = {}
        self.overruling = overruling
        # By the id of its usage, which the engine's event for the request also holds, along with the row.
        self.asked: dict[int, Asked] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._models, name)

    def for_row(self, name: str | None) -> "_WatchedModel":
        model = self._models.for_row(name)
        return self._watched.setdefault(id(model), _WatchedModel(model, self))


class _WatchedModel:
    def __init__(self, model: Model, watcher: WatchedModels) -> None:
        self._model, self._watcher = model, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def for_turn(self, number: int) -> "_WatchedModel":
        return _WatchedModel(self._model.for_turn(number), self._watcher)

    async def understand(self, question: Question) -> Understanding:
        if (overruling := self._watcher.overruling) and overruling.question == question:
            # With no doubt left and no talk heard, the agent takes the branch and does not ask back.
            found = overruling.understanding
            act = None if found.act in TALK else found.act
            found = replace(found, choice=overruling.choice, unusable=None, likely=(), act=act)
        else:
            found = await self._model.understand(question)
        found = replace(found, usage=replace(found.usage))
        self._watcher.asked[id(found.usage)] = Asked(question, found)
        return found
