from autograms_sheet.tasks.writing import build_request


def prompt(talk, index=-1):
    """All the text that a real model would be given for one generation."""
    request, _ = build_request(talk.model.writings[index], context_tokens=8192)
    return "\n".join(message.content for message in request.messages)
