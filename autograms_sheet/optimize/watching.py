"""Notes each choice among words conditions that a run makes, and can overrule one."""

from dataclasses import replace
from typing import NamedTuple

from autograms_sheet.engine.events import Decided, Entered, ModelUsed
from autograms_sheet.engine.interpreter import Outcome
from autograms_sheet.engine.routing import branches_of_kind
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.optimize.wrapper import Wrapper
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.protocol import Model, Question, Understanding
from autograms_sheet.understanding.encoding import TALK


class Decision(NamedTuple):
    """`was_followed` is False if the agent did something else, such as ask the user what they meant."""

    node: Node
    question: Question
    understanding: Understanding
    was_followed: bool

    @property
    def choice(self) -> int | None:
        """It indexes the question's options, and None is "none of these"."""
        return self.understanding.choice

    def overruled(self, choice: int | None) -> "Decision":
        """With no doubt left and no talk heard, the agent takes the branch and does not ask back."""
        act = None if self.understanding.act in TALK else self.understanding.act
        sure = replace(self.understanding, choice=choice, unusable=None, likely=(), act=act)
        return self._replace(understanding=sure)


def _was_followed(node: Node, question: Question, found: Understanding, outcome: Outcome) -> bool:
    if found.choice is None:
        return outcome.state.doubt is None and found.act not in TALK
    if (option := question.options[found.choice]).is_interjection:
        return any(isinstance(e, Entered) and e.node.id == option.row for e in outcome.events)
    way = node.id, branches_of_kind(node, BranchKind.WORDS)[found.choice]
    return any(isinstance(e, Decided) and (e.node.id, e.branch) == way for e in outcome.events)


class WatchedModels(Wrapper):
    """Stands in for Models during one run of one case."""

    def __init__(self, models: Models, imposed: Decision | None) -> None:
        super().__init__(models)
        self._watched: dict[int, _WatchedModel] = {}
        self._imposed = imposed
        # By the id of its usage, which the engine's event for the request also holds, along with the row.
        self._asked: dict[int, tuple[Question, Understanding]] = {}

    def for_row(self, name: str | None) -> "_WatchedModel":
        model = self.inner.for_row(name)
        return self._watched.setdefault(id(model), _WatchedModel(model, self))

    async def ask(self, model: Model, question: Question) -> Understanding:
        if self._imposed and self._imposed.question == question:
            found = self._imposed.understanding
        else:
            found = await model.understand(question)
        found = replace(found, usage=replace(found.usage))
        if question.options and question.exchange:
            self._asked[id(found.usage)] = question, found
        return found

    def decisions(self, outcome: Outcome) -> list[Decision]:
        return [
            Decision(event.node, *asked, _was_followed(event.node, *asked, outcome))
            for event in outcome.events
            if isinstance(event, ModelUsed) and (asked := self._asked.get(id(event.usage)))
        ]


class _WatchedModel(Wrapper):
    def __init__(self, model: Model, watcher: WatchedModels) -> None:
        super().__init__(model)
        self._watcher = watcher

    def for_turn(self, number: int) -> "_WatchedModel":
        return _WatchedModel(self.inner.for_turn(number), self._watcher)

    async def understand(self, question: Question) -> Understanding:
        return await self._watcher.ask(self.inner, question)
