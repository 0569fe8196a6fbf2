"""The cascade: an exact match, then a clear likeness in meaning, then one request to the language model."""

from dataclasses import replace

from autograms_sheet.models.embeddings import Embedder
from autograms_sheet.models.protocol import LanguageModel, Message, Usage
from autograms_sheet.models.tasks import Question, Understanding
from autograms_sheet.models.understanding.prompt import build_request
from autograms_sheet.models.understanding.replies import read_reply
from autograms_sheet.models.understanding.wording import exact_match


class Classifier:
    """Without an embedder, every message that is not an exact match goes to the language model."""

    def __init__(self, language_model: LanguageModel, embedder: Embedder | None) -> None:
        self._model = language_model
        self._embedder = embedder

    async def understand(self, question: Question) -> Understanding:
        if not question.options and not question.fields:
            return Understanding(None, "exact match")
        if question.exchange and question.exchange[-1].role == "user" and not question.fields:
            choice = exact_match(question, question.exchange[-1].content)
            if choice is not None:
                return Understanding(choice, "exact match", confidence=1.0)
        request = build_request(question, self._model.context_tokens)
        usage = Usage()
        for _ in range(2):
            completion = await self._model.complete(request)
            usage += completion.usage
            try:
                choice, values = read_reply(completion.text, question)
            except ValueError:
                continue
            return Understanding(choice, "model", usage, completion.confidence, values)
        return Understanding(None, "model", usage, unusable=completion.text)

    async def read_ahead(self, question: Question) -> None:
        """Does what can be done before the user's message, which the exchange lacks as yet, arrives."""
        coming = replace(question, exchange=[*question.exchange, Message("user", "")])
        await self._model.read_ahead(build_request(coming, self._model.context_tokens))
