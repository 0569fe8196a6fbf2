"""Puts a question to a language model, in one request if its reply can be used."""

from collections.abc import Awaitable, Collection
from dataclasses import replace

from autograms_sheet.llm.deadline import one_deadline
from autograms_sheet.llm.protocol import Completion, LanguageModel, Message, Usage, refitting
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
    usage = Usage()
    unusable: str | None = None

    def attempt(context_tokens: int) -> Awaitable[Completion]:
        request = build_request(question, context_tokens, likely)
        return model.complete(request if unusable is None else ask_again(request, question, unusable))

    with one_deadline():
        for _ in range(2):
            completion = await refitting(model, attempt)
            usage += completion.usage
            try:
                choice, values = read_reply(completion.text, question)
            except ValueError:
                unusable = completion.text
                continue
            choice = choice if choice in range(own) else None
            return Understanding(
                choice, "model", usage, completion.confidence, given_values(values, question)
            )
    return Understanding(None, "model", usage, unusable=unusable)
