"""Rows where only interjections are on offer. Given just "wants a person" and "none of these", a small model
takes "I need a refund" for the first, so it is also shown what an ordinary message does."""

from dataclasses import replace

from autograms_sheet.models.tasks import Option, Question

_ORDINARY = tuple(
    Option("", condition)
    for condition in (
        "answers the agent's question",
        "makes some other request",
        "reports some other problem",
    )
)


def with_ordinary_options(question: Question) -> Question:
    """The options added at the end all mean "none of these"."""
    only_interjections = question.options and all(option.is_interjection for option in question.options)
    # A form's prompt has worked examples, which do the same job.
    if not only_interjections or question.fields or not question.allow_none:
        return question
    return replace(question, options=[*question.options, *_ORDINARY])
