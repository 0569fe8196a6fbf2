"""Puts a question to a language model, in one request if its reply can be used."""

from collections.abc import Awaitable, Collection
from dataclasses import replace

from autograms_sheet.llm.protocol import Completion, LanguageModel, Message, refitting
from autograms_sheet.tasks.classify.marking import for_marking
from autograms_sheet.tasks.classify.prompt import ask_again, build_request
from autograms_sheet.tasks.classify.replies import read_reply
from autograms_sheet.tasks.classify.values import given_values
from autograms_sheet.tasks.protocol import Option, Question, Understanding

# Given just "wants a person" and "none of these", a small model takes "I need a refund" for the first.
_ORDINARY = tuple(
    Option("", condition)
    for condition in (
        "answers the agent's question",
        "makes some other request",
        "reports some other problem",
    )
)


def _as_put(question: Question) -> Question:
    """What the model is asked. An option that this adds stands for "none of these"."""
    if marking := for_marking(question):
        return marking
    only_interjections = question.options and all(option.is_interjection for option in question.options)
    # A form's prompt has worked examples, which do the same job.
    if not only_interjections or question.fields or not question.allow_none:
        return question
    return replace(question, options=[*question.options, *_ORDINARY])


async def read_ahead(model: LanguageModel, question: Question) -> None:
    question = _as_put(replace(question, exchange=[*question.exchange, Message("user", "")]))
    await model.read_ahead(build_request(question, model.context_tokens))


async def ask_model(model: LanguageModel, question: Question, likely: Collection[int] = ()) -> Understanding:
    """Only the `likely` options can be chosen, if any are given."""
    own, question = len(question.options), _as_put(question)

    async def complete(unusable: str | None = None) -> Completion:
        def attempt(context_tokens: int) -> Awaitable[Completion]:
            request = build_request(question, context_tokens, likely)
            return model.complete(request if unusable is None else ask_again(request, question, unusable))

        return await refitting(model, attempt)

    completion = await complete()
    usage = completion.usage
    try:
        reading = read_reply(completion.text, question)
    except ValueError:
        completion = await complete(unusable=completion.text)
        usage += completion.usage
        try:
            reading = read_reply(completion.text, question)
        except ValueError:
            return Understanding(None, "model", usage, unusable=completion.text)
    choice = reading.choice if reading.choice in range(own) else None
    return Understanding(
        choice, "model", usage, completion.confidence, given_values(reading.values, question)
    )
