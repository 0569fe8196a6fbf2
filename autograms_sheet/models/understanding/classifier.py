"""The cascade: an exact match, then a clear likeness in meaning, then one request to the language model."""

from collections.abc import Awaitable, Collection
from contextlib import suppress
from dataclasses import replace

from autograms_sheet.models.embeddings import Embedder
from autograms_sheet.models.protocol import Completion, LanguageModel, Message, refitting
from autograms_sheet.models.tasks import Question, Understanding
from autograms_sheet.models.understanding.asides import with_ordinary_options
from autograms_sheet.models.understanding.likeness import Scorer
from autograms_sheet.models.understanding.marking import for_marking
from autograms_sheet.models.understanding.prompt import ask_again, build_request
from autograms_sheet.models.understanding.replies import read_reply
from autograms_sheet.models.understanding.second_opinion import second_opinion
from autograms_sheet.models.understanding.similarity import Similarity, is_about_topics, needs_shortlist
from autograms_sheet.models.understanding.values import given_values
from autograms_sheet.models.understanding.wording import (
    exact_match,
    is_neither_yes_nor_no,
    not_contradicted,
    users_message,
)
from autograms_sheet.problems import ModelError


def _as_put(question: Question) -> Question:
    """What the model is asked. An option that this adds stands for "none of these"."""
    return for_marking(question) or with_ordinary_options(question)


def _narrowed(question: Question, kept: list[int]) -> Question:
    return replace(question, options=[question.options[index] for index in kept])


def _among(kept: list[int], found: Understanding) -> Understanding:
    return found if found.choice is None else replace(found, choice=kept[found.choice])


class Classifier:
    """Without an embedder, every message that is not an exact match goes to the language model."""

    def __init__(self, language_model: LanguageModel, embedder: Embedder | None) -> None:
        self._model = language_model
        self._scorer = Scorer(embedder) if embedder else None
        self._similarity = Similarity(self._scorer) if self._scorer else None

    async def understand(self, question: Question) -> Understanding:
        if not question.options and not question.fields:
            return Understanding(None, "exact match")
        likely: list[int | None] = []
        message = users_message(question)
        if message is not None and is_neither_yes_nor_no(question, message):
            return Understanding(None, "exact match")
        if message is not None and (same := exact_match(question, message)) is not None:
            return await self._matched(question, same)
        if message is not None and len(kept := not_contradicted(question, message)) < len(question.options):
            return _among(kept, await self.understand(_narrowed(question, kept)))
        if message is not None and question.options and self._similarity and not for_marking(question):
            likely = await self._similarity.candidates(question)
        if len(likely) == 1 and not question.fields:
            return Understanding(likely[0], "similarity")
        # The model must read any answers, but a small one chooses carelessly while it does.
        if likely and question.allow_none and any(field.role != "ahead" for field in question.fields):
            likely.append(None)
        if self._similarity and needs_shortlist(question):
            kept = await self._similarity.shortlist(question)
            return _among(kept, await self._ask(_narrowed(question, kept), ()))
        found = await self._ask(question, likely)
        return await second_opinion(self._scorer, question, found) if self._scorer else found

    async def _matched(self, question: Question, choice: int) -> Understanding:
        """The choice is settled, but an example such as "a table for two" may give an answer too."""
        if not question.fields or question.options[choice].is_interjection:
            return Understanding(choice, "exact match")
        found = await self._ask(question, [choice])
        return Understanding(choice, "exact match", found.usage, values=found.values)

    async def read_ahead(self, question: Question) -> None:
        """Does what can be done before the user's message, which the exchange lacks as yet, arrives."""
        if not question.options and not question.fields:
            return
        question = replace(question, exchange=[*question.exchange, Message("user", "")])
        question = _as_put(question)
        # Whatever goes wrong here is reported when the message comes.
        with suppress(ModelError):
            is_shortened = self._similarity is not None and needs_shortlist(question)
            if self._scorer and question.options and (is_shortened or is_about_topics(question)):
                await self._scorer.read_ahead(question.options)
            if not is_shortened:
                await self._model.read_ahead(build_request(question, self._model.context_tokens))

    async def _ask(self, question: Question, likely: Collection[int | None]) -> Understanding:
        own, question = len(question.options), _as_put(question)
        if None in likely:
            likely = [*likely, *range(own, len(question.options))]
        completion = await self._complete(question, likely)
        usage = completion.usage
        try:
            reading = read_reply(completion.text, question)
        except ValueError:
            completion = await self._complete(question, likely, unusable=completion.text)
            usage += completion.usage
            try:
                reading = read_reply(completion.text, question)
            except ValueError:
                return Understanding(None, "model", usage, unusable=completion.text)
        choice = reading.choice if reading.choice in range(own) else None
        return Understanding(
            choice, "model", usage, completion.confidence, given_values(reading.values, question)
        )

    async def _complete(
        self, question: Question, likely: Collection[int | None], unusable: str | None = None
    ) -> Completion:
        def attempt(context_tokens: int) -> Awaitable[Completion]:
            request = build_request(question, context_tokens, likely)
            return self._model.complete(
                request if unusable is None else ask_again(request, question, unusable)
            )

        return await refitting(self._model, attempt)
