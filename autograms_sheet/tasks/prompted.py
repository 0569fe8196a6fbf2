"""Does the engine's tasks by prompting a language model."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from autograms_sheet.llm.deadline import one_deadline
from autograms_sheet.llm.protocol import (
    CannotSee,
    Completion,
    LanguageModel,
    NoNativeTools,
    OnText,
    refitting,
)
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.acting import constrained_request, native_request, read_step
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.protocol import Acted, Acting, Question, Understanding, Writing, Written
from autograms_sheet.tasks.writing import build_request
from autograms_sheet.util.json_reply import read_json

if TYPE_CHECKING:
    from autograms_sheet.tasks.classify.classifier import Classifier


def _typed_value(completion: Completion) -> Any:
    """A server may ignore the schema and answer "4". The engine checks whatever this gives."""
    try:
        answer = read_json(completion.text)
    except ValueError:
        if completion.cut_short:
            raise ModelError(
                "The model's value was cut short at its length limit. Ask for less in this row, or fill in "
                "its on error cell."
            ) from None
        return completion.text
    return next(iter(answer.values())) if isinstance(answer, dict) and len(answer) == 1 else answer


class PromptedModel:
    """`setup` says how far the trained reader stands in for the language model. By default it does not."""

    reads_messages = True
    answers_in_order = False

    def __init__(self, language_model: LanguageModel, setup: Setup | None = None) -> None:
        self.language_model = language_model
        self._setup = setup or Setup()
        self._has_native_tools = True

    @property
    def name(self) -> str:
        return self.language_model.name

    @cached_property
    def _classifier(self) -> "Classifier":
        from autograms_sheet.tasks.classify.classifier import Classifier

        return Classifier(self.language_model, self._setup)

    def for_turn(self, number: int) -> "PromptedModel":
        return self

    async def write(self, task: Writing, on_text: OnText | None = None) -> Written:
        async def attempt(task: Writing, context_tokens: int) -> Written:
            request, left_out = build_request(task, context_tokens)
            completion = await self.language_model.complete(request, on_text)
            value = _typed_value(completion) if task.schema else completion.text
            return Written(value, completion.usage, left_out, completion.cut_short, not all(task.photos))

        with one_deadline():
            try:
                return await refitting(self.language_model, partial(attempt, task))
            except CannotSee:
                return await refitting(self.language_model, partial(attempt, replace(task, photos=[""])))

    async def understand(self, question: Question) -> Understanding:
        if question.settled is not None:
            return Understanding(question.settled, "exact match", confidence=1.0)
        return await self._classifier.understand(question)

    async def act(self, task: Acting) -> Acted:
        async def attempt(context_tokens: int) -> Acted:
            is_native = self._has_native_tools
            build = native_request if is_native else constrained_request
            request = build(task, context_tokens)
            return read_step(task, await self.language_model.complete(request), is_native=is_native)

        with one_deadline():
            try:
                return await refitting(self.language_model, attempt)
            except NoNativeTools:
                self._has_native_tools = False
                return await refitting(self.language_model, attempt)

    async def read_ahead(self, task: Question | Writing) -> None:
        if isinstance(task, Question):
            await self._classifier.read_ahead(task)
        else:
            request, _ = build_request(task, self.language_model.context_tokens)
            await self.language_model.read_ahead(replace(request, messages=request.messages[:-1]))

    async def close(self) -> None:
        await self.language_model.close()
