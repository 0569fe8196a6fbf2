"""Who reads a message: an exact match needs nobody, then the trained reader or a language model."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from autograms_sheet.embeddings.embedder import LARGE_ENGLISH, MULTILINGUAL, Embedder
from autograms_sheet.llm.protocol import LanguageModel
from autograms_sheet.phrases import current
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.classify import abroad, by_model, by_reader, request
from autograms_sheet.tasks.classify.likeness import Likeness
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.classify.wording import can_do_alone, exact_match, not_contradicted, users_message
from autograms_sheet.tasks.protocol import SURE, Question, Understanding
from autograms_sheet.understanding import reader
from autograms_sheet.understanding.english import is_foreign


def _as_a_guess(question: Question, found: Understanding) -> Understanding:
    """The reader's chances hold for English alone, so what it has judged is put to the user again."""
    judged = {field.name for field in question.fields if field.kind in ("yes/no", "one of", "several of")}
    values = {name: value for name, value in found.values.items() if name not in judged}
    return replace(found, confidence=0.0 if found.likely else found.confidence, values=values)


class Classifier:
    def __init__(self, language_model: LanguageModel, setup: Setup) -> None:
        self._model, self._setup = language_model, setup

    @cached_property
    def _likenesses(self) -> dict[bool, Likeness]:
        return {True: Likeness(Embedder(LARGE_ENGLISH)), False: Likeness(Embedder(MULTILINGUAL))}

    @property
    def _likeness(self) -> Likeness:
        return self._likenesses[self._setup.is_english()]

    def _is_for_reader(self, question: Question) -> bool:
        return self._setup.reader_chooses and not question.needs_language_model and self._setup.is_english()

    async def understand(self, question: Question) -> Understanding:
        if not (question.options or question.fields or question.allows_talk):
            return Understanding(None, "exact match")
        if (message := users_message(question)) is None:
            return await request.ask_model(self._model, question)
        # An example such as "a table for two" settles the choice, but may give an answer too.
        same = exact_match(question, message)
        if same is not None and (not question.fields or question.options[same].is_interjection):
            return Understanding(same, "exact match")
        if same is None and len(kept := not_contradicted(question, message)) < len(question.options):
            return (await self.understand(question.narrowed(kept))).among(kept)
        setup = self._setup
        likeness = self._likeness if setup.reader_chooses and not question.needs_language_model else None
        is_english = setup.is_english()
        is_abroad = same is None and not (is_english and current().language == "en")
        if is_abroad and (talk := await abroad.talk_in(None if is_english else likeness, question)):
            return talk
        if (
            likeness
            and not is_english
            and not setup.is_at_hand()
            and can_do_alone(current().language, [each.condition for each in question.options])
        ):
            return await abroad.understand(likeness, question, same)
        if self._is_for_reader(question) and not ((foreign := is_foreign(message)) and setup.is_at_hand()):
            found = await by_reader.understand(self._likeness, question, same)
            found = _as_a_guess(question, found) if foreign else found
            is_in_doubt = bool(found.likely) and (found.confidence or 0) < SURE
            if not (is_in_doubt and (setup.is_server or (not question.may_ask_back and setup.is_at_hand()))):
                return found
        return await by_model.understand(self._model, setup, likeness, question, same)

    async def read_ahead(self, question: Question) -> None:
        """Does what can be done before the user's message, which the exchange lacks as yet, arrives."""
        # Whatever goes wrong here is reported when the message comes.
        with suppress(ModelError):
            is_for_reader, options = self._is_for_reader(question), [*question.options, *question.later]
            if is_for_reader or (question.allows_talk and self._setup.is_english()):
                await asyncio.to_thread(reader.load)
            if not is_for_reader:
                await by_model.read_ahead(self._model, self._setup, question)
            elif options and await self._likeness.embedder.is_downloaded():
                await self._likeness.of_options(options)
